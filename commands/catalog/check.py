from collections.abc import Iterator
from typing import Annotated

from ...core.diagnostics import Diagnostic, Level, Record
from ...rules.engine import TypecheckVerdict, run_rules
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page
from ..terminal import counted, describe_diagnostics, describe_omitted, styled


class CheckInput(PagedInput, kw_only=True):
    lints_only: Annotated[bool, option("Leave out the type check.")] = False
    strict: Annotated[bool, option("Fail on warnings too.")] = False
    no_cache: NoCache = False


class CheckResult(Record):
    ok: bool
    typecheck: TypecheckVerdict
    errors: int
    warnings: int
    diagnostics: list[Diagnostic]
    omitted: Omitted | None = None


def run(wanted: CheckInput, context: Context) -> CheckResult:
    """Check the whole app: its types, routes and rules.

    Nothing of the project is imported or run. Each diagnostic says how to mend it.
    """
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        report = run_rules(analysis, lints_only=wanted.lints_only)
    # Errors come first, so that a page never holds only warnings while an error waits.
    found = sorted(report.diagnostics, key=lambda d: d.severity is not Level.ERROR)
    errors = sum(d.severity is Level.ERROR for d in found)
    ok = not (found if wanted.strict else errors)
    return CheckResult(
        ok, report.typecheck, errors, len(found) - errors, *page(found, wanted, context.budget)
    )


def render(result: CheckResult, wanted: CheckInput, context: Context) -> Iterator[str]:
    yield from describe_diagnostics(result.diagnostics, context.workspace.root)
    yield from describe_omitted(result.omitted)
    counts = f"{counted(result.errors, 'error')}, {counted(result.warnings, 'warning')}."
    verdict = counts if result.errors or result.warnings else "No problems found."
    types = " Types were not checked." if result.typecheck == "skipped" else ""
    yield styled(verdict, "good" if result.ok else "error") + types


COMMAND = Command(CheckInput, run, render, holds=lambda result: result.ok)
