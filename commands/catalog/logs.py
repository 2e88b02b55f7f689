from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from ...runtime.dev.records import Level, LogEntry
from ..command import Command, Context, option
from ..feed import FeedAnswer, FeedInput, Selection, chosen, describe_footer, describe_log


class LogsInput(FeedInput, kw_only=True):
    level: Annotated[list[str], option(", ".join(get_args(Level)))] = []
    grep: Annotated[str, option("Text to find.")] = ""
    source: Annotated[Literal["server", "browser"] | None, option("Who printed it.")] = None


class LogsResult(FeedAnswer, kw_only=True):
    logs: list[LogEntry]


def run(wanted: LogsInput, context: Context) -> LogsResult:
    """List what the server and the browser printed under `nifra dev`, with request ids."""
    named = (_as_levels(text) for text in wanted.level)
    levels, text = chosen(named, get_args(Level), "level"), wanted.grep.casefold()
    selection = Selection(wanted, context)
    lines = [
        line
        for line in filter(selection.admits, selection.feed.logs)
        if line.level in levels
        and wanted.source in (None, line.source)
        and text in line.text.casefold()
    ]
    return LogsResult(logs=selection.newest(lines), **selection.fields())


def _as_levels(text: str) -> str:
    """Python's own names are taken too."""
    return text.lower().replace("warning", "warn").replace("critical", "error")


def render(result: LogsResult, wanted: LogsInput, context: Context) -> Iterator[str]:
    yield from map(describe_log, result.logs) if result.logs else ["No lines."]
    yield from describe_footer(result)


COMMAND = Command(LogsInput, run, render)
