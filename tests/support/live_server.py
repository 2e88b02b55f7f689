"""Runs a project on its real framework, and reports what the framework makes of it.

The frameworks are imported once. Each question is answered in a fork, so no project sees another.
"""

import asyncio
import inspect
import json
import os
import re
import signal
import sys
import traceback
from importlib import import_module

import django.test
import django.urls
import fastapi.routing
import flask
import litestar.testing
import quart
import starlette.routing
import starlette.testclient
from django.utils.regex_helper import normalize

VERBS = ("get", "post", "put", "patch", "delete")
IMPLIED = {"HEAD", "OPTIONS"}


def route(method, path, handler, member=""):
    """None for a page that the framework adds by itself."""
    handler = inspect.unwrap(handler)
    if not getattr(sys.modules[handler.__module__], "__file__", "").startswith(os.getcwd()):
        return None
    name = ".".join(filter(None, (handler.__module__, handler.__qualname__, member)))
    path = re.sub(r"\{(\w+):\w+\}", r"{\1}", re.sub(r"<(?:[^<>]+:)?(\w+)>", r"{\1}", path))
    return None if method in IMPLIED else [method, path, name.replace(".<locals>", "")]


def of_class(path, cls):
    return [route(verb.upper(), path, cls, verb) for verb in VERBS if hasattr(cls, verb)]


def starlette_routes(routes, prefix=""):
    for context in fastapi.routing.iter_route_contexts(routes):
        kind = context.original_route
        entry = getattr(context, "starlette_route", None) or context
        path = prefix + entry.path
        if isinstance(kind, starlette.routing.Mount):
            yield from starlette_routes(kind.routes, path)
            if not kind.routes:
                yield ["*", path + "/{path}", type(kind.app).__name__]
        elif isinstance(kind, starlette.routing.WebSocketRoute):
            yield route("WS", path, entry.endpoint)
        elif inspect.isclass(entry.endpoint):
            yield from of_class(path, entry.endpoint)
        else:
            yield from (route(method, path, entry.endpoint) for method in entry.methods)


def flask_routes(app, prefix=""):
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        cls = getattr(view, "view_class", None)
        for method in ["WS"] if rule.websocket else rule.methods:
            yield route(method, prefix + rule.rule, cls or view, method.lower() if cls else "")
    for path, mounted in getattr(getattr(app, "wsgi_app", None), "mounts", {}).items():
        yield from flask_routes(mounted, prefix + path)


def django_routes(patterns, prefix="/"):
    for entry in patterns:
        text = str(entry.pattern)
        if isinstance(entry.pattern, django.urls.resolvers.RegexPattern):
            text = re.sub(r"%\((\w+)\)s", r"{\1}", normalize(text)[0][0])
        path = prefix + text
        if isinstance(entry, django.urls.URLResolver):
            yield from django_routes(entry.url_patterns, path)
        elif not re.search(r"[{:]format[}>]", path):  # REST framework's `.json` twin of each route
            yield from django_view(path, entry.callback)


def django_view(path, view):
    cls = getattr(view, "cls", None) or getattr(view, "view_class", None)
    if view.__module__ == "ninja.operation":
        (owner,) = inspect.getclosurevars(inspect.unwrap(view)).nonlocals.values()
        return [route(m, path, op.view_func) for op in owner.operations for m in op.methods]
    if cls and cls.__name__ == "APIRootView":
        return [["GET", path, cls.__name__]]
    if hasattr(view, "actions"):
        allowed = [pair for pair in view.actions.items() if pair[0] in cls.http_method_names]
        return [route(verb.upper(), path, cls, member) for verb, member in allowed]
    if cls and cls.__qualname__ == "WrappedAPIView":
        cls.__qualname__ = cls.__name__
        return [route(verb.upper(), path, cls) for verb in cls.http_method_names]
    return of_class(path, cls) if cls else [route("*", path, view)]


def litestar_routes(app):
    for entry in app.routes:
        for handler in getattr(entry, "route_handlers", None) or [entry.route_handler]:
            function = getattr(handler.fn, "func", handler.fn)
            for method in getattr(handler, "http_methods", ["WS"]):
                yield route(getattr(method, "value", method), entry.path, function)


def routes(app, options):
    if app is None:
        found = django_routes(django.urls.get_resolver().url_patterns)
    elif isinstance(app, flask.Flask | quart.Quart):
        found = flask_routes(app)
    else:
        with client_of(app):  # runs the lifespan
            is_litestar = isinstance(app, litestar.Litestar)
            found = [*(litestar_routes(app) if is_litestar else starlette_routes(app.routes))]
    return [*filter(None, found)]


def client_of(app):
    if app is None:
        return django.test.Client(SERVER_NAME="localhost")
    if isinstance(app, flask.Flask | quart.Quart):
        return app.test_client()
    if isinstance(app, litestar.Litestar):
        return litestar.testing.TestClient(app)
    return starlette.testclient.TestClient(app)


def chain(app, options):
    """What appended its name to `seen.SEEN` during one request."""
    response = client_of(app).get(options["request"])
    if inspect.isawaitable(response):
        response = asyncio.run(response)
    assert response.status_code == 200, response
    return import_module("seen").SEEN


def openapi(app, options):
    if app is None:
        return load(options["openapi"]).get_openapi_schema()
    return app.openapi_schema.to_schema() if isinstance(app, litestar.Litestar) else app.openapi()


def load(reference):
    module, _, expression = reference.partition(":")
    return eval(expression, vars(import_module(module)))


def answer(question, root, options):
    os.chdir(root)
    sys.path[:0] = [os.path.abspath(folder) for folder in options.get("path", ".").split()]
    os.environ.update(pair.split("=") for pair in options.get("env", "").split())
    app = None
    if ":" in options["live"]:
        app = load(options["live"])
    else:
        os.environ["DJANGO_SETTINGS_MODULE"] = options["live"]
        django.setup()
        django.conf.settings.ALLOWED_HOSTS = ["localhost"]
    return {"routes": routes, "chain": chain, "openapi": openapi}[question](app, options)


def serve():
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        if child := os.fork():
            if status := os.waitpid(child, 0)[1]:
                print(json.dumps({"error": f"wait status {status}"}), file=replies, flush=True)
            continue
        signal.alarm(60)
        try:
            reply = json.dumps({"answer": answer(*json.loads(line))})
        except BaseException:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=replies, flush=True)
        os._exit(0)


if __name__ == "__main__":
    serve()
