"""What rules may ask about a project."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..analyzers.analysis import Analysis
from ..core.diagnostics import Place, Suppression

if TYPE_CHECKING:
    from ..analyzers.flow.graph import CallGraph, Reached
    from ..analyzers.routes.model import Route
    from ..analyzers.routes.path_parameters import Untaken
    from ..analyzers.routes.registry import Router
    from ..analyzers.typecheck import Typecheck, TypecheckResult


class Project:
    """Imports are inside the methods, so that an answer from the cache pays for none."""

    def __init__(self, analysis: Analysis, typecheck: Typecheck | None = None) -> None:
        self._analysis = analysis
        self._typecheck = typecheck
        self.unused_suppressions: list[tuple[Place, Suppression, bool]] = []
        """Each with whether its code names a rule. Filled for the last stage."""

    @property
    def model(self) -> Analysis:
        """All that is known. Only for nifra's own rules: it may change in any release."""
        return self._analysis

    @property
    def routes(self) -> list[Route]:
        """Every route of every app, in the order in which they are matched."""
        return self._analysis.table.routes

    @property
    def unmounted_routers(self) -> list[Router]:
        return self._analysis.table.unmounted

    @property
    def calls(self) -> CallGraph:
        """What each request reaches."""
        from ..analyzers.flow.graph import CallGraph

        return self._analysis.part(CallGraph)

    def logged_secrets(self) -> Iterator[Reached]:
        """Those that a request reaches come first, with the way there."""
        from ..analyzers.flow.graph import Reached
        from ..analyzers.flow.sweep import Sweep

        yield from self.calls.reaching("log")
        yield from (Reached(event, []) for event, _ in self._analysis.part(Sweep).events("log"))

    def untaken_parameters(self, route: Route) -> Untaken | None:
        from ..analyzers.routes.path_parameters import untaken_parameters

        return untaken_parameters(route)

    def bypassed_guards(self, route: Route) -> Iterator[tuple[Place, str]]:
        """The auth decorators that wrap the route's function only after it was registered."""
        from ..analyzers.auth import wraps_with_guard
        from ..analyzers.routes.views import name_of

        function = route.view.function
        for decoration in route.bypassed:
            if function and wraps_with_guard(route.machine, decoration, function):
                yield decoration.place, name_of(decoration.callee).rpartition(".")[2]

    def unreadable_files(self) -> Iterator[tuple[Place, str]]:
        for path, facts in self._analysis.codebase.facts.items():
            if facts.problem:
                yield Place(path, facts.problem.line, facts.problem.column), facts.problem.message

    def type_errors(self) -> TypecheckResult:
        assert self._typecheck, "only rules of the TYPES stage may ask"
        self._analysis.progress("Checking types", 0, 0)
        return self._typecheck.result()
