"""The frontend's requests, held against the backend's routes."""

from collections.abc import Iterator

from ..analysis import Analysis
from .matching import Target, first_segment
from .model import Contract, Mismatch, Request
from .served import Served, served_by
from .urls import ANYTHING, HOLE, SEGMENT, UNNAMED


def contract_of(analysis: Analysis) -> Contract:
    frontend, served = analysis.frontend, served_by(analysis)
    return frontend.memo("contract", served, Contract, lambda: _compare(frontend.requests, served))


class _Backend:
    def __init__(self, served: Served) -> None:
        targets = [*map(Target, served.endpoints)]
        # What takes writes under any path is a proxy, and no single-page app.
        is_proxy = any(t.is_fallback and t.endpoint.method in ("POST", "PUT") for t in targets)
        targets = [target for target in targets if is_proxy or not target.is_fallback]
        self.routes = [target for target in targets if target.endpoint.route >= 0]
        self.prefixes = {target.first for target in self.routes} - {""}
        self._silent = served.silent
        self._by_first: dict[str, list[Target]] = {}
        for target in targets:
            self._by_first.setdefault("" if "{" in target.first else target.first, []).append(
                target
            )
        self._found: dict[tuple[str, bool], list[Target]] = {}

    def at(self, request: Request) -> list[Target]:
        """The endpoints at the request's path, whatever their methods."""
        path, first = request.path, first_segment(request.path)
        by_template = request.names_a_template
        if (path, by_template) not in self._found:
            known = HOLE.split(path)[0].rstrip("/")
            firsts = self._by_first if HOLE.search(first) or "." in first else {first: 0, "": 0}
            self._found[path, by_template] = [
                target
                for key in firsts
                for target in self._by_first.get(key, ())
                if target.may_start_with(known)
                and target.matches(path, by_template=by_template and first == target.first)
            ]
        return self._found[path, by_template]

    def is_silent_on(self, path: str) -> bool:
        known, *holes = HOLE.split(path)
        return any(
            f"{known}/".startswith(start) or (holes and start.startswith(known))
            for start in (prefix.partition("{")[0] for prefix in self._silent)
        )


def _compare(requests: list[Request], served: Served) -> Contract:
    backend, contract = _Backend(served), Contract()
    missing: list[Request] = []
    answered: dict[tuple[str, bool], list[bool]] = {}
    for request in requests:
        found = [
            t for t in backend.at(request) if any(map(t.takes, request.methods or ["OPTIONS"]))
        ]
        answered.setdefault((request.client, request.is_base_known), []).append(bool(found))
        if not found and not backend.is_silent_on(request.path):
            missing.append(request)
        elif request.could_be_typed:
            contract.raw += [(request, route) for route in _surely_reached(request, found)][:1]
    if missing and backend.routes:
        contract.unknown = [*_mismatches(missing, answered, backend)]
    return contract


def _surely_reached(request: Request, found: list[Target]) -> Iterator[int]:
    """Not where the unknown part of the path could be any route, as in a general wrapper."""
    bare = request.path.removesuffix(ANYTHING)
    is_vague = ANYTHING in bare or (bare != request.path and bare.endswith("/"))
    sure = HOLE.sub(SEGMENT, bare) if bare[-2:-1] == "/" else bare.rstrip(UNNAMED + SEGMENT)
    for target in () if is_vague else found:
        is_own = target.endpoint.route >= 0 and target.first == first_segment(sure)
        if is_own and target.matches(sure):
            yield target.endpoint.route


def _mismatches(
    missing: list[Request], answered: dict[tuple[str, bool], list[bool]], backend: _Backend
) -> Iterator[Mismatch]:
    from .nearest import Neighbours, sole_method

    neighbours = Neighbours(backend.routes)
    for request in missing:
        others = answered[request.client, request.is_base_known]
        # A typed client that mostly fits is this backend's, whatever prefix a call has.
        is_ours = bool(request.client) and sum(others) * 2 >= len(others)
        there = [target for target in backend.at(request) if target.endpoint.route >= 0]
        if not (is_ours or first_segment(request.path) in backend.prefixes):
            continue
        nearest = there[0] if there else neighbours.nearest(request)
        if request.is_base_known or is_ours or there or neighbours.is_close(request, nearest):
            allowed = sorted({target.endpoint.method for target in there})
            correction = sole_method(request, allowed) if there else neighbours.correction(request)
            yield Mismatch(request, nearest.endpoint.route, allowed, correction)
