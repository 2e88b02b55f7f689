"""One small app in each framework, all with the same routes, and a bare one that starts fast."""

from textwrap import dedent, indent

FASTAPI = {
    "src/site_api/__init__.py": "",
    "src/site_api/main.py": """
        import logging
        from contextlib import asynccontextmanager
        from fastapi import FastAPI, Request, Response
        from fastapi.responses import HTMLResponse

        @asynccontextmanager
        async def lifespan(app):
            print("starting")
            yield {"greeting": "hello"}

        app = FastAPI(lifespan=lifespan)

        @app.post("/echo")
        async def echo(request: Request, response: Response):
            print("printed")
            logging.getLogger("site").warning("logged %s", 1)
            response.set_cookie("seen", "yes-indeed", secure=True)
            return {request.state.greeting: await request.json(), "q": request.query_params["q"]}

        @app.get("/seen")
        def seen(request: Request):
            return {"seen": request.cookies.get("seen")}

        @app.get("/boom")
        def boom():
            raise KeyError("boom")

        @app.get("/page")
        def page():
            return HTMLResponse("<h1>Grüße</h1>")
    """,
}
FLASK = {
    "web/__init__.py": """
        import logging
        from flask import Flask, jsonify, request

        def create_app():
            app = Flask(__name__)

            @app.post("/echo")
            def echo():
                print("printed")
                logging.getLogger("site").warning("logged %s", 1)
                response = jsonify(hello=request.json, q=request.args["q"])
                response.set_cookie("seen", "yes-indeed", domain=".example.com")
                return response

            @app.get("/seen")
            def seen():
                return {"seen": request.cookies.get("seen")}

            @app.get("/boom")
            def boom():
                raise KeyError("boom")

            @app.get("/page")
            def page():
                return "<h1>Grüße</h1>"

            return app
    """
}
DJANGO = {
    "backend/manage.py": """
        import os
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    """,
    "backend/config/__init__.py": "",
    "backend/config/settings.py": """
        SECRET_KEY = "x"
        ROOT_URLCONF = "config.urls"
        ALLOWED_HOSTS = ["shop.example.com"]
        SECURE_SSL_REDIRECT = True
        INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
        MIDDLEWARE = [
            "django.middleware.security.SecurityMiddleware",
            "django.middleware.common.CommonMiddleware",
        ]
    """,
    "backend/config/urls.py": """
        import json
        import logging
        from django.http import HttpResponse, JsonResponse
        from django.urls import path

        def echo(request):
            print("printed")
            logging.getLogger("site").warning("logged %s", 1)
            response = JsonResponse({"hello": json.loads(request.body), "q": request.GET["q"]})
            response.set_cookie("seen", "yes-indeed")
            return response

        def boom(request):
            raise KeyError("boom")

        urlpatterns = [
            path("echo", echo),
            path("seen", lambda request: JsonResponse({"seen": request.COOKIES.get("seen")})),
            path("boom", boom),
            path("page", lambda request: HttpResponse("<h1>Grüße</h1>")),
        ]
    """,
}
LITESTAR = {
    "app.py": """
        import logging
        from litestar import Litestar, Request, Response, get, post
        from litestar.datastructures import Cookie

        @post("/echo", status_code=200)
        async def echo(request: Request) -> Response[dict]:
            print("printed")
            logging.getLogger("site").warning("logged %s", 1)
            content = {"hello": await request.json(), "q": request.query_params["q"]}
            return Response(content, cookies=[Cookie(key="seen", value="yes-indeed")])

        @get("/seen")
        async def seen(request: Request) -> dict:
            return {"seen": request.cookies.get("seen")}

        @get("/boom")
        async def boom() -> None:
            raise KeyError("boom")

        @get("/page", media_type="text/html")
        async def page() -> str:
            return "<h1>Grüße</h1>"

        app = Litestar([echo, seen, boom, page])
    """
}
FRAMEWORKS = {"fastapi": FASTAPI, "flask": FLASK, "django": DJANGO, "litestar": LITESTAR}

_BARE = """\
import json, os, subprocess, sys, time
{top}

def app(environ, start):
    name = environ["PATH_INFO"][1:]
    answer = globals()[name](environ) if name else os.getpid()
    start("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]
"""


def bare_app(top: str = "", **handlers: str) -> dict[str, str]:
    """`/name` runs that handler's statements, and `/` gives the process's id."""
    functions = (f"def {n}(environ):\n{indent(dedent(b), '    ')}\n" for n, b in handlers.items())
    return {"app.py": _BARE.format(top=dedent(top)) + "".join(functions)}
