"""From the live route table to its records."""

from ..evaluation.classes import enum_value, find_in_class
from ..evaluation.values import MISSING, Class, Value, library_key
from .model import Route
from .records import (
    AppRecord,
    LinkRecord,
    ParameterRecord,
    RouteRecord,
    TableRecord,
    UnresolvedRecord,
)
from .registry import Link
from .signature import type_text
from .table import RouteTable
from .views import name_of, unwrap


def describe_table(table: RouteTable) -> TableRecord:
    return TableRecord(
        [
            AppRecord(
                app.name, app.framework, app.router.place.file, sum(r.is_listed for r in app.routes)
            )
            for app in table.apps
        ],
        [_describe(route) for route in table.routes],
        [
            UnresolvedRecord(u.place.file, u.place.line, u.reason, u.prefix)
            for u in table.unresolved
        ],
    )


def _describe(route: Route) -> RouteRecord:
    m, place = route.machine, route.handler_place
    parameters = _parameters(route)
    query = [p for p in parameters if p.source == "query"]
    sent = [p for p in parameters if p.source in ("body", "form")]
    is_whole = len(sent) == 1 and sent[0].source == "body"
    body = sent[0].type if is_whole else _object_type(sent)
    response = route.signature.response
    serializer = serializer_of(route)
    serializer = serializer and type_text(m, serializer)
    if serializer and route.method in ("POST", "PUT", "PATCH"):
        body = serializer
    return RouteRecord(
        route.method,
        route.path,
        route.handler,
        place.file if place else None,
        place.line if place else None,
        route.app.name,
        route.is_conditional,
        _call(route, parameters, body is not None),
        _object_type(query),
        body,
        type_text(m, response) if response is not None else serializer,
        tags_of(route),
        parameters,
        [_link(route, link) for link in route.chain],
    )


def _parameters(route: Route) -> list[ParameterRecord]:
    found = {
        ("path", part.name): ParameterRecord(
            part.name, "path", "int" if part.is_number else "str", True
        )
        for part in route.pattern
        if part.name
    }
    for item in route.signature.inputs:
        key = (item.source, item.alias)
        if item.source not in ("dependency", "context") and (item.type or key not in found):
            kind = type_text(route.machine, item.type) if item.type else "Any"
            found[key] = ParameterRecord(item.alias, item.source, kind, item.required)
    return [*found.values()]


def serializer_of(route: Route) -> Value:
    """A REST framework view's `serializer_class`, for the methods that the framework supplies."""
    cls = route.view.target
    if (
        not isinstance(cls, Class)
        or route.method == "DELETE"
        or route.operation.member not in _STANDARD_MEMBERS
    ):
        return None
    declared = find_in_class(route.machine, cls, "serializer_class")
    return None if declared is MISSING else route.machine.read(declared)


_STANDARD_MEMBERS = frozenset(
    {"list", "create", "retrieve", "update", "partial_update", "get", "post", "put", "patch"}
)


def _object_type(parameters: list[ParameterRecord]) -> str | None:
    fields = (f"{p.name}{'' if p.required else '?'}: {p.type}" for p in parameters)
    return f"{{ {', '.join(fields)} }}" if parameters else None


def _call(route: Route, parameters: list[ParameterRecord], has_body: bool) -> str:
    """How an openapi-fetch client calls the route, with what the route requires."""
    if route.method == "WS":
        return f'new WebSocket("{route.path}")'
    groups = {
        source: [
            p.name if p.name.isidentifier() else f'"{p.name}": value'
            for p in parameters
            if p.source == source and p.required
        ]
        for source in ("path", "query", "header")
    }
    params = ", ".join(
        f"{source}: {{ {', '.join(names)} }}" for source, names in groups.items() if names
    )
    options = ", ".join([f"params: {{ {params} }}"] * bool(params) + ["body"] * has_body)
    method = "GET" if route.method == "*" else route.method
    return f'client.{method}("{route.path}"{f", {{ {options} }}" if options else ""})'


def tags_of(route: Route) -> list[str]:
    m = route.machine
    layers = (*route.routers, *route.includes, route.entry)
    items = (item for layer in layers for item in m.items(layer.options.raw(None, "tags")))
    tags = (enum_value(m, m.read(item.value)) for item in items)
    return [*dict.fromkeys(tag for tag in tags if isinstance(tag, str))]


def _link(route: Route, link: Link) -> LinkRecord:
    m = route.machine
    target: Value = unwrap(m, link.target).target
    if library_key(target) == "litestar.DefineMiddleware":
        target = target.arguments.get(0)
    place = getattr(target, "place", None)
    conditional = any(
        not c.settled and c not in route.conditions and c not in route.app.router.born
        for c in link.conditions
    )
    return LinkRecord(
        link.kind, name_of(target), place and place.file, place and place.line, conditional
    )
