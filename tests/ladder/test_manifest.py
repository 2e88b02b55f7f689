"""L3: the manifest, the running router, and breaking changes."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

from ..checkout import commit_all, replace
from ..support.cases import cases_in

MANIFEST = "nifra.manifest.json"
PAGED = (
    '{"DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.CursorPagination", "PAGE_SIZE": 10}'
)
FRAMEWORK_CASES = [
    case
    for case in cases_in(Path(__file__).parent.parent / "routes" / "cases")
    if case.topic not in ("discovery", "linking") and "request" not in case.options
]


@pytest.fixture
def emitted(notes):
    assert notes.run("manifest", "emit").exit_code == 0
    return notes


def reasons(project):
    done = project.run("manifest", "verify", "--json")
    found = json.loads(done.stdout)["reasons"]
    assert done.exit_code == bool(found)
    return "\n".join(found)


@pytest.mark.parametrize("case", FRAMEWORK_CASES, ids=str)
def test_each_framework_agrees_with_its_running_router(project, case):
    project.write(case.files)
    result = project.json("manifest", "emit")
    assert (result["reasons"], result["ok"]) == ([], True)
    assert result["routes"] == len(
        {(r["method"], r["path"]) for r in project.json("routes")["routes"]}
    )


def test_it_changes_only_with_its_meaning(emitted):
    path = emitted.root / MANIFEST
    first = path.read_text()
    post = json.loads(first)["routes"][-1]
    assert "authenticated" in post["evidence"]
    assert post["effects"] == ["db.read", "db.write"]
    assert post["contract"]["body"]["schema"] == {"$ref": "#/schemas/Note"}

    replace(
        emitted.root / "app.py",
        "def add(note: Note) -> None:",
        'def put(note: Note) -> None:\n    "Doc."',
    )
    replace(emitted.root / "app.py", "limit: int = 5", "limit: int = 31337")
    emitted.run("manifest", "emit")
    assert path.read_text() == first

    reformatted = json.dumps(json.loads(first), indent=4, sort_keys=True).replace("\n", "\r\n")
    path.write_bytes(b"\xef\xbb\xbf" + reformatted.encode())
    assert reasons(emitted) == ""


def test_a_route_that_the_source_hides_fails(emitted):
    before = (emitted.root / MANIFEST).read_bytes()
    with (emitted.root / "app.py").open("a") as app:
        app.write("exec(\"app.get('/back-door')(health)\")\n")
    assert "GET /back-door (app.health) is served, but was not found" in reasons(emitted)
    assert emitted.run("manifest", "emit").exit_code == 1
    assert emitted.run("manifest", "diff").exit_code == 1
    assert (emitted.root / MANIFEST).read_bytes() == before


def test_a_library_s_mounted_app_is_one_route_but_hides_none_of_the_project(notes):
    library = """
        from starlette.applications import Starlette
        from starlette.routing import Route
        def page(request): ...
        def make(): return Starlette(routes=[Route("/login", page)])
    """
    packages = notes.root.with_name(f"{notes.root.name}-packages")
    packages.mkdir()
    (packages / "panel.py").write_text(dedent(library))
    notes.write({".env": f"PYTHONPATH={packages}\n"})
    with (notes.root / "app.py").open("a") as app:
        app.write('import panel\nadmin = panel.make()\napp.mount("/panel", admin)\n')
    assert notes.json("manifest", "emit")["reasons"] == []
    with (notes.root / "app.py").open("a") as app:
        app.write("exec(\"admin.add_route('/door', health)\")\n")
    assert "GET /panel/door (app.health) is served, but was not found" in reasons(notes)


def test_an_app_that_does_not_start_fails_without_its_secrets(emitted):
    emitted.write({".env": "API_TOKEN=hunter2-hunter2-hunter2\n"})
    with (emitted.root / "app.py").open("a") as app:
        app.write('import os\nif len(os.listdir()): raise OSError(os.environ["API_TOKEN"])\n')
    said = reasons(emitted)
    assert ("does not start: OSError" in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda text: None, "There is no nifra.manifest.json"),
        (lambda text: text[:90], "cannot be read"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade nifra"),
        (lambda text: text.replace('"db.write"', '"net"'), "was edited"),
    ],
)
def test_a_damaged_manifest_fails_its_rung_and_stays(emitted, damage, says):
    path = emitted.root / MANIFEST
    text = damage(path.read_text())
    path.unlink() if text is None else path.write_text(text)
    rung = emitted.json("levels", "--lints-only")["levels"][3]
    assert (rung["status"], says in rung["reasons"][0]) == ("fail", True)
    assert says in reasons(emitted)
    assert (path.read_text() if path.exists() else None) == text


@pytest.mark.parametrize(
    ("old", "new", "says", "breaks"),
    [
        ('"/health"', '"/ping"', "GET /health: the route was removed", True),
        (
            "    text: str\n",
            "    text: str\n    tag: str = ''\n",
            "`[].tag` in the response",
            False,
        ),
        ("    id: int\n", "", "`[].id` in the response was removed", True),
        ("limit: int = 5", "limit: int", "`limit` is now required", True),
        ("limit: int = 5", "limit: int = 5, q: str = ''", "`q` is new", False),
        ("text: str\n", "text: str | None\n", "`[].text` in the response may now be null", True),
        ('get("/notes", dependencies=[Depends(signed_in)]', 'get("/notes"', "lost the", True),
    ],
)
def test_diff(emitted, old, new, says, breaks):
    replace(emitted.root / "app.py", old, new)
    done = emitted.run("manifest", "diff")
    assert (done.exit_code, says in done.stdout) == (breaks, True), done.stdout


def test_diff_against_a_revision_or_a_file(emitted):
    (emitted.root / "old.json").write_bytes((emitted.root / MANIFEST).read_bytes())
    commit_all(emitted.root)
    replace(emitted.root / "app.py", '"/health"', '"/ping"')
    emitted.run("manifest", "emit")
    assert emitted.json("manifest", "diff")["changes"] == []
    for arguments in (["HEAD"], ["old.json"], ["HEAD", "--to", MANIFEST]):
        result = emitted.json("manifest", "diff", *arguments)
        assert (result["breaking"], result["compatible"]) == (1, 1)
    for name in ("no-such-branch", "--output=stolen", "gone.json"):
        assert emitted.run("manifest", "diff", "--", name).exit_code == 2
    assert not (emitted.root / "stolen").exists()


@pytest.mark.parametrize(
    ("options", "attribute", "kinds"),
    [
        ("{}", "", ["array"]),
        (PAGED, "", ["object"]),
        (PAGED, "pagination_class = None", ["array"]),
        (PAGED, "def paginate_queryset(self, rows): ...", ["array", "object"]),
        (PAGED.replace("10", "None"), "", ["array", "object"]),
    ],
)
def test_whether_a_list_is_paged_is_part_of_its_contract(project, options, attribute, kinds):
    urls = f"""
        from django.urls import path
        from rest_framework import generics, serializers
        class Note(serializers.Serializer):
            text = serializers.CharField()
        class Notes(generics.ListAPIView):
            serializer_class = Note
            {attribute}
        urlpatterns = [path("notes/", Notes.as_view())]
    """
    settings = f"""
        ROOT_URLCONF = "urls"
        SECRET_KEY = "x"
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes"]
        REST_FRAMEWORK = {options}
    """
    project.write({"urls.py": urls, "settings.py": settings})
    assert project.json("manifest", "emit")["reasons"] == []
    [route] = json.loads((project.root / MANIFEST).read_text())["routes"]
    schema = route["contract"]["responses"]["2XX"]
    assert [one["type"] for one in schema.get("anyOf", [schema])] == kinds


def test_a_well_known_librarys_urls_are_one_route(project):
    urls = """
        from django.urls import include, path
        urlpatterns = [path("auth/", include("rest_framework.urls"))]
    """
    apps = '["django.contrib.auth", "django.contrib.contenttypes"]'
    project.write(
        {"settings.py": f'ROOT_URLCONF = "urls"\nINSTALLED_APPS = {apps}', "urls.py": urls}
    )
    assert (project.paths(), project.json("manifest", "emit")["reasons"]) == (["/auth/{path}"], [])
    replace(project.root / "urls.py", "rest_framework", "plugins")
    assert project.json("routes")["unresolved"]


def test_a_flask_rule_that_only_names_a_path_is_no_route(project):
    source = """
        from flask import Flask
        app = Flask(__name__)
        @app.get("/")
        def home(): ...
        app.add_url_rule("/", endpoint="index")
    """
    project.write({"app.py": source})
    assert (project.paths(), project.json("manifest", "emit")["reasons"]) == (["/"], [])
