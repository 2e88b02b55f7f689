"""The route that took a request, as its framework wrote it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .ties import CURRENT, Served

_Match = tuple[Any, Any, Any]  # a route, its handler, and the values of its parameters


def watch_routers() -> None:
    """After the app is imported. These two leave no trace in the scope or the environ."""
    if routing := sys.modules.get("werkzeug.routing"):
        _note(routing.MapAdapter, "match", _of_werkzeug)
    if handlers := sys.modules.get("django.core.handlers.base"):
        _note(handlers.BaseHandler, "resolve_request", _of_django)


def note_route(served: Served, scope: Any) -> None:
    """For Starlette, FastAPI and Litestar."""
    if served.route is None:
        served.route, served.handler = _route_in(scope), scope.get("endpoint")


def _of_django(found: Any) -> _Match:
    return f"/{found.route}", found.func, found.kwargs


def _of_werkzeug(found: Any) -> _Match:
    flask = sys.modules.get("flask")
    views: Any = flask.current_app.view_functions if flask and flask.has_app_context() else {}
    rule, values = found
    return getattr(rule, "rule", None), views.get(getattr(rule, "endpoint", None)), values


def _route_in(scope: Any) -> str | None:
    if template := scope.get("path_template"):
        return template
    route = scope.get("fastapi", {}).get("effective_route_context") or scope.get("route")
    prefix: str = scope.get("root_path", "")
    if type(route).__name__ == "Mount" or (route is None and "app_root_path" in scope):
        is_missing = "router" in scope and getattr(scope.get("endpoint"), "routes", None)
        return None if is_missing else f"{prefix}/{{path:path}}"
    if path := getattr(route, "path", None):
        return prefix + path
    if "endpoint" not in scope:
        return None
    # An older Starlette tells only the values of the parameters.
    names = {str(value): f"{{{name}}}" for name, value in scope.get("path_params", {}).items()}
    return "/".join(names.get(part, part) for part in str(scope["path"]).split("/"))


def _note(holder: object, name: str, route_of: Callable[[Any], _Match]) -> None:
    original = getattr(holder, name)

    @functools.wraps(original)
    def noting(*arguments: Any, **keywords: Any) -> Any:
        found = original(*arguments, **keywords)
        served = CURRENT.get()
        if served and served.route is None:
            served.route, served.handler, values = route_of(found)
            served.routing = {"path_params": values}
        return found

    setattr(holder, name, noting)
