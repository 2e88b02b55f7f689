"""Gathering, for each route, what all the functions that its requests reach do."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from ...core.diagnostics import Evidence
from ..analysis import Analysis
from ..evaluation.values import Function
from ..flow.graph import short_name
from ..flow.strings import statement_in
from ..flow.summary import Summary
from ..flow.values import Text
from ..routes.model import Route
from . import WRITES, RouteEffects
from .libraries import CHANGES, COMMITS
from .reading import steps_of
from .starts import UNSAFE_ONLY, Starts
from .statements import effects_of_sql
from .steps import Context, Steps

Chains = dict[str, list[Evidence]]
Start = Summary | Steps
_SAFE = ("GET", "HEAD")


class _Reach(NamedTuple):
    """All that is found from one start, each by its shortest chain."""

    effects: Chains
    unfollowed: Chains
    writers: Chains
    changers: Chains  # these write if something commits
    functions: set[Function]


def survey(analysis: Analysis) -> dict[Route, RouteEffects]:
    walker = _Walker(Context(analysis))
    analysis.progress("Inferring effects", 0, 0)
    return {route: walker.effects_of(route) for route in analysis.table.routes}


def _is_given_a_write(start: Start) -> bool:
    given = (flow.ref for flow in start.arguments) if isinstance(start, Summary) else ()
    texts = (ref.text for ref in given if type(ref) is Text and statement_in(ref.text))
    return any("db.write" in (effects_of_sql(text) or ()) for text in texts)


class _Walker:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._starts = Starts(context)
        self._steps: dict[Summary, Steps] = {}
        self._steps_on_get: dict[Start, Steps] = {}
        self._writes: dict[Summary, list[Evidence]] = {}
        self._reaches: dict[tuple[Start, bool], _Reach] = {}

    def effects_of(self, route: Route) -> RouteEffects:
        starts = self._starts.of(route)
        reach = self._merged(starts, route.method in (*_SAFE, "WS"))
        on_get = self._merged(self._starts.of_a_get(route), True) if route.method == "*" else reach
        writers = on_get.writers if route.method in (*_SAFE, "*") else {}
        effects, unfollowed, writers = (
            dict(sorted(found.items())) for found in (reach.effects, reach.unfollowed, writers)
        )
        return RouteEffects(effects, unfollowed, writers, reach.functions)

    def _merged(self, starts: list[Start], on_get: bool) -> _Reach:
        merged = _Reach({}, {}, {}, {}, set())
        for start in reversed(starts):
            if (start, on_get) not in self._reaches:
                self._reaches[start, on_get] = self._walk(start, on_get)
            reach = self._reaches[start, on_get]
            merged.effects.update(reach.effects)
            merged.unfollowed.update(reach.unfollowed)
            merged.writers.update(reach.writers)
            merged.changers.update(reach.changers)
            merged.functions.update(reach.functions)
        change, commit = merged.effects.pop(CHANGES, None), merged.effects.pop(COMMITS, None)
        if change and commit:
            merged.effects.setdefault("db.write", change)
            return merged._replace(writers=merged.changers | merged.writers)
        return merged

    def _steps_of(self, start: Start, on_get: bool) -> Steps:
        if isinstance(start, Steps):
            steps = start
        else:
            steps = self._steps.get(start) or steps_of(self._context, start)
            self._steps[start] = steps
        if not (on_get and (steps.acts or steps.calls)):
            return steps
        if start not in self._steps_on_get:
            if isinstance(start, Summary):
                skipped = self._context.body(start.function).not_on_get
            else:
                positions = (step.position for step in (*steps.acts, *steps.calls))
                skipped = {position for position in positions if position[1] == UNSAFE_ONLY}
            self._steps_on_get[start] = Steps(
                steps.file,
                [act for act in steps.acts if act.position not in skipped],
                [call for call in steps.calls if call.position not in skipped],
                steps.library,
            )
        return self._steps_on_get[start]

    def _write_by(self, callee: Summary) -> list[Evidence]:
        """Of the SQL that it is given. That is the caller's write, and not that of a wrapper."""
        if callee not in self._writes:
            effects = self._walk(callee, True, False).effects if _is_given_a_write(callee) else {}
            self._writes[callee] = effects.get("db.write", [])[1:]
        return self._writes[callee]

    def _walk(self, start: Start, on_get: bool, by_caller: bool = True) -> _Reach:
        reach = _Reach({}, {}, {}, {}, set())
        first: list[Evidence] = []
        if isinstance(start, Summary):
            first = [Evidence.at(start.function.place, f"a request reaches {short_name(start)}")]
        seen: set[Start] = {start}
        queue = deque[tuple[Start, list[Evidence]]]([(start, first)])
        while queue:
            current, chain = queue.popleft()
            steps = self._steps_of(current, on_get)
            function = current.function if isinstance(current, Summary) else None
            names_writers = on_get and not (by_caller and _is_given_a_write(current))
            writer = function.name if function and names_writers else steps.library
            if function:
                reach.functions.add(function)
            for name, is_followed, _, evidence in steps.acts:
                found = reach.effects if is_followed else reach.unfollowed
                if name not in found:
                    found[name] = [*chain, evidence]
                if names_writers and is_followed and (name in WRITES or name == CHANGES):
                    writers = reach.changers if name == CHANGES else reach.writers
                    writers.setdefault(writer, [*chain, evidence])
            for callee, _, evidence in steps.calls:
                if names_writers and by_caller and (rest := self._write_by(callee)):
                    reach.writers.setdefault(writer, [*chain, evidence, *rest])
                if callee not in seen:
                    seen.add(callee)
                    queue.append((callee, [*chain, evidence]))
        return reach
