"""The call graph, and that following a request ends whatever the handler holds."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from textwrap import indent
from unittest import mock

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.analyzers.analysis import open_analysis
from nifra.analyzers.flow.frame import Frame
from nifra.analyzers.flow.graph import CallGraph
from nifra.core.workspace import open_workspace
from nifra.rules.testing import write_project

MOST_READS = 100_000
APP = """\
import asyncio, os, re, sqlite3, threading
from pathlib import Path
from fastapi import FastAPI, Request
app = FastAPI()
db = sqlite3.connect("a.db")
class Box:
    def __init__(self, a=None, *rest, **named):
        self.items = [a]
    def add(self, a=None):
        self.items.append(a)
        return self
    @property
    def again(self):
        return self.again
async def get_one(a=None, token=None, *rest, request=None, **named):
{helper}
@app.get("/a")
async def handler(a: str, token: str, request: Request, last: str):
    db.execute(last)
{body}
"""


@contextmanager
def graph_of(files):
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder), files)
        with open_analysis(open_workspace(Path(folder)), use_cache=False) as analysis:
            yield analysis.part(CallGraph)


def assert_is_followed(body, helper="pass"):
    """Reads of variables are counted, so that work that would not end fails on any machine."""
    reads, read = iter(range(MOST_READS)), Frame.read

    def counted(frame, name):
        assert next(reads, None) is not None, "the analysis does not end"
        return read(frame, name)

    source = APP.format(body=indent(body, "    "), helper=indent(helper, "    "))
    with mock.patch.object(Frame, "read", counted), graph_of({"app.py": source}) as graph:
        first = source.split("\n").index("    db.execute(last)") + 1
        assert first in {found.event.place.line for found in graph.reaching("sql")}
        for found in (*graph.redirects(), *graph.blocking_calls()):
            assert "GET /a reaches" in found.chain[0].message


def filled(forms, **parts):
    return st.builds(str.format, st.sampled_from(forms), **parts)


ATOMS = (
    "a token request rest Box db int None 0 '' '/' '..' '%s%(a)s%.2s' '{}{0}{a}' [] {} () "
    "request.headers request.path_params os.environ get_one Path(a) Box(a)"
)
FUNCTIONS = (
    "get_one handler Box open print map next dict zip getattr int all re.sub asyncio.to_thread "
    "threading.Thread db.execute Path os.getenv super a"
)
METHODS = (
    "get format format_map join replace split append extend update add startswith relative_to "
    "is_relative_to issubset difference substitute items run_in_executor search again json"
)
CALLS = ["{f}()", "{f}({x})", "{f}({x}, {y})", "{f}(*{x}, **{y})", "{f}(target={x}, args={y})"]
OPERATIONS = [
    *(f"({{x}} {op} {{y}})" for op in ("+", "%", "/", "|", "-", "==", "in", "not in", "or", "and")),
    *("(not {x})", "({x})[{y}]", "({x})[1:]", "({x}).netloc", "({x}).again", "({x}, *{y})"),
    *("({x} if {y} else a)", "[a for a in {x} if {y}]", "{{{x}: {y}}}", "(lambda a=a: {x})"),
]
expressions = st.recursive(
    st.sampled_from(ATOMS.split()),
    lambda inner: (
        filled(OPERATIONS, x=inner, y=inner)
        | filled(CALLS, f=st.sampled_from(FUNCTIONS.split()), x=inner, y=inner)
        | filled(
            CALLS,
            f=filled([f"({{x}}).{name}" for name in METHODS.split()], x=inner),
            x=inner,
            y=inner,
        )
    ),
    max_leaves=8,
)
SIMPLE = [
    *("a = {x}", "token = await {x}", "a += {x}", "a, *rest = {x}", "a.items = {x}", "{x}"),
    *("a[{x}] = token", "return {x}", "raise {x}", "assert {x}", "print(f'{{a!r:.3}}', {x})"),
]
COMPOUND = [
    "if {x}:\n{one}\nelse:\n{two}",
    "for a, token in {x}:\n{one}\nelse:\n{two}",
    "while {x}:\n{one}\n    continue",
    "with {x} as a:\n{one}",
    "try:\n{one}\nexcept Exception as a:\n{two}\nfinally:\n    {x}",
    "async def inner(a):\n{one}\n    return inner({x})\na = inner(a)",
]


def blocks(statements):
    return st.lists(statements, min_size=1, max_size=4).map("\n".join)


def compound(inner):
    body = blocks(inner).map(lambda text: indent(text, "    "))
    return filled(COMPOUND, x=expressions, one=body, two=body)


bodies = blocks(st.recursive(filled(SIMPLE, x=expressions), compound, max_leaves=6))


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(bodies, bodies)
def test_any_handler_is_followed_to_its_end(body, helper):
    assert_is_followed(body, helper)


def nested(form, innermost, depth):
    for _ in range(depth):
        innermost = form.format(indent(innermost, " "))
    return innermost


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(nested("(a if find({}) else token)", "a", 30), id="tests within tests"),
        pytest.param(nested("[a for a in token if a == {}]", "a", 30), id="searches"),
        pytest.param(nested("for token in a:\n{}", "rest = f'{a}{token}'", 18), id="loops"),
        pytest.param(
            "v0 = a.isdigit()\n"
            + "".join(f"v{at + 1} = v{at} and v{at}\n" for at in range(40))
            + "assert v40",
            id="verdicts of verdicts",
        ),
        pytest.param("a = [a, a, Box(a)]\n" * 200, id="values within values"),
    ],
)
def test_deep_code_does_not_multiply_the_work(body):
    assert_is_followed(body)


def test_a_dependency_that_many_share_is_read_once_for_a_route():
    levels = "".join(
        f"def d{at + 1}(a=Depends(d{at}), b=Depends(d{at})): ...\n" for at in range(40)
    )
    app = "from fastapi import Depends, FastAPI\napp = FastAPI()\ndef d0(): ...\n"
    with graph_of({"app.py": f"{app}{levels}@app.get('/')\ndef a(b=Depends(d40)): ...\n"}) as calls:
        assert len(calls.entries) == 42


def test_text_that_grows_in_a_recursion_settles():
    helper = "await get_one(a + '/left')\nawait get_one(a + '/right')"
    assert_is_followed("await get_one('/' + a)", helper)


def test_the_graph_leads_from_a_route_through_functions_to_a_library():
    files = {
        "store.py": "import time\ndef wait():\n    time.sleep(1)\ndef unused():\n    wait()\n",
        "app.py": (
            "from fastapi import Depends, FastAPI\nimport store\napp = FastAPI()\n"
            "def user(): ...\n"
            "@app.get('/a', dependencies=[Depends(user)])\ndef a():\n    store.wait()\n"
        ),
    }
    with graph_of(files) as calls:
        graph = calls.as_networkx()
    assert {(*edge, place.file, place.line) for *edge, place in graph.edges(data="place")} == {
        ("GET /a", "app.user", "app.py", 5),
        ("GET /a", "app.a", "app.py", 5),
        ("app.a", "store.wait", "app.py", 7),
        ("store.wait", "time.sleep", "store.py", 3),
    }
    assert networkx.shortest_path_length(graph, "GET /a", "time.sleep") == 3
