"""Django Ninja."""

from functools import partial

from ...evaluation.arguments import Arguments
from ...evaluation.library import LIBRARY, LibraryClass, LibraryMethod
from ...evaluation.stdlib.importing import import_string
from ...evaluation.values import Object, Seq, Value
from ..patterns import Pattern, joined_by_slash, literal, parse_with
from ..registry import (
    Endpoint,
    Framework,
    Include,
    Link,
    Matching,
    Passing,
    Router,
    new_router,
    register,
    router_of,
)
from .django import ANGLES, CONVERTERS, included
from .shared import ROUTE_DECORATORS, decorator, listed_operations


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
)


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


_METHODS: dict[str, LibraryMethod] = {
    "__init__": _initialize,
    "add_router": _add_router,
    "api_operation": lambda obj, given: decorator(
        partial(_add, obj, given, given.raw(1, "path"), given.raw(0, "methods"))
    ),
    "add_api_operation": lambda obj, given: _add(
        obj, given, given.raw(0, "path"), given.raw(1, "methods"), given.raw(2, "view_func")
    ),
    **{verb: partial(_shortcut, verb) for verb in ("get", "post", "put", "patch", "delete")},
}
LIBRARY.add_class(
    LibraryClass(_METHODS, {"urls": lambda obj: included(obj.arguments, obj)}),
    *("ninja.NinjaAPI", "ninja.Router", "ninja.RouterPaginated", "ninja_extra.NinjaExtraAPI"),
)
LIBRARY.add_words(
    "ninja ninja_extra",
    routing=f"NinjaAPI NinjaExtraAPI Router add_router @api_operation {ROUTE_DECORATORS}",
)
