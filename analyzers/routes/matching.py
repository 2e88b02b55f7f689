"""Which route answers a request, by each framework's own order and converters."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING

from .patterns import ANYTHING, LONGEST_PATTERN, SEGMENT, Part, Pattern, regex_of, text_of
from .registry import Include, Matching

if TYPE_CHECKING:
    from .model import Route

# Each differs from the others in a way that some converter cares about.
_PROBES = (
    "", "a", "ab", "abcdefghijklmnopqrstuvwxyz", "A", "7", "42", "2024", "12345678901", "-7", "1.5",
    "a-b", "a_b", "a.b", "a b+@~", "é", "a/b", "a/b/", "123e4567-e89b-12d3-a456-426614174000",
    "123E4567-E89B-12D3-A456-426614174000", "123e4567e89b12d3a456426614174000",
)  # fmt: skip
_PLAIN = re.compile(r"\[\^?[^\]]*\][+*]|\.[+*]\??|\\[dw]\+")
_NESTED_REPEAT = re.compile(r"[+*|][^()]*\)[+*{]")


@lru_cache(maxsize=4096)
def compiled(regex: str) -> re.Pattern[str] | None:
    """None for what does not compile, or could take exponential time."""
    if len(regex) > LONGEST_PATTERN:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return None if _NESTED_REPEAT.search(regex) else re.compile(regex, re.S)
    except (re.error, OverflowError, RecursionError):
        return None


def _matches(regex: str, text: str) -> bool:
    pattern = compiled(regex)
    return pattern is not None and pattern.fullmatch(text) is not None


class Matcher:
    def __init__(self, routes: list[Route]) -> None:
        self._position = {route: at for at, route in enumerate(routes)}
        self._same: dict[tuple[str, str], list[Route]] = {}
        self._fixed = {route: _fixed_segments(route.pattern) for route in routes}
        # A route can take only paths that have all its fixed segments: it is kept under the rarest.
        uses = Counter(segment for fixed in self._fixed.values() for segment in fixed)
        self._by_segment: dict[str | None, list[Route]] = {}
        for route in routes:
            self._same.setdefault((route.method, regex_of(route.pattern)), []).append(route)
            if route.entry.framework.matching is not Matching.MOST_SPECIFIC:
                rarest = min(self._fixed[route], key=uses.__getitem__, default=None)
                self._by_segment.setdefault(rarest, []).append(route)

    def duplicated_by(self, route: Route) -> Route | None:
        """An earlier route with the same method and path, whatever its parameters are called."""
        earlier = self._same[route.method, regex_of(route.pattern)]
        return next((other for other in earlier if self._precedes(other, route)), None)

    def shadowed_by(self, route: Route) -> Route | None:
        """An earlier route that takes every request meant for this one."""
        if route.entry.framework.matching is Matching.MOST_SPECIFIC and not route.includes:
            return None
        segments = {*text_of(route.pattern).split("/")}
        winners = (self._first_to_take(route, segments, key) for key in (None, *segments))
        return min(filter(None, winners), key=self._position.__getitem__, default=None)

    def _first_to_take(self, route: Route, segments: set[str], key: str | None) -> Route | None:
        for other in self._by_segment.get(key, ()):
            if self._position[other] >= self._position[route]:
                break
            if (
                self._fixed[other] <= segments and _takes_method(other, route)
                and _may_cover(other, route) and self._precedes(other, route)
                and _covers(other.pattern, route.pattern)
            ):  # fmt: skip
                return other
        return None

    def _precedes(self, earlier: Route, later: Route) -> bool:
        """Whether `earlier` comes first, and is there whenever `later` is."""
        extra = [c for c in later.conditions if c not in earlier.conditions]
        return (
            self._position[earlier] < self._position[later]
            and all(condition in later.conditions for condition in earlier.conditions)
            and not any(condition.off for condition in extra)
            and _hosts(earlier) == _hosts(later)
        )


def _hosts(route: Route) -> list[object]:
    layers = (*route.routers, *route.includes, route.entry)
    names = ("host", "subdomain", "websocket")
    return [
        layer.options.get(None, name)
        for layer in layers
        for name in names
        if layer.options.has(name)
    ]


def _takes_method(earlier: Route, later: Route) -> bool:
    if isinstance(earlier.entry, Include):
        return earlier.entry.is_mount
    if earlier.entry.framework.matching is Matching.FIRST_BY_PATH:
        # The methods of one view, and the operations of one router's path, share a URL pattern.
        shared = earlier.path == later.path and (
            earlier.entry is later.entry
            or (earlier.routers[1:] and earlier.routers == later.routers)
        )
        return not shared
    return earlier.method == later.method or (earlier.method == "*" and later.method != "WS")


def _may_cover(earlier: Route, later: Route) -> bool:
    """A quick test that spares most pairs a regular expression."""
    last = earlier.pattern[-1] if earlier.pattern else Part("", "")
    return (
        last.name is not None
        or last.regex != re.escape(last.text)
        or later.path.endswith(last.text)
    )


def _fixed_segments(pattern: Pattern) -> set[str]:
    texts = (p.text if p.name is None and p.regex == re.escape(p.text) else "\0" for p in pattern)
    return {segment for segment in "".join(texts).split("/") if "\0" not in segment}


def _covers(earlier: Pattern, later: Pattern) -> bool:
    """Whether `earlier` matches every path that `later` does, as far as probes can show."""
    regex = regex_of(earlier)
    if regex == regex_of(later):
        return True
    if "(?#" in regex:  # a converter whose rule is not known
        return False
    choices = [_samples(part, regex) for part in later]
    if not all(choices):
        return False
    first = [samples[0] for samples in choices]
    return _matches(regex, "".join(first)) and all(
        _matches(regex, "".join([*first[:at], sample, *first[at + 1 :]]))
        for at, samples in enumerate(choices)
        for sample in samples[1:]
    )


def _samples(part: Part, against: str) -> list[str]:
    if part.regex == re.escape(part.text):
        return [part.text]
    if part.name is None and part.text:  # `/?`
        return [text for text in (part.text, "", "x") if _matches(part.regex, text)]
    probes = [probe for probe in _PROBES if _matches(part.regex, probe)]
    is_simple = _PLAIN.fullmatch(part.regex) or "|" not in part.regex
    return probes if is_simple or ANYTHING in against or SEGMENT in against else []
