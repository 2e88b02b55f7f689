"""`run`, `ws`, `openapi` and `test` on the command line."""

import json

import pytest

from nifra.core.workspace import open_workspace
from nifra.runtime.launch import plan_launch
from nifra.runtime.worker import Worker

from ..support.project import fastapi_app
from .apps import DJANGO, LITESTAR, bare_app

ECHO = """
size = int(environ.get("CONTENT_LENGTH", 0))
return [environ.get("CONTENT_TYPE"), environ["wsgi.input"].read(size).decode()[:40], size]
"""


def test_the_environment_wins_over_env_files_which_win_over_the_apps_own(project):
    project.write(bare_app(values="return [os.getcwd(), *map(os.environ.get, 'ABCD')]"))
    project.write({".env": "A=1\nB=1\nC=1\nD=1", ".env.local": "B=2\nC=2\nD=2", "x": "C=3\nD=3"})
    done = project.run("run", "/values", "--json", "--env-file", str(project.root / "x"), D="4")
    assert json.loads(done.stdout)["body"] == [str(project.root), "1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        (["--body", '{"a": 1}'], ["application/json", '{"a": 1}', 8]),
        (["--body", '"[1]"'], ["application/json", "[1]", 3]),
        (["--body", '"ü"', "--header", "Content-Type: text/csv"], ["text/csv", "ü", 2]),
        (["--form", '{"a": "b c"}'], ["application/x-www-form-urlencoded", "a=b+c", 5]),
        (["--body", f'"{"x" * 300_000}"'], ["text/plain; charset=utf-8", "x" * 40, 300_000]),
    ],
    ids=["json", "json in a string", "own type", "form", "larger than a pipe"],
)
def test_bodies(project, options, sent):
    project.write(bare_app(echo=ECHO))
    assert project.json("run", "POST", "/echo", *options)["body"] == sent


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run"], "either one request"),
        (["run", "GET", "items"], "is no path"),
        (["run", "G T", "/"], "no HTTP method"),
        (["run", "/", "--header", "A: b\r\nC: d"], "cannot be sent"),
        (["run", "/", "--header", "A"], "no colon"),
        (["run", "/", "--body", "1", "--form", "{}"], "both"),
        (["run", "/", "--app", "apq:app"], "Did you mean `app`?"),
        (["openapi"], "no OpenAPI document"),
        (["test", "../other"], "no file or folder"),
        (["test", "--", "--basetemp=."], "no file or folder"),
    ],
)
def test_wrong_usage_is_refused(project, arguments, cause):
    project.write(bare_app())
    done = project.run(*arguments)
    assert (done.exit_code, cause in done.stderr) == (2, True), done.output


def test_a_quotation_that_has_no_value_ends_the_requests(project):
    project.write(bare_app())
    requests = json.dumps([{"path": "/"}, {"path": "/{{0.id}}"}, {"path": "/"}])
    _, last = project.json("run", "--requests", requests)["responses"]
    assert (last["status"], last["errors"][0]["name"]) == (None, "NotSent")
    assert "NotSent: No earlier answer" in project.run("run", "--requests", requests).stdout


def test_one_of_several_apps_is_chosen_and_never_guessed(project):
    project.write({"admin.py": fastapi_app("/admin"), "public.py": fastapi_app("/public")})
    assert "admin:app, public:app" in project.run("run", "/admin").stderr
    assert project.json("run", "/admin", "--app", "admin")["status"] == 200
    project.write({"nifra.toml": 'app = "public.py:app"'})
    assert project.json("run", "/public")["status"] == 200


def test_a_module_of_the_project_does_not_stand_in_for_the_runners(project):
    project.write(bare_app() | {"asyncio.py": "1 / 0", "wsgi/__init__.py": "1 / 0"})
    project.write({"nifra.toml": 'app = "app:app"'})
    assert project.json("run", "/")["status"] == 200


def test_a_lifespan_ends_and_an_endless_stream_is_cut(project):
    source = """
        from contextlib import asynccontextmanager
        from itertools import repeat
        from starlette.applications import Starlette
        from starlette.responses import StreamingResponse

        @asynccontextmanager
        async def lifespan(app):
            yield
            open("ended", "w").close()

        app = Starlette(lifespan=lifespan)
        app.add_route("/", lambda request: StreamingResponse(repeat("data " * 10_000)))
    """
    project.write({"main.py": source})
    answer = project.json("run", "/")
    assert (answer["status"], answer["body"][:5]) == (200, "data ")
    assert "1 MB" in answer["cut"]
    assert (project.root / "ended").exists()


def test_a_websocket(project):
    source = """
        from fastapi import FastAPI, WebSocket
        app = FastAPI()

        @app.websocket("/ws")
        async def socket(ws: WebSocket):
            await ws.accept("chat")
            while (text := await ws.receive_text()) != "bye":
                await ws.send_json({"inverse": 1 / int(text)})
            await ws.close(4000, "done")
    """
    project.write({"main.py": source})
    quiet = project.json("ws", "/ws", "--send", "1", "--send", "2", "--subprotocol", "chat")
    assert (quiet["ok"], quiet["status"], quiet["subprotocol"]) == (True, 101, "chat")
    assert quiet["messages"] == [{"inverse": 1}, {"inverse": 0.5}]
    assert "closed it with 4000. done" in project.run("ws", "/ws", "--send", "bye").stdout
    assert project.json("ws", "/ws", "--send", "0")["errors"][0]["name"] == "ZeroDivisionError"
    assert project.run("ws", "/other").exit_code == 1


def test_a_wsgi_app_has_no_websockets(project):
    project.write(bare_app())
    assert "WSGI" in project.json("ws", "/")["errors"][0]["message"]


NINJA = """
from django.urls import path
from ninja import NinjaAPI
api = NinjaAPI()
@api.get("/seen")
def seen(request): ...
urlpatterns = [path("", api.urls)]
"""
RESTX = """
from flask import Flask
from flask_restx import Api, Resource
app = Flask(__name__)
@Api(app).route("/seen")
class Seen(Resource):
    def get(self): ...
"""
BY_HAND = """
from flask import Flask
app = Flask(__name__)
app.get("/openapi.json")(lambda: {"openapi": "3.1.0", "paths": {"/seen": {}}})
"""


@pytest.mark.parametrize(
    "files",
    [LITESTAR, DJANGO | {"backend/config/urls.py": NINJA}, {"app.py": RESTX}, {"app.py": BY_HAND}],
    ids=["litestar", "ninja", "restx", "by hand"],
)
def test_openapi_documents(project, files):
    project.write(files)
    assert [*project.json("openapi", "--path", "seen")["document"]["paths"]] == ["/seen"]


SUITE = {
    "cart.py": "def total(prices):\n    return 1 / len(prices)",
    "tests/test_broken.py": "\nimport absent_module",
    "tests/test_cart.py": """
        import pytest
        from cart import total
        def test_passes(): ...
        def test_asserts():
            print("context")
            assert total([1]) == 2
        def test_raises():
            total([])
        def test_lacks_a_fixture(absent): ...
        @pytest.mark.skip
        def test_skipped(): ...
    """,
}


def test_counts_and_failures(project):
    project.write(SUITE)
    result = project.json("test")
    assert result["counts"] == {"passed": 1, "failed": 2, "errors": 2, "skipped": 1}
    assert (result["ok"], result["errors"], result["logs"]) == (False, [], [])
    collected, asserted, raised, fixture = result["failures"]
    assert [(f["file"], f["line"], f["phase"]) for f in result["failures"]] == [
        ("tests/test_broken.py", 1, "collect"),
        ("tests/test_cart.py", 6, "call"),
        ("cart.py", 2, "call"),
        ("tests/test_cart.py", 9, "setup"),
    ]
    assert "absent_module" in collected["message"]
    assert (asserted["message"][:15], asserted["output"]) == ("assert 1.0 == 2", "context\n")
    assert raised["message"].startswith("ZeroDivisionError")
    assert "fixture 'absent' not found" in fixture["message"]
    again = project.run("test", raised["test"])
    assert (again.exit_code, again.stdout.splitlines()[-1]) == (1, "1 failed.")
    assert project.run("test", "tests/test_cart.py", "--match", "passes").exit_code == 0


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.py": ""}, "No test was found"),
        ({"conftest.py": "import absent_module"}, "absent_module"),
        ({"test_a.py": "import os\ndef test_a(): os._exit(0)"}, "It was in test_a.py::test_a"),
    ],
)
def test_a_run_that_shows_nothing_is_no_pass(project, files, cause):
    project.write(files)
    done = project.run("test")
    assert (done.exit_code, cause in done.stdout) == (1, True), done.output


def test_any_function_of_the_child_is_an_operation(project):
    project.write(bare_app())
    with Worker(plan_launch(open_workspace(project.root))) as worker:
        assert worker.ask("absent.function", 60).failure.name == "ModuleNotFoundError"
        outcome = worker.ask("schemas.document_of", 60)
    assert (outcome.value, outcome.failure) == (None, None)
