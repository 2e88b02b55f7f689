"""Values that depend on a branch: deciding, merging and splitting them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ...core.diagnostics import Place
from .classes import find_in_class
from .values import (
    MISSING,
    PRIMITIVES,
    Class,
    Condition,
    Conditions,
    Dict,
    Either,
    External,
    Lazy,
    Maybe,
    Native,
    Object,
    Seq,
    Unknown,
    Value,
    as_default,
)

if TYPE_CHECKING:
    from .machine import Machine

_MOST_OPTIONS = 6


def undecided(place: Place) -> tuple[Condition, Condition]:
    yes = Condition(place)
    yes.opposite = Condition(place, opposite=yes)
    return yes, yes.opposite


def both(first: Conditions, second: Conditions) -> Conditions:
    return tuple(dict.fromkeys(first + second)) if first and second else first or second


def is_opaque(value: Value) -> bool:
    """Whether it could be anything. A library's class at least gives an instance."""
    if isinstance(value, Object):
        maker = value.maker
        return isinstance(maker, External) and value.state is None and not maker.last[:1].isupper()
    if isinstance(value, External):
        return value.owner is not None or value.name.count(".") > 0
    return isinstance(value, Unknown)


def truth(m: Machine, value: Value) -> bool | None:
    value = m.read(value)
    if isinstance(value, PRIMITIVES):
        return bool(value)
    if isinstance(value, Seq):
        items = m.plain_items(value)
        if items is not None:
            return bool(items)
        return any(not isinstance(item, Maybe | Unknown) for item in value) or None
    if isinstance(value, Dict):
        return True if value else (None if value.open else False)
    if isinstance(value, Either):
        answers = {truth(m, option.value) for option in options(m, value)}
        return answers.pop() if len(answers) == 1 else None
    if isinstance(value, Object) and isinstance(value.maker, Class):
        if find_in_class(m, value.maker, "__bool__") is not MISSING:
            method = m.attribute(value, "__bool__")
            return truth(m, m.call(method, value.arguments.replaced()))
        return None if find_in_class(m, value.maker, "__len__") is not MISSING else True
    return None if is_opaque(value) else True


def options(m: Machine, value: Value) -> list[Maybe]:
    """Each thing that the value may be here, computed, with the conditions for it."""
    value = m.read(value)
    if not isinstance(value, Either):
        return [Maybe(value, ())]
    return [
        Maybe(m.read(option.value), option.conditions)
        for option in value.options
        if not any(c.opposite in m.conditions for c in option.conditions)
    ]


def across(m: Machine, values: list[Value], compute: Callable[..., Value]) -> Value:
    """`compute` on the computed values, once for each option; a setting in is a setting out."""
    before = m.defaults_read
    values = [m.read(value) for value in values]
    for at, value in enumerate(values):
        if type(value) is Either:
            results: list[Maybe] = []
            for option in options(m, value):
                with m.under(option.conditions):
                    chosen = [*values[:at], option.value, *values[at + 1 :]]
                    results.append(Maybe(across(m, chosen, compute), option.conditions))
            return merge(m, results)
    result = compute(*values)
    return result if m.defaults_read == before else as_default(result)


def merge(m: Machine, choices: list[Maybe]) -> Value:
    """One value that stands for whichever of the choices is taken."""
    if not choices:
        return Unknown("no branch gives it a value")
    if all(choice.value is choices[0].value for choice in choices):
        return choices[0].value
    if any(type(choice.value) is Lazy for choice in choices):
        return m.later(lambda: merge(m, [Maybe(m.force(c.value), c.conditions) for c in choices]))
    flat = [
        Maybe(option.value, both(choice.conditions, option.conditions))
        for choice in choices
        for option in options(m, choice.value)
    ]
    values = [choice.value for choice in flat]
    if all(isinstance(value, Seq) for value in values):
        return merge_sequences(flat)
    known = [value for value in values if not is_opaque(value)]
    if not known:
        return values[0] if values else Unknown("no branch gives it a value")
    if len(known) == len(values) and all(_same(value, known[0]) for value in known):
        return known[0]
    if not isinstance(known[0], (*PRIMITIVES, Seq, Native)) and all(
        value is known[0] for value in known
    ):
        return known[0]  # the other is most often the same object, from a cache or a caller
    if len(flat) > _MOST_OPTIONS:
        return Unknown("it depends on many run-time conditions")
    return Either(flat)


def _same(left: Value, right: Value) -> bool:
    return left is right or (isinstance(left, PRIMITIVES) and left == right)


def merge_sequences(choices: list[Maybe]) -> Seq:
    """The items of the first, then the new items of each other, each before the item it led."""
    held = [{id(item) for item in choice.value} for choice in choices]
    merged = Seq(kind=choices[0].value.kind)
    seen: set[int] = set()
    for choice in choices:
        leading: dict[int, list[Value]] = {}
        fresh: list[Value] = []
        for item in choice.value:
            if id(item) in seen:
                leading[id(item)], fresh = fresh, []
            else:
                everywhere = all(id(item) in ids for ids in held)
                fresh.append(item if everywhere else only_under(item, choice.conditions))
        merged[:] = [x for item in merged for x in (*leading.pop(id(item), ()), item)] + fresh
        seen |= {id(item) for item in choice.value}
    return merged


def only_under(item: Value, conditions: Conditions) -> Value:
    if not conditions:
        return item
    if type(item) is Maybe:
        return Maybe(item.value, both(item.conditions, conditions))
    return Maybe(item, conditions)
