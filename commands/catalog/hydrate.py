from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...runtime.dev.records import ErrorEntry, LogEntry
from ...runtime.records import Request
from ..command import Command, Context, argument
from ..feed import NOTICE, describe_error, describe_log
from ..paging import Omitted, PagedInput, page
from ..running import AppInput
from ..terminal import counted, describe_omitted, styled

if TYPE_CHECKING:
    from ...runtime.dev.access import Address

_MOST_LOGS = 20


class HydrateInput(AppInput, kw_only=True):
    path: Annotated[str, argument("Path and query.")]


class HydrateResult(Record, kw_only=True):
    ok: bool
    status: int | None
    request_id: str | None
    errors: list[ErrorEntry]
    logs: list[LogEntry]  # the last of the page's
    redirected_to: str | None = None
    note: str | None = None
    omitted: Omitted | None = None
    untrusted: bool
    notice: str


def run(wanted: HydrateInput, context: Context) -> HydrateResult:
    """Load a page in headless Chromium, and report its errors and hydration mismatches."""
    import asyncio

    from ...runtime.dev.access import live_reading
    from ...runtime.dev.chromium import find_chromium
    from ...runtime.wire import check_request

    check_request(Request(path=wanted.path))
    chromium = find_chromium()
    reading = None if wanted.app else live_reading(context.workspace.root)
    if reading and reading.address:
        return _load(chromium, reading.address, wanted, context)

    async def on_a_server_of_its_own() -> HydrateResult:
        from ...runtime.dev.life import Plan
        from ...runtime.dev.server import dev_server

        plan = Plan(context.workspace, wanted.app, context.env_files)
        async with dev_server(plan, 0, is_private=True) as address:
            return await asyncio.to_thread(_load, chromium, address, wanted, context)

    return asyncio.run(on_a_server_of_its_own())


def _load(
    chromium: str, server: "Address", wanted: HydrateInput, context: Context
) -> HydrateResult:
    from urllib.parse import unquote, urlsplit

    from ...core.redaction import Redactor
    from ...runtime.dev.access import ask
    from ...runtime.dev.chromium import visit_page

    context.progress("Loading the page", 0, 0)
    root = context.workspace.root
    visit = visit_page(chromium, server.url + wanted.path, wanted.timeout, context.cancellation)
    feed = ask(server, root)
    if feed is None:
        raise NifraError("`nifra dev` ended while the page loaded.", "Try again.")
    traces = [trace for trace in feed.traces if trace.request_id in visit.requests]
    linked = {error for trace in traces for error in trace.errors}
    errors = [
        error
        for error in feed.errors
        if error.id in linked
        or error.request_id in visit.requests
        or (error.category == "build" and not error.stale)
    ]
    note = visit.trouble
    if not (note or errors or visit.is_watched) and (visit.status or 0) < 400:
        note = "Nothing is known: it is not an HTML page of this app, or its CSP allows no script."
    landed = urlsplit(visit.url)._replace(query="", fragment="").geturl().removeprefix(server.url)
    has_moved = landed and unquote(landed) != unquote(urlsplit(server.url + wanted.path).path)
    trace = feed.traces.get(visit.request)  # whose path is without its route's tokens
    landed = trace.path.partition("?")[0] if trace else Redactor.for_project(root).text(landed)
    shown, omitted = page(errors, PagedInput(), context.budget and context.budget // 2)
    return HydrateResult(
        ok=not (errors or note) and (visit.status or 500) < 400,
        status=visit.status,
        request_id=visit.request,
        errors=shown,
        logs=[line for line in feed.logs if line.request_id in visit.requests][-_MOST_LOGS:],
        redirected_to=landed[:300] if has_moved else None,
        note=note,
        omitted=omitted and Omitted(omitted.count, "Mend these first, and ask again."),
        untrusted=True,
        notice=NOTICE,
    )


def render(result: HydrateResult, wanted: HydrateInput, context: Context) -> Iterator[str]:
    yield from map(describe_log, result.logs)
    for error in result.errors:
        yield from describe_error(error)
        yield ""
    yield from describe_omitted(result.omitted)
    if result.note:
        yield styled(result.note, "warning")
    place = f"{result.status or 'No answer'} at {result.redirected_to or wanted.path}"
    tone = "good" if result.ok else "error"
    yield styled(f"{place}: {counted(len(result.errors), 'error')}.", tone)


COMMAND = Command(HydrateInput, run, render, lambda result: result.ok, runs_project=True)
