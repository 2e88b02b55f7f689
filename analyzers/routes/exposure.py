"""Stored credentials among the fields of a route's response."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ..evaluation.annotated import split_annotated, types_within
from ..evaluation.classes import (
    fields_of,
    find_in_class,
    library_bases,
    member_names,
    project_bases,
)
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Dict, Object, Seq, Value, library_key
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .describe import serializer_of
from .model import Route

_CREDENTIAL = re.compile(
    r"((hashed|encrypted|user|db|database|smtp|admin)_?)?(password|passwd|pwd)(_?(hash|digest|salt))?"
    r"|(\w+_)?(secret|private)_(access_)?key|(token|key|secret|pass)_hash|hashed_(api_)?(token|key|secret)",
    re.I,
)
# A request that creates one of these may show it, once.
_ISSUED_ONCE = re.compile(r"(client|api|totp|otp|mfa|webhook|signing)_secret|(\w+_)?api_key", re.I)
_NO_SECRET_TYPES = ("builtins.bool", "pydantic.SecretStr", "pydantic.SecretBytes", "builtins.int")
_SERIALIZING = frozenset({"field_serializer", "model_serializer"})
_DEEPEST = 6

Selection = Dict | Seq | None


class Exposed(NamedTuple):
    field: str  # with the fields that lead to it: `owner.hashed_password`
    model: str
    place: Place


def exposed_credentials(route: Route) -> Iterator[Exposed]:
    m, options = route.machine, route.entry.options
    layers = (route.entry, *route.routers)
    if any(layer.options.has("return_dto") or layer.options.has("dto") for layer in layers):
        return
    chosen = [options.get(None, f"response_model_{kind}") for kind in ("exclude", "include")]
    if any(value is not None and not isinstance(value, Dict | Seq) for value in chosen):
        return
    response = route.signature.response
    kinds = (
        [*response.values()] if isinstance(response, Dict) else [response or serializer_of(route)]
    )
    known: dict[Class, list[Exposed]] = m.shared.setdefault("credential fields", {})
    for kind in kinds:
        for found in _within(m, kind, known, _DEEPEST):
            path = found.field.split(".")
            is_new = route.method != "GET" and not _CREDENTIAL.fullmatch(path[-1])
            is_dropped = _selects(m, chosen[0], path) or (
                chosen[1] is not None and not _selects(m, chosen[1], path)
            )
            if not (is_new or is_dropped):
                yield found


def _selects(m: Machine, selection: Value, path: list[str]) -> bool:
    """Whether pydantic's `include` or `exclude` argument names the field, or one that holds it."""
    if isinstance(selection, Dict):
        inner = m.read(selection.get(path[0], selection.get("__all__", MISSING)))
        if not isinstance(inner, Dict | Seq):
            return inner is not MISSING
        rest = path[1:] if path[0] in selection else path
        return bool(rest) and _selects(m, inner, rest)
    return isinstance(selection, Seq) and any(
        m.read(i.value) == path[0] for i in m.items(selection)
    )


def _within(
    m: Machine, kind: Value, known: dict[Class, list[Exposed]], depth: int
) -> Iterator[Exposed]:
    for cls in types_within(m, kind) if depth else ():
        if isinstance(cls, Class):
            if cls not in known:
                known[cls] = []  # a model may hold itself
                known[cls] = [*_of_model(m, cls, known, depth)]
            yield from known[cls]


def _is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.fullmatch(name) or _ISSUED_ONCE.fullmatch(name))


def _of_model(
    m: Machine, cls: Class, known: dict[Class, list[Exposed]], depth: int
) -> Iterator[Exposed]:
    bases = library_bases(m, cls)
    if any(base.last.endswith(("Serializer", "ModelSchema")) for base in bases):
        yield from _of_serializer(m, cls, known, depth)
    if any(base.last.endswith(("Response", "Enum")) for base in bases):
        return
    for name, (node, scope) in fields_of(m, cls).items():
        annotation = node.annotation
        if annotation is None or name[0] == "_" or last_name(annotation) == "ClassVar":
            continue
        if not _is_credential(name) and _is_plain(annotation):
            continue
        kind = m.annotation(annotation, scope)
        if _is_credential(name):
            members = [t for t in types_within(m, kind) if t is not None]
            is_text = any(
                not isinstance(t, Class)
                and library_key(t)
                and library_key(t) not in _NO_SECRET_TYPES
                for t in members
            )
            place = Place(scope.module.path, node.line, node.column)
            found = [Exposed(name, cls.node.name, place)] * is_text
        else:
            found = [
                e._replace(field=f"{name}.{e.field}") for e in _within(m, kind, known, depth - 1)
            ]
        if found and not _is_excluded(m, cls, name, kind):
            yield from found


def _is_plain(annotation: n.Expr) -> bool:
    """Spares resolving the annotations that can hold no model."""
    plain = (
        "str",
        "int",
        "bool",
        "float",
        "Optional",
        "UUID",
        "datetime",
        "list",
        "List",
        "Any",
        "dict",
        "Dict",
    )
    quoted = any(type(part.value) is str for part in find_all(n.Const, [annotation]))
    return not quoted and all(part.id in plain for part in find_all(n.Name, [annotation]))


def _is_excluded(m: Machine, cls: Class, name: str, kind: Value) -> bool:
    for options in (m.read(find_in_class(m, cls, name)), *split_annotated(m, kind)[1]):
        if isinstance(options, Object):
            key = library_key(options)
            if options.arguments.get(None, "exclude") or key.endswith(
                ("Serializer", "Relationship")
            ):
                return True
    return any(
        last_name(decorator.value) in _SERIALIZING
        and (
            last_name(decorator.value) == "model_serializer"
            or any(c.value == name for c in find_all(n.Const, [decorator.value]))
        )
        for base in project_bases(m, cls)
        for node in base.node.body
        if isinstance(node, n.FunctionDef)
        for decorator in node.decorators
    )


def _names(m: Machine, value: Value) -> list[Value]:
    value = m.read(value)
    return [m.read(item.value) for item in m.items(value)] if isinstance(value, Seq) else []


def _of_serializer(
    m: Machine, cls: Class, known: dict[Class, list[Exposed]], depth: int
) -> Iterator[Exposed]:
    """REST framework's serializers, and Ninja's model schemas."""
    if find_in_class(m, cls, "to_representation") is not MISSING:
        return
    meta = m.read(find_in_class(m, cls, "Meta"))

    def option(name: str) -> Value:
        return m.read(find_in_class(m, meta, name)) if isinstance(meta, Class) else MISSING

    declared = {name: m.read(find_in_class(m, cls, name)) for name in member_names(m, cls)}
    declared = {
        name: field
        for name, field in declared.items()
        if isinstance(field, Object) or field is None
    }
    names = _names(m, option("fields")) or [*declared]
    if option("fields") == "__all__" or option("exclude") is not MISSING:
        model = option("model")
        own = member_names(m, model) if isinstance(model, Class) else []
        is_user = any(
            base.last.endswith(("User", "get_user_model"))
            for base in library_bases(m, getattr(model, "maker", model))
        )
        names = [*declared, *own, *["password"] * is_user]
    extra, dropped = option("extra_kwargs"), _names(m, option("exclude"))
    for name in dict.fromkeys(names):
        field = declared.get(name, MISSING)
        settings = m.read(extra.get(name)) if isinstance(extra, Dict) else None
        given = (
            field.arguments.named
            if isinstance(field, Object)
            else settings
            if isinstance(settings, Dict)
            else {}
        )
        if (
            not isinstance(name, str)
            or name in dropped
            or field is None
            or m.read(given.get("write_only"))
        ):
            continue
        if isinstance(field, Object) and isinstance(field.maker, Class):
            yield from (
                e._replace(field=f"{name}.{e.field}")
                for e in _within(m, field.maker, known, depth - 1)
            )
        elif _is_credential(name) and not library_key(field).endswith(
            ("MethodField", "BooleanField", "HiddenField")
        ):
            yield Exposed(name, cls.node.name, cls.place)
