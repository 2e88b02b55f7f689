"""From annotations, and from the set-up interpreter's values, to flows."""

import re

from ..evaluation.annotated import split_annotated
from ..evaluation.classes import enum_value, is_enum, library_bases
from ..evaluation.containers import entries
from ..evaluation.machine import Machine
from ..evaluation.values import (
    Bound,
    Class,
    Decorated,
    Default,
    Descriptor,
    Dict,
    External,
    Function,
    Generic,
    Module,
    Object,
    Seq,
    Unknown,
    Value,
    library_key,
)
from .secret_names import marks_of_name
from .tables import REQUEST_OBJECTS, SCALAR_TYPES
from .values import (
    DANGERS,
    HOST,
    NOTHING,
    SCALAR,
    THE_REQUEST,
    Fixed,
    Flow,
    Method,
    Shape,
    Text,
    Typed,
    join_all,
    list_of,
    shaped,
)

_LISTS = frozenset({"list", "set", "frozenset", "tuple", "sequence", "iterable", "collection"})
_WRAPPERS = frozenset(
    {
        "iterator",
        "asynciterator",
        "generator",
        "asyncgenerator",
        "awaitable",
        "mapped",
        "classvar",
        "final",
    }
)
_ANY_TEXT = re.compile(r"(?<!\\)\.[+*](?![^\[]*\])|\\S[+*]")
_MOST_ITEMS = 20


def of_type(m: Machine, kind: Value, marks: int = 0, depth: int = 3) -> Flow:
    """A value of this type. If it has marks, the type is one that a framework has validated."""
    members, metadata = split_annotated(m, kind)
    for item in metadata if marks else ():
        marks &= ~ruled_out_by(item)
    flows = [_of_member(m, member, marks, depth) for member in members if member is not None]
    return join_all(flows) if flows else Flow(None, marks)


def ruled_out_by(value: Value) -> int:
    """The dangers that `Query(pattern=...)`, `Field(pattern=...)` or a validator takes away."""
    if not isinstance(value, Object):
        return 0
    given = value.arguments
    if given.has("pattern") or given.has("regex"):
        pattern = given.get(None, "pattern") or given.get(None, "regex")
        return HOST if isinstance(pattern, str) and _ANY_TEXT.search(pattern) else DANGERS
    return DANGERS if library_key(value).endswith("Validator") else 0


def _of_member(m: Machine, member: Value, marks: int, depth: int) -> Flow:
    origin = member.origin if isinstance(member, Generic) else member
    key = library_key(origin)
    if SCALAR_TYPES.fullmatch(key) or is_enum(m, origin):
        return SCALAR
    if isinstance(member, Generic) and member.arguments and depth:
        name = key.rpartition(".")[2].lower()
        if name in _LISTS or name in _WRAPPERS:
            inner = of_type(m, member.arguments[0], marks, depth - 1)
            return list_of(inner) if name in _LISTS else inner
    if isinstance(origin, Object):  # `constr(pattern=...)`
        return Flow(None, marks & ~ruled_out_by(origin))
    if any(base.key in REQUEST_OBJECTS for base in library_bases(m, origin)):
        return Flow(THE_REQUEST)
    if isinstance(origin, Class):
        is_text = any(base.key == "builtins.str" for base in library_bases(m, origin))
        return Flow(None if is_text else Shape("instance", cls=origin), marks)
    if isinstance(origin, External) and not key.startswith(("builtins.", "typing", "collections.")):
        return Flow(External(f"{origin.name}()"), marks)
    return Flow(None, marks)


def resolved(m: Machine, flow: Flow) -> Flow:
    """With an annotation replaced by what it names. Nothing checks it, so the marks stay."""
    ref = flow.ref
    if type(ref) is not Typed:
        return flow
    known: dict[Typed, Flow] = m.shared.setdefault("resolved annotations", {})
    if ref not in known:
        known[ref] = of_type(m, m.annotation(ref.annotation, ref.scope))
    found = known[ref]
    if flow.marks and type(found.ref) is Shape and found.ref.kind == "list":
        return Flow(None, flow.marks)
    return Flow(found.ref, flow.marks)


def lift(m: Machine, value: Value, *, is_setting: bool = False, depth: int = 2) -> Flow:
    """A global, as the set-up interpreter knows it."""
    value = m.force(value)
    if isinstance(value, External):
        return Flow(THE_REQUEST if value.key in REQUEST_OBJECTS and value.last.islower() else value)
    if isinstance(value, Function | Class | Module | Decorated | Descriptor):
        return Flow(value)
    if isinstance(value, Default | Unknown) and (marks := marks_of_name(value.setting)):
        known = lift(m, value.value, is_setting=True) if isinstance(value, Default) else NOTHING
        return known if known == SCALAR else Flow(known.ref, marks)
    if isinstance(value, Default):
        value, is_setting = value.value, is_setting or not value.is_literal
    value = enum_value(m, value)
    if isinstance(value, str):
        return Flow(Text(value, is_setting))
    if isinstance(value, bool | int | float | None):
        return (
            SCALAR
            if is_setting and value is not None
            else Flow(None if is_setting else Fixed(value))
        )
    if isinstance(value, Object):
        return Flow(value if isinstance(value.maker, Class) else External(f"{value.maker.name}()"))
    if isinstance(value, Bound):
        return Flow(Method(m.read(value.function), tuple(lift(m, v) for v in value.positional)))
    if (
        depth
        and isinstance(value, Dict)
        and not value.open
        and not value.holds_settings
        and 0 < len(value) <= _MOST_ITEMS
    ):
        pairs = [
            (k, lift(m, v, is_setting=is_setting, depth=depth - 1))
            for k, v in entries(m, value)
            if isinstance(k, str)
        ]
        return shaped("dict", pairs)
    if depth and isinstance(value, Seq) and 0 < len(value) <= _MOST_ITEMS:
        items = [lift(m, item, is_setting=is_setting, depth=depth - 1) for item in value]
        return shaped("tuple", [*enumerate(items)])
    return NOTHING
