"""Arithmetic, text and comparisons."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import containers
from .choices import is_opaque
from .classes import enum_value
from .values import (
    PRIMITIVES,
    UNION,
    Class,
    Dict,
    External,
    Generic,
    Object,
    Seq,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .machine import Machine

LONGEST_TEXT = 100_000
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    symbol: getattr(operator, name)
    for symbol, name in {
        "+": "add", "-": "sub", "/": "truediv", "//": "floordiv", "%": "mod", "*": "mul",
        "|": "or_", "&": "and_", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    }.items()
}  # fmt: skip


def unknown_from(value: Value, prefix: str = "") -> Unknown:
    """An unknown that says which value was the cause."""
    if isinstance(value, Unknown):
        return Unknown(value.reason, prefix + value.prefix)
    source = value.maker if isinstance(value, Object) else value
    if isinstance(source, External):
        return Unknown(f"it comes from `{source.name}`, outside the project", prefix)
    return Unknown("it is computed at run time", prefix)


def as_str(m: Machine, value: Value) -> str | Unknown:
    """What `str()` gives for a computed value."""
    value = enum_value(m, value)
    if isinstance(value, PRIMITIVES):
        return str(value)
    if isinstance(value, Object) and isinstance(value.state, str):  # a path
        return value.state
    return unknown_from(value)


def concatenate(m: Machine, parts: list[Value]) -> Value:
    def join(*values: Value) -> Value:
        text = ""
        for value in values:
            part = as_str(m, value)
            if isinstance(part, Unknown):
                return unknown_from(part, text)
            text += part
        return text if len(text) < LONGEST_TEXT else Unknown("the text is too long")

    return m.across(parts, join)


def binary(m: Machine, op: str, left: Value, right: Value) -> Value:
    def apply(a: Value, b: Value) -> Value:
        a, b = enum_value(m, a), enum_value(m, b)
        if op == "+" and (isinstance(a, str) or isinstance(b, str)):
            return concatenate(m, [a, b])
        if op in "+|" and (isinstance(a, Seq) or isinstance(b, Seq)):
            kind = a.kind if isinstance(a, Seq) else "list"
            return Seq([*containers.spread(m, a), *containers.spread(m, b)], kind)
        if op == "|" and isinstance(a, Dict):
            merged = Dict()
            for part in (a, b):
                containers.update(m, merged, part)
            return merged
        if op == "|" and any(isinstance(x, Class | External | Generic | None) for x in (a, b)):
            return Generic(UNION, [a, b])
        if op == "-" and isinstance(a, Seq) and (dropped := m.plain_items(b)) is not None:
            return Seq([item for item in a if m.read(item) not in dropped], a.kind)
        if op == "/" and isinstance(a, Object) and isinstance(a.state, str):
            return m.call(m.attribute(a, "joinpath"), a.arguments.replaced(b))
        if op == "%" and isinstance(a, str):
            return containers.on_plain_values(m, _percent, [a, b], prefix=a.partition("%")[0])
        if isinstance(a, int | float) and isinstance(b, int | float) and op in _ARITHMETIC:
            return containers.on_plain_values(m, _ARITHMETIC[op], [a, b])
        return unknown_from(a if is_opaque(a) else b)

    return m.across([left, right], apply)


def _percent(template: str, values: Any) -> str:
    containers.refuse_wide_fields(template)
    return template % values


def unary(m: Machine, op: str, operand: Value) -> Value:
    def apply(value: Value) -> Value:
        if op == "not":
            holds = m.truth(value)
            return unknown_from(value) if holds is None else not holds
        return -value if op == "-" and isinstance(value, int | float) else unknown_from(value)

    return m.across([operand], apply)


def compare(m: Machine, op: str, left: Value, right: Value) -> Value:
    def apply(a: Value, b: Value) -> Value:
        if op in ("in", "not in"):
            holds = _contains(m, b, a)
        elif op in _ARITHMETIC:
            return containers.on_plain_values(m, _ARITHMETIC[op], [a, b])
        else:
            holds = equal(m, a, b)
        if holds is None:
            return unknown_from(a if is_opaque(a) else b)
        return holds != (op in ("!=", "is not", "not in"))

    return m.across([left, right], apply)


def equal(m: Machine, left: Value, right: Value) -> bool | None:
    a, b = enum_value(m, m.read(left)), enum_value(m, m.read(right))
    if isinstance(a, External) and a == b:
        return True
    if is_opaque(a) or is_opaque(b):
        return None
    if isinstance(a, Seq | Dict) and isinstance(b, Seq | Dict):
        same = containers.on_plain_values(m, operator.eq, [a, b])
        return same if isinstance(same, bool) else None
    return a is b or (isinstance(a, PRIMITIVES) and a == b)


def _contains(m: Machine, holder: Value, item: Value) -> bool | None:
    item = enum_value(m, item)
    if isinstance(holder, str):
        return item in holder if isinstance(item, str) else None
    if isinstance(holder, Dict):
        return containers.has_key(m, holder, item)
    answers: set[bool | None] = set()
    for option in m.items(holder):
        same = equal(m, option.value, item)
        pending = m.pending(option.conditions)
        if same and any(condition.off for condition in pending):
            m.defaults_read += 1
        else:
            answers.add(None if same and pending else same)
    return True if True in answers else (None if None in answers else False)
