"""Ordinary values that a schema takes, and the places in a request that can be varied."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from ...analyzers.contracts.choices import Choices
from ...analyzers.contracts.model import Schema
from .regexes import matches, matching
from .trees import Place, members

ANYTHING: Schema = {}
LONGEST = 20_000
# The hosts and addresses are reserved ones, which lead nowhere.
FORMATS = {
    "uuid": "00000000-0000-4000-8000-{n:012}",
    "date-time": "2040-01-{day:02}T12:00:00Z",
    "date": "2040-01-{day:02}",
    "time": "12:{day:02}:00",
    "duration": "PT{day}M",
    "email": "sample{n}@example.com",
    "uri": "https://example.invalid/{n}",
    "hostname": "sample{n}.invalid",
    "ipv4": "192.0.2.{day}",
    "ipv6": "2001:db8::{day}",
    "password": "Sample-{n}-of-a-Pass!",
    "decimal": "{day}",
    "phone": "+120255501{day:02}",
}
_BY_NAME = {
    "email": r"e_?mail", "uri": r"url|uri|link|website|webhook", "password": r"passw(or)?d\d?",
    "date-time": r"at|timestamp|datetime", "date": r"date|day|due|birthday|dob", "uuid": r"uuid",
    "phone": r"phone", "decimal": r"price|amount|cost", "hostname": r"host(name)?|domain",
}  # fmt: skip
_AN_END = re.compile(r"(^|_)(ends?|until|to|out|finish)(_|$)")
_DEEPEST = 8
_DEEPEST_SLOT = 6
_MOST_SLOTS = 80
_MOST_ITEMS = 200


class Slot(NamedTuple):
    place: Place
    schema: Schema
    is_required: bool  # by its holder

    @property
    def name(self) -> str:
        return next(key for key in reversed(self.place) if isinstance(key, str))


class Samples:
    """Its schemas must outlive it, since they are remembered by identity."""

    def __init__(self, named: dict[str, Schema]) -> None:
        self._choices = Choices(named)

    def choices(self, schema: Schema) -> list[tuple[str, Schema]]:
        """Each with its JSON type; null comes last."""
        found = [(kind, one) for kind, some in self._choices(schema).items() for one in some]
        return sorted(found, key=lambda choice: choice[0] == "null") or [("null", ANYTHING)]

    def kinds(self, schema: Schema) -> set[str]:
        return {kind for kind, _ in self.choices(schema)}

    def sample(
        self,
        schema: Schema,
        name: str = "",
        variant: int = 0,
        *,
        full: bool = False,
        depth: int = 0,
    ) -> Any:
        """With `full`, an object has its optional fields too."""
        kind, one = self.choices(schema)[-1 if depth > _DEEPEST else 0]
        return self.sample_of(kind, one, name, variant, full=full, depth=depth)

    def sample_of(
        self,
        kind: str,
        one: Schema,
        name: str,
        variant: int = 0,
        *,
        full: bool = False,
        depth: int = 0,
    ) -> Any:
        if listed := listed_in(one):
            return listed[0]
        if kind in ("integer", "number"):
            return number_near(1 + variant + bool(_AN_END.search(name)), kind, one)
        if kind not in ("object", "array"):
            return {"null": None, "boolean": False}.get(kind, text_for(one, name, variant))
        inner = depth + 1
        if kind == "array":
            count = max(one.get("minItems", 0), depth < _DEEPEST_SLOT) * (depth <= _DEEPEST)
            return self.items(one, name, min(count, one.get("maxItems", count)), variant, inner)
        fields = [
            (key, field)
            for key, field in fields_in(one).items()
            if depth <= _DEEPEST and (key in one["required"] or (full and depth < 3))
        ]
        fields += [("key", inside(one, "additionalProperties"))] * (
            not fields and bool(one.get("minProperties"))
        )
        return {k: self.sample(field, k, variant, full=full, depth=inner) for k, field in fields}

    def items(self, one: Schema, name: str, count: int, variant: int = 0, depth: int = 1) -> Any:
        fixed: list[Schema] = one.get("prefixItems", [])
        schemas = fixed + [inside(one, "items")] * (min(count, _MOST_ITEMS) - len(fixed))
        return [self.sample(s, name, variant + at, depth=depth) for at, s in enumerate(schemas)]

    def slots(self, request: Schema) -> list[Slot]:
        """The nearest first. `path`, `query` and their like only hold slots."""
        found = [Slot((), request, True)]
        for slot in islice(found, _MOST_SLOTS):  # it grows
            if len(slot.place) < _DEEPEST_SLOT:
                found += self._within(slot)
        return [s for s in found if len(s.place) > 1 or s.place == ("body",)][:_MOST_SLOTS]

    def _within(self, slot: Slot) -> Iterator[Slot]:
        kind, one = self.choices(slot.schema)[0]
        if kind == "array":
            for at, item in enumerate(one.get("prefixItems") or [inside(one, "items")]):
                yield Slot((*slot.place, at), item, True)
        elif kind == "object":
            for key, field in fields_in(one).items():
                yield Slot((*slot.place, key), field, key in one["required"])
            if values := inside(one, "additionalProperties"):
                yield Slot((*slot.place, "key"), values, False)


def inside(schema: Schema, keyword: str) -> Schema:
    inner: Any = schema.get(keyword)
    return schema[keyword] if isinstance(inner, dict) else ANYTHING


def fields_in(schema: Schema) -> dict[str, Schema]:
    fields = {key: inside(schema["properties"], key) for key, _ in members(schema["properties"])}
    return {key: field for key, field in fields.items() if not field.get("readOnly")}


def listed_in(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else schema.get("enum") or []


def bounds_of(kind: str, schema: Schema) -> tuple[Any, Any]:
    """The least and the greatest that are allowed; None where there is no end."""
    low, high = schema.get("minimum"), schema.get("maximum")
    above, below = schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum")
    if above is not None:
        low = math.floor(above) + 1 if kind == "integer" else above + 0.01
    if below is not None:
        high = math.ceil(below) - 1 if kind == "integer" else below - 0.01
    if kind == "integer":
        low, high = (
            (None if low is None else math.ceil(low)),
            (None if high is None else math.floor(high)),
        )
    return low, high


def number_near(wanted: int, kind: str, schema: Schema) -> Any:
    low, high = bounds_of(kind, schema)
    value = wanted if low is None or low <= 1 else low + wanted - 1
    value = value if high is None else min(value, high)
    if step := schema.get("multipleOf"):
        value = math.ceil(value / step) * step
        value -= step * (high is not None and value > high)
    return int(value) if kind == "integer" else value


def format_of(schema: Schema, name: str) -> str:
    declared = str(schema.get("format", "")).replace("url", "uri").rstrip("0123457")
    declared = schema["format"] if schema.get("format") in FORMATS else declared
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
    guessed = (kind for kind, word in _BY_NAME.items() if re.search(rf"(^|_)({word})$", words))
    return declared if declared in FORMATS else next(guessed, "")


def text_for(schema: Schema, name: str, variant: int = 0, length: int | None = None) -> str:
    least, most = schema.get("minLength", 0), schema.get("maxLength", LONGEST)
    pattern = schema.get("pattern", "")
    if length is None and (kind := format_of(schema, name)):
        day = 1 + (variant + bool(_AN_END.search(name))) % 28
        text = FORMATS[kind].format(n=variant + 1, day=day)
        if least <= len(text) <= most and matches(pattern, text):
            return text
    size = min(max(least, 6), most, LONGEST) if length is None else length
    plain = matching("[a-z]*", variant, size) if variant else "a" * size
    return (
        plain
        if plain and matches(pattern, plain)
        else matching(pattern, variant, size) or "a" * size
    )
