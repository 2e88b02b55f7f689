"""What the running router serves, asked of the framework's own objects."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .channel import Message
from .problems import Sources
from .schemas import document_of

if TYPE_CHECKING:
    from .main import Operations

_VERBS = ("get", "post", "put", "patch", "delete")
_MOST_WRAPPERS = 20
# Pages that a framework adds by itself, and that no route table lists.
_OWN_PAGES = (
    "fastapi.", "flask.", "quart.", "flask_restx.", "litestar._openapi", "litestar.openapi",
    "litestar.routes", "ninja.openapi", "django.contrib.admin", "django.views.static",
)  # fmt: skip

Path = list[tuple[str, str]]  # pieces, each with its syntax: braces, angles or regex


def served(operations: Operations) -> Message:
    """The routes, and each OpenAPI document with the path that its app is mounted at."""
    router = _Router(operations.sources)
    router.read(operations.app, [])
    return {"routes": router.routes, "documents": router.documents}


class _Router:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.routes: list[Message] = []
        self.documents: list[tuple[str, Message]] = []

    def read(self, app: Any, prefix: Path) -> bool:
        """Whether the app is of a known framework."""
        for layer in _layers(app):
            names = {f"{c.__module__.partition('.')[0]}.{c.__name__}" for c in type(layer).__mro__}
            if "werkzeug.DispatcherMiddleware" in names:
                self._mounts(layer, prefix)
            elif names & {"starlette.Starlette", "starlette.Router"}:
                self._starlette(layer.routes, prefix)
                return self._document(layer, prefix) if "fastapi.FastAPI" in names else True
            elif names & {"flask.Flask", "quart.Quart"}:
                self._flask(layer, prefix)
                return self._document(layer, prefix)
            elif "litestar.Litestar" in names:
                self._litestar(layer, prefix)
                return self._document(layer, prefix)
            elif "django.BaseHandler" in names:
                return self._django_project(layer, prefix)
        # Django's handler is often inside a wrapper that does not show it.
        return not prefix and "django.urls" in sys.modules and self._django_project(app, prefix)

    def _document(self, app: Any, prefix: Path) -> bool:
        if document := document_of(app):
            self.documents.append(("".join(text for _, text in prefix), document))
        return True

    def _add(self, methods: Any, path: Path, handler: Any) -> None:
        handler = inspect.unwrap(getattr(handler, "func", handler))
        named = handler if hasattr(handler, "__qualname__") else handler.__class__
        name = f"{named.__module__}.{named.__qualname__}".replace(".<locals>", "")
        if not name.startswith(_OWN_PAGES):
            file = getattr(sys.modules.get(named.__module__), "__file__", None)
            # A handler of no known file is not taken for a library's.
            route = {
                "path": path,
                "handler": name,
                "own": not file or bool(self._sources.own(file)),
            }
            self.routes += ({"method": str(getattr(m, "value", m)), **route} for m in methods)

    def _mount(self, app: Any, prefix: Path) -> None:
        if not self.read(app, prefix):
            self._add(["*"], [*prefix, ("braces", "/{path}")], app)

    def _mounts(self, dispatcher: Any, prefix: Path) -> None:
        for path, app in dispatcher.mounts.items():
            self._mount(app, [*prefix, ("angles", path)])

    def _starlette(self, routes: Any, prefix: Path) -> None:
        # From FastAPI 0.137, included routers stay nested.
        walk: Any = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
        for context in walk(routes):
            original = getattr(context, "original_route", context)
            route = getattr(context, "starlette_route", None) or context
            path = [*prefix, ("braces", getattr(route, "path", None) or "")]
            if not hasattr(original, "endpoint"):  # a mount, or a host
                self._mount(original.app, path)
            elif not hasattr(original, "methods"):
                self._add(["WS"], path, route.endpoint)
            else:
                self._add(route.methods or _verbs(route.endpoint), path, route.endpoint)

    def _flask(self, app: Any, prefix: Path) -> None:
        for rule in app.url_map.iter_rules():
            view = app.view_functions.get(rule.endpoint)
            if view is not None and rule.endpoint.rpartition(".")[2] != "static":
                methods = ["WS"] if rule.websocket else rule.methods or ["*"]
                path = [*prefix, ("angles", rule.rule)]
                self._add(methods, path, getattr(view, "view_class", view))
        for layer in _layers(getattr(app, "wsgi_app", None)):
            if hasattr(layer, "mounts"):
                self._mounts(layer, prefix)

    def _litestar(self, app: Any, prefix: Path) -> None:
        for route in app.routes:
            for handler in getattr(route, "route_handlers", None) or [route.route_handler]:
                path = [*prefix, ("braces", route.path)]
                if getattr(handler, "is_mount", False):
                    self._mount(handler.fn, [*prefix, ("braces", route.path.rstrip("/"))])
                    continue
                other = "WS" if route.scope_type == "websocket" else "*"
                self._add(getattr(handler, "http_methods", [other]), path, handler.fn)

    def _django_project(self, app: Any, prefix: Path) -> bool:
        resolver = sys.modules["django.urls"].get_resolver()
        self._django(resolver.url_patterns, [*prefix, ("angles", "/")], in_admin=False)
        return self._document(app, prefix)

    def _django(self, patterns: Any, prefix: Path, *, in_admin: bool) -> None:
        for entry in patterns:
            text = str(entry.pattern)
            path = [
                *prefix,
                ("regex" if "Regex" in type(entry.pattern).__name__ else "angles", text),
            ]
            if hasattr(entry, "url_patterns"):
                is_admin = in_admin or entry.app_name == "admin"
                self._django(entry.url_patterns, path, in_admin=is_admin)
            elif "(?P<format>" in text or ":format>" in text:
                continue  # REST framework's `.json` twin of a route
            elif not (in_admin and entry.callback.__module__.startswith("django.")):
                for methods, handler in _django_operations(entry.callback):
                    self._add(methods, path, handler)


def _django_operations(view: Any) -> Iterator[tuple[Any, Any]]:
    cls = getattr(view, "cls", None) or getattr(view, "view_class", None)
    if view.__module__ == "ninja.operation":
        inner: Any = inspect.unwrap(view)
        bound = [
            getattr(inner, "__self__", None),
            *inspect.getclosurevars(inner).nonlocals.values(),
        ]
        for owner in bound:
            yield from ((o.methods, o.view_func) for o in getattr(owner, "operations", ()))
    elif cls and getattr(view, "actions", None):
        yield [verb.upper() for verb in view.actions if verb in cls.http_method_names], cls
    else:
        yield (_verbs(cls), cls) if cls else (["*"], view)


def _verbs(cls: Any) -> list[str]:
    allowed = getattr(cls, "http_method_names", _VERBS)
    return [verb.upper() for verb in _VERBS if hasattr(cls, verb) and verb in allowed] or ["*"]


def _layers(app: Any) -> Iterator[Any]:
    """The app, and what each middleware around it wraps."""
    for _ in range(_MOST_WRAPPERS):
        if app is None:
            return
        yield app
        held: dict[str, Any] = getattr(app, "__dict__", {})
        inner = (held.get(name) for name in ("app", "application", "wsgi_application", "wsgi_app"))
        app = next((found for found in inner if found is not None), getattr(app, "__self__", None))
