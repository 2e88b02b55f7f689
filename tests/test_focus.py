"""After an edit inside functions, only some routes are followed, and the answer is the same."""

import random
import re
from textwrap import dedent

import pytest

from nifra.analyzers.flow.entries import Entries

FILES = {
    "app.py": """
        from fastapi import Depends, FastAPI
        import store
        from auth import signed_in
        app = FastAPI()
        @app.get("/tree")
        def tree(name: str):
            return store.even(name)
        @app.get("/items")
        def items(name: str):
            return store.find(name)
        @app.get("/odd", dependencies=[Depends(signed_in)])
        def odd(name: str):
            return store.odd(name)
        @app.get("/pages")
        async def pages(name: str):
            return store.Shelf().page(name)
        @app.get("/again")
        async def again(name: str):
            return await pages(name)
        @app.get("/plugin")
        def plugin(name: str):
            from plugin import NAME
            return NAME
        @app.get("/run", dependencies=[Depends(signed_in)])
        def run(name: str):
            return store.RUNNERS["default"](name)
    """,
    "auth.py": """
        import jwt
        from fastapi import Header
        def signed_in(name: str = Header()):
            jwt.decode(name, "key", algorithms=["HS256"])
    """,
    "store.py": """
        import sqlite3
        BASE = "https://api.example.com/"
        def plain(name):
            return name
        RUNNERS = {"default": plain}
        def find(name):
            return sqlite3.connect("db").execute("SELECT * FROM t WHERE name = ?", [name])
        def even(name):
            return odd(name)
        def odd(name):
            return even(name)
        def unused(name):
            return name
        class Shelf:
            def __init__(self, name=""):
                self.source = name
            def page(self, name):
                return self.source.get(name)
    """,
    "plugin.py": """
        import store
        NAME = "plugin"
        def load(name):
            return open(name)
        store.RUNNERS["default"] = load
    """,
    "jobs.py": """
        import store
        def nightly(name):
            return store.Shelf().source.get(name)
    """,
}
FILES = {name: dedent(text).lstrip() for name, text in FILES.items()}
FILES["app.py"] += "".join(f'@app.get("/{at}")\ndef r{at}(name: str): ...\n' for at in range(12))

STATEMENTS = [
    "open(name)",
    "sqlite3.connect('db').execute('SELECT ' + name)",
    "requests.get(BASE + name)",
    "requests.get(name, verify=False)",
    "time.sleep(1)",
    "print(password)",
    "name = int(name)",
    "name = name + '/'",
    "if name not in ('a', 'b'): raise ValueError(name)",
    "try: jwt.decode(name, 'key')\n{indent}except Exception: pass",
    "self.source = requests.Session()",
    "name = store.find(name)",
    "store.odd(name)",
    "name = unused(name)",
    "even(name)",
    "helper(name)",
    "import plugin; plugin.load(name)",
    "store.RUNNERS['default'](name)",
    "pages(name)",
    "return name",
    "# a comment",
]
DEFINITIONS = [
    "import requests",
    "import time",
    "import sqlite3",
    "import plugin",
    "from store import unused",
    "BASE = ''",
    "def helper(name):\n    return open(name)",
    "\n",
]
REPLACEMENTS = [
    ("(name: str)", "(name: int)"),
    ("(name: str)", "(name: str, user=Depends(signed_in))"),
    (", dependencies=[Depends(signed_in)]", ""),
    ("async def pages", "def pages"),
    ("await pages(name)", "name"),
    ("def find", "@functools.cache\ndef find"),
    ("https://api.example.com/", ""),
    ("return even(name)", "return name"),
]


def edited(files, chance):
    name = chance.choice([*files, "app.py", "store.py"])
    text = files.get(name, "")
    kind = chance.choices(["add", "remove", "define", "replace", "move"], [12, 2, 4, 3, 1])[0]
    if kind == "add" and (heads := [*re.finditer(r"^( *)(async )?def .*:\n", text, re.M)]):
        head = chance.choice(heads)
        indent = head[1] + "    "
        added = indent + chance.choice(STATEMENTS).format(indent=indent) + "\n"
        text = text[: head.end()] + added + text[head.end() :]
    elif kind == "remove" and (lines := re.findall(r"^ +(?!try|except|def).*\n", text, re.M)):
        line = chance.choice(lines)
        text = text.replace(line, re.sub(r"\S.*", "pass", line), 1)
    elif kind == "define":
        text = f"{chance.choice(DEFINITIONS)}\n{text}"
    elif kind == "replace":
        old, new = chance.choice(REPLACEMENTS)
        return {name: text.replace(old, new, 1) for name, text in files.items()}
    elif kind == "move":
        others = {other: text for other, text in files.items() if other != name}
        return others | chance.choice([{}, {f"old_{name}": text}])
    return files | {name: text}


@pytest.fixture
def followed(monkeypatch):
    """The path of each route that is followed."""
    paths, real = [], Entries.of_route
    monkeypatch.setattr(Entries, "of_route", lambda e, r: paths.append(r.path) or real(e, r))
    return paths


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_give_what_no_cache_gives(project, seed):
    chance, files = random.Random(seed), FILES
    for step in range(15):
        for stale in project.root.glob("*.py"):
            stale.unlink()
        project.write(files)
        assert project.lint() == project.lint("--no-cache"), f"after {step} edits"
        files = edited(files if chance.random() < 0.9 else FILES, chance)


@pytest.mark.parametrize(
    ("file", "old", "new", "paths", "codes"),
    [
        ("app.py", "store.find(name)", "open(name)", ["/items"], ["NF-S011"]),
        ("app.py", "items(name: str)", "items(name: int)", ["/items"], []),
        ("store.py", '= ?", [name]', '= " + name', ["/items"], ["NF-S008"]),
        (
            "store.py",
            "def find(name):",
            "import requests\ndef fetch(url): requests.get(url)\ndef find(name):\n    fetch(name)",
            ["/items"],
            ["NF-S010"],
        ),
        (
            "store.py",
            "def unused(name):",
            "def unused(name):\n    print(password)",
            [],
            ["NF-S003"],
        ),
        # Where a recursion is entered first may matter to all who reach it.
        ("app.py", "store.odd(name)", "store.odd(name), 1", ["/tree", "/odd"], []),
    ],
)
def test_only_the_routes_that_reach_an_edit_are_followed(
    project, followed, file, old, new, paths, codes
):
    project.write(FILES)
    assert project.lint()["diagnostics"] == []
    project.write({file: FILES[file].replace(old, new)})
    followed.clear()

    after = project.lint()
    assert followed == paths
    assert [found["code"] for found in after["diagnostics"]] == codes
    assert after == project.lint("--no-cache")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("app.py", "store.find(name)", "store.odd(name)"),  # it newly enters a recursion
        ("store.py", "return even(name)", "return name"),
        ("store.py", '{"default": plain}', '{"default": open}'),
        ("store.py", "import sqlite3", "import sqlite3\nfrom os import system as name"),
        ("app.py", "return store.Shelf().page(name)", "import time; time.sleep(1)"),
    ],
)
def test_an_edit_that_reaches_further_gives_what_no_cache_gives(project, file, old, new):
    project.write(FILES)
    project.lint()
    project.write({file: FILES[file].replace(old, new)})
    assert project.lint() == project.lint("--no-cache")


def test_a_new_name_that_hides_a_module_is_seen(project):
    app = FILES["app.py"].replace("return store.find(name)", "return kit.disk.read(name)")
    project.write(FILES | {"app.py": f"import kit\n{app}", "kit/__init__.py": "A = 1\n"})
    project.write({"kit/disk.py": "def read(name): return name\n", "extra.py": "read = open\n"})
    assert project.findings() == []
    project.write({"kit/__init__.py": "A = 1\nimport extra as disk\n"})
    assert [code for code, _, _ in project.findings()] == ["NF-S011"]


def test_a_module_that_one_route_loads_changes_nothing_for_the_next(project):
    project.write(FILES)
    with_loader = project.findings()
    project.write({"app.py": FILES["app.py"].replace("from plugin import NAME", "NAME = 1")})
    assert project.findings() == with_loader


def test_a_helper_is_followed_however_many_ways_it_is_called(project):
    classes = "".join(f"class C{at}(Base): ...\n" for at in range(30))
    routes = "".join(f'@app.get("/{at}")\ndef r{at}(): C{at}().read("a")\n' for at in range(30))
    project.write(
        {
            "app.py": "from fastapi import FastAPI\napp = FastAPI()\n"
            f"class Base:\n    def read(self, name): open(name)\n{classes}{routes}"
            '@app.get("/last")\ndef last(name: str): C0().read(name)\n'
        }
    )
    assert project.findings() == [("NF-S011", "app.py", 4)]
