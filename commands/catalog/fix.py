from collections.abc import Iterator
from functools import partial
from typing import Annotated

from ...analyzers.analysis import Analysis
from ...core.diagnostics import Diagnostic, Level, Record
from ...core.files import Snapshot
from ...fixes import saving
from ...fixes.loop import Outcome, files_of, mend
from ...rules.acceptance import apply_baseline
from ...rules.definition import Stage
from ...rules.engine import Report, TypecheckVerdict, lint_snapshot
from ...rules.registry import all_rules, find_rule
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page
from ..terminal import Tone, counted, describe_diagnostics, describe_omitted, plain, styled
from .check import report_on

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "error", "@": "place"}


class FixInput(PagedInput, kw_only=True):
    unsafe: Annotated[bool, option("Also apply fixes that change behaviour.")] = False
    code: Annotated[list[str], option("Mend only this rule's findings. May be repeated.")] = []
    diff: Annotated[bool, option("Show the changes, and write nothing.")] = False
    lints_only: Annotated[bool, option("Leave out the type check.")] = False
    no_cache: NoCache = False


class Applied(Record):
    code: str
    rule: str
    file: str
    line: int  # in the round that mended it
    message: str
    description: str
    safe: bool


class Skipped(Record):
    code: str
    file: str
    line: int
    reason: str


class FixResult(Record):
    ok: bool
    typecheck: TypecheckVerdict
    fixed: int
    applied: list[Applied]
    errors: int
    warnings: int
    unsafe_fixes: int  # that `--unsafe` would add
    diagnostics: list[Diagnostic]
    omitted: Omitted | None = None
    skipped: list[Skipped] = []
    diff: str | None = None
    cut: str | None = None  # what was left out of `applied`, `skipped` and `diff`


def run(wanted: FixInput, context: Context) -> FixResult:
    """Apply the mechanical fixes, until none is left, and report what remains.

    A fix is kept only if its finding is gone and the file still parses. Nothing of the project is
    imported or run.
    """
    codes = {find_rule(code, "--code: ").code for code in wanted.code}
    root = context.workspace.root

    def is_chosen(found: Diagnostic) -> bool:
        return found.code in codes or not codes

    with context.analysis(no_cache=wanted.no_cache) as analysis:
        before = analysis.snapshot
        apply_baseline(
            Report([], "skipped"), analysis
        )  # a damaged baseline stops it before it writes
        lints_only = wanted.lints_only or not _suppresses_type_errors(analysis)
        outcome = mend(
            before,
            report_on(analysis, context, lints_only=lints_only).diagnostics,
            partial(lint_snapshot, analysis),
            lambda found: is_chosen(found) and bool(wanted.unsafe or found.fix.safe),
            partial(saving.obstacle, root),
        )
    if wanted.diff:
        # pyright reads the disk, so the types of a preview cannot be checked.
        report = Report(outcome.remaining, "skipped")
        analysis = Analysis(analysis.workspace, outcome.snapshot, analysis.cache, analysis.progress)
    else:
        context.cancellation.check()
        _save(context, before, outcome)
        with context.analysis(no_cache=wanted.no_cache) as analysis:
            report = report_on(analysis, context, lints_only=wanted.lints_only)
    report = apply_baseline(report, analysis)[0]

    found = sorted(report.diagnostics, key=lambda d: d.severity is not Level.ERROR)
    errors = sum(d.severity is Level.ERROR for d in found)
    is_pending = wanted.diff and bool(outcome.applied)
    applied = [
        Applied(d.code, d.rule, d.file, d.line, d.message, d.fix.description, bool(d.fix.safe))
        for d in outcome.applied
    ]
    result = FixResult(
        outcome.is_settled and not errors and not is_pending, report.typecheck, len(applied),
        applied, errors, len(found) - errors,
        0 if wanted.unsafe else sum(d.fix.safe is False for d in filter(is_chosen, found)),
        *page(found, wanted, context.budget),
        [Skipped(d.code, d.file, d.line, reason) for d, reason in outcome.declined],
        saving.unified_diff(before, outcome.snapshot) if wanted.diff else None,
    )  # fmt: skip
    return _within(context.budget, result)


def _suppresses_type_errors(analysis: Analysis) -> bool:
    """Only then does the type check bear on a fix: the comment may be unused."""
    codes = {code for code, rule in all_rules().items() if rule.stage is Stage.TYPES}
    return any(s.code in codes for comments in analysis.suppressions.values() for s in comments)


def _save(context: Context, before: Snapshot, outcome: Outcome) -> None:
    left_alone = saving.save(context.workspace.root, before, outcome)
    attempted, outcome.applied = outcome.applied, []
    for found in attempted:
        if reasons := [left_alone[path] for path in files_of(found) if path in left_alone]:
            outcome.declined.append((found, reasons[0]))
        else:
            outcome.applied.append(found)


def _within(budget: int | None, result: FixResult) -> FixResult:
    if budget:
        result.applied, more_applied = page(result.applied, PagedInput(), budget // 2)
        result.skipped, more_skipped = page(result.skipped, PagedInput(), budget // 2)
        is_long = len(result.diff or "") > budget
        if result.diff and is_long:
            result.diff = result.diff[: result.diff.rfind("\n", 0, budget) + 1]
        if more_applied or more_skipped or is_long:
            result.cut = "Only the first changes are shown. Ask for one `code` at a time."
    return result


def render(result: FixResult, wanted: FixInput, context: Context) -> Iterator[str]:
    if wanted.diff:
        for line in (result.diff or "").replace("\r\n", "\n").split("\n")[:-1]:
            yield styled(line, _DIFF_TONES[line[0]]) if line[:1] in _DIFF_TONES else plain(line)
    else:
        yield from describe_diagnostics(result.diagnostics, context.workspace.root)
        yield from describe_omitted(result.omitted)
        for fix in result.applied:
            label = styled(f"fixed[{fix.code}]", "good")
            yield f"{label} {styled(f'{fix.file}:{fix.line}', 'place')} {plain(fix.message)}"
    for fix in result.skipped:
        label = styled(f"not fixed[{fix.code}]", "warning")
        yield f"{label} {styled(f'{fix.file}:{fix.line}', 'place')} {plain(fix.reason)}"
    done = f"{'Would fix' if wanted.diff else 'Fixed'} {counted(result.fixed, 'finding')}"
    left = f"{counted(result.errors, 'error')}, {counted(result.warnings, 'warning')} left."
    types = " Types were not checked." if result.typecheck == "skipped" else ""
    yield styled(f"{done}; {left}", "good" if result.ok else "error") + types
    if result.unsafe_fixes:
        yield f"--unsafe would mend {counted(result.unsafe_fixes, 'more finding')}."


COMMAND = Command(FixInput, run, render, holds=lambda result: result.ok, read_only=False)
