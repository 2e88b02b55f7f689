"""Findings are reused only after an edit that the route and security rules cannot see."""

import random
from pathlib import Path

import pytest

from nifra.analyzers.routes.table import RouteTable

from .support.cases import cases_in

CASES = [
    case
    for case in cases_in(Path(__file__).with_name("rules") / "cases")
    if case.topic.startswith(("NF-R", "NF-S"))
]
FILES = {
    "app.py": """
        from fastapi import FastAPI
        import store
        app = FastAPI()
        @app.get("/items")
        def items(name: str):
            return store.find(name)
    """,
    "store.py": """
        import sqlite3
        def find(name):
            return sqlite3.connect("db").execute("SELECT * FROM t WHERE name = ?", [name])
        def unused(value):
            return value + 1
    """,
    "slow.py": """
        import time
        from app import app
        @app.get("/slow")
        async def slow():
            time.sleep(1)
    """,
    "tests/test_app.py": "def test_nothing(): ...\n",
}


@pytest.fixture
def analysed(monkeypatch):
    """One item for each time that the route table is built."""
    runs, real = [], RouteTable.__init__
    monkeypatch.setattr(RouteTable, "__init__", lambda *given: runs.append(1) or real(*given))
    return runs


@pytest.mark.parametrize(
    ("file", "old", "new", "is_seen"),
    [
        ("store.py", "import sqlite3", "# Storage.\nimport sqlite3", False),
        ("store.py", "value + 1", "value + 2", False),
        ("store.py", "def find", "def added_later(x):\n    return x\ndef find", False),
        ("tests/test_app.py", "...", "assert 1", False),
        ("store.py", '= ?", [name]', '= " + name', True),
        ("store.py", "return value + 1", "import requests; requests.get('x', verify=False)", True),
        ("slow.py", "import time", "\nimport time", True),  # it moves a finding
        ("app.py", '"/items"', '"/slow"', True),
    ],
)
def test_an_edit(project, analysed, file, old, new, is_seen):
    project.write(FILES)
    before = project.lint()
    assert [d["code"] for d in before["diagnostics"]] == ["NF-R005"]
    path = project.root / file
    path.write_text(path.read_text().replace(old, new))
    analysed.clear()

    after = project.lint()
    assert bool(analysed) == is_seen
    assert after == project.lint("--no-cache")
    assert (after != before) == is_seen


@pytest.mark.parametrize("case", CASES[::3], ids=str)
def test_restoring_a_line_gives_what_no_cache_gives(project, case):
    project.write(case.files)
    expected = project.lint("--no-cache")
    simple = [
        (name, at)
        for name, text in case.files.items()
        for at, line in enumerate(text.split("\n"))
        if name.endswith(".py")
        and line.strip()
        and not line.partition("#")[0].strip().endswith(":")
    ]
    for name, at in random.Random(str(case)).sample(simple, min(3, len(simple))):
        lines = case.files[name].split("\n")
        lines[at] = lines[at][: -len(lines[at].lstrip())] + "pass"
        project.write({name: "\n".join(lines)})
        assert project.lint() == project.lint("--no-cache")
        project.write(case.files)
        assert project.lint() == expected
