"""What a team meets on its first day with an app that it already has."""

import sys

import pytest

from nifra.core.apps import choose_project
from nifra.core.workspace import owner_of

from ..support.project import fastapi_app, invoke
from ..support.site import Site

FACTORY = """
    from flask import Flask
    def create_app():
        app = Flask(__name__)
        app.get("/")(lambda: "")
        return app
"""
BUILDS = "from blog import create_app\napp = create_app()\n"


def test_the_app_is_named_after_the_module_that_serves_it(project):
    project.write({"blog/__init__.py": FACTORY, "blog/tasks.py": BUILDS, "site_main.py": BUILDS})
    assert [app["name"] for app in project.json("init", "--no-hook")["apps"]] == ["site_main:app"]


def test_doctor_tells_of_a_config_that_is_ignored(project):
    project.write({"nifra.toml": "", "pyproject.toml": '[tool.nifra]\nexclude = ["old/"]'})
    project.write({"a.py": ""})
    assert "[tool.nifra] in pyproject.toml is ignored" in project.run("doctor").stdout


def test_many_type_errors_do_not_bury_a_finding(project):
    twice = "from fastapi import FastAPI\napp = FastAPI()\n" + 'app.get("/")(lambda: 1)\n' * 2
    project.write({"a.py": "len(1)\n" * 30, "z.py": twice})
    assert project.json("check", "--limit", "1")["diagnostics"][0]["code"] == "NF-R001"
    assert "--update-baseline" in project.run("check").stdout.splitlines()[-1]


MODELS = """
    from flask_sqlalchemy import SQLAlchemy
    db = SQLAlchemy()
    class Stamped:
        created = 0
    class User(Stamped, db.Model):
        name = ""
    class Plain:
        name = ""
    User(
        name="a",
        created=1,
    )
    User(nmae="a")
    Plain(name="a")
    "é", User(name=Plain(name="a"))
    User(name="a")
    Plain(name="a")
"""
USES = """
    import models, schemas
    from models import User as Account
    from schemas import User
    Account(name="a"), models.User(name="a")
    User(name="a")
    schemas.User(name="a")
"""


def test_a_model_s_generated_constructor_takes_its_fields_and_no_others(project):
    stub = "class _Model: ...\nclass SQLAlchemy:\n    Model: type[_Model]\n"  # as it declares them
    project.write({"typings/flask_sqlalchemy.pyi": stub, "models.py": MODELS})
    project.write({"schemas.py": "class User: ...", "uses.py": USES})
    found = [(d["file"], d["line"]) for d in project.json("check")["diagnostics"]]
    assert found == [("models.py", n) for n in (13, 14, 15, 17)] + [("uses.py", 5), ("uses.py", 6)]


def test_a_table_without_its_prefix_is_not_silently_ignored(project):
    project.write({"pyproject.toml": '[capabilities]\naccept-writes = ["GET /"]'})
    done = project.run("capabilities", "check")
    assert (done.exit_code, "`tool.nifra.capabilities`" in done.stderr) == (2, True)


def test_a_member_belongs_to_the_folder_whose_config_names_its_app(project, monkeypatch):
    member = '[project]\nname = "api"\ndependencies = ["fastapi"]'
    project.write({"pyproject.toml": "", ".git/HEAD": "", "backend/pyproject.toml": member})
    project.write({"backend/api/__init__.py": "", "backend/api/main.py": fastapi_app("/")})
    project.run("init", "--no-hook")
    project.run("init-agents")
    assert "several apps" not in (project.root / "AGENTS.md").read_text()
    assert choose_project(project.root, "backend/api") == project.root
    monkeypatch.chdir(project.root / "backend")
    assert invoke("assure").exit_code == 0

    project.write({"other/pyproject.toml": member})
    assert choose_project(project.root, "other") == project.root / "other"


@pytest.mark.parametrize(
    ("files", "owner"),
    [
        ({}, ""),
        ({"web/routes/__init__.py": "", "web/routes/main.py": ""}, ""),
        ({"web/pyproject.toml": "[tool.nifra]"}, "web"),
        ({"web/nifra.baseline.json": "{}"}, "web"),
        ({"main.py": ""}, "web"),
        ({"other/main.py": ""}, "web"),
        ({".gitignore": "web/"}, "web"),
        ({"nifra.toml": 'app = "main:app"\nexclude = ["web/"]'}, "web"),
    ],
)
def test_a_member_stays_apart_unless_the_config_above_surely_means_it(project, files, owner):
    member = {"web/pyproject.toml": "", "web/main.py": ""}
    project.write({".git/HEAD": "", "nifra.toml": 'app = "main:app"'} | member | files)
    assert owner_of(project.root / "web") == project.root / owner


def test_django_without_stubs_is_not_judged_by_its_source(project, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    models = """
        from django.db import models
        class Note(models.Model):
            done = models.BooleanField(default=False)
        Note.objects.all()
        Note().done = True
        len(1)
    """
    project.write({"manage.py": "", "notes.py": models})
    assert [found["line"] for found in project.json("check")["diagnostics"]] == [6]
    assert "Install django-stubs" in project.run("doctor").stdout
    project.write({"pyrightconfig.json": "{}"})
    assert "django-stubs" not in project.run("doctor").stdout


def test_django_s_middleware_is_shown_where_the_settings_list_it(project):
    settings = 'ROOT_URLCONF = "urls"\n\nMIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]'
    urls = 'from django.urls import path\nurlpatterns = [path("", lambda request: None)]'
    project.write({"settings.py": settings, "urls.py": urls})
    (found,) = project.json("assure")["routes"][0]["found"]
    assert (found["kind"], found["file"], found["line"]) == ("csrf", "settings.py", 3)


def test_packages_that_a_pth_line_adds_are_installed(project, tmp_path_factory):
    own, other = Site(project), Site(type(project)(tmp_path_factory.mktemp("other")))
    other.install("cups", {"cups.py": "def pour() -> None: ..."})
    project.write({"requirements.txt": "cups", "a.py": "import cups"})
    assert "lacks 1 declared package" in project.run("doctor").stdout

    (own.folder / "more.pth").write_text(f"# more\nimport os\ngone\n{other.folder}\r\n")
    assert "lacks" not in project.run("doctor").stdout
    assert project.json("types", "pour")["matches"][0]["import"] == "from cups import pour"
