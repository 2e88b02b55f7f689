"""A cached run always says what a `--no-cache` run says."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nifra.analyzers.python import extract
from nifra.core import cache

from .support.project import NIFRA, fastapi_app

FILES = {
    "prefixes.py": 'NEW = "/v2"\n',
    "users.py": """
        from fastapi import APIRouter
        router = APIRouter()
        @router.get("/users/{key}")
        def user(): ...
    """,
    "app.py": fastapi_app("/v1/users/me")
    + "import prefixes, users\napp.include_router(users.router, prefix=prefixes.NEW)\n"
    + "users.router.get('/late')(handler_0)\n",
    "other.py": fastapi_app("/other"),
}


def answers(project, *flags):
    return project.lint(*flags), project.json("routes", *flags)


def cache_files(project):
    files = sorted((project.root / ".nifra" / "cache").iterdir())
    assert files
    return files


def edit_unseen_by_stat(root):
    path = root / "prefixes.py"
    before = path.stat()
    path.write_text(path.read_text().replace("v2", "v1"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap(root):
    for old, new in (("app.py", "spare"), ("other.py", "app.py"), ("spare", "other.py")):
        (root / old).rename(root / new)


def writing(name, text):
    return lambda root: (root / name).write_text(text)


CHANGES = {
    "an edit": writing("prefixes.py", 'NEW = "/version/2"'),
    "an edit that keeps size and time": edit_unseen_by_stat,
    "a syntax error": writing("users.py", "def ("),
    "a suppression": writing("prefixes.py", 'NEW = "/v2"  # nifra: ignore[NF-R001]'),
    "a new file": writing("third.py", fastapi_app("/other", "/other")),
    "a rename": lambda root: (root / "other.py").rename(root / "renamed.py"),
    "two files swapped": swap,
    "a deletion": lambda root: (root / "prefixes.py").unlink(),
    "a level": writing("nifra.toml", 'rules = { NF-R003 = "error" }'),
    "a rule switched off": writing("pyproject.toml", '[tool.nifra.rules]\nNF-R003 = "off"'),
    "the app": writing("nifra.toml", 'app = "other:app"'),
    "an exclusion": writing("nifra.toml", 'exclude = ["other.py"]'),
    "a .gitignore": writing(".gitignore", "other.py"),
    "a pinned framework": writing("requirements.txt", "fastapi==0.115.0"),
}


@pytest.fixture
def first(project):
    """The answers of the run that filled the cache."""
    project.write(FILES)
    return answers(project)


@pytest.fixture
def parsed(monkeypatch):
    """The files that are parsed from here on."""
    paths, real = [], extract.extract
    monkeypatch.setattr(extract, "extract", lambda file: paths.append(file.path) or real(file))
    return paths


@pytest.mark.parametrize("change", CHANGES)
def test_after_a_change(project, first, change):
    CHANGES[change](project.root)
    assert answers(project) == answers(project, "--no-cache") != first


def test_only_what_changed_is_parsed_again(project, first, parsed):
    assert answers(project) == first
    assert parsed == []
    edit_unseen_by_stat(project.root)
    answers(project)
    assert parsed == ["prefixes.py"]


def test_no_cache_neither_writes_nor_reads(project, parsed):
    project.write(FILES)
    project.lint("--no-cache")
    assert not (project.root / ".nifra").exists()
    project.lint()
    project.lint("--no-cache")
    assert parsed == sorted(FILES) * 3


def test_after_an_upgrade_of_nifra(project, tmp_path):
    installed = tmp_path / "installed" / "nifra"
    checkout = Path(cache.__file__).parent.parent
    for init in checkout.glob("*/py.typed"):
        shutil.copytree(init.parent, installed / init.parent.name)
    (installed / "__init__.py").touch()
    project.write({"app.py": fastapi_app("/a", "/a")})

    def message():
        command = [sys.executable, "-c", "from nifra.commands.cli import main; main()"]
        command += ["-C", project.root, "check", "--lints-only", "--json"]
        done = subprocess.run(command, cwd=installed.parent, capture_output=True, timeout=60)
        return json.loads(done.stdout)["diagnostics"][0]["message"]

    assert message() == "GET /a is registered twice"
    rule = installed / "rules" / "builtin" / "duplicate_route.py"
    rule.write_text(rule.read_text().replace("is registered twice", "is registered again, sadly"))
    assert message() == "GET /a is registered again, sadly"


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda data: b"", id="emptied"),
        pytest.param(lambda data: data[: len(data) // 2], id="truncated"),
        pytest.param(lambda data: data[::-1], id="garbage"),
        pytest.param(lambda data: data.replace(b"/v2", b"/v9"), id="well-formed but altered"),
    ],
)
def test_a_damaged_cache_is_rebuilt(project, first, parsed, damage):
    for path in cache_files(project):
        path.write_bytes(damage(path.read_bytes()))
    assert answers(project) == first
    assert answers(project) == first
    assert parsed == sorted(FILES)


def test_folders_in_place_of_cache_files(project, first):
    for path in cache_files(project):
        path.unlink()
        path.mkdir()
    assert answers(project) == first


def test_a_file_in_place_of_the_state_folder(project):
    project.write(FILES | {".nifra": "not a folder"})
    assert answers(project) == answers(project, "--no-cache")


def test_a_read_only_folder(project, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    project.write(FILES)
    monkeypatch.setattr(os, "mkdir", refuse)  # file modes would not stop root
    assert answers(project) == answers(project, "--no-cache")
    assert not (project.root / ".nifra").exists()


def test_runs_at_once_do_not_disturb_each_other(project):
    project.write(FILES)
    expected = answers(project, "--no-cache")
    commands = [("check", "--lints-only"), ("routes",)] * 2
    runs = [
        subprocess.Popen([NIFRA, *command, "--json"], cwd=project.root, stdout=subprocess.PIPE)
        for command in commands
    ]
    assert [json.loads(run.communicate(timeout=60)[0]) for run in runs] == [*expected] * 2
    assert answers(project) == expected
    assert not [*project.root.rglob("*.tmp")]


def test_the_state_folder_ignores_itself(project, first):
    assert (project.root / ".nifra" / ".gitignore").read_text() == "*\n"
