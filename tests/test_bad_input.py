"""Whatever one file holds, it is reported or passed over, and the rest is still checked."""

import os

import pytest

from nifra.core.files import MAX_FILE_BYTES

from .support.project import fastapi_app

APP = fastapi_app("/a", "/a")
DUPLICATE = ("NF-R001", "app.py", 5)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        pytest.param(b"x = 1\ndef (", 2, "Syntax error", id="syntax error"),
        pytest.param(bytes(range(256)), 1, "not text", id="binary"),
        pytest.param("x = 1".encode("utf-16"), 1, "UTF-8", id="UTF-16"),
        pytest.param(b"x = 1\ny = 2\nz = '\xe9'", 3, "utf-8", id="undeclared encoding"),
        pytest.param(b"# coding: nonsense", 1, "nonsense", id="unknown encoding"),
        pytest.param(b"# coding: hex\nx = 1", 1, "decoded", id="not a text encoding"),
        pytest.param(b"if x:\n\ty\n        z", 3, "tabs", id="mixed indentation"),
        pytest.param(b"#" * (MAX_FILE_BYTES + 1), 1, "larger than", id="huge"),
        pytest.param(b"(" * 5000 + b")" * 5000, 1, "nested", id="deep brackets"),
        pytest.param(b"x = " + b"a + " * 20_000 + b"a", 1, "nested", id="long chain"),
    ],
)
def test_an_unreadable_file(project, content, line, words):
    project.write({"app.py": APP, "bad.py": content})
    assert project.findings() == [DUPLICATE, ("NF-C008", "bad.py", line)]
    assert words in project.lint()["diagnostics"][1]["message"]
    assert f"bad.py:{line}" in project.run("check", "--lints-only").stdout


def test_a_broken_module_that_the_app_imports_is_unresolved(project):
    including = "import bad\napp.include_router(bad.router)\n"
    project.write({"app.py": fastapi_app("/a") + including, "bad.py": "x = 1\ndef ("})
    places = [(entry["file"], entry["line"]) for entry in project.json("routes")["unresolved"]]
    assert places == [("app.py", 6), ("bad.py", 2)]
    assert project.paths() == ["/a"]


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda path: path.symlink_to(path), id="a link to itself"),
        pytest.param(lambda path: path.symlink_to("nowhere"), id="a dangling link"),
        pytest.param(os.mkfifo, id="a named pipe"),
    ],
)
def test_a_name_that_is_no_file(project, make):
    project.write({"app.py": APP})
    make(project.root / "bad.py")
    assert project.findings() == [DUPLICATE, ("NF-C008", "bad.py", 1)]


def test_a_loop_of_folders(project):
    project.write({"app.py": APP, "pkg/__init__.py": "", "folder.py/notes.txt": ""})
    (project.root / "pkg" / "up").symlink_to(project.root)
    (project.root / "self").symlink_to("self")
    assert project.findings() == [DUPLICATE]


SETUP = {
    "recursion": "def add(app):\n    add(app)\nadd(app)",
    "mutual recursion": "def a(app): b(app)\ndef b(app): a(app); a(app)\na(app)",
    "a recursive path": "def path(): return path() + '/'\napp.get(path())(handler_0)",
    "a loop that registers": "while True:\n    app.include_router(router())",
    "a loop that counts": "n = 0\nwhile n >= 0:\n    n += 1",
    "nested loops": "for a in range(9999):\n    for b in range(9999):\n        x = a",
    "a huge range": "for n in range(10**12):\n    app.get(f'/{n}')(handler_0)",
    "text that doubles": "p = '/'\nfor n in range(99):\n    p += p\napp.get(p)(handler_0)",
    "a list that doubles": "xs = [1]\nfor n in range(99):\n    xs += xs",
    "a list that holds itself": "xs = []\nxs.append(xs)\napp.get('/'.join(xs))(handler_0)",
    "a router that includes itself": "r = router()\nr.include_router(r)\napp.include_router(r)",
    "an app mounted on itself": "app.mount('/again', app)",
    "names that import each other": "from one import PATH\napp.get(PATH)(handler_0)",
    "classes that inherit each other": "from one import One\napp.get(One.path)(handler_0)",
}


@pytest.mark.parametrize("name", SETUP)
def test_set_up_code_that_never_ends_is_unresolved(project, name):
    project.write(
        {
            "app.py": f"{APP}from fastapi import APIRouter as router\n{SETUP[name]}\n",
            "one.py": "from two import PATH, Two\nclass One(Two): ...",
            "two.py": "from one import PATH, One\nclass Two(One): ...",
        }
    )
    table = project.json("routes")
    assert [route["path"] for route in table["routes"]][:2] == ["/a", "/a"]
    assert {entry["file"] for entry in table["unresolved"]} == {"app.py"}
    assert project.findings() == [DUPLICATE]


def test_a_long_chain_of_imports(project):
    project.write({f"m{n}.py": f"from m{n + 1} import PATH" for n in range(400)})
    project.write({"m400.py": "PATH = '/b'"})
    project.write({"app.py": APP + "from m0 import PATH\napp.get(PATH)(handler_0)"})
    table = project.json("routes")
    assert table["unresolved"] or table["routes"][-1]["path"] == "/b"
    assert project.findings() == [DUPLICATE]


def test_a_script_that_is_nested_too_deeply_is_reported(project):
    project.write({"app.py": APP, "web.ts": f"fetch(a{'.b' * 20_000})"})
    assert project.findings() == [DUPLICATE, ("NF-C008", "web.ts", 1)]


def test_deep_but_valid_nesting(project):
    branches = "".join(f"{' ' * depth}if True:\n" for depth in range(90))
    path = "'/b'" + " + 'b'" * 300
    project.write({"app.py": f"{APP}{branches}{' ' * 90}app.get({path})(handler_0)"})
    assert project.paths() == ["/a", "/a", "/" + "b" * 301]


SOURCE = """\
# coding: {coding}
from fastapi import FastAPI
app = FastAPI()
def café(): ...
if True:
\tapp.get("/é")(café)
\té = "éé"; app.add_api_route("/é", café)
"""


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(SOURCE.format(coding="utf-8").encode(), id="UTF-8"),
        pytest.param(SOURCE.format(coding="utf-8").encode("utf-8-sig"), id="BOM"),
        pytest.param(SOURCE.format(coding="latin-1").encode("latin-1"), id="coding line"),
        pytest.param(SOURCE.format(coding="utf-8").replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(SOURCE.format(coding="utf-8 \f \u2028").encode(), id="other line breaks"),
    ],
)
def test_places_count_characters_in_any_encoding(project, content):
    project.write({"menü app.py": content})
    (found,) = project.lint()["diagnostics"]
    assert (found["file"], found["line"], found["column"]) == ("menü app.py", 7, 12)
    assert project.paths() == ["/é", "/é"]
    lines = project.run("check", "--lints-only").stdout.split("\n")
    at = next(n for n, line in enumerate(lines) if "^" in line)
    assert lines[at].index("^") == lines[at - 1].index("app.add_api_route")


def test_a_file_name_that_is_not_utf8(project):
    project.write({"app.py": APP, os.fsdecode(b"bad\xff.py"): "def ("})
    assert project.findings() == [DUPLICATE, ("NF-C008", "bad\ufffd.py", 1)]


@pytest.mark.parametrize(
    "files",
    [
        {".gitignore": "generated/", "generated/bad.py": "def ("},
        {"pkg/.gitignore": "bad.py", "pkg/bad.py": "def ("},
        {"nifra.toml": 'exclude = ["old/**"]', "old/bad.py": "def ("},
        {"anyname/pyvenv.cfg": "", "anyname/lib/bad.py": "def ("},
        {"anyname/conda-meta/history": "", "anyname/lib/bad.py": "def ("},
        {"web/node_modules/bad.py": "def ("},
        {".tox/bad.py": "def ("},
        {"pyproject.toml": "", "build/lib/bad.py": "def ("},
    ],
    ids=" ".join,
)
def test_what_is_not_the_projects_source_is_skipped(project, files):
    project.write({"app.py": APP} | files)
    assert project.findings() == [DUPLICATE]


@pytest.mark.parametrize("folder", ["env", "venv", "build"])
def test_a_package_is_not_skipped_for_its_name(project, folder):
    project.write({"pyproject.toml": "", f"{folder}/__init__.py": "def ("})
    assert project.findings() == [("NF-C008", f"{folder}/__init__.py", 1)]


def test_an_app_in_the_newest_syntax(project):
    source = """
        from typing import Annotated
        from fastapi import FastAPI, Query
        type Size = Annotated[int, Query(alias="n")]
        PARTS = {"root": "/v1"}
        app = FastAPI()
        @app.get(f"{PARTS["root"]}/items")
        def items[T = int](size: Size):
            try:
                return t"{size}"
            except KeyError, IndexError:
                pass
    """
    project.write({"app.py": source})
    (route,) = project.json("routes")["routes"]
    assert (route["path"], route["line"], route["query"]) == ("/v1/items", 7, "{ n: int }")
    assert project.findings() == []


def test_enough_source_for_several_workers(project):
    project.write({f"m{n}.py": f"PATH = '/{n}'\n#{'-' * 20_000}" for n in range(30)})
    using = "".join(f"import m{n}\napp.get(m{n}.PATH)(handler_0)\n" for n in range(30))
    project.write({"app.py": APP + using, "bad.py": "def ("})
    assert project.findings() == [DUPLICATE, ("NF-C008", "bad.py", 1)]
    assert project.paths()[2:] == [f"/{n}" for n in range(30)]
