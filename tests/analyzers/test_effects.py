"""Each route's effects: as marked in small projects, and against the SQL that real apps run."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nifra.analyzers.analysis import open_analysis
from nifra.analyzers.effects import effects_of
from nifra.analyzers.effects.index import Index
from nifra.analyzers.python.modules import TOP
from nifra.core.errors import NifraError
from nifra.core.workspace import open_workspace

from ..support.cases import cases_in

HERE = Path(__file__).parent
MARKED = cases_in(HERE / "effects")
MARK = re.compile(r"# ([A-Z*]+ /\S*):(.*)")
TRACE = """
import json, re, sys
from drive import send, statements
seen = {}
for label in sys.argv[1:]:
    method, path = label.replace("*", "GET").split()
    statements.clear()
    assert send(method, re.sub("{.*}", "1", path)).status_code < 300, label
    seen[label] = [statement.split()[0].upper() for statement in statements]
print(json.dumps(seen))
"""
EFFECT_OF = {"SELECT": "db.read", **dict.fromkeys(("INSERT", "UPDATE", "DELETE"), "db.write")}


def surveyed(root, *, backwards=False):
    with open_analysis(open_workspace(root), use_cache=False) as analysis:
        if backwards:
            analysis.table.routes.reverse()
        return {route.label: found for route, found in effects_of(analysis).items()}


def marks_of(found):
    lost = (f"?{name.replace(' ', '_')}" for name in found.unfollowed)
    return {*found.chains, *lost, *(f"!{name}" for name in found.writes_on_get)}


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("case", MARKED, ids=str)
def test_routes_have_the_marked_effects_in_either_order(project, case, backwards):
    project.write(case.files)
    marks = MARK.findall("".join(case.files.values()))
    found = surveyed(project.root, backwards=backwards)
    assert {k: marks_of(v) for k, v in found.items()} == {k: {*v.split()} for k, v in marks}


@pytest.mark.parametrize("case", cases_in(HERE / "traced"), ids=str)
def test_the_statements_that_an_app_runs_were_inferred(project, case):
    project.write({name: text for name, text in case.files.items() if name != "drive.py"})
    found = surveyed(project.root)
    project.write({"drive.py": case.files["drive.py"]})
    run = subprocess.run(
        [sys.executable, "-c", TRACE, *found], cwd=project.root, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    observed = {
        label: {EFFECT_OF[verb] for verb in verbs if verb in EFFECT_OF}
        for label, verbs in json.loads(run.stdout).items()
    }
    assert set().union(*observed.values()) == {"db.read", "db.write"}
    assert {k: seen - found[k].chains.keys() for k, seen in observed.items()} == {
        label: set() for label in found
    }
    writing = {label for label, seen in observed.items() if "db.write" in seen}
    assert {label for label in found if "db.write" in found[label].chains} == writing
    assert {label for label in found if found[label].writes_on_get} == {
        label for label in writing if label.startswith(("GET", "*"))
    }
    assert [name for effects in found.values() for name in effects.unfollowed] == []


def test_a_chain_leads_from_the_handler_to_the_call(project):
    project.write(next(case for case in MARKED if case.title == "SQL text").files)
    found = surveyed(project.root)["GET /write"]
    assert [(step.message, step.line) for step in found.writes_on_get["app.count"]] == [
        ("a request reaches write", 15),
        ("calls count", 15),
        ("calls run", 11),
        ("calls sqlite3.execute", 9),
    ]
    assert {f.node.name for f in found.functions} == {"write", "forget", "count", "run"}


@pytest.mark.parametrize("name", ["money.chrage", "money.Ledger.nope", "absent.call", "", "a b"])
def test_an_own_effect_that_names_nothing_is_an_error(project, name):
    project.write(next(case for case in MARKED if "nifra.toml" in case.files).files)
    project.write({"nifra.toml": f'[capabilities.effects]\nbilling = ["{name}"]\n'})
    with pytest.raises(NifraError, match="names nothing"):
        surveyed(project.root)


def test_effects_are_the_same_whatever_used_an_enum_first(project):
    source = """
        import enum
        from fastapi import FastAPI
        app = FastAPI()
        class Sort(enum.Enum):
            UP = enum.auto()
        def read(sort): return sort.as_sql()
        @app.get("/a")
        def a(): return read(Sort.UP)
    """
    project.write({"app.py": source})
    with open_analysis(open_workspace(project.root), use_cache=False) as analysis:
        (route,) = analysis.table.routes
        analysis.machine.resolve("app.Sort.UP", TOP)
        assert marks_of(effects_of(analysis)[route]) == marks_of(surveyed(project.root)["GET /a"])


def test_every_call_in_the_example_is_followed():
    found = surveyed(HERE.parents[1] / "examples" / "shop")
    assert marks_of(found["GET /api/health"]) == set()
    assert set().union(*map(marks_of, found.values())) == {"db.read", "db.write"}


def test_protocols_that_share_a_method_s_name_cost_no_more_each(project, monkeypatch):
    part = """
class Port{0}(Protocol):
    def run(self): ...
    def only_{0}(self): ...
class Base{0}:
    def only_{0}(self): return 1
class Job{0}(Base{0}):
    def run(self): open("a", "{1}")
@app.post("/{0}")
def route_{0}(port: Port{0} = Depends(make)): port.run()
"""
    top = "from typing import Protocol\nfrom fastapi import Depends, FastAPI\napp = FastAPI()\n"
    asked, method = [], Index.method
    monkeypatch.setattr(Index, "method", lambda *given: asked.append(1) or method(*given))
    project.write({"app.py": top + "".join(part.format(at, "rw"[at % 2]) for at in range(100))})
    found = surveyed(project.root)
    assert [{*found[f"POST /{at}"].chains} for at in (4, 5)] == [{"fs.read"}, {"fs.write"}]
    assert len(asked) < 100 * 30
