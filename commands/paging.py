"""Long lists, a page at a time."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar, cast

import msgspec

from ..core.diagnostics import Record
from .command import Input, option

T = TypeVar("T")
DEFAULT_LIMIT = 5000
_NEVER_CLIPPED = 200


class PagedInput(Input, kw_only=True):
    limit: Annotated[int | None, option("List at most this many.", ge=1)] = None
    offset: Annotated[int, option("Skip this many first.", ge=0)] = 0


class Omitted(Record):
    count: int
    hint: str


def size_of(value: object) -> int:
    return len(msgspec.json.encode(value))


def page(items: list[T], wanted: PagedInput, budget: int | None) -> tuple[list[T], Omitted | None]:
    shown = items[wanted.offset :][: wanted.limit or DEFAULT_LIMIT]
    if budget and not wanted.limit:
        size = 0
        for count, item in enumerate(shown):
            size += size_of(item) + 1
            if size > budget and count:
                shown = shown[:count]
                break
    end = wanted.offset + len(shown)
    if len(shown) == len(items):
        return shown, None
    hint = f"Ask for the next with offset {end}." if end < len(items) else "Ask with offset 0."
    return shown, Omitted(len(items) - len(shown), hint)


def clipped(answer: dict[str, Any], room: int) -> dict[str, Any]:
    """For an answer that its command could not bound: its longest parts lose their ends.

    The answer is changed in place, and names those parts under `clipped`.
    """
    while (excess := size_of(answer) - room) > 0:
        path, holder, key = _longest_part(answer)
        part = holder.get(key, "") if holder is answer else holder[key]
        share = max(0.1, min(0.9, 1 - excess / size_of(part)))
        keep = int(len(part) * share)
        if not len(part) or path == "clipped":
            return {"clipped": "The answer is too long to show. Ask for less."}
        note = f"Had a length of {len(part)}. Ask for less."
        holder[key] = dict([*part.items()][:keep]) if isinstance(part, dict) else part[:keep]  # pyright: ignore
        answer.setdefault("clipped", {}).setdefault(path[:_NEVER_CLIPPED], note)
    return answer


def _parts(value: Any) -> Iterator[tuple[int, Any]]:
    """The size and key of each member that has a length."""
    is_object = isinstance(value, dict)
    members: Any = cast("Any", value).items() if is_object else enumerate(value)
    return ((size_of(v), k) for k, v in members if isinstance(v, str | list | dict))  # pyright: ignore


def _longest_part(answer: dict[str, Any]) -> tuple[str, Any, Any]:
    """Its path, holder and key. It is the innermost part that is most of its holder."""
    holder: Any = answer
    size, key = max(_parts(holder), default=(0, "clipped"))
    path = key
    while size and not isinstance(holder[key], str):
        inner_size, inner = max(_parts(holder[key]), default=(0, None))
        if inner_size * 3 < size or inner_size < _NEVER_CLIPPED:
            break
        path, holder, key, size = f"{path}.{inner}", holder[key], inner, inner_size
    return path, holder, key
