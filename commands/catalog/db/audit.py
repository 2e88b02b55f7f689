from collections.abc import Iterator

import msgspec

from ....core.diagnostics import Record
from ....core.workspace import find_root
from ....database.audit import Entry, entries
from ...command import Command, Context
from ...paging import Omitted, PagedInput, page
from ...terminal import columns, counted, describe_omitted

_SHOWN = 50


class AuditResult(Record):
    entries: list[Entry]
    omitted: Omitted | None = None


def run(wanted: PagedInput, context: Context) -> AuditResult:
    """List the calls that were made to the development database, the newest first."""
    wanted = msgspec.structs.replace(wanted, limit=wanted.limit or _SHOWN)
    return AuditResult(*page(entries(find_root(context.folder)), wanted, None))


def render(result: AuditResult, wanted: PagedInput, context: Context) -> Iterator[str]:
    yield from columns([_row(entry) for entry in result.entries]) or ["No calls."]
    yield from describe_omitted(result.omitted)


def _row(entry: Entry) -> tuple[str, ...]:
    rows = "ok" if entry.row_count is None else counted(entry.row_count, "row")
    outcome = "cancelled" if entry.cancelled else entry.code or rows
    subject = " ".join((entry.sql or entry.table).split())
    tool = entry.tool if entry.mode == "rows" else entry.mode
    return entry.time, tool, outcome, f"{entry.duration_ms} ms", subject


COMMAND = Command(PagedInput, run, render, tool=False)
