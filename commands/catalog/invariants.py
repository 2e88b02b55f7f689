from collections.abc import Iterator
from typing import Annotated

import msgspec

from ...ladder.invariants import Call, Report, run_invariants
from ...ladder.invariants.records import Sent, by_cause
from ..command import Command, Context, cli_option, option
from ..paging import Omitted, PagedInput, page
from ..running import describe_frames
from ..terminal import counted, describe_omitted, plain, styled


class InvariantsInput(PagedInput, kw_only=True):
    seed: Annotated[int, option("The same seed gives the same result.")] = 0
    route: Annotated[list[str], option("Only these, as `GET /items/{id}`.")] = []
    replay: Annotated[list[Call], cli_option("Make just these calls, from a failure.")] = []


class InvariantsResult(Report, kw_only=True):
    untrusted: bool
    omitted: Omitted | None = None


def run(wanted: InvariantsInput, context: Context) -> InvariantsResult:
    """Test a throwaway copy of the app for crashes, broken contracts and open auth (L4)."""
    report = run_invariants(
        context.workspace,
        seed=wanted.seed,
        only=wanted.route or None,
        env_files=context.env_files,
        cancellation=context.cancellation,
        progress=context.progress,
        replay=wanted.replay,
    )
    result = InvariantsResult(**msgspec.structs.asdict(report), untrusted=True)
    shown, result.omitted = page([*report.failures, *report.gaps], wanted, context.budget)
    result.failures = [failure for failure in report.failures if failure in shown]
    result.gaps = [gap for gap in report.gaps if gap in shown]
    return result


def render(result: InvariantsResult, wanted: InvariantsInput, context: Context) -> Iterator[str]:
    for failure, *alike in by_cause(result.failures):
        yield f"{styled(failure.route, 'heading')} {styled(failure.invariant, 'error')}"
        yield f"  {plain(failure.message)}"
        yield from describe_frames(failure.frames)
        yield from (f"  after   {_line(sent)}" for sent in failure.before)
        yield f"  request {_line(failure.request)}"
        yield f"  replay  {plain(failure.replay)}"
        yield from (plain(f"  also    {other.route}") for other in alike)
        yield ""
    for gap in result.gaps:
        yield f"{styled(gap.route, 'heading')} {styled('gap', 'warning')}"
        yield f"  {plain(gap.reason)} {gap.fix}"
        yield ""
    yield from describe_omitted(result.omitted)
    work = f"{counted(result.requests, 'request')} to {counted(result.routes, 'route')}"
    found = f"{counted(len(result.failures), 'failure')}, {counted(len(result.gaps), 'gap')}"
    yield styled(
        f"{work}: {found}{' shown' * bool(result.omitted)}.", "good" if result.ok else "error"
    )


def _line(sent: Sent) -> str:
    parts = (part for part in (sent.headers or None, sent.body) if part is not None)
    words = (sent.method, sent.path, *(msgspec.json.encode(part).decode() for part in parts))
    return plain(" ".join(words)) + " (no credentials)" * sent.anonymous


COMMAND = Command(InvariantsInput, run, render, lambda result: result.ok, runs_project=True)
