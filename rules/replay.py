"""The route and security rules' last findings, reused after an edit that they cannot see."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from ..analyzers.analysis import Analysis
from ..core.diagnostics import Evidence, Level, Place
from .definition import Finding, Rule
from .project import Project

_STORE = "replay"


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


class Replay:
    def __init__(self, analysis: Analysis, rules: Iterable[Rule], stamp: object) -> None:
        self._analysis = analysis
        self._stamp = stamp
        self._codes = [rule.code for rule in rules if rule.skips_tests]
        self._fresh: dict[str, list[_Stored]] = {}

    def findings(self, rule: Rule, project: Project) -> Iterator[Finding]:
        if rule.code not in self._codes:
            yield from rule.check(project)
        elif self._reusable is not None:
            yield from map(_restored, self._reusable[rule.code])
        else:
            found = [*rule.check(project)]
            self._fresh[rule.code] = [_stored(finding) for finding in found]
            yield from found

    def save(self) -> None:
        """Only after a run in which each of the rules ran to its end."""
        analysis = self._analysis
        if analysis.cache.is_enabled and self._codes and [*self._fresh] == self._codes:
            from ..analyzers.observations import observations_of

            seen = msgspec.Raw(msgspec.msgpack.encode(observations_of(analysis.codebase)))
            analysis.cache.write(_STORE, self._key, _Run(self._digests, seen, self._fresh))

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
        from ..analyzers.observations import Observations, looks_the_same

        stored = [finding for findings in last.findings.values() for finding in findings]
        named = {place.file for finding in stored for place in (finding.at, *finding.evidence)}
        seen = msgspec.msgpack.decode(last.observations, type=Observations)
        for path, digest in last.digests.items():
            if digest != self._digests[path]:
                old = None if path in named else analysis.earlier_facts(digest)
                if old is None or not looks_the_same(seen, analysis.codebase, path, old):
                    return None
        return last.findings


def _stored(found: Finding) -> _Stored:
    codemod = msgspec.Raw(msgspec.msgpack.encode(found.codemod))
    evidence = [*found.evidence]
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
