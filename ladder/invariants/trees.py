"""Reading and changing one place in a request or an answer."""

from collections.abc import Iterator
from typing import Any, Final, cast

Place = tuple[str | int, ...]
ABSENT: Final[Any] = object()


def members(value: Any) -> list[tuple[Any, Any]]:
    """Of an object or an array."""
    if isinstance(value, dict):
        return [*cast("dict[str, Any]", value).items()]
    return [*enumerate(cast("list[Any]", value))] if isinstance(value, list) else []


def is_holder(value: object) -> bool:
    return isinstance(value, dict | list)


def at(tree: Any, place: Place) -> Any:
    for key in place:
        try:
            tree = tree[key] if is_holder(tree) else ABSENT
        except (LookupError, TypeError):
            return ABSENT
    return tree


def changed(tree: Any, place: Place, value: Any, usual: Any = ABSENT) -> Any:
    """A copy. `ABSENT` removes the place. What is missing on the way there comes from `usual`."""
    if not place:
        return value
    key, kind = place[0], list if isinstance(place[0], int) else dict
    copy = dict(members(tree)) if isinstance(tree, kind) else {}
    inner_usual = at(usual, (key,))
    copy[key] = changed(copy.get(key, inner_usual), place[1:], value, inner_usual)
    kept = {name: item for name, item in copy.items() if item is not ABSENT}
    return kept if kind is dict else [*kept.values()]


def nodes(tree: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """All that is inside, each holder before its members."""
    for key, item in members(tree):
        yield (*place, key), item
        yield from nodes(item, (*place, key))


def dotted(place: Place) -> str:
    return ".".join(map(str, place))
