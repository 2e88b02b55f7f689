"""The rungs in order. Each is computed, and holds only if all those below it do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..analyzers.analysis import Analysis, open_analysis
from ..core.diagnostics import Diagnostic, Level, Record
from ..core.errors import NifraError
from ..core.lifetime import Cancellation, Session
from ..core.progress import Progress, silent
from ..core.workspace import Workspace
from ..rules.acceptance import apply_baseline
from ..rules.engine import run_rules
from .assurance import assure
from .capabilities import by_cause, gaps_in, violations
from .manifest.document import committed_manifest

if TYPE_CHECKING:
    from .manifest.build import Source
    from .manifest.document import Manifest

NAMES = (
    "typed contract",
    "route assurance",
    "capability lockfile",
    "route manifest",
    "invariant-tested",
)
LEVELS = range(len(NAMES))
_COMMANDS = ("check", "assure", "capabilities check", "manifest verify", "invariants")
_MOST_REASONS = 8
_LONGEST_REASON = 500

Status = Literal["pass", "fail", "blocked", "skipped"]
"""`blocked` holds by itself, above a rung that does not."""


class Rung(Record):
    level: int
    name: str
    ok: bool
    status: Status
    reasons: list[str]
    unchecked: list[str] = []  # what the config accepts unseen, and why


class _Verdict(NamedTuple):
    faults: Sequence[str] = ()
    has_details: bool = False  # the rung's own command says more than these do
    unchecked: Sequence[str] = ()


@dataclass
class Climb:
    workspace: Workspace
    wanted: Collection[int] = LEVELS
    only: Collection[str] | None = None  # the labels of the routes that count
    lints_only: bool = False
    seed: int = 0
    env_files: Sequence[Path] = ()
    session: Session | None = None
    cancellation: Cancellation = field(default_factory=Cancellation)
    progress: Progress = silent

    def rungs(self) -> list[Rung]:
        """The app is run only while all below holds, and no analysis waits for it."""
        rungs: list[Rung] = []
        with open_analysis(self.workspace, progress=self.progress) as analysis:
            for level, judge in enumerate((self._check, self._assure, self._capabilities)):
                if level in self.wanted:
                    rungs.append(_rung(level, judge(analysis), rungs))
            manifest = self._read_manifest(analysis, rungs) if 3 in self.wanted else None
        if manifest:
            rungs.append(_rung(3, self._verify(*manifest), rungs))
        if 4 in self.wanted:
            can_run = all(r.ok for r in rungs) or not self.workspace.config.invariants.executor
            rungs.append(_rung(4, self._invariants() if can_run else None, rungs))
        return rungs

    def _counts(self, route: str | None) -> bool:
        return self.only is None or route is None or route in self.only

    def _check(self, analysis: Analysis) -> _Verdict:
        report = run_rules(
            analysis,
            lints_only=self.lints_only,
            session=self.session,
            cancellation=self.cancellation,
        )
        report = apply_baseline(report, analysis)[0]
        skipped = "Types were not checked. Run without --lints-only, with NF-C001 switched on."
        errors = [found for found in report.diagnostics if found.severity is Level.ERROR]
        faults = [skipped] * (report.typecheck == "skipped") + [*map(_as_reason, errors)]
        return _Verdict(faults, bool(errors))

    def _assure(self, analysis: Analysis) -> _Verdict:
        report = assure(analysis)
        failing = [route.label for route in report.routes if not route.ok]
        is_elsewhere = failing and not (report.unresolved or any(map(self._counts, failing)))
        has_policy = bool(self.workspace.config.assurance.rules)
        faults = [] if is_elsewhere and has_policy else report.reasons
        return _Verdict(faults, has_policy and bool(failing), report.unchecked)

    def _capabilities(self, analysis: Analysis) -> _Verdict:
        found = by_cause([v for v in violations(analysis) if self._counts(v.route)])
        reasons = [violation.reason for violation in found]
        return _Verdict(reasons, any(v.chain for v in found), gaps_in(analysis).notes)

    def _read_manifest(
        self, analysis: Analysis, rungs: list[Rung]
    ) -> "tuple[Manifest, Source] | None":
        """None where that settles the rung, which is then added."""
        try:
            committed = committed_manifest(self.workspace.root)
            if all(rung.ok for rung in rungs):
                from .manifest.build import source_of

                return committed, source_of(analysis, self.env_files)
            rungs.append(_rung(3, None, rungs))
        except NifraError as error:
            rungs.append(_rung(3, _Verdict([error.as_reason]), rungs))
        return None

    def _verify(self, committed: "Manifest", source: "Source") -> _Verdict:
        from .manifest.build import current_manifest
        from .manifest.verify import faults_of

        self.progress("Asking the running router", 0, 0)
        try:
            current = current_manifest(source, self.cancellation)
        except NifraError as error:
            return _Verdict([error.as_reason])
        return _Verdict(faults_of(committed, current), unchecked=current.unchecked)

    def _invariants(self) -> _Verdict:
        from .invariants import run_invariants
        from .invariants.records import by_cause as failures_by_cause

        if self.only is not None and not self.only and self.workspace.config.invariants.executor:
            return _Verdict()
        try:
            report = run_invariants(
                self.workspace,
                seed=self.seed,
                only=self.only,
                env_files=self.env_files,
                cancellation=self.cancellation,
                progress=self.progress,
            )
        except NifraError as error:
            return _Verdict([error.as_reason])
        faults = [
            *(
                f"{f.route}{f' (and {len(alike)} more)' * bool(alike)} breaks {f.invariant}:"
                f" {f.message}"
                for f, *alike in failures_by_cause(report.failures)
            ),
            *(
                f"{gap.route} was not tested: {gap.reason.removesuffix('.')}. {gap.fix}"
                for gap in report.gaps
            ),
        ]
        if not (report.ok or faults):
            return _Verdict(["No route was tested."])
        return _Verdict(faults, bool(report.failures))


def _as_reason(found: Diagnostic) -> str:
    place = "" if found.file == "." else f"{found.file}:{found.line}: "
    headline = found.message.partition("\n")[0].removesuffix(".")
    return f"{place}{found.code} {headline}. {found.fix.description}"


def achieved_by(rungs: list[Rung]) -> int:
    return max((rung.level for rung in rungs if rung.ok), default=-1)


def not_asked(level: int) -> Rung:
    return Rung(level, NAMES[level], False, "skipped", [f"Run `nifra levels --min {level}`."])


def _rung(level: int, verdict: _Verdict | None, below: list[Rung]) -> Rung:
    """`verdict` is None for a rung that was not run."""
    name, failed = NAMES[level], next((rung.level for rung in below if not rung.ok), None)
    if verdict is None:
        return Rung(level, name, False, "skipped", [f"Not run until L{failed} holds."])
    unchecked = [*verdict.unchecked]
    if verdict.faults:
        return Rung(level, name, False, "fail", _shown(level, verdict), unchecked)
    if failed is None:
        return Rung(level, name, True, "pass", [], unchecked)
    reason = f"It would hold, but L{failed} does not."
    return Rung(level, name, False, "blocked", [reason], unchecked)


def _shown(level: int, verdict: _Verdict) -> list[str]:
    shown = [
        fault if len(fault) <= _LONGEST_REASON else f"{fault[:_LONGEST_REASON]}..."
        for fault in verdict.faults[:_MOST_REASONS]
    ]
    more, command = len(verdict.faults) - len(shown), f"`nifra {_COMMANDS[level]}`"
    if more:
        return [*shown, f"And {more} more: {command} lists them all."]
    return shown + [f"{command} shows the details."] * verdict.has_details
