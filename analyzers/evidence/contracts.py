"""Evidence that a route's body is validated, and that its response has a declared type."""

from collections.abc import Iterator

from ..evaluation.annotated import split_annotated, types_within
from ..evaluation.classes import library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import Class, Dict, External, Generic, Value, library_key
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all
from ..routes.describe import serializer_of
from ..routes.model import Route
from ..routes.registry import Passing
from ..routes.serializers import sent_serializers
from ..routes.signature import type_text
from ..routes.views import name_of
from .cover import TYPED_RESPONSE, VALIDATED_BODY, Cover

_SHAPELESS = frozenset({"Any", "object", "bytes", "dict", "Dict", "Mapping", "list", "List"})
_RAISING_CHECKS = frozenset({"model_validate", "model_validate_json", "parse_obj", "parse_raw"})
_ANSWERING_CHECKS = frozenset({"is_valid", "validate_on_submit"})
_CHECKS = _RAISING_CHECKS | _ANSWERING_CHECKS
_FORM_VIEWS = ("django.FormView", "django.CreateView", "django.UpdateView")
_DECORATORS = {
    **dict.fromkeys(("flask_smorest.arguments", "apiflask.input"), VALIDATED_BODY),
    **dict.fromkeys(("flask_smorest.response", "apiflask.output"), TYPED_RESPONSE),
    **dict.fromkeys(("flask_restful.marshal_with", "flask_restx.marshal_with"), TYPED_RESPONSE),
    "flask_restx.marshal_list_with": TYPED_RESPONSE,
}


def contract_covers(route: Route) -> Iterator[Cover]:
    if route.method == "WS":
        return
    place = route.handler_place or route.registration
    if route.method not in ("GET", "HEAD") and (body := _body_check(route)):
        yield Cover(VALIDATED_BODY, body, place)
    if response := _response_type(route):
        yield Cover(TYPED_RESPONSE, response, place)
    for link in route.chain:
        if link.kind == "decorator" and (given := link.arguments):
            key = library_key(link.target)
            kind = _DECORATORS.get(key)
            if key == "flask_restx.expect" and given.get(None, "validate") is True:
                kind = VALIDATED_BODY
            has_schema = len(given.positional) > (key == "flask_smorest.response")
            if kind and has_schema and given.get(None, "location", "json") in ("json", "form"):
                yield Cover(kind, name_of(link.target), link.place)


def _body_check(route: Route) -> str | None:
    m, function = route.machine, route.callable.function
    if sent := [item for item in route.signature.inputs if item.source in ("body", "form")]:
        is_typed = all(_has_shape(m, item.type) for item in sent)
        return ", ".join(type_text(m, item.type) for item in sent) if is_typed else None
    if function is None:
        if serializer := serializer_of(route):
            return type_text(m, serializer)
        bases = library_bases(m, route.view.target) if route.method != "DELETE" else []
        return next((base.name for base in bases if base.key in _FORM_VIEWS), None)
    if not function.node.words.any_of(_CHECKS):
        return None
    body = function.node.body
    tested = [*find_all(n.Call, (branch.test for branch in find_all(n.If, body)))]
    for call in find_all(n.Call, body):
        name = last_name(call)
        raises = as_text(dict(call.keywords).get("raise_exception", call)) == "True"
        reads_request = any(part.id == "request" for part in find_all(n.Name, call.args))
        if (name in _ANSWERING_CHECKS and (raises or call in tested)) or (
            name in _RAISING_CHECKS and reads_request
        ):
            return as_text(call.func)
    return None


def _response_type(route: Route) -> str | None:
    m, function = route.machine, route.callable.function
    if route.entry.framework.passing is not Passing.INJECTED:
        sent = [kind for kind in sent_serializers(route) if isinstance(kind, Class)]
        return ", ".join(type_text(m, kind) for kind in sent) or None
    model = route.signature.response
    if model is None:
        returns = function and function.node.returns
        is_empty = type(returns) is n.Const and returns.value is None
        return "None" if is_empty and route.entry.framework.heeds_returns else None
    kinds = [m.read(kind) for kind in model.values()] if isinstance(model, Dict) else [model]
    is_typed = all(kind is None or _has_shape(m, kind) for kind in kinds)
    return type_text(m, model) if is_typed else None


def _has_shape(m: Machine, kind: Value) -> bool:
    """Whether the type rules anything out: `dict[str, Any]` and a raw `Response` do not."""
    members = [member for member in split_annotated(m, kind)[0] if member is not None]
    for member in members:
        if isinstance(member, Generic) and not isinstance(member.origin, Class):
            is_literal = library_key(member.origin).endswith(".Literal")
            if not (is_literal or any(_has_shape(m, held) for held in member.arguments[-1:])):
                return False
        elif not isinstance(member, Class | External | Generic) or _is_raw(m, member):
            return False
    return bool(members)


def _is_raw(m: Machine, kind: Value) -> bool:
    return any(
        base.last in _SHAPELESS
        or base.last.endswith("Response")
        or base.name.startswith("litestar.response")
        for inner in [*types_within(m, kind)][:1]
        for base in library_bases(m, inner)
    )
