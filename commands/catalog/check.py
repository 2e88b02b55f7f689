from collections.abc import Iterator
from typing import Annotated, Literal

from ...analyzers.analysis import Analysis
from ...core.diagnostics import Diagnostic, Level, Record
from ...core.errors import NifraError
from ...rules import baseline
from ...rules.acceptance import BaselineSummary, apply_baseline, update_baseline
from ...rules.engine import Report, TypecheckVerdict, run_rules
from ..command import Command, Context, NoCache, cli_option, option
from ..paging import Omitted, PagedInput, page
from ..terminal import counted, describe_diagnostics, describe_omitted, styled

_TYPE_ERROR = "NF-C001"
_MANY = 20


class CheckInput(PagedInput, kw_only=True):
    lints_only: Annotated[bool, option("Leave out the type check.")] = False
    strict: Annotated[bool, option("Fail on warnings too.")] = False
    no_cache: NoCache = False
    no_baseline: Annotated[bool, option("Also report what nifra.baseline.json accepts.")] = False
    update_baseline: Annotated[
        bool, cli_option("Accept the current findings, so that only new ones fail.")
    ] = False
    format: Annotated[
        Literal["text", "sarif", "github"], cli_option("For a terminal, code scanning or Actions.")
    ] = "text"
    watch: Annotated[bool, cli_option("Check again after each change.")] = False


class CheckResult(Record):
    ok: bool
    typecheck: TypecheckVerdict
    errors: int
    warnings: int
    diagnostics: list[Diagnostic]
    omitted: Omitted | None = None
    baseline: BaselineSummary | None = None


def run(wanted: CheckInput, context: Context) -> CheckResult:
    """Check the whole app: its types, routes and rules.

    Nothing of the project is imported or run. Each diagnostic says how to mend it.
    """
    if wanted.update_baseline and wanted.no_baseline:
        raise NifraError("--update-baseline contradicts --no-baseline.", "Give one of them.")
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        report = report_on(analysis, context, lints_only=wanted.lints_only)
    if wanted.update_baseline:
        update_baseline(report, analysis)
    report, summary = (report, None) if wanted.no_baseline else apply_baseline(report, analysis)
    # A page never holds only warnings while an error waits, nor only the many type errors.
    found = sorted(
        report.diagnostics, key=lambda d: (d.severity is not Level.ERROR, d.code == _TYPE_ERROR)
    )
    errors = sum(d.severity is Level.ERROR for d in found)
    ok = not (found if wanted.strict else errors)
    shown = page(found, wanted, context.budget) if wanted.format == "text" else (found, None)
    return CheckResult(ok, report.typecheck, errors, len(found) - errors, *shown, summary)


def report_on(analysis: Analysis, context: Context, *, lints_only: bool) -> Report:
    return run_rules(
        analysis, lints_only=lints_only, session=context.session, cancellation=context.cancellation
    )


def render(result: CheckResult, wanted: CheckInput, context: Context) -> Iterator[str]:
    root = context.workspace.root
    if wanted.format == "text":
        yield from describe_diagnostics(result.diagnostics, root)
        yield from describe_omitted(result.omitted)
    else:
        from .. import formats

        if wanted.format == "sarif":
            yield formats.sarif(result.diagnostics, root)
            return
        yield from formats.github(result.diagnostics, root)
    accepted, stale = (
        (result.baseline.accepted, result.baseline.stale) if result.baseline else (0, 0)
    )
    counts = f"{counted(result.errors, 'error')}, {counted(result.warnings, 'warning')}."
    verdict = counts if result.diagnostics or result.omitted else "No problems found."
    if accepted and verdict != counts:
        verdict = "No new problems found."
    types = " Types were not checked." if result.typecheck == "skipped" else ""
    yield styled(verdict, "good" if result.ok else "error") + types
    if result.baseline is None and result.errors > _MANY and not wanted.no_baseline:
        yield from _where_to_start(result)
    if accepted or wanted.update_baseline:
        yield f"{baseline.BASELINE_FILE} accepts {counted(accepted, 'finding')}."
    if stale:
        yield f"Gone from the code: {counted(stale, 'accepted finding')}; run --update-baseline."


def _where_to_start(result: CheckResult) -> Iterator[str]:
    if result.typecheck == "fail":
        yield "`nifra check --lints-only` shows the findings without the type errors."
    yield "`nifra check --update-baseline` accepts these for now, so that only new ones fail."


def _watches(wanted: CheckInput) -> bool:
    if wanted.watch and wanted.update_baseline:
        raise NifraError(
            "--watch with --update-baseline would accept each new finding unseen.",
            "Update the baseline once, then watch.",
        )
    return wanted.watch


COMMAND = Command(CheckInput, run, render, holds=lambda result: result.ok, watches=_watches)
