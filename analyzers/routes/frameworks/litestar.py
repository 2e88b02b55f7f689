"""Litestar."""

from functools import partial

from ...evaluation import containers
from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, library_bases, project_bases
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.values import (
    MISSING,
    Bound,
    Class,
    Dict,
    External,
    Native,
    Object,
    Seq,
    Value,
    undecorated,
)
from ...python.nodes import FunctionDef
from ..patterns import (
    ANYTHING,
    SEGMENT,
    Pattern,
    joined_by_slash,
    literal,
    parse_with,
    without_trailing_slash,
)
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
from ..views import Declared
from .fastapi import BRACES
from .shared import UUID, listed_operations

_CONVERTERS = {
    "str": SEGMENT, "path": ANYTHING, "int": "-?[0-9]+", "uuid": UUID,
}  # fmt: skip
_HANDLERS = {
    **{verb: verb for verb in ("get", "post", "put", "patch", "delete", "head")},
    **dict.fromkeys(("websocket", "websocket_listener", "websocket_stream"), "WS"),
    "route": None,
    "asgi": "*",
}
_LAYER_OPTIONS = ("path", "guards", "middleware", "dependencies", "before_request", "tags", "opt")


def _finish(pattern: Pattern) -> Pattern:
    return without_trailing_slash(joined_by_slash((), pattern)) or literal("/")


LITESTAR = Framework(
    "litestar",
    parse=partial(parse_with, BRACES, _CONVERTERS),
    join=joined_by_slash,
    operations=listed_operations,
    matching=Matching.MOST_SPECIFIC,
    passing=Passing.INJECTED,
    mount_hint="`route_handlers=[router]`",
    finish=_finish,
)


def _links(options: Arguments) -> list[Link]:
    """What any layer may declare: an app, a router, a controller or a handler."""
    m = options.machine
    links = links_in("middleware", options, "middleware") + links_in("guard", options, "guards")
    if options.get(None, "before_request") is not None:
        hook = options.raw(None, "before_request")
        links.append(Link("hook", hook, options.place, replaces_outer=True))
    dependencies = options.get(None, "dependencies")
    if isinstance(dependencies, Dict):
        for name, provider in containers.entries(m, dependencies):
            if isinstance(name, str):
                links.append(Link("dependency", provider, options.place, provides=name))
    return links


def _handler(methods: str | None, arguments: Arguments) -> Value:
    def declare(given: Arguments) -> Value:
        state = Declared(given.raw(0), methods or arguments.raw(None, "http_method"))
        return Object(
            External("litestar.RouteHandler"), arguments, attrs={"fn": state.function}, state=state
        )

    return Native(declare)


def _add_handler(router: Router, handler: Object, declared: Declared, owner: Value = None) -> None:
    options = handler.arguments
    m, paths = options.machine, options.get(0, "path") or "/"
    function = Bound(declared.function, [owner]) if owner else declared.function
    for path in m.items(paths if isinstance(paths, Seq) else Seq([paths])):
        links = _links(options)
        register(
            router,
            Endpoint(
                LITESTAR,
                path.value,
                function,
                options,
                path.conditions,
                links,
                methods=declared.methods,
            ),
        )


def _controller(cls: Class, arguments: Arguments) -> Object:
    m = arguments.machine
    declared = {name: find_in_class(m, cls, name) for name in _LAYER_OPTIONS}
    options = Arguments(m, cls.place, named={k: v for k, v in declared.items() if v is not MISSING})
    obj = Object(cls, options)
    router = obj.state = Router(
        LITESTAR, options, prefix=options.raw(None, "path", ""), born=m.conditions
    )
    router.links = _links(options)
    bodies = (base.node.body for base in project_bases(m, cls))
    names = (
        node.name
        for body in bodies
        for node in body
        if isinstance(node, FunctionDef) and node.decorators
    )
    for name in dict.fromkeys(names):
        handler = undecorated(m.read(find_in_class(m, cls, name)))
        if isinstance(handler, Object) and isinstance(handler.state, Declared):
            _add_handler(router, handler, handler.state, Object(cls, options))
    return obj


def _register(obj: Object, arguments: Arguments) -> None:
    m, router = arguments.machine, router_of(obj, LITESTAR)
    for option in m.options(arguments.raw(0, "value")):
        value = undecorated(option.value)
        with m.under(option.conditions):
            if isinstance(value, Object) and isinstance(value.state, Declared):
                _add_handler(router, value, value.state)
            elif isinstance(value, Class) and any(
                b.last == "WebsocketListener" for b in library_bases(m, value)
            ):
                register(
                    router,
                    Endpoint(LITESTAR, m.attribute(value, "path"), value, arguments, methods="WS"),
                )
            else:
                child = _controller(value, arguments) if isinstance(value, Class) else value
                register(router, Include(LITESTAR, "", child, arguments))


def _fill(obj: Object, router: Router, options: Arguments, handlers: Value) -> None:
    m = options.machine
    router.links = _links(options)
    for item in m.items(handlers, options.place):
        with m.under(item.conditions):
            _register(obj, options.replaced(item.value))


def _new_router(obj: Object, options: Arguments) -> None:
    router = new_router(obj, LITESTAR, options)
    router.prefix = options.raw(0, "path", "")
    _fill(obj, router, options, options.raw(1, "route_handlers"))


def _new_app(obj: Object, options: Arguments) -> None:
    m = options.machine
    router = new_router(obj, LITESTAR, options, is_app=True)
    config = _configured(router, options)
    router.prefix = config.raw(None, "path") or ""
    _fill(obj, router, config, config.raw(None, "route_handlers"))
    for name in ("on_startup", "lifespan"):
        for hook in m.items(config.raw(None, name)):
            router.startup.append(partial(m.call, hook.value, options.replaced(obj), at_once=True))


def _configured(router: Router, options: Arguments) -> Arguments:
    """The options after the plugins and `on_app_init` hooks have added to them."""
    m = options.machine
    config = Object(
        External("litestar.AppConfig"), options, attrs=dict(options.named), state=router
    )
    config.attrs["route_handlers"] = options.raw(0, "route_handlers")
    for name in ("route_handlers", "middleware", "guards", "on_startup", "lifespan", "plugins"):
        config.attrs[name] = Seq(containers.spread(m, config.attrs.get(name)))
    config.attrs["dependencies"] = Dict()
    containers.update(m, config.attrs["dependencies"], options.raw(None, "dependencies"))
    hooks = m.items(options.raw(None, "on_app_init"), options.place)
    for plugin in m.items(config.attrs["plugins"], options.place):
        plugin.value = m.attribute(plugin.value, "on_app_init")
        hooks.append(plugin)
    for hook in hooks:
        target = m.read(hook.value)
        with m.under(hook.conditions):
            if isinstance(target, External) and isinstance(target.owner, Object):
                # A library's plugin, such as JWT auth, works as middleware.
                containers.extend(m, m.read(config.attrs["middleware"]), Seq([target.owner]))
            else:
                m.call(target, options.replaced(config), at_once=True)
    return options.replaced(**config.attrs)


@LIBRARY.function("litestar.create_static_files_router")
def _static_files(arguments: Arguments) -> Value:
    target = External("litestar.static_files.create_static_files_router")
    entry = Include(LITESTAR, arguments.raw(0, "path"), target, arguments, is_listed_whole=True)
    return Object(target, arguments, state=Router(LITESTAR, arguments, entries=[entry]))


LIBRARY.functions.update(
    {f"litestar.{name}": partial(_handler, m) for name, m in _HANDLERS.items()}
)
LIBRARY.add_class(LibraryClass({"__init__": _new_app, "register": _register}), "litestar.Litestar")
LIBRARY.add_class(LibraryClass({"__init__": _new_router, "register": _register}), "litestar.Router")
LIBRARY.add_words("litestar", routing="Router route_handlers=", apps="Litestar")
