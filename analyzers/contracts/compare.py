"""Which changes to a contract break a caller that was written for the old one.

A request breaks when the new contract refuses something that the old one took. A response breaks
when the new one may send something that the old one never did, or lacks something that it had.
"""

import json
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from .choices import ANY_KIND, Choices, values_listed
from .model import Contract, Parameter, Schema

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_DEMANDS = ("pattern", "format", "multipleOf", "uniqueItems")
_NOTHING_SAID: Schema = {}
_DEEPEST = 40


class Difference(NamedTuple):
    message: str
    breaking: bool


def differences(
    old: Contract, old_schemas: dict[str, Schema], new: Contract, new_schemas: dict[str, Schema]
) -> list[Difference]:
    request = _Comparison(old_schemas, new_schemas, is_request=True)
    response = _Comparison(old_schemas, new_schemas, is_request=False)
    found = [*_of_parameters(request, old, new), *_of_body(request, old, new)]
    return [*dict.fromkeys([*found, *_of_responses(response, old, new)])]


def _of_parameters(request: "_Comparison", old: Contract, new: Contract) -> Iterator[Difference]:
    def by_place(contract: Contract) -> dict[object, Parameter]:
        """A path's parameters go by position."""
        in_path = [p for p in contract.parameters if p.source == "path"]
        named = (p for p in contract.parameters if p.source != "path")
        return dict[object, Parameter](enumerate(in_path)) | {
            (p.source, p.name.lower() if p.source == "header" else p.name): p for p in named
        }

    before, after = by_place(old), by_place(new)
    for key, any_one in (before | after).items():
        what = f"the {any_one.source} parameter `{any_one.name}`"
        was, now = before.get(key), after.get(key)
        yield from request.presence(what, was and was.required, now and now.required)
        if was and now:
            yield from request.schemas(_Where(what), was.schema, now.schema)


def _of_body(request: "_Comparison", old: Contract, new: Contract) -> Iterator[Difference]:
    was, now, what = old.body, new.body, "the request body"
    yield from request.presence(what, was and was.required, now and now.required)
    if was and now:
        if was.media_type != now.media_type:
            yield Difference(f"{what} is {now.media_type}, not {was.media_type}", True)
        yield from request.schemas(_Where(what), was.schema, now.schema)


def _of_responses(response: "_Comparison", old: Contract, new: Contract) -> Iterator[Difference]:
    before, after = old.responses, new.responses
    if ("2XX" in before) != ("2XX" in after):  # the source names no status; a document does
        before, after = (
            {"2XX" if status.startswith("2") else status: schema for status, schema in side.items()}
            for side in (before, after)
        )
    for status in before | after:
        what = "the response" if status in ("200", "2XX") else f"the {status} response"
        if status in before and status in after:
            yield from response.schemas(_Where(what), before[status], after[status])
        elif status in after:
            yield Difference(f"status {status} is new", False)
        else:
            yield Difference(f"status {status} is no longer declared", status.startswith("2"))


class _Where(NamedTuple):
    whole: str
    fields: tuple[str, ...] = ()

    def into(self, field: str) -> "_Where":
        return _Where(self.whole, (*self.fields, field))

    def __str__(self) -> str:
        path = ".".join(self.fields).replace(".[]", "[]")
        return f"`{path}` in {self.whole}" if path else self.whole


class _Comparison:
    def __init__(self, old: dict[str, Schema], new: dict[str, Schema], *, is_request: bool) -> None:
        self._old, self._new = Choices(old), Choices(new)
        self._is_request = is_request
        self._compared: set[tuple[int, int]] = set()

    def presence(self, what: str, was: bool | None, now: bool | None) -> Iterator[Difference]:
        """Each side is whether it is required, or None where it is absent."""
        if was is None and now is not None:
            needed = now and self._is_request
            yield Difference(f"{what} is new{' and required' * needed}", needed)
        elif was is not None and now is None:
            yield Difference(f"{what} was removed", True)
        elif was != now:
            message = f"{what} is now {'required' if now else 'optional'}"
            yield Difference(message, now == self._is_request)

    def _changed(self, message: str, *, widens: bool) -> Difference:
        return Difference(message, widens != self._is_request)

    def schemas(self, where: _Where, old: Schema, new: Schema) -> Iterator[Difference]:
        before, after = self._old(old), self._new(new)
        if ANY_KIND in before or ANY_KIND in after:
            if before.keys() != after.keys():
                yield self._changed(
                    f"{where} is now {' or '.join(after)}", widens=ANY_KIND in after
                )
            return
        # Whatever the sending side may send must fit something that the receiving side takes.
        sent, taken = (before, after) if self._is_request else (after, before)
        lost, gained = ("no longer takes", "now also takes")
        if not self._is_request:
            lost, gained = ("may now be", "can no longer be")
        for kind, choices in sent.items():
            wider = taken.get("number", []) if kind == "integer" else []
            if takers := taken.get(kind, []) + wider:
                yield from self._variants(where, choices, takers)
            else:
                yield Difference(f"{where} {lost} {kind}", True)
        for kind in taken:
            if kind not in sent and not (kind == "integer" and "number" in sent):
                yield Difference(f"{where} {gained} {kind}", False)

    def _variants(
        self, where: _Where, sent: list[Schema], taken: list[Schema]
    ) -> Iterator[Difference]:
        """Of several objects in a union, each is compared with the one that is most like it."""
        matches = [max(taken, key=partial(_likeness, one)) for one in sent]
        for one, match in zip(sent, matches, strict=True):
            if (id(one), id(match)) not in self._compared and len(where.fields) < _DEEPEST:
                self._compared.add((id(one), id(match)))
                old, new = (one, match) if self._is_request else (match, one)
                yield from self._limits(where, old, new)
                yield from self._members(where, old, new)
        if any(other not in matches and other["properties"] for other in taken):
            yield Difference(
                f"{where} has {'more' if self._is_request else 'fewer'} variants", False
            )

    def _limits(self, where: _Where, old: Schema, new: Schema) -> Iterator[Difference]:
        for key in (*_LOWER_BOUNDS, *_UPPER_BOUNDS, *_DEMANDS):
            was, now = old.get(key), new.get(key)
            if was == now:
                continue
            message = f"the {key} of {where} is now {_shown(now)}, not {_shown(was)}"
            if was is None or now is None:
                yield self._changed(message, widens=now is None)
            elif key in _DEMANDS:
                yield Difference(message, True)
            else:
                yield self._changed(message, widens=(now < was) == (key in _LOWER_BOUNDS))
        before, after = _values(old), _values(new)
        if before is None or after is None:
            if before != after:
                message = f"{where} is {'no longer' if after is None else 'now'} one of a list"
                yield self._changed(message, widens=after is None)
            return
        for values, widens in ((after - before, True), (before - after, False)):
            if values:
                listed = ", ".join(sorted(values))
                yield self._changed(
                    f"{where} {'gains' if widens else 'loses'} {listed}", widens=widens
                )

    def _members(self, where: _Where, old: Schema, new: Schema) -> Iterator[Difference]:
        before, after = self._fields(old), self._fields(new)
        for name in before | after:
            was, now = (
                name in whole.get("required", ()) if name in fields else None
                for whole, fields in ((old, before), (new, after))
            )
            yield from self.presence(str(where.into(name)), was, now)
            if name in before and name in after:
                yield from self.schemas(where.into(name), before[name], after[name])
        was, now = old.get("additionalProperties", True), new.get("additionalProperties", True)
        if (was is False) != (now is False):
            message = f"{where} {'refuses' if now is False else 'allows'} other fields"
            yield Difference(message, self._is_request and now is False)
        elif was is not False:
            was, now = (_NOTHING_SAID if side is True else side for side in (was, now))
            yield from self.schemas(where.into("*"), was, now)
        if "items" in old or "items" in new:
            was, now = (side.get("items") or _NOTHING_SAID for side in (old, new))
            yield from self.schemas(where.into("[]"), was, now)
        was, now = old.get("prefixItems", []), new.get("prefixItems", [])
        for at, pair in enumerate(zip(was, now, strict=False)):
            yield from self.schemas(where.into(str(at)), *pair)

    def _fields(self, schema: Schema) -> dict[str, Schema]:
        other_way = "readOnly" if self._is_request else "writeOnly"
        fields: dict[str, Schema] = schema.get("properties", {})
        return {name: field for name, field in fields.items() if not field.get(other_way)}


def _values(schema: Schema) -> set[str] | None:
    listed = values_listed(schema)
    return None if listed is None else {*map(_shown, listed)}


def _shown(value: object) -> str:
    return "none" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _likeness(one: Schema, other: Schema) -> tuple[bool, int, int]:
    """Fields that are the same, such as a union's tag, count before those that share a name."""
    ours, theirs = one["properties"], other["properties"]
    same = sum(theirs.get(name) == field for name, field in ours.items())
    return one == other, same, -len(ours.keys() ^ theirs.keys())
