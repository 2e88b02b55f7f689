"""The fixes of NF-C006 and NF-C007, and what NF-C007 learns from an environment."""

import json
import sys

import pytest

from nifra.analyzers.analysis import open_analysis
from nifra.core.workspace import open_workspace
from nifra.rules import Project
from nifra.rules.registry import find_rule

from ..support.project import fastapi_app


def mended(project, code):
    """The text of the file after the first finding's fix, and whether that fix is safe."""
    with open_analysis(open_workspace(project.root), use_cache=False) as analysis:
        codemod = next(iter(find_rule(code).check(Project(analysis)))).codemod
        edits = codemod.edits(analysis.snapshot) if codemod else []
    if not edits:
        return None
    (edit,) = edits
    lines = (project.root / edit.file).read_text().split("\n")
    head = [*lines[: edit.line - 1], lines[edit.line - 1][: edit.column - 1]]
    tail = [lines[edit.end_line - 1][edit.end_column - 1 :], *lines[edit.end_line :]]
    return "\n".join(head) + edit.text + "\n".join(tail), codemod.is_safe


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        (
            "pyproject.toml",
            '[project]\ndependencies = [\n  "flask",  # web\n]\n',
            '[project]\ndependencies = [\n  "flask",  # web\n  "pyyaml",\n]\n',
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = []",
            '[project]\ndependencies = ["pyyaml"]',
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\nflask = "*"\n\n[tool.x]\n',
            '[tool.poetry.dependencies]\nflask = "*"\npyyaml = "*"\n\n[tool.x]\n',
        ),
        ("requirements.txt", "flask  # web", "flask  # web\npyyaml\n"),
    ],
)
def test_a_dependency_is_added(project, file, before, after):
    project.write({file: before, "app.py": "import yaml"})
    assert mended(project, "NF-C007") == (after, True)


def test_a_tests_import_goes_to_the_development_group(project):
    before = "[project]\ndependencies = []\n[dependency-groups]\ndev = []\n"
    project.write({"pyproject.toml": before, "tests/test_a.py": "import pytest"})
    assert mended(project, "NF-C007") == (before.replace("dev = []", 'dev = ["pytest"]'), True)


def test_a_guessed_name_is_not_safe(project):
    project.write({"requirements.txt": "flask\n", "app.py": "import quux_lib"})
    assert mended(project, "NF-C007") == ("flask\nquux-lib\n", False)


def test_a_compiled_list_is_left_alone(project):
    project.write({"requirements.txt": "flask==3\n    # via x\n", "app.py": "import yaml"})
    assert mended(project, "NF-C007") is None


def test_the_environment_names_a_provider_and_is_part_of_the_cache_key(project):
    project.write({"requirements.txt": "oddly-named\n", "app.py": "import quux"})
    site = ".venv/lib/python3/site-packages"
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/x": "", f"{site}/x": ""})
    (project.root / ".venv/bin/python").symlink_to(sys.executable)
    assert project.findings() == [("NF-C007", "app.py", 1)]
    project.write({f"{site}/oddly_named-1.0.dist-info/RECORD": "quux/__init__.py,,\n"})
    assert project.findings() == []
    project.write({"requirements.txt": "flask\n"})
    assert mended(project, "NF-C007") == ("flask\noddly-named\n", True)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("order", ["abx", "axb", "xab"])
def test_stale_operations_leave_json(project, order, indent):
    paths = {f"/{name}": {"get": {"summary": 'é "}'}} for name in order}
    stale = {**paths, "/a": {"put": {}, **paths["/a"], "post": {}}}
    del paths["/x"]
    document = json.dumps({"paths": stale, "tags": []}, indent=indent)
    project.write({"app.py": fastapi_app("/a", "/b"), "openapi.json": document})
    expected = json.dumps({"paths": paths, "tags": []}, indent=indent)
    assert mended(project, "NF-C006") == (expected, False)


def test_yaml_keeps_its_comments_and_a_moved_path_is_renamed(project):
    kept = "paths:\n  # é\n  /a:\n    get: {}\n"
    stale = "    put:\n      summary: |\n        gone\n"
    moved = "  # moved\n  '/old':\n    get:\n      operationId: handler_1_old_get\n"
    project.write({"app.py": fastapi_app("/a", "/new"), "openapi.yaml": kept + stale + moved})
    assert mended(project, "NF-C006") == (kept + moved.replace("/old", "/new"), False)


def test_a_new_route_is_not_taken_for_a_move(project):
    paths = {"/a": {"get": {}}, "/old": {"get": {"operationId": "other"}}}
    document = json.dumps({"paths": paths})
    project.write({"app.py": fastapi_app("/a", "/new"), "openapi.json": document})
    assert mended(project, "NF-C006") is None
    assert "app.app.openapi()" in project.lint()["diagnostics"][0]["fix"]["description"]


def test_a_manifest_is_left_to_the_command_that_hashes_it(project):
    routes = [{"method": "GET", "path": path, "handler": "h"} for path in ("/a", "/b")]
    document = json.dumps({"version": 1, "routes": routes})
    project.write({"app.py": fastapi_app("/a"), "nifra.manifest.json": document})
    assert mended(project, "NF-C006") is None
    assert "nifra manifest emit" in project.lint()["diagnostics"][0]["fix"]["description"]


def test_test_tools_may_be_declared_above_the_project(project):
    (project.root.parent / ".git").mkdir()
    project.write({"requirements.txt": "flask", "tests/test_a.py": "import pytest"})
    assert project.findings() == [("NF-C007", "tests/test_a.py", 1)]
    project.write({"../pyproject.toml": "[dependency-groups]\ndev = ['pytest']"})
    assert project.findings() == []


def test_fix_adds_each_dependency_once_and_keeps_line_ends(project):
    project.write({"a.py": "import yaml, PIL, quux_lib", "b.py": "import yaml"})
    project.write(
        {"pyproject.toml": b"[dependency-groups]\ndev = []", "requirements.txt": b"x\r\n"}
    )
    project.run("fix", "--lints-only")
    lines = (project.root / "requirements.txt").read_bytes().split(b"\r\n")
    assert sorted(lines) == [b"", b"pillow", b"pyyaml", b"x"]
