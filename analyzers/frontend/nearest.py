"""The route that a mistaken URL most likely meant."""

import re
from difflib import SequenceMatcher

from ...core.diagnostics import Place
from .matching import Target
from .model import Request
from .urls import HOLE

_CLOSE_PATH = 0.7
_CLOSE_SEGMENT = 0.75
_PARAMETER = re.compile(rf"\{{[^}}]*\}}|{HOLE.pattern}")


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, _PARAMETER.sub("*", one), _PARAMETER.sub("*", other)).ratio()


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
        """The served paths that differ by a trailing slash, or in the spelling of one segment."""
        found: dict[str, Target] = {}
        path, given = request.path, request.path.split("/")
        for route in self._taking(request):
            paths = [path[:-1] if path.endswith("/") else f"{path}/"]
            for at, (ours, theirs) in enumerate(zip(given, route.path.split("/"), strict=False)):
                is_text = ours != theirs and not _PARAMETER.search(ours + theirs)
                if is_text and _likeness(ours.lower(), theirs.lower()) >= _CLOSE_SEGMENT:
                    paths.append("/".join([*given[:at], theirs, *given[at + 1 :]]))
            found |= {other: route for other in paths if route.matches(other)}
        return found

    def correction(self, request: Request) -> tuple[Place, str, str] | None:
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
        pairs = zip(request.path.split("/"), right.split("/"), strict=True)
        old, new = next(pair for pair in pairs if pair[0] != pair[1])
        word = re.compile(rf"(?<![^/]){re.escape(old)}(?![^/])")
        spots = [
            Place(place.file, place.line, place.column + match.start())
            for text, place in literals
            for match in word.finditer(text)
        ]
        is_sole = len(spots) == len(word.findall(request.path)) == 1
        return (spots[0], old, new) if is_sole else None
