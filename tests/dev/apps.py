"""One app in each framework, with the same routes, and a bare one that starts fast."""

SHARED = {
    "work.py": """
        import logging, sqlite3, threading, time
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(4)
        released = threading.Event()

        def chatter(n):
            print("print", end=" ")
            time.sleep(0.005)
            print(n)
            logging.getLogger("shop").warning("log %s", n)
            pool.submit(print, "pool", n).result()
            thread = threading.Thread(target=lambda: print("thread", n))
            thread.start()
            thread.join()

        def fail(n):
            return {"a": 1}[f"key {n}"]

        def stream():
            yield "<!doctype html><html><head></head><body>first"
            released.wait(60)
            print("streaming")
            yield " second</body></html>"

        def query():
            connection = sqlite3.connect(":memory:")
            connection.execute("CREATE TABLE t (id, word)")
            for n in range(3):
                connection.cursor().execute(f"SELECT {n}, ? FROM t", ["bound-value"])
    """,
    "templates/page.html": "<!doctype html><html><head></head><body>{{ text }}</body></html>",
}
FASTAPI = SHARED | {
    "templates/broken.html": "<p>\n{{ user.name.first }}\n",
    "main.py": """
        import asyncio
        import work
        from fastapi import APIRouter, BackgroundTasks, FastAPI, Request, WebSocket
        from fastapi.middleware.gzip import GZipMiddleware
        from fastapi.responses import StreamingResponse
        from fastapi.templating import Jinja2Templates
        from sqlalchemy import create_engine, text

        app = FastAPI()
        app.add_middleware(GZipMiddleware)
        templates = Jinja2Templates("templates")
        items = APIRouter()

        @items.get("/{n}")
        def item(n: int):
            work.chatter(n)

        app.include_router(items, prefix="/items")

        @app.get("/soon/{n}")
        async def soon(n: int, tasks: BackgroundTasks):
            await asyncio.sleep(0.01)
            await asyncio.get_running_loop().run_in_executor(None, work.chatter, n)
            tasks.add_task(print, "later", n)

        @app.get("/fail/{n}")
        def fail(n: int):
            work.fail(n)

        @app.get("/t/{name}")
        def page(request: Request, name: str):
            return templates.TemplateResponse(request, f"{name}.html", {"text": "word " * 500})

        @app.get("/stream")
        def stream():
            return StreamingResponse(work.stream(), media_type="text/html")

        @app.get("/release")
        def release():
            work.released.set()

        @app.get("/nothing")
        def nothing() -> int: ...

        @app.get("/sqlite")
        def sqlite():
            work.query()

        @app.get("/orm")
        def orm():
            with create_engine("sqlite://").connect() as connection:
                for n in range(5):
                    connection.execute(text("SELECT :n"), {"n": n})

        @app.websocket("/ws")
        async def echo(socket: WebSocket):
            await socket.accept()
            while True:
                said = await socket.receive_text()
                print("heard", said)
                await socket.send_text(said.upper())
    """,
}
FLASK = SHARED | {
    "templates/broken.html": "<p>\n{{ user.name.first }}\n",
    "app.py": """
        import gzip
        import work
        from flask import Flask, render_template, request
        from sqlalchemy import create_engine, text

        app = Flask(__name__)

        @app.after_request
        def compress(response):
            if "gzip" in request.accept_encodings and not response.is_streamed:
                response.data = gzip.compress(response.data)
                response.content_encoding = "gzip"
            return response

        @app.get("/items/<int:n>")
        def item(n):
            work.chatter(n)
            return {}

        @app.get("/fail/<int:n>")
        def fail(n):
            work.fail(n)

        @app.get("/t/<name>")
        def page(name):
            return render_template(f"{name}.html", text="word " * 500)

        @app.get("/stream")
        def stream():
            return work.stream()

        @app.get("/nothing")
        def nothing(): ...

        @app.get("/release")
        def release():
            work.released.set()
            return {}

        @app.get("/sqlite")
        def sqlite():
            work.query()
            return {}

        @app.get("/orm")
        def orm():
            with create_engine("sqlite://").connect() as connection:
                for n in range(5):
                    connection.execute(text("SELECT :n"), {"n": n})
            return {}
    """,
}
DJANGO = SHARED | {
    "nifra.toml": 'app = "settings"',
    "static/site.css": "p { color: red }",
    "templates/broken.html": "<p>\n{% url 'user.name.first' %}\n",
    "settings.py": """
        DEBUG = True
        SECRET_KEY = "written-in-the-source"
        ROOT_URLCONF = "urls"
        STATIC_URL = "static/"
        STATICFILES_DIRS = ["static"]
        INSTALLED_APPS = ["django.contrib.staticfiles"]
        MIDDLEWARE = ["django.middleware.gzip.GZipMiddleware"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
        TEMPLATES = [
            {"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["templates"]}
        ]
    """,
    "urls.py": """
        import work
        from django.db import connection
        from django.http import JsonResponse, StreamingHttpResponse
        from django.shortcuts import render
        from django.urls import path, re_path

        def view(job):
            return lambda request, **named: job(*named.values()) or JsonResponse({})

        def nothing(request): ...

        def page(request, name):
            return render(request, f"{name}.html", {"text": "word " * 500})

        def orm():
            for n in range(5):
                connection.cursor().execute("SELECT %s", [n])

        urlpatterns = [
            re_path(r"^items/(?P<n>[0-9]+)$", view(work.chatter)),
            path("fail/<int:n>", view(work.fail)),
            path("t/<name>", page),
            path("stream", lambda request: StreamingHttpResponse(work.stream())),
            path("release", view(work.released.set)),
            path("sqlite", view(work.query)),
            path("nothing", nothing),
            path("orm", view(orm)),
        ]
    """,
}
FRAMEWORKS = {"fastapi": FASTAPI, "flask": FLASK, "django": DJANGO}


def bare(handler: str = "pass", top: str = "") -> dict[str, str]:
    """A WSGI app that runs one line, which may set `body` and `headers`."""
    return {
        "app.py": f"""
import os, sys
{top}
def app(environ, start):
    path, body, headers = environ["PATH_INFO"], "ok", {{"Content-Type": "text/html"}}
    {handler}
    start("200 OK", [*headers.items()])
    return [body.encode()]
"""
    }
