"""Long lists, a page at a time."""

from typing import Annotated, TypeVar

import msgspec

from ..core.diagnostics import Record
from .command import Input, option

T = TypeVar("T")
DEFAULT_LIMIT = 5000


class PagedInput(Input, kw_only=True):
    limit: Annotated[int | None, option("List at most this many.", ge=1)] = None
    offset: Annotated[int, option("Skip this many first.", ge=0)] = 0


class Omitted(Record):
    count: int
    hint: str


def page(items: list[T], wanted: PagedInput, budget: int | None) -> tuple[list[T], Omitted | None]:
    shown = items[wanted.offset :][: wanted.limit or DEFAULT_LIMIT]
    if budget and not wanted.limit:
        size = 0
        for count, item in enumerate(shown):
            size += len(msgspec.json.encode(item)) + 1
            if size > budget and count:
                shown = shown[:count]
                break
    end = wanted.offset + len(shown)
    if len(shown) == len(items):
        return shown, None
    hint = f"Ask for the next with offset {end}." if end < len(items) else "Ask with offset 0."
    return shown, Omitted(len(items) - len(shown), hint)
