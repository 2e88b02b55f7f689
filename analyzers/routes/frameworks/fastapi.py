"""FastAPI and Starlette."""

import operator
import re
from functools import partial

from ...evaluation.arguments import Arguments
from ...evaluation.classes import fields_of, find_in_class, library_bases
from ...evaluation.library import LIBRARY, LibraryClass, LibraryMethod
from ...evaluation.values import (
    Bound,
    Class,
    Dict,
    External,
    Function,
    Object,
    Seq,
    Value,
    library_key,
    undecorated,
)
from ..patterns import ANYTHING, SEGMENT, parse_with
from ..registry import (
    Endpoint,
    Entry,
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
from ..views import Operation, View, defined_verbs, operations_for
from .shared import (
    ROUTE_DECORATORS,
    SHORTCUTS,
    UUID,
    decorator,
    forward,
    holding,
    shortcut,
    without,
)

BRACES = re.compile(r"\{(?P<name>[a-zA-Z_]\w*)(?::(?P<converter>[^{}]+))?\}")
_CONVERTERS = {
    "": SEGMENT, "str": SEGMENT, "path": ANYTHING, "int": "[0-9]+", "float": r"[0-9]+(\.[0-9]+)?",
    "uuid": UUID.replace("}-", "}-?"),
}  # fmt: skip
_WEBSOCKET = "WS"


def _operations(endpoint: Endpoint, view: View) -> list[Operation]:
    m = endpoint.options.machine
    if m.read(endpoint.methods) is not None:
        return operations_for(m, endpoint.methods, view)
    if isinstance(view.target, Class) or (view.receiver and view.target.node.name == "__call__"):
        is_endpoint = any(b.last == "HTTPEndpoint" for b in library_bases(m, view.target))
        return defined_verbs(m, view.target) if is_endpoint else [Operation("*")]
    return [Operation("GET")]


STARLETTE = Framework(
    "starlette",
    parse=partial(parse_with, BRACES, _CONVERTERS),
    join=operator.add,
    operations=_operations,
    matching=Matching.FIRST_BY_METHOD_AND_PATH,
    passing=Passing.REQUEST,
    mount_hint="`Mount(path, app=router)`",
    takes_request=True,
)
FASTAPI = STARLETTE._replace(
    name="fastapi",
    passing=Passing.INJECTED,
    mount_hint="`app.include_router(router)`",
    takes_request=False,
    response_option="response_model",
)


def _router(obj: Object) -> Router:
    return router_of(obj, FASTAPI)


def _middleware(options: Arguments) -> list[Link]:
    """`middleware=[Middleware(cls, ...)]`."""
    links = links_in("middleware", options, "middleware")
    for link in links:
        made = options.machine.read(link.target)
        if isinstance(made, Object):
            link.target, link.arguments, link.place = (
                made.arguments.raw(0),
                made.arguments,
                made.arguments.place,
            )
    return links


def _initialize(framework: Framework, is_app: bool, obj: Object, options: Arguments) -> None:
    m = options.machine
    router = new_router(obj, framework, options, is_app=is_app)
    router.prefix = options.raw(None, "prefix", "")
    router.links = _middleware(options) + links_in("dependency", options, "dependencies")
    position = None if framework is FASTAPI else int(is_app)
    _add_all(router, options.replaced(options.raw(position, "routes")))
    for hook in m.items(options.raw(None, "on_startup")):
        router.startup.append(partial(m.call, hook.value, options.replaced(), at_once=True))
    _set_lifespan(obj, options.raw(None, "lifespan"))


def _set_lifespan(obj: Object, lifespan: Value) -> None:
    router = _router(obj)
    m = router.options.machine

    def start() -> None:
        chosen = m.read(obj.attrs.get("lifespan_context", lifespan))
        if chosen is not None:
            m.call(chosen, router.options.replaced(obj), at_once=True)

    router.startup.append(start)


def _add_all(router: Router, arguments: Arguments) -> None:
    routes = arguments.get(0)
    if routes is not None:
        as_now = Seq(routes) if isinstance(routes, Seq) else routes
        register(router, Include(STARLETTE, "", as_now, arguments))


def _endpoint(framework: Framework, methods: Value, arguments: Arguments) -> Endpoint:
    target = arguments.raw(1, "endpoint") or arguments.raw(None, "route")
    if methods is None:
        methods = arguments.raw(2 if framework is STARLETTE else None, "methods")
    links = _middleware(arguments) + links_in("dependency", arguments, "dependencies")
    return Endpoint(
        framework, arguments.raw(0, "path"), target, arguments, links=links, methods=methods
    )


def _adder(framework: Framework, methods: Value) -> LibraryMethod:
    def add(obj: Object, arguments: Arguments) -> None:
        register(_router(obj), _endpoint(framework, methods, arguments))

    return add


def _decorating(adder: str) -> LibraryMethod:
    def run(obj: Object, arguments: Arguments) -> Value:
        path, named = arguments.raw(0, "path"), without(arguments, "path")
        if adder == "add_route" and len(arguments.positional) > 1:
            named["methods"] = arguments.raw(1)
        return decorator(lambda function: forward(obj, adder, arguments, path, function, **named))

    return run


def _include_router(obj: Object, arguments: Arguments) -> None:
    prefix, child = arguments.raw(None, "prefix", ""), arguments.get(0, "router")
    links = links_in("dependency", arguments, "dependencies")
    register(_router(obj), Include(FASTAPI, prefix, child, arguments, links=links))


def _mount_entry(arguments: Arguments) -> Entry:
    target = arguments.get(1, "app") or arguments.raw(2, "routes") or Seq()
    links = _middleware(arguments)
    return Include(
        STARLETTE, arguments.raw(0, "path"), target, arguments, links=links, is_mount=True
    )


def _host_entry(arguments: Arguments) -> Entry:
    arguments.named["host"] = arguments.raw(0, "host")
    return Include(STARLETTE, "", arguments.raw(1, "app"), arguments)


def _add_middleware(obj: Object, target: Value, arguments: Arguments) -> None:
    link = Link("middleware", target, arguments.place, arguments, arguments.machine.conditions)
    _router(obj).links.insert(0, link)  # the last one added is the outermost


def _add_event_handler(obj: Object, arguments: Arguments, function: Value) -> None:
    if arguments.get(0, "event_type") == "startup":
        run = partial(arguments.machine.call, function, arguments.replaced(), at_once=True)
        _router(obj).startup.append(run)


def _routes(obj: Object) -> Value:
    """The live list: code adds to it, or hands it to another router."""
    return Object(External("starlette.RouteList"), obj.arguments, state=_router(obj))


def _insert_route(routes: Object, arguments: Arguments) -> None:
    router = _router(routes)
    _add_all(router, arguments.replaced(Seq([arguments.raw(1)])))
    if arguments.get(0) == 0:
        router.entries.insert(0, router.entries.pop())


@LIBRARY.function("fastapi_utils.cbv", "fastapi_restful.cbv")
def _class_based(arguments: Arguments) -> Value:
    """The class's handlers get an instance, and the dependencies that its fields declare."""
    m, owner = arguments.machine, arguments.get(0, "router")

    def bind(cls: Value) -> None:
        if not (isinstance(cls, Class) and isinstance(owner, Object)):
            return
        members = (m.read(find_in_class(m, cls, name)) for name in fields_of(m, cls))
        wanted = [x for x in members if library_key(x) in ("fastapi.Depends", "fastapi.Security")]
        for entry in _router(owner).entries:
            function = undecorated(entry.target)
            if isinstance(function, Function) and function.owner is cls:
                entry.target = Bound(entry.target, [Object(cls, arguments.replaced())])
                entry.links += [Link("dependency", member, cls.place) for member in wanted]

    return decorator(bind)


def _option(name: str, default: Value, obj: Object) -> Value:
    return _router(obj).options.raw(None, name, default)


def _table(framework: Framework, is_app: bool) -> LibraryClass:
    methods: dict[str, LibraryMethod] = {
        "__init__": partial(_initialize, framework, is_app),
        "add_api_route": _adder(FASTAPI, None),
        "add_api_websocket_route": _adder(FASTAPI, _WEBSOCKET),
        "add_route": _adder(STARLETTE, None),
        "add_websocket_route": _adder(STARLETTE, _WEBSOCKET),
        "api_route": _decorating("add_api_route"),
        "websocket": _decorating("add_api_websocket_route"),
        "route": _decorating("add_route"),
        "websocket_route": _decorating("add_websocket_route"),
        "include_router": _include_router,
        "mount": lambda obj, given: register(_router(obj), _mount_entry(given)) and None,
        "host": lambda obj, given: register(_router(obj), _host_entry(given)) and None,
        "add_middleware": lambda obj, given: _add_middleware(
            obj, given.raw(0, "middleware_class"), given
        ),
        "middleware": lambda obj, given: decorator(lambda f: _add_middleware(obj, f, given)),
        "add_event_handler": lambda obj, given: _add_event_handler(
            obj, given, given.raw(1, "func")
        ),
        "on_event": lambda obj, given: decorator(partial(_add_event_handler, obj, given)),
        **{verb: shortcut(verb, "api_route", "path") for verb in SHORTCUTS},
    }
    return LibraryClass(
        methods,
        properties={
            "router": lambda obj: obj,
            "routes": _routes,
            "prefix": partial(_option, "prefix", ""),
            "debug": partial(_option, "debug", False),
            "state": lambda obj: obj.attrs.setdefault(
                "state", Object(External("starlette.State"), obj.arguments.replaced())
            ),
            "dependency_overrides": lambda obj: Dict(),
        },
    )


LIBRARY.add_class(_table(FASTAPI, True), "fastapi.FastAPI", "fastapi_offline.FastAPIOffline")
LIBRARY.add_class(_table(FASTAPI, False), "fastapi.APIRouter", "fastapi_utils.InferringRouter")
LIBRARY.add_class(_table(STARLETTE, True), "starlette.Starlette")
LIBRARY.add_class(_table(STARLETTE, False), "starlette.Router")
LIBRARY.add_class(
    LibraryClass(
        {
            "append": lambda routes, given: _add_all(
                _router(routes), given.replaced(Seq([given.raw(0)]))
            ),
            "extend": lambda routes, given: _add_all(_router(routes), given),
            "insert": _insert_route,
        },
    ),
    "starlette.RouteList",
)
for _package in ("starlette", "fastapi"):
    LIBRARY.functions.update(
        {
            f"{_package}.Route": lambda given: holding(_endpoint(STARLETTE, None, given)),
            f"{_package}.WebSocketRoute": lambda given: holding(
                _endpoint(STARLETTE, _WEBSOCKET, given)
            ),
            f"{_package}.APIRoute": lambda given: holding(_endpoint(FASTAPI, None, given)),
            f"{_package}.Mount": lambda given: holding(_mount_entry(given)),
            f"{_package}.Host": lambda given: holding(_host_entry(given)),
        }
    )
LIBRARY.add_words(
    "fastapi starlette fastapi_offline",
    routing="APIRouter InferringRouter Router Route Mount WebSocketRoute include_router mount "
    "add_api_route add_api_websocket_route add_route add_websocket_route add_middleware @api_route "
    f"@websocket @websocket_route @middleware @on_event {ROUTE_DECORATORS}",
    apps="FastAPI FastAPIOffline Starlette",
)
