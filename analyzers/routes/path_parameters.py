"""Parameters of a route's path that nothing on the route takes."""

from typing import NamedTuple

from ..evaluation.classes import find_in_class
from ..evaluation.values import MISSING, Class, Decoration, Function, library_key
from ..python import nodes as n
from ..python.walk import find_all
from .model import Route
from .registry import Passing
from .signature import own_parameters
from .views import unwrap

# Decorators that are known to hand the handler just what they are given.
_TRANSPARENT = frozenset(
    {"rest_framework.api_view", "rest_framework.permission_classes", "django.csrf_exempt"}
    | {"django.require_GET", "django.require_POST", "django.require_http_methods"}
    | {"django.login_required", "flask_login.login_required", "flask_jwt_extended.jwt_required"}
)
_REQUEST_FIELDS = frozenset({"path_params", "resolver_match"})


class Untaken(NamedTuple):
    names: list[str]
    spare: list[str]  # parameters of the handler that nothing fills
    request_fails: bool


def untaken_parameters(route: Route) -> Untaken | None:
    """None where all are taken, and where that cannot be told."""
    view, passing = route.callable, route.entry.framework.passing
    names = route.path_parameters
    if not names or view.function is None or passing is Passing.REQUEST:
        return None
    parameters = own_parameters(view, route.entry.framework.takes_request)
    if passing is Passing.INJECTED and set(names) <= {
        p.name for p in parameters if not _has_alias(p)
    }:
        return None
    if any(p.kind is n.ParameterKind.KWARGS for p in parameters):
        return None
    found = _injected(route) if passing is Passing.INJECTED else _by_keyword(route, parameters)
    if found is None or not found.names:
        return None
    decorations = {*route.view.decorations, *view.decorations}
    return None if any(_may_take(route, view.function, d) for d in decorations) else found


def _has_alias(parameter: n.Parameter) -> bool:
    calls = find_all(n.Call, filter(None, (parameter.annotation, parameter.default)))
    return any(name == "alias" for call in calls for name, _ in call.keywords)


def _injected(route: Route) -> Untaken | None:
    signature = route.signature
    if not signature.is_complete:
        return None
    taken = {item.alias for item in signature.inputs if item.source == "path"}
    names = [name for name in route.path_parameters if name not in taken]
    layers = (link.target for link in route.chain if link.kind != "middleware") if names else ()
    readers = [
        route.callable.function,
        *(unwrap(route.machine, layer).function for layer in layers),
    ]
    if any(function and _reads_request(function) for function in readers):
        return None
    spare = [
        item
        for item in signature.inputs
        if item.owner is route.callable.function
        and item.source in ("query", "path")
        and item.alias not in route.path_parameters
    ]
    return Untaken(names, [item.name for item in spare], any(item.required for item in spare))


def _reads_request(function: Function) -> bool:
    return any(node.name in _REQUEST_FIELDS for node in find_all(n.Attr, function.node.body))


def _by_keyword(route: Route, parameters: list[n.Parameter]) -> Untaken | None:
    taken = {parameter.name for parameter in parameters}
    names = [name for name in route.path_parameters if name not in taken]
    is_edited = any(router.edits_parameters for router in route.routers) or any(
        router.edits_app_parameters for router in route.app.mounted
    )
    if not names or is_edited:
        return None
    m, cls = route.machine, route.view.target
    if isinstance(cls, Class):
        hooks = ("dispatch", "dispatch_request", "as_view", "initial")
        if any(find_in_class(m, cls, name) is not MISSING for name in hooks):
            return None
        # One class on several paths: each method serves only the paths that it is meant for.
        siblings = [
            r for r in route.app.routes if r.view.target is cls and r.operation == route.operation
        ]
        if len(siblings) > 1 and any(set(r.path_parameters) <= taken for r in siblings):
            return None
    if any(
        link.kind == "decorator" and not _is_transparent(link.target)
        for link in route.chain
        if isinstance(cls, Class) or link in route.outer_links
    ):
        return None
    spare = [
        p.name
        for p in parameters
        if p.name not in route.path_parameters and p.kind is not n.ParameterKind.ARGS
    ]
    return Untaken(names, spare, request_fails=True)


def _is_transparent(decorator: object) -> bool:
    return library_key(decorator) in _TRANSPARENT


def _may_take(route: Route, function: Function, decoration: Decoration) -> bool:
    """A decorator that wraps the handler may take any parameter; one that only marks it cannot."""
    if _is_transparent(decoration.callee):
        return False
    m = route.machine
    return m.read(m.call(decoration.value, route.entry.options.replaced(function))) is not function
