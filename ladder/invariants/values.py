"""The values tried in one slot: its edges, the wrong types, and constants from the code."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...analyzers.contracts.choices import ANY_KIND
from ...analyzers.contracts.model import Schema
from ...core.secret_patterns import is_credential_name
from .constants import Hint
from .operations import Operation
from .quotes import MALFORMED
from .samples import LONGEST, Slot, bounds_of, format_of, listed_in, text_for
from .trees import ABSENT

_INTEGERS = (0, -1, 2, 2**31, 2**63, -(2**63) - 1)
_FRACTIONS = (0.5, 0.001, 1e308)
_TEXTS = ("", " ", "0", "A b", "é𝄞", "'\"%\\{<", "\0")
_EDGES = {
    "date": ("0001-01-01", "9999-12-31", "2040-02-29", "2040-02-30"),
    "date-time": ("0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59Z", "2040-02-29T00:00:00"),
    "uuid": ("ffffffff-ffff-4fff-bfff-ffffffffffff",),
    "email": ("a.b+c@example.com", "A@EXAMPLE.COM"),
    "decimal": ("-1", "0.001"),
}
_LONG_TEXT = 5000
_MOST_LISTED = 25
_MOST_CONSTANTS = 40


def distinct(values: Iterable[Any]) -> list[Any]:
    """1, 1.0 and True are three."""
    return [*{repr(value): value for value in values}.values()]


def edges_of(operation: Operation, slot: Slot) -> list[Any]:
    """Both sides of every bound."""
    choices = operation.samples.choices(slot.schema)
    return distinct(v for kind, one in choices for v in _edges(operation, slot, kind, one))


def _edges(operation: Operation, slot: Slot, kind: str, one: Schema) -> Iterator[Any]:
    samples = operation.samples
    yield (usual := samples.sample_of(kind, one, slot.name))
    if listed := listed_in(one):
        yield from listed[:_MOST_LISTED]
        numbers = [value for value in listed if type(value) is int]
        yield max(numbers) + 1 if numbers else "unlisted"
    elif kind in ("integer", "number"):
        step = 1 if kind == "integer" else 0.01
        for bound, outwards in zip(bounds_of(kind, one), (-step, step), strict=True):
            yield from () if bound is None else (bound, bound + outwards, bound - outwards)
        yield from _INTEGERS + _FRACTIONS * (kind == "number")
    elif kind == "boolean":
        yield True
    elif kind == "array":
        least, most = one.get("minItems", 0), one.get("maxItems")
        counts = (0, least - 1, least, 2, *((20,) if most is None else (most, most + 1)))
        yield from (samples.items(one, slot.name, count) for count in counts if count >= 0)
        yield usual * 2
    elif kind == "object":
        yield from ({}, samples.sample_of(kind, one, slot.name, full=True), usual | {"other": 1})
    elif kind != "null":
        least, most = one.get("minLength", 0), one.get("maxLength")
        sizes = (least - 1, least, 1, *((_LONG_TEXT,) if most is None else (most, most + 1)))
        yield from (text_for(one, slot.name, 0, size) for size in sizes if 0 < size <= LONGEST)
        yield from _EDGES.get(format_of(one, slot.name), ())
        yield from (text.ljust(least, text[-1:] or "a") if text else "" for text in _TEXTS)
        yield from (0, -1, 1.5, 2**63) * (kind == ANY_KIND)


def misfits_of(operation: Operation, slot: Slot) -> Iterator[Any]:
    """Nothing at all, and each wrong type."""
    kinds = operation.samples.kinds(slot.schema)
    yield ABSENT
    yield from ["x"] * ("string" not in kinds)
    if not operation.is_text(slot.place[0]):
        yield None
        yield from [1] * kinds.isdisjoint(("integer", "number"))
        yield from [[1]] * ("array" not in kinds)
        yield from [{"a": 1}] * ("object" not in kinds)
        yield from [MALFORMED] * (slot.place == ("body",))


def constants_for(operation: Operation, slot: Slot, *, own: bool) -> list[Any]:
    """With their neighbours. `own` are those that the code holds against the slot's name."""
    name = _plain(slot.name)
    hints = [hint for hint in operation.hints if (_plain(hint.name) == name) == own]
    if is_credential_name(slot.name):
        hints = [hint for hint in hints if hint.is_length]
    found = (
        value
        for kind, one in operation.samples.choices(slot.schema)
        if not listed_in(one)
        for near in (False, True)
        for hint in hints
        for value in _derived(operation, slot, hint, kind, one, own=own)[near:][: 1 + 9 * near]
    )
    return distinct(found)[:_MOST_CONSTANTS]


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _derived(
    operation: Operation, slot: Slot, hint: Hint, kind: str, one: Schema, *, own: bool
) -> list[Any]:
    """The constant as the slot would hold it, and then its neighbours."""
    value, is_text = hint.value, kind in ("string", ANY_KIND)
    if isinstance(value, str):
        return [value, f"{value}a", f"a{value}a", value.upper()][: 4 if own else 1] * is_text
    near = [value, value + 1, value - 1]
    if hint.is_length:
        sizes = [int(size) for size in near if 0 <= size <= LONGEST]
        if kind == "array":
            return [operation.samples.items(one, slot.name, size) for size in sizes]
        return [text_for(one, slot.name, 0, size) for size in sizes] * is_text
    if kind == "string":
        return [*map(str, near)] * (own or format_of(one, slot.name) == "decimal")
    if kind == "integer":
        return [int(number) for number in near]
    return near * (kind in ("number", ANY_KIND))
