"""Lists and dicts whose items may be conditional or unknown."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.diagnostics import Place
from .arguments import Arguments
from .choices import both, is_opaque, only_under
from .classes import enum_members, enum_value, find_in_class
from .isolation import before_changing
from .values import (
    MISSING,
    NOWHERE,
    PRIMITIVES,
    Class,
    Condition,
    Dict,
    External,
    Generic,
    Maybe,
    Object,
    Seq,
    Unknown,
    Value,
    as_default,
)

if TYPE_CHECKING:
    from .machine import Machine

_LONGEST_RESULT = 100_000


def items(m: Machine, value: Value, place: Place = NOWHERE) -> list[Maybe]:
    """What a loop over the value sees. An unknown collection gives one item that may be there."""
    found: list[Maybe] = []
    for option in m.options(value):
        for item in _raw_items(m, option.value, place):
            item = item if type(item) is Maybe else Maybe(item, ())
            conditions = both(option.conditions, item.conditions)
            if not any(condition.opposite in m.conditions for condition in conditions):
                found.append(Maybe(item.value, conditions))
    m.steps += len(found) // 8
    return found


def _raw_items(m: Machine, value: Value, place: Place) -> list[Value]:
    if isinstance(value, Seq):
        return value
    if isinstance(value, Dict):
        keys = [only_under(k, v.conditions) if type(v) is Maybe else k for k, v in value.items()]
        return keys + ([_unknown_item(Unknown("not every key is known"), place)] * value.open)
    if isinstance(value, str):
        return [*value]
    if value is None:
        return []
    if isinstance(value, Class) and (members := enum_members(m, value)):
        return members
    if (result := _special(m, value, "__iter__")) is not MISSING and m.read(result) is not value:
        return [*items(m, result, place)]
    return [_unknown_item(value, place)]


def _unknown_item(source: Value, place: Place) -> Maybe:
    if isinstance(source, Object | External):
        maker = source.maker if isinstance(source, Object) else source
        source = Unknown(f"it comes from `{maker.name}`")
    elif not isinstance(source, Unknown):
        source = Unknown("it is computed at run time")
    return Maybe(source, (Condition(place),))


def _special(m: Machine, value: Value, name: str, *arguments: Value) -> Value:
    """The result of a special method that a project class defines."""
    if not (isinstance(value, Object) and isinstance(value.maker, Class)):
        return MISSING
    if find_in_class(m, value.maker, name) is MISSING:
        return MISSING
    return m.call(m.attribute(value, name), value.arguments.replaced(*arguments), at_once=True)


def plain_items(m: Machine, value: Value) -> list[Value] | None:
    """The items under the defaults; none if that is not decided."""
    plain: list[Value] = []
    for item in items(m, value):
        pending = m.pending(item.conditions)
        if not pending:
            plain.append(item.value)
        elif any(condition.off for condition in pending):
            m.defaults_read += 1
        else:
            return None
    return plain


def spread(m: Machine, value: Value) -> list[Value]:
    found = items(m, value)
    m.step(len(found) // 8)
    return [item if item.conditions else item.value for item in found]


def extend(m: Machine, target: Seq, source: Value) -> None:
    conditions = tuple(c for c in m.conditions if not c.settled)
    added = spread(m, source)
    if target.kind == "set":
        added = [item for item in added if item not in target]
    before_changing(target, target.work)
    target += [only_under(item, conditions) for item in added]


def put(m: Machine, target: Dict, key: Value, value: Value) -> None:
    key = enum_value(m, m.read(key))
    before_changing(target, target.work)
    if isinstance(key, Unknown) or (isinstance(key, Object) and is_opaque(key)):
        target.open = True
    target[key] = value


def entries(m: Machine, source: Dict) -> list[tuple[Value, Value]]:
    """Keys and values, less those that the defaults switch off."""
    found = [(key, _entry(m, source, key)) for key in source]
    return [(key, value) for key, value in found if value is not MISSING]


def _entry(m: Machine, source: Dict, key: Value) -> Value:
    value = source.get(key, MISSING)
    if type(value) is Maybe:
        if any(condition.off for condition in m.pending(value.conditions)):
            m.defaults_read += 1
            return MISSING
        value = value.value
    return as_default(m.force(value)) if source.holds_settings else value


def lookup(m: Machine, source: Dict, key: Value) -> Value:
    """The key's value; `MISSING` where the dict is known not to hold it."""
    key = enum_value(m, m.read(key))
    value = _entry(m, source, key)
    if source.holds_settings:
        m.defaults_read += 1
    elif value is MISSING and source and (source.open or isinstance(key, Unknown)):
        return Unknown("the dict's keys are not all known")
    elif value is MISSING and source.open:
        return Unknown("the dict's content is not known")
    return value


def has_key(m: Machine, source: Dict, key: Value) -> bool | None:
    if source.holds_settings and isinstance(key, Unknown):
        return None
    value = lookup(m, source, key)
    if value is MISSING:
        return False
    stored = source.get(key, MISSING)
    uncertain = stored is MISSING or (type(stored) is Maybe and m.pending(stored.conditions))
    return None if uncertain else True


def update(m: Machine, target: Dict, source: Value) -> None:
    before_changing(target, target.work)
    for option in m.options(source):
        if isinstance(option.value, Dict):
            target.open |= option.value.open
            for key, value in [*option.value.items()]:
                store(m, target, key, only_under(value, option.conditions))
            continue
        for item in items(m, option.value):
            pair = plain_items(m, item.value)
            if pair and len(pair) == 2:
                store(m, target, pair[0], only_under(pair[1], item.conditions))
            else:
                target.open = True


def store(m: Machine, target: Dict, key: Value, value: Value) -> None:
    """A store in a switched-off branch adds a conditional key, and never replaces a value."""
    key = enum_value(m, m.read(key))
    off = tuple(c for c in m.conditions if c.off and not c.settled)
    if not (off and key in target):
        put(m, target, key, only_under(value, off))


def set_item(m: Machine, owner: Value, index: Value, value: Value) -> None:
    position = m.read(index)
    if isinstance(owner, Seq):
        before_changing(owner, owner.work)
    if isinstance(owner, Dict):
        store(m, owner, position, value)
    elif isinstance(owner, Seq) and isinstance(position, Seq):
        parts = [m.read(part) for part in position]
        if all(isinstance(part, int | None) for part in parts):
            added = Seq()
            extend(m, added, value)
            try:
                owner[slice(*parts)] = added
            except ValueError:  # a stepped slice of another length
                owner[:] = [_unknown_item(value, NOWHERE)]
    elif isinstance(owner, Seq) and isinstance(position, int):
        if -len(owner) <= position < len(owner) and not m.switched_off_since():
            # Among items that may be absent, the position is not certain.
            uncertain = (c for item in owner if type(item) is Maybe for c in item.conditions)
            owner[position] = only_under(value, tuple(c for c in uncertain if not c.off)[:1])
    else:
        _special(m, owner, "__setitem__", position, value)


def get_item(m: Machine, owner: Value, index: Value) -> Value:
    def apply(source: Value, key: Value) -> Value:
        if isinstance(source, Dict):
            value = lookup(m, source, key)
            if value is MISSING and source.make_missing:
                before_changing(source, source.work)
                value = source[key] = m.call(source.make_missing, Arguments(m, NOWHERE))
            if value is MISSING:
                named = f"`{key}`" if isinstance(key, str) else "the key"
                missing = m.fail("KeyError", f"{named} has no default")
                missing.setting = key if source.holds_settings and isinstance(key, str) else ""
                return missing
            return value
        if isinstance(source, Seq | str):
            return _indexed(m, source, key)
        if isinstance(source, Class | External | Generic) and not getattr(source, "owner", None):
            several = isinstance(key, Seq) and key.kind == "tuple"
            return Generic(source, [*key] if several else [key])
        result = _special(m, source, "__getitem__", key)
        if result is MISSING:
            return source if isinstance(source, Unknown) else Unknown("it is looked up at run time")
        return result

    return m.across([owner, index], apply)


def _indexed(m: Machine, source: Seq | str, key: Value) -> Value:
    values = source if isinstance(source, str) else plain_items(m, source)
    if isinstance(key, Seq) and key.kind == "slice":
        parts = [m.read(part) for part in key]
        if parts == [None] * 3 and isinstance(source, Seq):
            return Seq(source, source.kind)
        if values is not None and all(isinstance(p, int | None) for p in parts) and parts[2] != 0:
            part = values[slice(*parts)]
            return part if isinstance(part, str) else Seq(part, getattr(source, "kind", "list"))
    elif values is not None and isinstance(key, int):
        in_range = -len(values) <= key < len(values)
        return values[key] if in_range else m.fail("IndexError", "the index is out of range")
    return Unknown("it is looked up at run time")


class _NotPlain(Exception):
    def __init__(self, cause: Value) -> None:
        self.cause = cause


def on_plain_values(
    m: Machine,
    function: Callable[..., Any],
    positional: list[Value],
    named: dict[str, Value] | None = None,
    prefix: str = "",
) -> Value:
    """Call a pure Python function, if the arguments are fully known."""
    names = [*(named or {})]

    def apply(*values: Value) -> Value:
        try:
            plain = [_to_python(m, value) for value in values]
            split = len(plain) - len(names)
            return _from_python(
                function(*plain[:split], **dict(zip(names, plain[split:], strict=True)))
            )
        except _NotPlain as stop:
            known = isinstance(stop.cause, Unknown)
            return Unknown(stop.cause.reason if known else "it is computed at run time", prefix)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error):
            return Unknown("computing it fails under the default settings", prefix)

    return m.across([*positional, *(named or {}).values()], apply)


def refuse_wide_fields(template: str) -> None:
    """A width such as `%99999999s` would fill the memory, and `{0.__class__}` reads our objects."""
    if re.search(r"%[-+ #0.]*(\d{4}|\*)|\{[^{}]*(:[^{}]*(\d{4}|\{)|\._)", template):
        raise ValueError(template)


def _to_python(m: Machine, value: Value) -> Any:
    m.step()
    value = enum_value(m, m.read(value))
    if isinstance(value, PRIMITIVES):
        return value
    if isinstance(value, Object) and isinstance(value.state, str):
        return value.state
    if isinstance(value, Seq) and (plain := plain_items(m, value)) is not None:
        converted = [_to_python(m, item) for item in plain]
        return tuple(converted) if value.kind == "tuple" else converted
    if isinstance(value, Dict) and not value.open:
        return {_to_python(m, key): _to_python(m, item) for key, item in entries(m, value)}
    raise _NotPlain(value)


def _from_python(value: Any) -> Value:
    kind: type = value.__class__
    if kind in (str, bytes, list, tuple, range) and len(value) > _LONGEST_RESULT:
        raise ValueError
    if kind is int and value.bit_length() > 64:
        raise ValueError
    if kind in (list, tuple, range):
        return Seq(map(_from_python, value), "tuple" if kind is tuple else "list")
    if kind is dict:
        return Dict({_from_python(key): _from_python(item) for key, item in value.items()})
    return value
