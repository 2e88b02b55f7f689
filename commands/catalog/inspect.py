import re
from collections.abc import Iterator
from typing import Annotated

import msgspec

from ...core.diagnostics import Record
from ...runtime.dev.records import LogEntry, Trace
from ..command import Command, Context, option
from ..feed import (
    FeedAnswer,
    FeedInput,
    Selection,
    describe_footer,
    describe_log,
    describe_request,
)
from ..paging import Omitted
from ..terminal import plain, styled

_MOST_LOGS = 20
_ORIGIN = re.compile(r"^https?://[^/?]*")
_WORTH_TELLING = ("SELECT", "WITH", "INSERT", "UPDATE", "DELETE")


class InspectInput(FeedInput, kw_only=True):
    path: Annotated[str, option("A path, its start, or a route.")] = ""


class Repeat(Record):
    sql: str
    count: int
    place: str | None
    hint: str


class FullTrace(Trace, kw_only=True):
    logs: list[LogEntry]
    logs_omitted: Omitted | None = None
    repeats: list[Repeat] = []


class InspectResult(FeedAnswer, kw_only=True):
    traces: list[FullTrace]


def run(wanted: InspectInput, context: Context) -> InspectResult:
    """Trace each request under `nifra dev`: route, status, time, errors, logs, SQL, repeats."""
    selection = Selection(wanted, context)
    path = wanted.path and "/" + _ORIGIN.sub("", wanted.path).removeprefix("/")
    logs: dict[str | None, list[LogEntry]] = {}
    for line in selection.feed.logs:
        logs.setdefault(line.request_id, []).append(line)
    traces = [
        _in_full(trace, logs.get(trace.request_id, []))
        for trace in filter(selection.admits, selection.feed.traces)
        if _is_at(trace, path)
    ]
    return InspectResult(traces=selection.newest(traces), **selection.fields())


def _is_at(trace: Trace, wanted: str) -> bool:
    path = trace.path.partition("?")[0]
    is_below = wanted != "/" and path.startswith(f"{wanted.rstrip('/')}/")
    return is_below or wanted in ("", trace.route, path, trace.path)


def _in_full(trace: Trace, logs: list[LogEntry]) -> FullTrace:
    more = len(logs) - _MOST_LOGS
    repeats = [
        Repeat(statement.sql, statement.count, statement.place, _hint(statement.sql))
        for statement in trace.sql
        if statement.count > 1 and statement.sql.upper().startswith(_WORTH_TELLING)
    ]
    return FullTrace(
        **msgspec.structs.asdict(trace),
        logs=logs[-_MOST_LOGS:],
        logs_omitted=Omitted(more, "Ask `logs` for this request.") if more > 0 else None,
        repeats=sorted(repeats, key=lambda repeat: -repeat.count),
    )


def _hint(sql: str) -> str:
    if sql.upper().startswith(("SELECT", "WITH")):
        return "If this is one query for each row (N+1), load them together: a join, or IN."
    return "Write the rows in one statement."


def render(result: InspectResult, wanted: InspectInput, context: Context) -> Iterator[str]:
    if not result.traces:
        yield "No requests."
    for trace in result.traces:
        route = f"  {trace.route}" if trace.route and trace.route != trace.path else ""
        yield describe_request(trace) + styled(route, "quiet")
        yield from (f"  {styled('error', 'error')} {plain(error)}" for error in trace.errors)
        yield from (f"  {describe_log(line)}" for line in trace.logs)
        for statement in trace.sql:
            facts = f"{statement.count}x {statement.duration_ms:.1f} ms {statement.place or ''}"
            yield f"  {styled('sql', 'quiet')}   {plain(statement.sql)}  {styled(facts, 'quiet')}"
        for repeat in trace.repeats:
            told = f"Ran {repeat.count} times, from {repeat.place or 'a library'}."
            yield f"  {styled(told, 'warning')} {repeat.hint}"
    yield from describe_footer(result)


COMMAND = Command(InspectInput, run, render)
