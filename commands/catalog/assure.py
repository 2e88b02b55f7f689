from collections.abc import Iterator
from typing import Annotated

from ...analyzers.routes.records import UnresolvedRecord
from ...core.diagnostics import Record
from ...ladder.assurance import RouteAssurance, assure
from ..climbing import describe_unchecked
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page, size_of
from ..terminal import columns, counted, describe_omitted, plain, styled


class AssureInput(PagedInput, kw_only=True):
    path: Annotated[str, option("Only paths that contain this text.")] = ""
    no_cache: NoCache = False


class AssureResult(Record):
    ok: bool
    reasons: list[str]
    checked: int
    failed: int
    routes: list[RouteAssurance]
    unresolved: list[UnresolvedRecord]
    unused_rules: list[str] = []
    omitted: Omitted | None = None
    unresolved_omitted: Omitted | None = None
    unchecked: list[str] = []


def run(wanted: AssureInput, context: Context) -> AssureResult:
    """Check each route's guards (auth, CSRF, validation) against the policy (L1).

    Lists what is required, found and missing, failing routes first.
    """
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        report = assure(analysis)
    budget = context.budget
    unresolved, hidden = page(report.unresolved, PagedInput(), budget and budget // 5)
    if hidden:
        hidden.hint = "`nifra assure` in a terminal lists them all."
    chosen = sorted((r for r in report.routes if wanted.path in r.path), key=lambda r: r.ok)
    room = budget and max(budget - size_of([unresolved, report.reasons, report.unchecked]), 1)
    routes, omitted = page(chosen, wanted, room)
    return AssureResult(
        report.ok,
        report.reasons,
        len(report.routes),
        sum(not route.ok for route in report.routes),
        routes,
        unresolved,
        report.unused_rules,
        omitted,
        hidden,
        report.unchecked,
    )


def render(result: AssureResult, wanted: AssureInput, context: Context) -> Iterator[str]:
    """What fails comes last, where the eye is."""
    plain_routes = [route for route in result.routes if route.ok or route.rule is None]
    rows = [_row(route) for route in plain_routes]
    for route, row in zip(plain_routes, columns(rows), strict=True):
        yield f"{styled('ok  ', 'good') if route.ok else styled('fail', 'error')}  {row}"
        yield from _found(route) if wanted.path else ()
    for route in result.routes:
        if not route.ok and route.rule is not None:
            yield from _failure(route)
    if result.unresolved:
        yield styled("\nUnresolved", "warning")
        yield from (plain(f"  {e.file}:{e.line}: {e.reason}") for e in result.unresolved)
    yield ""
    yield from describe_omitted(result.omitted)
    yield from (
        styled(f"The rule `{name}` owns no route.", "quiet") for name in result.unused_rules
    )
    yield from describe_unchecked(result.unchecked)
    yield from map(plain, result.reasons)
    count = f"{result.checked - result.failed} of {counted(result.checked, 'route')} assured."
    verdict = styled("L1 holds", "good") if result.ok else styled("L1 does not hold", "error")
    yield f"{verdict}: {count}"


def _row(route: RouteAssurance) -> tuple[str, ...]:
    kinds = ", ".join(dict.fromkeys(found.kind for found in route.found))
    return route.method, route.path, f"[{route.rule or 'no rule'}]", kinds


def _found(route: RouteAssurance) -> Iterator[str]:
    for found in route.found:
        place = styled(f"{found.file}:{found.line}", "place")
        yield f"      {plain(f'found {found.kind}: {found.by}')} at {place}"


def _failure(route: RouteAssurance) -> Iterator[str]:
    place = styled(f"{route.file}:{route.line}", "place")
    yield f"\n{styled('fail', 'error')}  {styled(route.label, 'heading')}  {place}"
    yield plain(f"      the rule `{route.rule}` requires {', '.join(route.required) or 'nothing'}")
    yield from _found(route)
    for word, kinds in (("missing", route.missing), ("forbidden", route.forbidden)):
        if kinds:
            yield f"      {styled(word + ':', 'error')} {plain(', '.join(kinds))}"


COMMAND = Command(AssureInput, run, render, holds=lambda result: result.ok)
