"""The evidence of every route."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis import Analysis
from ..evaluation.classes import mro_of
from ..evaluation.values import Class, Either
from ..routes.model import Route
from ..routes.registry import Link
from .contracts import contract_covers
from .cover import CSRF, SAFE_METHODS, Cover
from .declared import Declared
from .dependencies import dependency_gate, root_dependencies, within
from .gates import link_gate, opening_gate, view_gate
from .libraries import library_covers
from .permissions import permission_gate
from .probe.states import Heap
from .protections import Protections
from .verdicts import Gate, Judge


class Survey:
    def __init__(self, analysis: Analysis) -> None:
        routes, m = analysis.table.routes, analysis.machine
        analysis.progress("Finding what covers each route", 0, 0)
        self.declared = Declared(m, analysis.workspace.config.assurance.evidence)
        self._judge = Judge()
        self._protections = Protections(m)
        self._gates: dict[tuple[Link, str], Gate | None] = {}
        self.evidence = {route: self._distinct(route) for route in routes}

    def _distinct(self, route: Route) -> list[Cover]:
        is_safe = route.method in SAFE_METHODS
        covers = (c for c in self._covers(route) if not (is_safe and c.kind == CSRF))
        return [*{(cover.kind, cover.by): cover for cover in covers}.values()]

    def _covers(self, route: Route) -> Iterator[Cover]:
        links = [
            link for link in route.chain if link.kind != "dependency" and _is_sure(route, link)
        ]
        outer = [link for link in route.outer_links if _is_sure(route, link)]
        roots = [*root_dependencies(route, outer)]
        before = [link for link in links if link.kind != "decorator"]
        steps: list[tuple[Gate | None, Link | None]] = [
            *((self._gate(route, link), link) for link in before),
            *((dependency_gate(route, *root), None) for root in roots),
            *((self._gate(route, link), link) for link in links if link.kind == "decorator"),
            (view_gate(route), None),
            (permission_gate(route, [link for link in links if link.kind == "guard"]), None),
            (opening_gate(route), None),
        ]
        heap: Heap = {}
        for gate, link in steps:
            may_exempt = False
            if gate:
                verdict = self._judge.verdict(gate, route, heap)
                heap, may_exempt = verdict.heap, verdict.may_exempt
                yield from verdict.covers(gate)
            if link and not (may_exempt and link.kind in ("middleware", "hook")):
                given = link.arguments
                target = given.raw(None, "dispatch", link.target) if given else link.target
                yield from (Cover(*named, link.place) for named in self.declared.matching(target))
        if self.declared:
            used = [(x, place) for provider, place, _ in roots for x in within(route, provider)]
            if isinstance(cls := route.view.target, Class):
                used += [(base, cls.place) for base in mro_of(route.machine, cls)]
            for target, place in used:
                yield from (Cover(*named, place) for named in self.declared.matching(target))
        yield from library_covers(route, links)
        yield from self._protections.covers(route, links)
        yield from contract_covers(route)

    def _gate(self, route: Route, link: Link) -> Gate | None:
        key = (link, route.entry.framework.name)
        if key not in self._gates:
            self._gates[key] = link_gate(route, link)
        return self._gates[key]


def _is_sure(route: Route, link: Link) -> bool:
    """Whether the link is there whenever the route is."""
    if link.kind == "decorator" and isinstance(route.machine.read(route.entry.target), Either):
        return False
    if not link.conditions:
        return True
    held = (*route.conditions, *route.app.router.born)
    return all(condition.settled or condition in held for condition in link.conditions)
