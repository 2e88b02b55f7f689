"""The route that a mistaken URL most likely meant."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from ...core.diagnostics import Place
from .matching import Target
from .model import Correction, Request
from .urls import HOLE

_CLOSE_PATH = 0.7
_CLOSE_SEGMENT = 0.75
_WRITES = ("POST", "PUT", "PATCH")
_PARAMETER = re.compile(rf"\{{[^}}]*\}}|{HOLE.pattern}")


@lru_cache(maxsize=4096)
def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, _PARAMETER.sub("*", one), _PARAMETER.sub("*", other)).ratio()


def sole_method(request: Request, allowed: list[str]) -> Correction | None:
    """Only among the methods that send a body: any other would change what the call does."""
    writes = [method for method in allowed if method in _WRITES]
    if request.kind == "generated" or not request.method_literal or len(writes) != 1:
        return None
    text, place = request.method_literal
    return (place, text, writes[0]) if text.upper() in _WRITES else None


class Neighbours:
    def __init__(self, routes: list[Target]) -> None:
        self._routes = routes

    def _taking(self, request: Request) -> list[Target]:
        methods = request.methods or ["OPTIONS"]
        return [route for route in self._routes if any(map(route.takes, methods))]

    def nearest(self, request: Request) -> Target:
        if mended := self._respellings(request):
            return next(iter(mended.values()))
        taking = set(self._taking(request))
        return max(self._routes, key=lambda r: _likeness(request.path, r.path) + (r in taking) / 20)

    def is_close(self, request: Request, route: Target) -> bool:
        return _likeness(request.path, route.path) >= _CLOSE_PATH

    def _respellings(self, request: Request) -> dict[str, Target]:
        """Served paths that differ by a trailing slash, or by one misspelt or missing segment."""
        found: dict[str, Target] = {}
        path, given = request.path, request.path.split("/")
        for route in self._taking(request):
            paths = [path[:-1] if path.endswith("/") else f"{path}/"]
            segments = route.path.split("/")
            for at, (ours, theirs) in enumerate(zip(given, segments, strict=False)):
                is_text = ours not in ("", theirs) and not _PARAMETER.search(ours + theirs)
                if is_text and _likeness(ours.lower(), theirs.lower()) >= _CLOSE_SEGMENT:
                    paths.append("/".join([*given[:at], theirs, *given[at + 1 :]]))
                if is_text and segments[at + 1 : at + 2] == [ours]:
                    paths.append("/".join([*given[:at], theirs, *given[at:]]))
            by_template = request.names_a_template
            found |= {p: route for p in paths if route.matches(p, by_template=by_template)}
        return found

    def correction(self, request: Request) -> Correction | None:
        """Where a sole near match is mended by changing one literal of the calling file."""
        respellings = self._respellings(request)
        if len(respellings) != 1 or request.kind == "generated":
            return None
        right = next(iter(respellings))
        literals = [
            (re.split(r"[?#]", text)[0], place)
            for text, place in request.literals
            if place.file == request.place.file
        ]
        if right.rstrip("/") == request.path.rstrip("/"):
            text, place = literals[-1] if literals else ("", request.place)
            if text and request.path.endswith(text):
                return place, text, text[:-1] if text.endswith("/") else f"{text}/"
            return None
        pairs = zip(request.path.split("/"), right.split("/"), strict=False)
        old, new = next(pair for pair in pairs if pair[0] != pair[1])
        if right.count("/") > request.path.count("/"):
            new += f"/{old}"
        word = re.compile(rf"(?<![^/]){re.escape(old)}(?![^/])")
        spots = [
            Place(place.file, place.line, place.column + match.start())
            for text, place in literals
            for match in word.finditer(text)
        ]
        is_sole = len(spots) == len(word.findall(request.path)) == 1
        return (spots[0], old, new) if is_sole else None
