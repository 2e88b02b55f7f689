"""Django Ninja."""

from functools import partial

from ...evaluation.arguments import Arguments
from ...evaluation.definitions import class_decorations
from ...evaluation.library import LIBRARY, LibraryClass, LibraryMethod
from ...evaluation.stdlib.importing import import_string
from ...evaluation.values import Class, Object, Seq, Value, library_key
from ..patterns import Pattern, joined_by_slash, literal, parse_with
from ..registry import (
    Endpoint,
    Framework,
    Include,
    Link,
    Matching,
    Passing,
    Router,
    links_in,
    new_router,
    register,
    router_of,
)
from .django import ANGLES, CONVERTERS, included
from .shared import ROUTE_DECORATORS, decorator, listed_operations, marked_methods


def _parse(path: str) -> Pattern:
    return parse_with(ANGLES, CONVERTERS, path.replace("{", "<").replace("}", ">"))


def _join(prefix: Pattern, path: Pattern) -> Pattern:
    joined = joined_by_slash(prefix, path)
    if joined and joined[0].name is None:  # the pattern is relative to where the API is included
        return literal(joined[0].text.lstrip("/")) + joined[1:]
    return joined


NINJA = Framework(
    "ninja",
    parse=_parse,
    join=_join,
    operations=listed_operations,
    matching=Matching.FIRST_BY_PATH,
    passing=Passing.INJECTED,
    mount_hint="`api.add_router(prefix, router)` or `path(prefix, api.urls)`",
    takes_request=True,
    response_option="response",
    heeds_returns=False,
)
_CONTROLLER = NINJA._replace(takes_request=False)
_VERBS = ("get", "post", "put", "patch", "delete")
_CONTROLLER_MARKS = [f"ninja_extra.{start}{verb}" for start in ("", "http_") for verb in _VERBS]


def _router(obj: Object) -> Router:
    return router_of(obj, NINJA)


def _auth(options: Arguments) -> list[Link]:
    """An inner `auth=` replaces the outer ones; `auth=None` is a link with no target."""
    if not options.has("auth"):
        return []
    auth = options.get(None, "auth")
    guards = (
        [item.value for item in options.machine.items(auth)] if isinstance(auth, Seq) else [auth]
    )
    links = [Link("guard", guard, options.place) for guard in guards or [None]]
    links[0].replaces_outer = True
    return links


def _initialize(obj: Object, options: Arguments) -> None:
    new_router(obj, NINJA, options).links = _auth(options)


def _add(obj: Object, arguments: Arguments, path: Value, methods: Value, view: Value) -> None:
    register(
        _router(obj),
        Endpoint(NINJA, path, view, arguments, links=_auth(arguments), methods=methods),
    )


def _shortcut(verb: str, obj: Object, arguments: Arguments) -> Value:
    return decorator(partial(_add, obj, arguments, arguments.raw(0, "path"), verb))


def _add_router(obj: Object, arguments: Arguments) -> None:
    child = arguments.get(1, "router")
    child = import_string(arguments, child) if isinstance(child, str) else child
    register(
        _router(obj),
        Include(NINJA, arguments.raw(0, "prefix"), child, arguments, links=_auth(arguments)),
    )


def _register_controllers(api: Object, arguments: Arguments) -> None:
    m = arguments.machine
    for cls in map(m.read, arguments.positional):
        cls = m.read(import_string(arguments, cls)) if isinstance(cls, str) else cls
        child = _controller(cls, arguments) if isinstance(cls, Class) else cls
        register(_router(api), Include(NINJA, "", child, arguments))


def _controller(cls: Class, arguments: Arguments) -> Object:
    """A class under django-ninja-extra's `@api_controller(prefix)`."""
    m = arguments.machine
    declared = (
        d.arguments
        for d in class_decorations(m, cls)
        if library_key(d.callee) == "ninja_extra.api_controller"
    )
    options = next(declared, None) or Arguments(m, cls.place)
    router = Router(NINJA, options, prefix=options.raw(0, "prefix_or_class", ""))
    router.links = _auth(options) + links_in("guard", options, "permissions")
    for name, given, method in marked_methods(Object(cls, options.replaced()), *_CONTROLLER_MARKS):
        links = _auth(given) + links_in("guard", given, "permissions")
        path, verb = given.raw(0, "path", ""), name.removeprefix("http_")
        register(router, Endpoint(_CONTROLLER, path, method, given, links=links, methods=verb))
    return Object(cls, options, state=router)


def _discover_controllers(api: Object, arguments: Arguments) -> None:
    reason = "controllers that are discovered at run time are not listed"
    arguments.machine.record_gap(arguments.place, reason, _router(api), hides_routers=False)


_METHODS: dict[str, LibraryMethod] = {
    "__init__": _initialize,
    "add_router": _add_router,
    "register_controllers": _register_controllers,
    "auto_discover_controllers": _discover_controllers,
    "api_operation": lambda obj, given: decorator(
        partial(_add, obj, given, given.raw(1, "path"), given.raw(0, "methods"))
    ),
    "add_api_operation": lambda obj, given: _add(
        obj, given, given.raw(0, "path"), given.raw(1, "methods"), given.raw(2, "view_func")
    ),
    **{verb: partial(_shortcut, verb) for verb in _VERBS},
}
LIBRARY.marks.update(_CONTROLLER_MARKS)
LIBRARY.add_class(
    LibraryClass(_METHODS, {"urls": lambda obj: included(obj.arguments, obj)}),
    *("ninja.NinjaAPI", "ninja.Router", "ninja.RouterPaginated", "ninja_extra.NinjaExtraAPI"),
    "ninja_extra.Router",
)
LIBRARY.add_words(
    "ninja ninja_extra",
    routing="NinjaAPI NinjaExtraAPI Router add_router register_controllers @api_operation "
    + ROUTE_DECORATORS,
)
