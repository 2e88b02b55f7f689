from collections.abc import Iterator

from ....core.diagnostics import Record
from ....ladder.capabilities import Violation, by_cause, gaps_in, violations
from ...climbing import describe_unchecked
from ...command import Command, Context
from ...paging import Omitted, PagedInput, page
from ...terminal import counted, describe_chain, describe_omitted, plain, styled


class Checked(Record):
    ok: bool
    violations: list[Violation]
    omitted: Omitted | None = None
    unchecked: list[str] = []


def run(wanted: PagedInput, context: Context) -> Checked:
    """Compare each route's effects with the lockfile, and find writes on GET."""
    with context.analysis() as analysis:
        found, gaps = violations(analysis), gaps_in(analysis)
    return Checked(not found, *page(found, wanted, context.budget), gaps.notes)


def render(result: Checked, wanted: PagedInput, context: Context) -> Iterator[str]:
    causes = by_cause(result.violations)
    for violation in causes:
        yield f"{styled(violation.kind, 'error')} {styled(violation.message, 'heading')}"
        yield from describe_chain(violation.chain)
        yield f"  {styled('fix:', 'good')} {plain(violation.fix)}\n"
    if len(causes) < len(result.violations):
        yield styled("Routes that share a cause are shown together; --json lists each.", "quiet")
    yield from describe_omitted(result.omitted)
    yield from describe_unchecked(result.unchecked)
    count = len(result.violations) + (result.omitted.count if result.omitted else 0)
    if result.ok:
        yield styled("L2 holds: every effect is in the lockfile.", "good")
    else:
        yield styled(f"L2 does not hold: {counted(count, 'violation')}.", "error")


COMMAND = Command(PagedInput, run, render, lambda result: result.ok)
