"""Whether a URL, of which parts may be unknown, can reach an endpoint."""

import re
from functools import cached_property
from itertools import takewhile

from ..routes.matching import compiled
from ..routes.patterns import Part, Pattern, regex_of, text_of
from .served import Endpoint
from .urls import ANYTHING, HOLE, PARAMETER, SEGMENT, UNNAMED

_SAMPLES = ("1", "a", "123e4567-e89b-12d3-a456-426614174000")
_FORMAT = re.compile(r"\.\w+/?$")
_OPEN_END = re.compile(f"{ANYTHING}|{UNNAMED}$|(?<!/){SEGMENT}$")


def first_segment(path: str) -> str:
    return path.split("/")[1] if "/" in path else ""


def _accepts(regex: str, text: str) -> bool:
    """A converter that cannot be read accepts anything."""
    pattern = compiled(regex)
    return pattern is None or pattern.fullmatch(text) is not None


def _spans_segments(part: Part) -> bool:
    is_open = part.name is not None or not part.text
    return is_open and ("(?#" in part.regex or _accepts(part.regex, "x9/y8/z7"))


class Target:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.path = text_of(endpoint.pattern) or "/"
        self.first = first_segment(self.path)
        self._regex = regex_of(endpoint.pattern) or "/"
        fixed = takewhile(lambda part: part.regex == re.escape(part.text), endpoint.pattern)
        self._head = text_of(tuple(fixed)).rstrip("/")

    def may_start_with(self, known: str) -> bool:
        """A quick test that spares most endpoints a full match."""
        return known.startswith(self._head) or self._head.startswith(known)

    @cached_property
    def is_fallback(self) -> bool:
        """Whether it answers any path with a single-page app."""
        endpoint = self.endpoint
        if self.first and "{" not in self.first:
            return False
        is_page = endpoint.is_mounted_files if endpoint.route < 0 else True
        return is_page and _accepts(self._regex, "/x9/y8/z7/w6/v5/u4/t3")

    @cached_property
    def _segments(self) -> list[Pattern]:
        segments: list[Pattern] = [()]
        for part in self.endpoint.pattern:
            first, *rest = part.text.split("/")
            if part.name is not None or not rest:
                segments[-1] += (part,)
            else:
                segments[-1] += (Part(first, re.escape(first)),)
                segments += [(Part(text, re.escape(text)),) for text in rest]
        return segments

    def takes(self, method: str) -> bool:
        own = self.endpoint.method
        return own in ("*", method) or method == "OPTIONS" or (method, own) == ("HEAD", "GET")

    def matches(self, path: str, *, by_template: bool = False) -> bool:
        """`by_template` is for a path that was copied from a route: no text fills a parameter."""
        endpoint, forms = self.endpoint, [path]
        if endpoint.drops_slash if path.endswith("/") else endpoint.adds_slash:
            forms.append(path[:-1] if path.endswith("/") else f"{path}/")
        if endpoint.takes_format and (bare := _FORMAT.sub("", path)) != path:
            forms += (bare, f"{bare}/")
        by_template &= not endpoint.takes_format  # its schemas spell out what regexes allow
        return any(self._matches(form, by_template) for form in forms)

    def _matches(self, path: str, by_template: bool) -> bool:
        if by_template:
            return self._by_segment(path, by_template)
        if not HOLE.search(path) and "(?#" not in self._regex and compiled(self._regex):
            return _accepts(self._regex, path)
        return self._by_segment(path, by_template) or (
            compiled(self._regex) is not None
            and any(_accepts(self._regex, HOLE.sub(sample, path)) for sample in _SAMPLES)
        )

    def _by_segment(self, path: str, by_template: bool) -> bool:
        given, segments = path.split("/"), self._segments
        for at, (text, parts) in enumerate(zip(given, segments, strict=False)):
            is_last = at == len(given) - 1
            if any(map(_spans_segments, parts)):
                head = parts[0].text if parts[0].name is None else ""
                fits = text.startswith(head) or HOLE.search(text) is not None
                return fits and _may_end(path, self.path.rpartition("}")[2] * ("}" in self.path))
            has_parameter = any(part.name is not None for part in parts)
            if ANYTHING in text or (is_last and _OPEN_END.search(text)):
                head = HOLE.split(text)[0]
                fits = has_parameter or text_of(parts).startswith(head)
                return fits and (self.path.endswith(("}", "}/")) or _may_end(path, self.path))
            if not HOLE.search(text):
                fits = not (by_template and has_parameter) and _accepts(regex_of(parts), text)
            else:
                shape = ".*".join(map(re.escape, HOLE.split(text)))
                fits = has_parameter or (PARAMETER not in text and _accepts(shape, text_of(parts)))
            if not fits:
                return False
        return len(given) == len(segments)


def _may_end(path: str, route_end: str) -> bool:
    """Whether the known ends of the two agree."""
    end = HOLE.split(path)[-1]
    return end.endswith(route_end) or route_end.endswith(end)
