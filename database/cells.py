"""Rows as JSON: redacted first, then cut to fit."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec

from ..core.redaction import LONGEST_SECRET, MASK, Redactor

LONGEST_CELL = 2000
_SHORTEST_CELL = 24
_LONGEST_NAME = 100
_LARGEST_EXACT = 2**53  # beyond it, a JavaScript client would round


class Page(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]
    is_truncated: bool
    redacted: list[str]
    clipped: list[str]


def page_of(
    names: Sequence[str], rows: Iterable[Sequence[Any]], redactor: Redactor, most: int, room: int
) -> Page:
    """Takes at most one row more than it returns."""
    columns = [redactor.code(name)[:_LONGEST_NAME] for name in names]
    room -= 3 * len(msgspec.json.encode(columns))
    longest = max(_SHORTEST_CELL, min(LONGEST_CELL, room // (3 * len(columns) + 1)))
    shown: list[list[_Cell]] = []
    is_truncated = False
    for row in rows:
        cells = [_cell(value, redactor, longest) for value in row] if len(shown) < most else []
        room -= len(msgspec.json.encode([cell.value for cell in cells])) + 1
        if len(shown) == most or (room < 0 and shown):
            is_truncated = True
            break
        shown.append(cells)
    return Page(
        columns,
        [[cell.value for cell in cells] for cells in shown],
        is_truncated,
        [name for at, name in enumerate(columns) if any(row[at].is_redacted for row in shown)],
        [name for at, name in enumerate(columns) if any(row[at].is_clipped for row in shown)],
    )


def shortened(text: str, redactor: Redactor, longest: int = LONGEST_CELL) -> str:
    return _text(text, redactor, longest).value


class _Cell(NamedTuple):
    value: Any
    is_redacted: bool
    is_clipped: bool = False


def _cell(value: Any, redactor: Redactor, longest: int) -> _Cell:
    if isinstance(value, str):
        return _text(value, redactor, longest)
    if isinstance(value, bytes):
        return _blob(value, redactor, longest)
    plain = _plain(value)
    safe = redactor.value(plain)
    if isinstance(safe, list | dict):
        text = msgspec.json.encode(safe).decode()
        if len(text) > longest:
            return _Cell(_cut(text, longest, len(text)), safe != plain, True)
    return _Cell(safe, bool(safe != plain))


def _text(text: str, redactor: Redactor, longest: int) -> _Cell:
    """Only the start of a huge text is searched. A secret may straddle the end of that part."""
    searched = text[: longest + 2 * LONGEST_SECRET]
    safe = redactor.text(searched)
    end = longest if searched == text else min(longest, max(0, len(safe) - LONGEST_SECRET))
    if searched == text and len(safe) <= end:
        return _Cell(safe, safe != searched)
    return _Cell(_cut(safe, end, len(text)), safe != searched, True)


def _cut(text: str, end: int, length: int) -> str:
    return f"{text[:end]}… ({length} characters)"


def _blob(data: bytes, redactor: Redactor, longest: int) -> _Cell:
    if _text(data[: 4 * LONGEST_SECRET].decode(errors="replace"), redactor, longest).is_redacted:
        return _Cell(MASK, True)
    shown = data[: min(longest // 2, 64)]
    rest = f"… ({len(data)} bytes)" * (len(shown) < len(data))
    return _Cell(f"\\x{shown.hex()}{rest}", False, bool(rest))


def _plain(value: Any) -> Any:
    """What JSON cannot hold exactly becomes text."""
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if isinstance(value, int) and abs(value) > _LARGEST_EXACT:
        return str(value)
    if isinstance(value, bytes):  # in an array
        return f"({len(value)} bytes)"
    if isinstance(value, list):
        return [_plain(item) for item in cast("list[Any]", value)]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in cast("dict[str, Any]", value).items()}
    return value
