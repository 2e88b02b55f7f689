"""Requests that reach a route, chosen to tell whether a test on the request always holds."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ...routes.matching import compiled
from ...routes.model import Route
from ...routes.patterns import Part, regex_of
from .values import Varying, plain_truth

_FILLERS = ("1", "a", "A-b_.c", "123e4567-e89b-12d3-a456-426614174000", "1.5", "2024", "en/", "")


class Sample(NamedTuple):
    route: Route
    method: str
    path: str | None  # none where no example of the route's pattern could be made


def always(value: Varying, route: Route, methods: tuple[str, ...]) -> bool | None:
    """The value's truth, if it is the same for every request that reaches the route."""
    methods = methods if value.reads_method else methods[:1]
    known: dict[object, bool | None] = route.machine.shared.setdefault("route answers", {})
    if (key := (value, route, methods)) not in known:
        known[key] = _always(value, route, methods)
    return known[key]


def _always(value: Varying, route: Route, methods: tuple[str, ...]) -> bool | None:
    answers = set[bool | None]()
    for path in _distinct_paths(route, value.hints) if value.reads_path else [None]:
        for method in methods:
            result = value.compute(Sample(route, method, path))
            answers.add(True if isinstance(result, re.Match) else plain_truth(result))
        if len(answers) > 1:
            return None
    return answers.pop()


def _distinct_paths(route: Route, hints: tuple[str, ...]) -> list[str | None]:
    known: dict[object, list[str | None]] = route.machine.shared.setdefault("sample paths", {})
    if (key := (route.pattern, frozenset(hints))) not in known:
        known[key] = [*dict.fromkeys(_paths(route, (*dict.fromkeys(hints),)))]
    return known[key]


def _paths(route: Route, hints: tuple[str, ...]) -> Iterator[str | None]:
    """Ordinary paths, then those in which a parameter is made to look like a hint."""
    parts = route.pattern
    free = [at for at, part in enumerate(parts) if _is_free(part)]
    if not free:
        yield route.path
        return
    fillers = {at: _fillers(parts[at]) for at in free}
    if not all(fillers.values()):
        yield None
        return
    ordinary = [fillers[at][0] if at in fillers else part.text for at, part in enumerate(parts)]
    yield (usual := "".join(ordinary))
    for at in free:
        before, after = "".join(ordinary[:at]), "".join(ordinary[at + 1 :])
        for text in (*fillers[at][1:], *_lookalikes(parts[at].regex, hints)):
            yield before + text + after
    segments = usual.split("/")
    first, last = "".join(ordinary[: free[0]]), "".join(ordinary[free[-1] + 1 :])
    for hint in hints:
        start = hint.rstrip("/").split("/")
        for path in (hint, "/".join(start + segments[len(start) :])):
            # Most are ruled out without compiling the route's pattern.
            may_fit = path.startswith(first) and path[len(first) :].endswith(last)
            if may_fit and path != usual and _fits(regex_of(parts), path):
                yield path


@lru_cache(maxsize=4096)
def _fillers(part: Part) -> list[str]:
    return [text for text in _FILLERS if _fits(part.regex, text)] or [part.text] * (
        part.name is None
    )


@lru_cache(maxsize=1024)
def _lookalikes(regex: str, hints: tuple[str, ...]) -> list[str]:
    pieces = dict.fromkeys(piece for hint in hints for piece in _pieces(hint))
    return [piece for piece in pieces if _fits(regex, piece)]


@lru_cache(maxsize=4096)
def _is_free(part: Part) -> bool:
    return part.name is not None or part.regex != re.escape(part.text)


def _fits(regex: str, text: str) -> bool:
    pattern = compiled(regex)
    return pattern is not None and pattern.fullmatch(text) is not None


def _pieces(hint: str) -> Iterator[str]:
    segments = hint.split("/")
    yield from (f"a{hint}", f"{hint}a", *segments)
    for at in range(len(segments)):
        yield from ("/".join(segments[at:]), "/".join(segments[at:]) + "a")
