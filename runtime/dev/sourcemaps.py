"""Source maps, revision 3 (ECMA-426): from a place in a served script to one in its source."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

_DIGITS = {
    digit: value
    for value, digit in enumerate(
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
    )
}
_LONGEST_NUMBER_BITS = 35


class Original(NamedTuple):
    source: str
    content: str | None
    line: int  # from 1, like the column
    column: int


def original_of(map_text: str, line: int, column: int) -> Original | None:
    """None where the place is not mapped, or the map is damaged."""
    try:
        return _lookup(_parsed(map_text), line - 1, column - 1)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


@lru_cache(maxsize=4)
def _parsed(text: str) -> Any:
    return json.loads(text.removeprefix(")]}'"))


def _lookup(document: Any, line: int, column: int) -> Original | None:
    if "sections" in document:
        starts = [(s["offset"]["line"], s["offset"]["column"]) for s in document["sections"]]
        if (at := bisect_right(starts, (line, column)) - 1) < 0:
            return None
        top, left = starts[at]
        return _lookup(document["sections"][at]["map"], line - top, column - left * (line == top))
    found = None
    for start, place in _segments(document["mappings"], line):
        if start <= column:
            found = place
    if found is None or min(found) < 0:
        return None
    source, its_line, its_column = found
    contents: list[Any] = document.get("sourcesContent") or []
    content = contents[source] if source < len(contents) else None
    folder = str(document.get("sourceRoot") or "").rstrip("/")
    name = f"{folder}{'/' * bool(folder)}{document['sources'][source]}"
    return Original(name, content and str(content), its_line + 1, its_column + 1)


def _segments(mappings: str, wanted: int) -> Iterator[tuple[int, tuple[int, int, int] | None]]:
    """Those of one line. Each number is relative to the one before, so all above it are read."""
    source = line = column = 0
    for number, segments in enumerate(mappings.split(";", wanted + 1)[: wanted + 1]):
        start = 0
        for segment in filter(None, segments.split(",")):
            steps = _numbers(segment)
            start += steps[0]
            if len(steps) > 1:
                source, line, column = source + steps[1], line + steps[2], column + steps[3]
            if number == wanted:
                yield start, (source, line, column) if len(steps) > 1 else None


@lru_cache(maxsize=8192)
def _numbers(segment: str) -> tuple[int, ...]:
    numbers: list[int] = []
    value = shift = 0
    for digit in map(_DIGITS.__getitem__, segment):
        value |= (digit & 31) << shift
        shift += 5
        if shift > _LONGEST_NUMBER_BITS:
            raise ValueError("too long a number")
        if not digit & 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return tuple(numbers)
