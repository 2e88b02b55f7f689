"""The simplest input that still shows a fault."""

from collections.abc import Callable
from typing import Any

from .records import Input
from .trees import ABSENT, Place, at, changed, nodes

Fails = Callable[[Input], bool]


def shrunk(given: Input, usual: Input, fails: Fails, most_tries: int, *, by_steps: bool) -> Input:
    """Each value is dropped, made the usual one, or brought `by_steps` as near to it as may be."""
    left = most_tries

    def accept(place: Place, value: Any) -> bool:
        nonlocal given, left
        candidate = changed(given, place, value)
        if repr(candidate) == repr(given) or left <= 0:
            return False
        left -= 1
        if is_kept := fails(candidate):
            given = candidate
        return is_kept

    done: set[Place] = set()
    while place := next((p for p, _ in nodes(given) if p not in done), None):
        value, ordinary = at(given, place), at(usual, place)
        done.add(place)
        if repr(value) == repr(ordinary):
            done.update(inner for inner, _ in nodes(value, place))
        elif accept(place, ordinary):
            if ordinary is ABSENT:  # the next item of an array has taken its place
                done.remove(place)
        elif not by_steps:
            continue
        elif isinstance(value, list) or (isinstance(value, str) and not value.startswith("{{")):
            whole: Any = value  # pyright: ignore[reportUnknownVariableType]
            _bisect(0, len(whole), lambda n, p=place, w=whole: accept(p, w[:n]))
        elif isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**70:
            start = ordinary if type(ordinary) is int else 0
            _bisect(start, int(value), lambda n, p=place: accept(p, n))
    return given


def _bisect(passing: int, failing: int, fails: Callable[[int], bool]) -> None:
    """A fault on one exact value ends it at once: its neighbour passes."""
    nearer = failing + (1 if failing < passing else -1)
    if abs(failing - passing) < 2 or not fails(nearer):
        return
    failing = nearer
    while abs(failing - passing) > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails(middle) else (middle, failing)
