"""Getting past checks that no schema describes, by what each refusal says."""

import re
from collections.abc import Iterator
from typing import Any

from ...analyzers.contracts.choices import ANY_KIND
from .encoding import as_text
from .executor import Exchange
from .judge import got_through, is_turned_away
from .operations import Operation
from .records import Input
from .samples import ANYTHING, FORMATS, Slot, listed_in
from .trees import ABSENT, at, changed, is_holder, members
from .trials import Recipe, Trials
from .values import constants_for

_MOST_TRIES = 300
_LONGEST_COMPLAINT = 2000
_NUMBERS = (1, 2, 0, 20, 100, 1000, 2020)
_TEXTS = ("Sample text of some length", "AAA", "12345", "2000-01-01")


def climbed(
    trials: Trials, operation: Operation, recipe: Recipe, *, plenty: bool
) -> tuple[Input, Exchange] | None:
    """One value changes at a time. A change that brings a new complaint is built upon."""
    heard: set[str] = set()
    tried: set[str] = set()  # as text, since 1 equals True
    # The last is worked on. Each has the names complained of, and the changes yet to be tried.
    paths: list[tuple[set[str], Iterator[tuple[str, Input]]]] = [
        (set(), iter([("", recipe.full), ("", recipe.usual)]))
    ]
    while paths and len(tried) < _MOST_TRIES and not trials.tallies[operation.label].hangs:
        blamed, changes = paths[-1]
        name, given = next(changes, ("", None))
        if given is None:
            paths.pop()
        elif repr(given) not in tried:
            tried.add(repr(given))
            answer = trials.attempt(operation, given, plenty=plenty)
            if answer and got_through(answer):
                return given, answer
            if answer and _is_telling(answer) and (gist := _gist(answer)) not in heard:
                heard.add(gist)
                named = _named(operation, _complaint(answer))
                is_worse = name in named - blamed
                further = named, _changes(operation, recipe, given, answer)
                paths.insert(0 if is_worse else len(paths), further)
    return None


def _is_telling(answer: Exchange) -> bool:
    is_settled = answer.status >= 500 and all(s.place[0] == "path" for s in answer.operation.slots)
    return not (is_settled or answer.status in (0, 405, 415, 429) or is_turned_away(answer))


def _complaint(answer: Exchange) -> str:
    body = answer.body
    details = at(body, ("detail",))
    if isinstance(details, list):  # pydantic repeats the input
        body = [(at(item, ("loc",)), at(item, ("msg",))) for _, item in members(details)]
    return str(body)[:_LONGEST_COMPLAINT].lower()


def _gist(answer: Exchange) -> str:
    """The complaint without the values that it repeats, and without ids or times."""
    text = _complaint(answer)
    for slot in answer.operation.slots:
        value = at(answer.sent, slot.place)
        if value is not ABSENT and len(shown := as_text(value).lower()) > 2:
            text = text if _named(answer.operation, shown) else text.replace(shown, "")
    return f"{answer.status} {re.sub(r'[a-f-]*[0-9][0-9a-f-]*|[^a-z_]', '', text)}"


def _named(operation: Operation, complaint: str) -> set[str]:
    words = {*re.findall(r"\w+", complaint)}
    return {slot.name for slot in operation.slots if slot.name.lower() in words} - {"body"}


def _changes(
    operation: Operation, recipe: Recipe, given: Input, answer: Exchange
) -> Iterator[tuple[str, Input]]:
    """Each with the name of what it changes; those that are complained of come first."""
    slots = [slot for slot in operation.slots if not is_holder(at(given, slot.place))]
    lacking = [
        name
        for name, said in members(answer.body)
        if "required" in str(said) and isinstance(said, list) and isinstance(name, str)
    ]
    if operation.writes:
        known = {slot.name for slot in operation.slots}
        found = [Slot(("body", name), ANYTHING, True) for name in lacking if name not in known]
        operation.slots += found
        slots += found
    named = _named(operation, _complaint(answer))
    is_missing = answer.status == 404

    def is_suspect(slot: Slot) -> bool:
        return slot.name in named or (is_missing and slot.place[0] == "path")

    for group in ([s for s in slots if is_suspect(s)], [s for s in slots if not is_suspect(s)]):
        options = [(slot, [*_options(operation, slot)]) for slot in group]
        for rank in range(max((len(values) for _, values in options), default=0)):
            for slot, values in options:
                if rank < len(values):
                    yield slot.name, changed(given, slot.place, values[rank], recipe.full)


def _options(operation: Operation, slot: Slot) -> Iterator[Any]:
    samples = operation.samples
    kinds, schema = samples.kinds(slot.schema), samples.choices(slot.schema)[0][1]
    is_any = ANY_KIND in kinds
    yield samples.sample(slot.schema, slot.name)
    yield from constants_for(operation, slot, own=True)
    yield from listed_in(schema)[:10]
    if is_any or "boolean" in kinds:
        yield True
    if is_any or kinds & {"integer", "number"}:
        yield from _NUMBERS
    if is_any or "string" in kinds:
        yield from ["1"] * (slot.place[0] == "path")  # a form's answer may not name what it made
        yield from constants_for(operation, slot, own=False)[:12]
        yield from (FORMATS[name].format(n=1, day=2) for name in ("date", "email", "password"))
        yield from _TEXTS
        yield from (FORMATS[name].format(n=1, day=2) for name in ("uri", "uuid", "date-time"))
    if is_any and not operation.is_text(slot.place[0]):
        yield from ([1], ["aaaaaa"], {})
    yield from [ABSENT] * (not slot.is_required)
