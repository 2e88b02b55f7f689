"""Django REST framework's routers and actions, and the nested routers built on them."""

import re
from collections.abc import Iterator
from functools import partial

from ...evaluation.arguments import Arguments
from ...evaluation.classes import find_in_class, library_bases, project_bases
from ...evaluation.library import LIBRARY, LibraryClass
from ...evaluation.machine import Machine
from ...evaluation.operators import concatenate, unknown_from
from ...evaluation.values import (
    MISSING,
    Class,
    Dict,
    External,
    Function,
    Maybe,
    Native,
    Object,
    Seq,
    Value,
)
from ...python.nodes import FunctionDef
from ..registry import Endpoint, Include, Router, new_router, router_of
from ..views import VERBS, listed_methods, unwrap
from .django import CONVERTERS, DJANGO, parse_view_regex
from .shared import decorator, holding

_LIST = {"get": "list", "post": "create"}
_DETAIL = {"get": "retrieve", "put": "update", "patch": "partial_update", "delete": "destroy"}
_INHERITED_ACTIONS = {
    "ReadOnlyModelViewSet": ("list", "retrieve"),
    "ModelViewSet": (*_LIST.values(), *_DETAIL.values()),
    "ListModelMixin": ("list",),
    "CreateModelMixin": ("create",),
    "RetrieveModelMixin": ("retrieve",),
    "UpdateModelMixin": ("update", "partial_update"),
    "DestroyModelMixin": ("destroy",),
}
_STANDARD_ROUTES: tuple[tuple[str, str, bool, dict[str, str]], ...] = (
    ("Route", "^{prefix}{trailing_slash}$", False, _LIST),
    ("DynamicRoute", "^{prefix}/{url_path}{trailing_slash}$", False, {}),
    ("Route", "^{prefix}/{lookup}{trailing_slash}$", True, _DETAIL),
    ("DynamicRoute", "^{prefix}/{lookup}/{url_path}{trailing_slash}$", True, {}),
)


@LIBRARY.function("rest_framework.action")
def _action(arguments: Arguments) -> Value:
    m = arguments.machine

    def mark(value: Value) -> None:
        if function := unwrap(m, value).function:
            methods = listed_methods(m, arguments.raw(0, "methods") or "GET") or ["*"]
            mapping = Dict(
                dict.fromkeys((method.lower() for method in methods), function.node.name)
            )
            more = {verb: Native(partial(_map_method, mapping, verb)) for verb in VERBS}
            function.attrs["mapping"] = Object(
                External("rest_framework.MethodMapper"), arguments, attrs=more, state=mapping
            )

    return decorator(mark)


def _map_method(mapping: Dict, verb: str, arguments: Arguments) -> Value:
    """`@action_name.mapping.delete`."""
    mapping[verb] = arguments.machine.attribute(arguments.raw(0), "__name__")
    return arguments.raw(0)


def action_options(function: Function) -> Arguments | None:
    mapper = function.attrs.get("mapping")
    return mapper.arguments if isinstance(mapper, Object) else None


def _extra_actions(m: Machine, viewset: Value, detail: bool) -> Iterator[tuple[Value, Dict]]:
    """Each action's URL path and its methods, in the framework's order: by name."""
    names = [
        node.name
        for base in (project_bases(m, viewset) if isinstance(viewset, Class) else ())
        for node in base.node.body
        if isinstance(node, FunctionDef) and node.decorators
    ]
    # In the order of definition first, so that `@action_name.mapping.delete` is applied.
    functions = {name: unwrap(m, find_in_class(m, viewset, name)).function for name in names}
    for name, function in sorted(functions.items()):
        options = action_options(function) if function else None
        if function and options and (options.get(1, "detail") is True) == detail:
            yield options.get(2, "url_path") or name, function.attrs["mapping"].state


def _has_action(m: Machine, viewset: Value, name: Value) -> bool:
    if isinstance(viewset, Class) and find_in_class(m, viewset, name) is not MISSING:
        return True
    inherited = (
        next(
            (actions for end, actions in _INHERITED_ACTIONS.items() if base.last.endswith(end)), ()
        )
        for base in library_bases(m, viewset)
    )
    return any(name in actions for actions in inherited)


def _member(m: Machine, viewset: Value, name: str) -> Value:
    value = find_in_class(m, viewset, name) if isinstance(viewset, Class) else MISSING
    return None if value is MISSING else m.read(value)


def _lookup(router: Object, viewset: Value, prefix: Value = "") -> Value:
    m = router.arguments.machine
    name = _member(m, viewset, "lookup_url_kwarg") or _member(m, viewset, "lookup_field") or "pk"
    regex = _member(m, viewset, "lookup_value_regex")
    if _router(router).options.get(None, "use_regex_path") is False:
        regex = CONVERTERS.get(_member(m, viewset, "lookup_value_converter") or regex or "")
    return concatenate(
        m, ["(?P<", prefix, name, ">", regex if isinstance(regex, str) else "[^/.]+", ")"]
    )


def _router(obj: Object) -> Router:
    return router_of(obj, DJANGO)


def _initialize(obj: Object, options: Arguments) -> None:
    new_router(obj, DJANGO, options)
    obj.attrs["trailing_slash"] = "" if options.get(None, "trailing_slash") is False else "/"
    obj.attrs["<registry>"] = Seq()


def _initialize_nested(obj: Object, options: Arguments) -> None:
    m = options.machine
    _initialize(obj, options)
    parent, prefix = options.get(0, "parent_router"), options.get(1, "parent_prefix")
    if not isinstance(parent, Object) or "<registry>" not in parent.attrs:
        _router(obj).prefix = unknown_from(parent)
        return
    if not options.has("trailing_slash"):
        obj.attrs["trailing_slash"] = parent.attrs["trailing_slash"]
    rows = [m.read(item.value) for item in m.items(parent.attrs["<registry>"])]
    viewset = next(
        (row[1] for row in rows if isinstance(row, Seq) and m.read(row[0]) == prefix), None
    )
    lookup = _lookup(
        parent, m.read(viewset), concatenate(m, [options.get(None, "lookup", "nested_1"), "_"])
    )
    _router(obj).prefix = concatenate(
        m, [_router(parent).prefix, prefix, "/" if prefix else "", lookup, "/"]
    )


def _register(obj: Object, arguments: Arguments) -> None:
    m = arguments.machine
    row = Seq([arguments.raw(0, "prefix"), arguments.raw(1, "viewset"), arguments], "tuple")
    m.call(m.attribute(obj.attrs.get("<registry>"), "append"), arguments.replaced(row))
    _router(obj).entries.append(Endpoint(DJANGO, row[0], row[1], arguments))


def _registry(obj: Object) -> Value:
    _router(obj).escaped = True
    return obj.attrs.get("<registry>", Seq())


def _standard_routes(obj: Object) -> Seq:
    return Seq(
        Object(
            External(f"rest_framework.{kind}"),
            obj.arguments.replaced(url=url, mapping=Dict(mapping), detail=detail),
        )
        for kind, url, detail, mapping in _STANDARD_ROUTES
    )


def _urls(obj: Object) -> Value:
    m, urls = obj.arguments.machine, Seq()
    routes: list[Value] = []
    for item in m.items(m.attribute(obj, "routes")):
        route = m.read(item.value)
        routes += [route] if isinstance(route, Object) else _standard_routes(obj)
    for item in m.items(_registry(obj)):
        row = m.read(item.value)
        if isinstance(row, Seq) and len(row) == 3 and isinstance(row[2], Arguments):
            for route in routes:
                urls += (Maybe(url, item.conditions) for url in _expand(obj, route, *row))
        else:
            urls.append(unknown_from(row))
    if not _router(obj).prefix and library_bases(m, obj.maker)[0].last.endswith("DefaultRouter"):
        root = External("rest_framework.routers.APIRootView")
        urls.append(holding(Endpoint(DJANGO, "", root, obj.arguments, methods=Dict(get=""))))
    return urls


def _expand(
    obj: Object, route: Object, prefix: Value, viewset: Value, options: Arguments
) -> Iterator[Value]:
    m, viewset = options.machine, options.machine.read(viewset)
    if not isinstance(viewset, Class) and not library_bases(m, viewset):
        yield holding(Include(DJANGO, concatenate(m, [prefix, "/"]), viewset, options))
        return
    mapping = route.arguments.get(None, "mapping")
    if route.maker.name.endswith("DynamicRoute"):
        variants = [*_extra_actions(m, viewset, route.arguments.get(None, "detail") is True)]
    elif isinstance(mapping, Dict):
        served = Dict(
            {verb: name for verb, name in mapping.items() if _has_action(m, viewset, name)}
        )
        variants = [("", served)]
    else:
        variants = []
    allowed = listed_methods(m, _member(m, viewset, "http_method_names"))
    for url_path, actions in variants:
        fields = options.replaced(
            prefix=concatenate(m, [_router(obj).prefix, prefix]),
            lookup=_lookup(obj, viewset),
            url_path=url_path,
            trailing_slash=m.attribute(obj, "trailing_slash"),
        )
        regex = m.read(m.call(m.attribute(route.arguments.raw(0, "url"), "format"), fields))
        regex = re.sub(r"^\^/", "^", regex).replace("//", "/") if isinstance(regex, str) else regex
        actions = Dict(
            {v: name for v, name in actions.items() if not allowed or v.upper() in allowed}
        )
        if actions:
            yield holding(
                Endpoint(DJANGO, regex, viewset, options, parse=parse_view_regex, methods=actions)
            )


def _table(initialize: Value) -> LibraryClass:
    return LibraryClass(
        {"__init__": initialize, "register": _register, "get_urls": lambda obj, _: _urls(obj)},
        {
            "urls": lambda obj: obj.arguments.machine.call(
                obj.arguments.machine.attribute(obj, "get_urls"),
                obj.arguments.replaced(),
                at_once=True,
            ),
            "registry": _registry,
            "routes": _standard_routes,
        },
    )


LIBRARY.add_class(
    _table(_initialize),
    *(
        f"rest_framework{package}.{name}Router"
        for package in ("", "_nested")
        for name in ("Simple", "Default")
    ),
    *(
        "rest_framework_extensions.ExtendedSimpleRouter",
        "rest_framework_extensions.ExtendedDefaultRouter",
    ),
)
LIBRARY.add_class(
    _table(_initialize_nested),
    *("rest_framework_nested.NestedSimpleRouter", "rest_framework_nested.NestedDefaultRouter"),
)
LIBRARY.add_words(
    "rest_framework rest_framework_nested",
    routing="SimpleRouter DefaultRouter NestedSimpleRouter NestedDefaultRouter",
)
