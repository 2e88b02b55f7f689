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
    project_bases,
)
from ..evaluation.machine import Machine
from ..evaluation.values import (
    MISSING,
    Class,
    Dict,
    Generic,
    Object,
    Seq,
    Unknown,
    Value,
    library_key,
)
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .model import Route
from .serializers import is_serializer, sent_fields, sent_serializers, texts_of

_CREDENTIAL = re.compile(
    r"((hashed|encrypted|user|db|database|smtp|admin)_?)?passw(or)?d(_?(hash|digest|salt))?"
    r"|(hashed|user|db)_?pwd?|pwd?_?hash"  # a bare `pwd` is as often a working directory
    r"|(\w+_)?(secret|private)_?(access_?)?key"
    r"|(\w+_)?(token|api_key|secret|pass)_hash|key_hash|hashed_(\w+_)?(token|key|secret)",
    re.I,
)
# A request that creates one of these may show it, once.
_ISSUED_ONCE = re.compile(r"(client|api|totp|otp|mfa|webhook|signing)_secret|(\w+_)?api_key", re.I)
_NO_SECRET_TYPES = ("builtins.bool", "pydantic.SecretStr", "pydantic.SecretBytes", "builtins.int")
_SERIALIZING = frozenset({"field_serializer", "model_serializer"})
_PLAIN_TYPES = frozenset(
    {
        "str",
        "int",
        "bool",
        "float",
        "list",
        "dict",
        "Optional",
        "List",
        "Dict",
        "Any",
        "UUID",
        "datetime",
    }
)
_DEEPEST = 6


class Exposed(NamedTuple):
    field: str  # with the fields that lead to it: `owner.hashed_password`
    model: str
    place: Place


def exposed_credentials(route: Route) -> Iterator[Exposed]:
    m, options = route.machine, route.entry.options
    chosen = [options.get(None, f"response_model_{kind}") for kind in ("exclude", "include")]
    if (dto := _dto_of(route)) is not None:
        chosen = _selections_of(m, dto)
    if any(value is not None and not isinstance(value, Dict | Seq) for value in chosen):
        return
    response = route.signature.response
    kinds = [*response.values()] if isinstance(response, Dict) else [response]
    kinds += sent_serializers(route)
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


def _dto_of(route: Route) -> Value:
    """Litestar's transfer object, from the nearest layer that names one."""
    if route.entry.framework.name != "litestar":
        return None
    m, handler = route.machine, route.callable.function
    controller = handler and handler.owner
    for name in ("return_dto", "dto"):
        if route.entry.options.has(name):
            return route.entry.options.get(None, name)
        if controller and (declared := find_in_class(m, controller, name)) is not MISSING:
            return m.read(declared)
        for router in reversed(route.routers):
            if router.options.has(name):
                return router.options.get(None, name)
    return None


def _selections_of(m: Machine, dto: Value) -> list[Value]:
    """Its `exclude` and `include`; `MISSING` where they cannot be read."""
    config = m.read(find_in_class(m, dto, "config")) if isinstance(dto, Class) else None
    # A table's DTO also leaves out the columns that are marked private.
    if not isinstance(config, Object) or any("SQL" in b.last for b in library_bases(m, dto)):
        return [MISSING, MISSING]
    return [config.arguments.get(None, kind) for kind in ("exclude", "include")]


def _selects(m: Machine, selection: Value, path: list[str]) -> bool:
    """Whether pydantic's `include` or `exclude` argument names the field, or one that holds it."""
    if isinstance(selection, Dict):
        inner = m.read(selection.get(path[0], selection.get("__all__", MISSING)))
        if not isinstance(inner, Dict | Seq):
            return inner is not MISSING
        rest = path[1:] if path[0] in selection else path
        return bool(rest) and _selects(m, inner, rest)
    names = (re.sub(r"\.\d+", "", name) for name in texts_of(m, selection))
    return any(f"{'.'.join(path)}.".startswith(f"{name}.") for name in names)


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
    if is_serializer(m, cls):
        for name, field in sent_fields(m, cls):
            if isinstance(field, Object) and isinstance(field.maker, Class):
                yield from _under(name, _within(m, field.maker, known, depth - 1))
            elif _is_credential(name):
                yield Exposed(name, cls.node.name, cls.place)
    if any(base.last.endswith(("Response", "Enum")) for base in bases):
        return
    for name, (node, scope) in fields_of(m, cls).items():
        annotation = node.annotation
        if annotation is None or name[0] == "_" or last_name(annotation) == "ClassVar":
            continue
        if not _is_credential(name) and _is_plain(annotation):
            continue
        kind = m.annotation(annotation, scope)
        kinds = [kind, *_type_arguments(m, cls, scope.owner, kind)]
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
            found = [e for k in kinds for e in _under(name, _within(m, k, known, depth - 1))]
        if found and not _is_excluded(m, cls, name, kind):
            yield from found


def _under(name: str, inner: Iterator[Exposed]) -> Iterator[Exposed]:
    return (found._replace(field=f"{name}.{found.field}") for found in inner)


def _type_arguments(m: Machine, cls: Class, declaring: Class | None, kind: Value) -> list[Value]:
    """What `class Users(Page[User])` puts for the type variables of a field of `Page`."""
    if declaring is cls:
        return []
    given = [
        m.annotation(node, base.scope)
        for base in project_bases(m, cls)
        for node in base.node.bases
        if type(node) is n.Subscript
    ]
    arguments = [
        a for g in given if isinstance(g, Generic) and g.origin is declaring for a in g.arguments
    ]
    is_variable = arguments and any(
        library_key(t).endswith(".TypeVar") or isinstance(t, Unknown) for t in types_within(m, kind)
    )
    return arguments if is_variable else []


def _is_plain(annotation: n.Expr) -> bool:
    """Spares resolving the annotations that can hold no model."""
    quoted = any(type(part.value) is str for part in find_all(n.Const, [annotation]))
    return not quoted and all(part.id in _PLAIN_TYPES for part in find_all(n.Name, [annotation]))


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
