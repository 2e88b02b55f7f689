"""Going through a graph, or through JSON-like data."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

T = TypeVar("T")


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """The starts and all that they lead to, each once, depth first."""
    seen, pending = set[T](), [*starts]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending += following(node)


def texts_in(value: Any) -> Iterator[str]:
    """Every string but the keys, however it is nested."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from texts_in([*cast("dict[str, Any]", value).values()])
    elif isinstance(value, list):
        for item in cast("list[Any]", value):
            yield from texts_in(item)


def with_texts(value: Any, replace: Callable[[str], Any]) -> Any:
    """A copy, in which every string but the keys is replaced."""
    if isinstance(value, dict):
        return {key: with_texts(v, replace) for key, v in cast("dict[str, Any]", value).items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, replace) for item in cast("list[Any]", value)]
    return replace(value) if isinstance(value, str) else value
