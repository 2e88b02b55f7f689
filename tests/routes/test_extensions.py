"""Libraries that are not installed here: the table is what their documentation promises."""

import pytest

from ..support.project import fastapi_app

FLASK = "from flask import Flask\napp = Flask(__name__)\n"
URLS = "from django.conf import settings\nfrom django.urls import path\n"
MANAGE = "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'conf.settings')"


def labels(project):
    return [f"{r['method']} {r['path']}" for r in project.json("routes")["routes"]]


def test_a_class_based_handler_has_an_instance_and_its_fields_dependencies(project):
    source = """
        from fastapi import APIRouter, Depends, FastAPI
        from fastapi_utils.cbv import cbv
        def current_user(): ...
        router = APIRouter()
        @cbv(router)
        class Items:
            user: str = Depends(current_user)
            @router.get("/items")
            def index(self, page: int): ...
        app = FastAPI()
        app.include_router(router)
    """
    project.write({"app.py": source})
    (route,) = project.json("routes")["routes"]
    assert route["query"] == "{ page: int }"
    assert [link["name"] for link in route["chain"]] == ["app.current_user"]


def test_flask_admin_serves_exposed_methods_and_leaves_model_pages_unresolved(project):
    source = """
        from flask import Flask
        from flask_admin import Admin, BaseView, expose
        from flask_admin.contrib.sqla import ModelView
        class User: ...
        class Stats(BaseView):
            @expose("/daily", methods=["POST"])
            def daily(self): ...
        admin = Admin(Flask(__name__), url="/staff")
        admin.add_view(Stats(name="Statistics"))
        admin.add_view(ModelView(User, None))
    """
    project.write({"app.py": source})
    assert labels(project) == ["POST /staff/stats/daily"]
    assert [entry["prefix"] for entry in project.json("routes")["unresolved"]] == ["/staff/user"]


def test_flask_appbuilder_names_a_prefix_after_the_class(project):
    source = """
        from flask import Flask
        from flask_appbuilder import AppBuilder, BaseView, expose
        from flask_appbuilder.api import BaseApi
        class Report(BaseView):
            @expose("/show/<key>")
            def show(self, key): ...
        class Greeting(BaseApi):
            resource_name = "hello"
            @expose("/world")
            def world(self): ...
        builder = AppBuilder(Flask(__name__), None)
        builder.add_view(Report, "Reports")
        builder.add_api(Greeting)
    """
    project.write({"app.py": source})
    assert labels(project) == ["GET /report/show/{key}", "GET /api/v1/hello/world"]


def test_flask_sock(project):
    socket = "import flask_sock\nsock = flask_sock.Sock(app)\n@sock.route('/echo')\ndef f(ws): ..."
    project.write({"app.py": FLASK + socket})
    assert labels(project) == ["WS /echo"]


def test_ninja_controllers(project):
    source = """
        from django.urls import path
        from ninja_extra import NinjaExtraAPI, api_controller, http_post, route
        @api_controller("/math")
        class Math:
            @route.get("/add")
            def add(self, a: int): ...
            @http_post("/reset")
            def reset(self): ...
        api = NinjaExtraAPI()
        api.register_controllers(Math)
        urlpatterns = [path("api/", api.urls)]
    """
    project.write({"urls.py": source})
    assert labels(project) == ["GET /api/math/add", "POST /api/math/reset"]
    assert project.json("routes")["routes"][0]["query"] == "{ a: int }"


@pytest.mark.parametrize(
    "settings",
    [
        "from split_settings.tools import include, optional\n"
        "include('parts/*.py', optional('local.py'))",
        "from configurations import Configuration\n"
        "class Base(Configuration):\n    ROOT_URLCONF = 'urls'\n    PREFIX = 'v1/'",
    ],
    ids=["split over files", "in a class"],
)
def test_django_settings_that_are_not_plain_names(project, settings):
    project.write(
        {
            "manage.py": MANAGE,
            "conf/settings.py": settings,
            "conf/parts/base.py": "ROOT_URLCONF = 'urls'\nPREFIX = 'v1/'",
            "urls.py": URLS + "urlpatterns = [path(settings.PREFIX, lambda request: None)]",
        }
    )
    assert project.paths() == ["/v1/"]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("from vendor import api\n@api.get('/a')\ndef view(): ...", "vendor.api.get"),
        ("import flask, vendor\nvendor.app.register_blueprint(flask.Blueprint())", "vendor.app"),
        ("@undefined.route('/a')\ndef view(): ...", "`undefined` is not defined"),
        ("import connexion\nconnexion.App(__name__).add_api('api.yaml')", "OpenAPI document"),
        (
            "from flask_classful import FlaskView\nclass Quotes(FlaskView): ...\n"
            "Quotes.register(app)",
            "Flask-Classful",
        ),
    ],
)
def test_routes_that_cannot_be_listed_are_reported(project, source, reason):
    project.write({"app.py": FLASK + source})
    (entry,) = project.json("routes")["unresolved"]
    assert reason in entry["reason"]


def test_an_entry_function_that_names_its_app_to_uvicorn(project):
    project.write(
        {
            "nifra.toml": 'app = "run:main"',
            "run.py": "import uvicorn\ndef main(): uvicorn.run('web:app')",
            "web.py": fastapi_app("/a"),
        }
    )
    assert project.paths() == ["/a"]
