"""Contracts from the route facts. What the source does not settle is an empty schema."""

from ..analysis import Analysis
from ..evaluation.classes import find_in_class, library_bases
from ..evaluation.values import MISSING, Class, Dict, External
from ..routes.describe import serializer_of
from ..routes.frameworks.django_settings import setting
from ..routes.model import Route
from ..routes.patterns import Part
from ..routes.registry import Passing
from .from_openapi import body_of_fields
from .model import JSON, MULTIPART, Body, Contract, Contracts, Parameter, Schema, operation_key
from .type_schemas import TypeSchemas

_IN_THE_REQUEST = ("path", "query", "header", "cookie", "body", "form")
_PAGING_HOOKS = ("paginator", "paginate_queryset", "get_paginated_response")


def contracts_of(analysis: Analysis) -> dict[str, Contracts]:
    """By the app's name."""

    def read() -> dict[str, Contracts]:
        found: dict[str, Contracts] = {}
        for route in analysis.table.routes:
            known = found.setdefault(route.app.name, Contracts({}, {}))
            reader = readers.setdefault(route.app.name, TypeSchemas(route.machine, known.schemas))
            key = operation_key(route.method, route.path)
            if key not in known.operations:  # the first one answers
                known.operations[key] = _contract(route, reader)
        return found

    readers: dict[str, TypeSchemas] = {}
    return analysis.memo("contracts", dict[str, Contracts], read)


def _contract(route: Route, reader: TypeSchemas) -> Contract:
    inputs = {
        ("path", part.name): Parameter(part.name, "path", True, _of_part(part))
        for part in route.pattern
        if part.name
    }
    embeds = False
    for item in route.signature.inputs:
        key = item.source, item.alias
        if item.source in _IN_THE_REQUEST and (item.type or key not in inputs):
            schema = reader.of_field(item.type, item.options, "input")
            inputs[key] = Parameter(item.alias, item.source, item.required, schema)
            embeds |= bool(item.options and item.options.arguments.get(None, "embed") is True)
    sent = [p for p in inputs.values() if p.source in ("body", "form")]
    media_type = MULTIPART if any(p.source == "form" for p in sent) else JSON
    if len(sent) == 1 and not embeds and (media_type == JSON or "$ref" in sent[0].schema):
        body = Body(media_type, sent[0].required, sent[0].schema)
    else:
        body = body_of_fields(media_type, sent)
    parameters = [p for p in inputs.values() if p not in sent]
    serializer = serializer_of(route)
    if isinstance(serializer, Class):
        return _of_serializer(route, parameters, serializer, reader)
    return Contract(parameters, body, _responses(route, reader))


def _of_part(part: Part) -> Schema:
    is_unknown = part.regex.startswith("(?#")  # a converter, which may take anything
    return {} if is_unknown else {"type": "integer" if part.is_number else "string"}


def _responses(route: Route, reader: TypeSchemas) -> dict[str, Schema]:
    """Only the frameworks that convert what a handler returns promise anything."""
    declared = route.signature.response
    if declared is None or route.entry.framework.passing is not Passing.INJECTED:
        return {}
    if isinstance(declared, Dict):
        by_status = ((code, kind) for code, kind in declared.items() if isinstance(code, int))
        return {str(code): reader.of_type(kind, "output") for code, kind in by_status}
    return {"2XX": reader.of_type(declared, "output")}


def _of_serializer(
    route: Route, parameters: list[Parameter], serializer: Class, reader: TypeSchemas
) -> Contract:
    body = None
    if route.method in ("POST", "PUT", "PATCH"):
        is_partial = route.method == "PATCH"
        schema = reader.of_type(serializer, "partial" if is_partial else "input")
        body = Body(JSON, not is_partial, schema)
    if route.callable.function:  # its own code may answer with anything
        return Contract(parameters, body)
    one = reader.of_type(serializer, "output")
    many = {"type": "array", "items": one}
    paged = {"type": "object", "properties": {"results": many}}
    view = route.view.target
    is_list = route.operation.member == "list" or (
        route.operation.member == "get" and reader.inherits(view, "List")
    )
    if not is_list:
        return Contract(parameters, body, {"2XX": one})
    by_paging = {True: paged, False: many, None: {"anyOf": [many, paged]}}
    return Contract(parameters, body, {"2XX": by_paging[_is_paged(route)]})


def _is_paged(route: Route) -> bool | None:
    """None where the project's own code decides, or the source does not settle it."""
    m, view = route.machine, route.view
    cls, defaults = view.target, m.read(setting(m, "REST_FRAMEWORK"))
    if not (isinstance(cls, Class) and (defaults is MISSING or isinstance(defaults, Dict))):
        return None
    is_hooked = any(find_in_class(m, cls, name) is not MISSING for name in _PAGING_HOOKS)
    is_given = view.options and view.options.has("pagination_class")
    is_plain = all(base.name.startswith("rest_framework.") for base in library_bases(m, cls))
    if is_hooked or is_given or not is_plain:
        return None
    options = defaults if isinstance(defaults, Dict) else Dict()
    own = find_in_class(m, cls, "pagination_class")
    pager = m.read(options.get("DEFAULT_PAGINATION_CLASS") if own is MISSING else own)
    if pager is None:
        return False
    name = pager.name if isinstance(pager, External) else pager
    is_known = isinstance(name, str) and name.startswith("rest_framework.pagination.")
    size = m.read(options.get("PAGE_SIZE"))
    return True if is_known and isinstance(size, int) and size else None
