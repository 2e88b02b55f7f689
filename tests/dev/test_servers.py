"""The other frameworks and servers."""

import pytest

from .apps import DJANGO
from .harness import REQUEST_ID, serving

HANDLER = """
async def item({}):
    print("serving")
    raise KeyError("absent")
"""
APPS = {
    "starlette": f"""
from starlette.applications import Starlette
from starlette.routing import Mount, Route
{HANDLER.format("request")}
app = Starlette(routes=[Mount("/shop", routes=[Route("/{{n:int}}", item)])])
""",
    "litestar": f"""
from litestar import Litestar, get
{HANDLER.format("n: int").replace("):", ") -> None:")}
app = Litestar([get("/shop/{{n:int}}")(item)])
""",
    "quart": f"""
from quart import Quart
app = Quart(__name__)
{HANDLER.format("n")}
app.add_url_rule("/shop/<int:n>", view_func=item)
""",
}


def without(*modules):
    hiding = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    return {".env": "PYTHONPATH=hide", "hide/sitecustomize.py": hiding}


@pytest.mark.parametrize("name", APPS)
def test_route_lines_and_errors(project, name):
    is_quart = name == "quart"
    project.write({"app.py": APPS[name]} | (without("uvicorn") if is_quart else {}))
    with serving(project, "--app", "app:app") as dev:
        response = dev.http.get("/shop/1")
        assert response.headers["server"].startswith("hypercorn" if is_quart else "uvicorn")
        trace = dev.trace(response.headers[REQUEST_ID])
        assert (trace["status"], trace["route"]) == (500, "/shop/{n}")
        assert trace["logs"][0]["text"] == "serving"
        assert [(e["diagnostic"]["name"], e["count"]) for e in dev.errors()] == [("KeyError", 1)]
        assert dev.trace(dev.id_of("/shop/absent"))["route"] is None


@pytest.mark.parametrize(
    "app",
    [
        "from fastapi import FastAPI\napp = FastAPI()\napp.get('/')(lambda: sys.exit(3))",
        "from flask import Flask\napp = Flask('a')\napp.get('/')(lambda: sys.exit(3))\n"
        "app.run(port=0)",
    ],
    ids=["asgi", "wsgi that calls run"],
)
def test_an_exit_in_a_handler_is_an_error_of_its_request(project, app):
    project.write({"app.py": f"import sys\n{app}"})
    with serving(project) as dev:
        assert dev.trace(dev.id_of("/"))["status"] == 500
        assert [error["diagnostic"]["message"] for error in dev.errors()] == ["SystemExit: 3"]


def test_django_s_asgi_app_is_served_where_it_names_one(project):
    settings = DJANGO["settings.py"] + "    ASGI_APPLICATION = 'served.app'\n"
    served = "from django.core.asgi import get_asgi_application\napp = get_asgi_application()"
    project.write(DJANGO | {"settings.py": settings, "served.py": served})
    with serving(project) as dev:
        assert dev.http.get("/static/site.css").headers["server"] == "uvicorn"
        assert len(dev.trace(dev.id_of("/items/1"))["logs"]) == 4
        trace = dev.trace(dev.id_of("/orm"))
        assert (trace["route"], trace["sql"][0]["count"]) == ("/orm", 5)


def test_an_asgi_app_without_a_server_is_told_what_to_install(project):
    project.write({"app.py": APPS["starlette"]} | without("uvicorn", "hypercorn"))
    with serving(project) as dev:
        (error,) = dev.errors()
        assert "install uvicorn" in error["diagnostic"]["message"]
