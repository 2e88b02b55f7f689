"""The rungs in order. Each is computed, and holds only if all those below it do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from ..analyzers.analysis import Analysis, open_analysis
from ..core.diagnostics import Level, Record
from ..core.errors import NifraError
from ..core.lifetime import Cancellation, Session
from ..core.progress import Progress, silent
from ..core.workspace import Workspace
from ..rules.acceptance import apply_baseline
from ..rules.engine import run_rules
from .assurance import assure
from .capabilities import violations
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
                    rungs.append(_rung(level, [*judge(analysis)], rungs))
            manifest = self._read_manifest(analysis, rungs) if 3 in self.wanted else None
        if manifest:
            rungs.append(_rung(3, [*self._verify(*manifest)], rungs))
        if 4 in self.wanted:
            can_run = all(r.ok for r in rungs) or not self.workspace.config.invariants.executor
            rungs.append(_rung(4, [*self._invariants()] if can_run else None, rungs))
        return rungs

    def _counts(self, route: str | None) -> bool:
        return self.only is None or route is None or route in self.only

    def _check(self, analysis: Analysis) -> Iterator[str]:
        report = run_rules(
            analysis,
            lints_only=self.lints_only,
            session=self.session,
            cancellation=self.cancellation,
        )
        report = apply_baseline(report, analysis)[0]
        if report.typecheck == "skipped":
            yield "Types were not checked. Run without --lints-only, with NF-C001 switched on."
        for found in report.diagnostics:
            if found.severity is Level.ERROR:
                place = "" if found.file == "." else f"{found.file}:{found.line}: "
                headline = found.message.partition("\n")[0].removesuffix(".")
                yield f"{place}{found.code} {headline}. {found.fix.description}"

    def _assure(self, analysis: Analysis) -> list[str]:
        report = assure(analysis)
        failing = [route.label for route in report.routes if not route.ok]
        is_elsewhere = failing and not (report.unresolved or any(map(self._counts, failing)))
        return [] if is_elsewhere and self.workspace.config.assurance.rules else report.reasons

    def _capabilities(self, analysis: Analysis) -> list[str]:
        return [found.reason for found in violations(analysis) if self._counts(found.route)]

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
            rungs.append(_rung(3, [error.as_reason], rungs))
        return None

    def _verify(self, committed: "Manifest", source: "Source") -> list[str]:
        from .manifest.build import current_manifest
        from .manifest.verify import faults_of

        self.progress("Asking the running router", 0, 0)
        try:
            return faults_of(committed, current_manifest(source, self.cancellation))
        except NifraError as error:
            return [error.as_reason]

    def _invariants(self) -> Iterator[str]:
        from .invariants import run_invariants

        if self.only is not None and not self.only and self.workspace.config.invariants.executor:
            return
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
            yield error.as_reason
            return
        for failure in report.failures:
            yield f"{failure.route} breaks {failure.invariant}: {failure.message}"
        for gap in report.gaps:
            yield f"{gap.route} was not tested: {gap.reason.removesuffix('.')}. {gap.fix}"
        if not (report.ok or report.failures or report.gaps):
            yield "No route was tested."


def achieved_by(rungs: list[Rung]) -> int:
    return max((rung.level for rung in rungs if rung.ok), default=-1)


def not_asked(level: int) -> Rung:
    return Rung(level, NAMES[level], False, "skipped", [f"Run `nifra levels --min {level}`."])


def _rung(level: int, faults: list[str] | None, below: list[Rung]) -> Rung:
    """`faults` is None for a rung that was not run."""
    failed = next((rung.level for rung in below if not rung.ok), None)
    if faults:
        shown = [
            fault if len(fault) <= _LONGEST_REASON else f"{fault[:_LONGEST_REASON]}..."
            for fault in faults[:_MOST_REASONS]
        ]
        more, command = len(faults) - len(shown), f"`nifra {_COMMANDS[level]}`"
        if more:
            shown.append(f"And {more} more: {command} lists them all.")
        elif not any("`nifra " in fault or "executor" in fault for fault in faults):
            shown.append(f"{command} shows the details.")
        return Rung(level, NAMES[level], False, "fail", shown)
    if failed is None:
        return Rung(level, NAMES[level], True, "pass", [])
    if faults is None:
        return Rung(level, NAMES[level], False, "skipped", [f"Not run until L{failed} holds."])
    return Rung(level, NAMES[level], False, "blocked", [f"It would hold, but L{failed} does not."])
