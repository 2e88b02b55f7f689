"""What the route and security rules need not do again after an edit.

If they cannot see it, their last findings are reused. If it is inside functions that only requests
reach, they run with a focus on those requests.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from ..analyzers.analysis import Analysis
from ..analyzers.flow.focus import Coverage, Focus
from ..core.diagnostics import Evidence, Level, Place
from .definition import Finding, Rule
from .project import Project

if TYPE_CHECKING:
    from ..analyzers.flow.graph import CallGraph
    from ..analyzers.observations import Observations

_STORE = "replay"
_FULL_STORE = "coverage"


class _Stored(msgspec.Struct):
    at: Place
    message: str
    fix: str
    evidence: list[Evidence]
    level: Level | None
    identity: str
    codemod: msgspec.Raw


class _Run(msgspec.Struct):
    digests: dict[str, bytes]  # of each Python file
    observations: msgspec.Raw
    findings: dict[str, list[_Stored]]


class _FullRun(msgspec.Struct):
    """The last one that followed every route."""

    digests: dict[str, bytes]
    observations: msgspec.Raw
    common_ground: msgspec.Raw
    coverage: Coverage


class _FocusedProject(Project):
    @property
    def calls(self) -> CallGraph:
        from ..analyzers.flow.graph import focused_graph

        return self.model.part(focused_graph)


class Replay:
    def __init__(
        self, analysis: Analysis, rules: Iterable[Rule], stamp: object, *, may_focus: bool
    ) -> None:
        self._analysis = analysis
        self._stamp = stamp
        self._may_focus = may_focus
        self._codes = [rule.code for rule in rules if rule.skips_tests]
        self._fresh: dict[str, list[_Stored]] = {}

    def findings(self, rule: Rule, project: Project) -> Iterator[Finding]:
        if rule.code not in self._codes:
            yield from rule.check(project)
        elif self._reusable is not None:
            yield from map(_restored, self._reusable[rule.code])
        else:
            found = [*rule.check(self._focused_project)]
            self._fresh[rule.code] = [_stored(finding) for finding in found]
            yield from found

    def save(self) -> None:
        """Only after a run in which each of the rules ran to its end."""
        analysis = self._analysis
        if not (analysis.cache.is_enabled and self._codes and [*self._fresh] == self._codes):
            return
        from ..analyzers.observations import observations_of

        seen = observations_of(analysis.codebase)
        if analysis.focus and self._full_run:
            seen |= _observations(self._full_run.observations)
        else:
            self._save_full_run(_raw(seen))
        analysis.cache.write(_STORE, self._key, _Run(self._digests, _raw(seen), self._fresh))

    def _save_full_run(self, seen: msgspec.Raw) -> None:
        from ..analyzers.flow.coverage import coverage_of
        from ..analyzers.flow.graph import focused_graph
        from ..analyzers.flow.set_up import SetUp
        from ..analyzers.flow.sweep import Sweep

        analysis = self._analysis
        graph, sweep = analysis.built(focused_graph), analysis.built(Sweep)
        if graph and sweep and (coverage := coverage_of(analysis.part(SetUp), graph, sweep)):
            common = _raw(analysis.part(SetUp).common_ground())
            run = _FullRun(self._digests, seen, common, coverage)
            analysis.cache.write(_FULL_STORE, self._key, run)

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        return {file.path: file.digest for file in self._analysis.snapshot.ending_in(".py")}

    @cached_property
    def _key(self) -> object:
        """All that those rules depend on, but for the content of Python files."""
        snapshot = self._analysis.snapshot
        layout = [(file.path, file.digest) for file in snapshot.ending_in(".toml", ".txt")]
        return self._analysis.settings_key, self._stamp, self._codes, [*self._digests], layout

    @cached_property
    def _reusable(self) -> dict[str, list[_Stored]] | None:
        analysis = self._analysis
        last = analysis.cache.read(_STORE, self._key, _Run)
        if last is None:
            return None
        from ..analyzers.observations import looks_the_same

        stored = [finding for findings in last.findings.values() for finding in findings]
        named = {place.file for finding in stored for place in (finding.at, *finding.evidence)}
        seen = _observations(last.observations)
        for path, digest in last.digests.items():
            if digest != self._digests[path]:
                old = None if path in named else analysis.earlier_facts(digest)
                if old is None or not looks_the_same(seen, analysis.codebase, path, old):
                    return None
        return last.findings

    @cached_property
    def _full_run(self) -> _FullRun | None:
        return self._analysis.cache.read(_FULL_STORE, self._key, _FullRun)

    @cached_property
    def _focused_project(self) -> Project:
        from ..analyzers.flow.set_up import SetUp

        analysis = self._analysis
        is_early = self._may_focus and not analysis.built(SetUp)
        analysis.focus = self._focus(self._full_run) if is_early and self._full_run else None
        return _FocusedProject(analysis)

    def _focus(self, last: _FullRun) -> Focus | None:
        from ..analyzers.observations import edited_functions

        analysis, common = self._analysis, _observations(last.common_ground)
        edited: dict[str, set[str]] = {}
        for path, digest in last.digests.items():
            if digest != self._digests[path]:
                old = analysis.earlier_facts(digest)
                names = old and edited_functions(common, analysis.codebase, path, old)
                if names is None:
                    return None
                edited[path] = names
        focus = Focus(last.coverage, edited)
        return focus if focus.is_of_use else None


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.msgpack.encode(value))


def _observations(raw: msgspec.Raw) -> Observations:
    from ..analyzers.observations import Observations

    return msgspec.msgpack.decode(raw, type=Observations)


def _stored(found: Finding) -> _Stored:
    codemod, evidence = _raw(found.codemod), [*found.evidence]
    return _Stored(
        found.at, found.message, found.fix, evidence, found.level, found.identity, codemod
    )


def _restored(found: _Stored) -> Finding:
    from ..fixes.python import PythonCodemod

    any_codemod: Any = None
    for kind in PythonCodemod.__subclasses__():
        any_codemod = kind | any_codemod
    codemod = msgspec.msgpack.decode(found.codemod, type=any_codemod)
    return Finding(
        found.at, found.message, found.fix, found.evidence, found.level, codemod, found.identity
    )
