"""`nifra types` as a whole: its answers, its cache, and real packages."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from nifra.core.workspace import open_workspace
from nifra.corpus_gen.declarations.built import BuiltDeclarations
from nifra.corpus_gen.declarations.environment import Environment
from nifra.corpus_gen.declarations.lookup import look_up
from nifra.corpus_gen.declarations.records import Declaration
from nifra.corpus_gen.packages import Packages
from nifra.corpus_gen.store import Store

from ..support.project import NIFRA
from ..support.site import Site

ACCURACY = Path(__file__).parents[2] / "benchmarks/accuracy/declarations.py"


@pytest.fixture
def site(project):
    return Site(project)


def texts(project, name):
    return [match["declaration"] for match in project.json("types", name)["matches"]]


def test_real_packages_agree_with_python():
    names = ["anyio", "attrs", "itsdangerous", "msgspec"]
    done = subprocess.run([sys.executable, ACCURACY, "--details", *names], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()


def test_a_large_class_is_bounded_and_its_members_can_be_asked_for(project):
    project.write({"nifra.toml": f"python = {json.dumps(sys.executable)}"})
    (match,) = project.json("types", "fastapi.FastAPI")["matches"]
    assert len(json.dumps(match)) < 22_000
    assert "Doc(" not in match["declaration"]
    for part in ("def __init__(", "def include_router(", "def add_middleware("):
        assert part in match["declaration"] or part[4:-1] in match["leftOut"]
    environment = Environment(Packages(open_workspace(project.root)), Store(project.root))
    session = look_up(environment, "sqlalchemy.orm.Session", room=11_000).matches[0].declaration
    assert "more overloads: ask for Session.execute\n    def execute(" in session
    assert "response_model" in texts(project, "fastapi.FastAPI.get")[0]


def test_a_bare_name_lists_candidates_with_the_likeliest_first(project, site):
    for name in "abc":
        site.install(name, {f"{name}.py": "class Request: ...\n"})
    project.write({"app.py": "import c\nclass Request: ...\n"})
    found = project.json("types", "Request", "--limit", "3")
    assert [match["path"] for match in found["matches"]] == [
        "app.Request",
        "c.Request",
        "a.Request",
    ]
    assert found["omitted"]["count"] == 1


def test_an_unknown_name_has_no_match_and_suggestions_apart(project, site):
    site.install("lib", {"lib/__init__.py": "", "lib/web.py": "class Request:\n  def json(s): ..."})
    for name, meant in {
        "Reqest": "lib.web.Request",
        "lib.Request": "lib.web.Request",
        "lib.web.Request.jsno": "lib.web.Request.json",
    }.items():
        assert project.json("types", name) == {"matches": [], "suggestions": [meant]}
    assert project.run("types", "a/../b.'\"*").exit_code == 1
    assert project.run("types", " ").exit_code == 2


def test_an_instance_names_the_members_of_its_class(project, site):
    site.install("lib", {"lib.py": "class _Log:\n  def add(self, sink): ...\nlog = _Log()\n"})
    assert "ask for lib.log.NAME: add" in project.json("types", "log")["matches"][0]["leftOut"]
    assert texts(project, "lib.log.add") == ["def add(self, sink): ..."]


def test_an_upgrade_a_reinstall_and_a_removal_are_seen(project, site):
    for version, parameter in (("1.0", "a"), ("2.0", "b"), ("2.0", "c")):
        site.install("lib", {"lib.py": f"def f({parameter}): ...\n"}, version)
        (match,) = project.json("types", "lib.f")["matches"]
        assert (match["version"], match["declaration"]) == (version, f"def f({parameter}): ...")
    site.install("lib", {"lib.py": ""})
    assert texts(project, "f") == []


@pytest.mark.parametrize("hook", ["project", "path", "finder"])
def test_an_edit_is_seen_at_once(project, site, tmp_path, hook):
    source = project.root if hook == "project" else tmp_path / "elsewhere"
    (source / "src/mine").mkdir(parents=True)
    finder = f"MAPPING: dict[str, str] = {{'mine': {str(source / 'src/mine')!r}}}\n"
    hooks = {"path": {"mine.pth": f"{source}/src\n"}, "finder": {"__editable___f.py": finder}}
    if hook in hooks:
        site.install_editable("mine", source, hooks[hook])
    for file, parameter in (("__init__", "a"), ("__init__", "b"), ("added", "c")):
        (source / f"src/mine/{file}.py").write_text(f"def {file.strip('_')}({parameter}): ...\n")
        assert texts(project, file.strip("_")) == [f"def {file.strip('_')}({parameter}): ..."]
    assert project.json("types", "added")["matches"][0]["import"] == "from mine.added import added"


def test_nothing_is_imported_and_no_secret_is_kept_or_shown(project, site, tmp_path):
    mark = tmp_path / "ran"
    settings = f"""
        open({str(mark)!r}, "w")
        import not_installed
        class Settings:
            SECRET_KEY: str = "hunter2-a"
            url = "postgres://me:hunter2-b@db/app"
            database = {{"PASSWORD": "hunter2-c", "NAME": "shop"}}
            def login(self, password="hunter2-d"): ...
    """
    project.write({"config.py": settings})
    found = project.json("types", "config.Settings")
    assert "hunter2" not in str(found) and '"NAME": "shop"' in found["matches"][0]["declaration"]
    assert "`not_installed` is not installed" in found["notes"][0]
    assert not any(b"hunter2" in file.read_bytes() for file in project.root.glob(".nifra/cache/*"))
    assert not mark.exists()


def test_runs_at_once_and_a_damaged_cache_give_the_same_answer(project, site):
    site.install("lib", {f"lib/m{n}.py": f"def f{n}(): ...\n" for n in range(120)})
    command = [NIFRA, "-C", project.root, "types", "f7", "--json"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    answers = {run.communicate()[0] for run in runs}
    for file in project.root.glob(".nifra/cache/*"):
        file.write_bytes(file.read_bytes()[:-5])
    (answer,) = answers | {subprocess.check_output(command)}
    assert json.loads(answer)["matches"][0]["import"] == "from lib.m7 import f7"


def test_a_built_corpus_answers_as_the_environment_does(project, site):
    code = 'class A:\n    """Doc."""\n    def m(self): ...\n'
    site.install("lib", {"lib/__init__.py": "from .a import A\n", "lib/a.py": code})
    packages = Packages(open_workspace(project.root))
    environment = Environment(packages, Store(project.root))
    written = msgspec.json.encode(environment.public(packages.named("lib")))
    built = BuiltDeclarations(msgspec.json.decode(written, type=list[Declaration]))
    for name in ("A", "lib.a.A", "A.m", "lib", "lib.a", "lib.B"):
        assert look_up(built, name) == look_up(environment, name)
    assert str(project.root).encode() not in written
