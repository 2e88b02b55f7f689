"""Pasted tracebacks, and the causes of real failures."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.commands.cli import nifra
from nifra.runtime.dev.remedies import remedy_for
from nifra.runtime.dev.tracebacks import parse_traceback

from .harness import place_of

SHOP = """
    def load():
        try:
            {}["price"]
        except KeyError as error:
            raise ValueError("no price\\nfor this") from error
    load()
"""


def traceback_of(project, source):
    project.write({"shop/main.py": source})
    command = [sys.executable, project.root / "shop" / "main.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


@pytest.mark.parametrize(
    "pasted",
    [
        lambda text, root: text,
        lambda text, root: text.replace("\n", "\r"),
        lambda text, root: f"```\n{text}```",
        lambda text, root: text + 'INFO:     127.0.0.1:4100 - "GET / HTTP/1.1" 500\nlater',
        lambda text, root: text + '127.0.0.1 - - [04/Jan/2027 12:00:00] "GET / HTTP/1.1" 500 -',
        lambda text, root: "{}\n" + json.dumps({"exc_info": text, "level": "error"}) + "\n{}",
        lambda text, root: text.replace("\n", "\\n"),
        lambda text, root: "".join(
            f"2027-01-04T12:00:{n:02}Z {line}" for n, line in enumerate(text.splitlines(True))
        ),
        lambda text, root: "INFO started\n" + text.replace("\n", "\r\n"),
        lambda text, root: indent(text.replace(root, "/srv/app"), "web-1  | ", lambda _: True),
        lambda text, root: text.replace("ValueError", "\x1b[31mValueError\x1b[0m"),
    ],
)
def test_a_traceback_gives_its_frames_and_its_cause(project, pasted):
    answer = project.json("explain", pasted(traceback_of(project, SHOP), str(project.root)))
    found = answer["diagnostic"]
    assert (found["name"], found["message"]) == ("ValueError", "ValueError: no price\nfor this")
    assert [(f["line"], f["function"]) for f in found["frames"]] == [(6, "<module>"), (5, "load")]
    assert place_of(answer)[0] == "shop/main.py"
    assert (found["causedBy"]["name"], found["causedBy"]["frames"][0]["line"]) == ("KeyError", 3)


def test_an_exception_group_a_syntax_error_and_stdin(project):
    group = """
        import asyncio
        async def fail(): None.name
        async def main():
            async with asyncio.TaskGroup() as group: group.create_task(fail())
        asyncio.run(main())
    """
    answer = project.json("explain", traceback_of(project, group))
    assert answer["diagnostic"]["code"] == "NIFRA_NONE_VALUE"
    assert place_of(answer)[1] == "async def fail(): None.name"
    text = traceback_of(project, "x = 1\ndef f(:\n")
    result = CliRunner().invoke(nifra, ["-C", str(project.root), "explain", "-"], input=text)
    assert "shop/main.py:2" in result.stdout and "fix:" in result.stdout


@pytest.mark.parametrize(
    "frame", ["    at count (http://localhost:5173/src/cart.ts?t=1:2:3)", "count@/src/cart.ts:2:3"]
)
def test_a_browser_s_stack(project, frame):
    project.write({"web/src/cart.ts": "// cart\n  cart.items.length;\n"})
    answer = project.json("explain", f"Uncaught TypeError: cart.items is undefined\n{frame}")
    assert answer["diagnostic"]["code"] == "NIFRA_UNDEFINED_VALUE"
    assert place_of(answer) == ("web/src/cart.ts", "cart.items.length;")


@pytest.mark.parametrize(
    "text",
    [
        "NoReverseMatch at /a/\nNo x.",
        "Exception Type: NoReverseMatch at /a/\nException Value: No x.",
    ],
)
def test_django_s_error_page(text):
    problem = parse_traceback(text, Path(), [])
    assert (problem.name, problem.message) == ("NoReverseMatch", "No x.")


def test_a_frame_opens_only_the_project_s_source_and_shows_no_secret(project, tmp_path):
    (tmp_path / "outside.py").write_text("private = 1\n")
    key = "-----BEGIN PRIVATE KEY-----\nprivate\nprivate\n-----END PRIVATE KEY-----"
    project.write({".env": "A=private", "main.py": "", "keys.py": f'KEY = """{key}"""\nfail()\n'})
    (project.root / "link.py").symlink_to(tmp_path / "outside.py")
    library = "/venv/lib/site-packages/other/main.py"
    for file in (".env", "../outside.py", tmp_path / "outside.py", "link.py", library):
        found = project.json("explain", f'  File "{file}", line 1\nOSError: no')["diagnostic"]
        assert found["codeframe"] is None and "private" not in str(found)
    found = project.json("explain", '  File "keys.py", line 5\nOSError: no')["diagnostic"]
    assert found["codeframe"] and "private" not in str(found)
    assert project.run("explain", "x" * 200_001).exit_code == 2


FAILURES = {
    "MISSING_NAME": "from fastapi import Absent",
    "MISSING_VARIABLE": "import os; os.environ['ABSENT_URL']",
    "SCHEMA_BEHIND": "engine.connect().execute(sa.text('SELECT * FROM absent'))",
    "DUPLICATE_ROW": "db.executescript('CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (1), (1)')",
    "ROW_MISSING": "engine.connect().execute(sa.text('SELECT 1 WHERE 0')).one()",
    "OUTSIDE_CONTEXT": "flask.request.path",
    "NO_RESPONSE": "flask.Flask('a').make_response(None)",
    "NOT_SERIALIZABLE": "import json; json.dumps({1})",
    "RESPONSE_MODEL": "fastapi.FastAPI().get('/', response_model=sa.Engine)(lambda: 1)",
    "NO_SUCH_ROUTE": "fastapi.FastAPI().url_path_for('absent')",
    "SETTINGS": "pydantic.create_model('Settings', url=(str, ...))()",
    "VALIDATION": "pydantic.create_model('User', name=(str, ...))()",
    "APPS_NOT_READY": "from django.conf import settings; settings.DEBUG",
    "MISSING_MIDDLEWARE": "fastapi.Request({'type': 'http'}).session",
    "TEMPLATE_TAG": "import jinja2; jinja2.Template('{{ a | absent }}')",
    "UNDEFINED_NAME": "absent",
    "PYDANTIC_1": "from pydantic import BaseSettings",
    "PLAIN_SQL": "engine.connect().execute('SELECT 1')",
    "DUPLICATE_TABLE": "m = sa.MetaData(); [sa.Table('t', m, sa.Column('a')) for m in (m, m)]",
    "RESPONSE_BODY": "fastapi.FastAPI().get('/', status_code=204, response_model=int)(lambda: 1)",
    "FORWARD_REFERENCE": "pydantic.create_model('A', b=('Absent', ...))(b=1)",
    "LATE_SETUP": "a = flask.Flask('a'); a.test_client().get('/'); a.route('/')",
    "NO_SUCH_ATTRIBUTE": "engine.absent",
    "ARGUMENTS": "(lambda request: 1)()",
    "MISSING_FILE": "from starlette.staticfiles import StaticFiles; StaticFiles(directory='no')",
    "BAD_JSON": "flask.json.loads('<html>')",
    "UNHANDLED": "1 / 0",
}


def test_the_libraries_real_messages_have_their_remedies(project):
    runner = f"""
        import fastapi, flask, pydantic, sqlite3, traceback, sqlalchemy as sa
        engine, db = sa.create_engine("sqlite://"), sqlite3.connect(":memory:")
        for source in {[*FAILURES.values()]!r}:
            try:
                with flask.Flask("a").test_request_context() if "make_r" in source else db:
                    exec(source)
            except Exception:
                print(traceback.format_exc(), end="\\0", file=__import__("sys").stderr)
    """
    texts = traceback_of(project, dedent(runner)).split("\0")[:-1]
    codes = [remedy_for(parse_traceback(text, project.root, []))[0] for text in texts]
    assert codes == [f"NIFRA_{code}" for code in FAILURES]


PIECES = ["Traceback (most recent call last):", '  File "a.py", line 0', "KeyError: a", "\n", "|"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " at http://[:1:1"]) | st.text(max_size=5)))
def test_any_text_is_some_problem(pieces):
    assert parse_traceback("".join(pieces), Path("/nowhere"), ["a.py"]).name
