"""What the app and its pages report, on its way into the feed. Nothing passes unredacted."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from ...core.redaction import MASK, Redactor
from ..records import Problem
from ..transcript import excerpt, redacted_start
from .credentials import Credentials, before_routing, fields_of_body, fields_of_query
from .diagnosis import diagnose
from .feed import Feed, now
from .records import Category, Change, ErrorEntry, Level, LogEntry, Source, Statement, Trace
from .tracebacks import without_colour

OF_THE_APP, OF_THE_FRONTEND = "r", "f"  # how the id of a request begins

Entry = ErrorEntry | LogEntry | Trace

_LONGEST_LINE = 2000
_LONGEST_OUTPUT = 100_000  # of one write, or of one line that is written in pieces
_LONGEST_PATH = 300
_LONGEST_SQL = 600
_MOST_OPEN_LINES = 1000
_PARAMETER = re.compile(
    r"\(\?P<(\w+)>(?:[^()]|\([^()]*\))*\)|<(?:[^<>:]*:)?(\w+)>|\{(\w+)(?::\w+)?\}|(?<=/)\^|\$$"
)
_LEVELS: dict[str, Level] = {
    "debug": "debug",
    "warn": "warn",
    "warning": "warn",
    "stderr": "warn",
    "error": "error",
    "critical": "error",
}


class Intake:
    def __init__(self, feed: Feed, root: Path, show: Callable[[Entry], None]) -> None:
        self.feed = feed
        self.redactor = Redactor()
        self.unanswered: dict[str, str] = {}  # each with its path, as it was asked for
        self._root = root
        self._show = show
        self._credentials = Credentials()
        self._open_lines: dict[tuple[str | None, object, str], str] = {}

    def take(self, message: dict[str, Any]) -> None:
        kind, request = message["kind"], message.get("request")
        if kind == "begin":
            self._begin(message["request"], message)
        elif kind == "end":
            self._end(message["request"], message)
        elif kind == "fields":
            self._credentials.note(message["request"], message["values"].items())
        elif kind == "body":
            self._credentials.note(message["request"], fields_of_body(message["text"]))
        elif kind == "output":
            stream = "stdout" if message["fd"] == 1 else "stderr"
            self.printed(stream, message["text"], request, message["thread"])
        elif kind == "log":
            self.log(message["level"], message["text"], str(message["name"]), request)
        elif kind == "error":
            self.error(message["category"], msgspec.convert(message["error"], Problem), request)

    def printed(
        self, stream: str, text: str, request: str | None = None, writer: object = None
    ) -> None:
        """Pieces wait for the end of their line, since a secret may be written in several."""
        key = request, writer, stream
        earlier = self._open_lines.pop(key, "")
        whole, newline, rest = text.rpartition("\n")
        if len(earlier) > _LONGEST_OUTPUT:  # the rest of so long a line is dropped
            whole, rest = whole.partition("\n")[2], rest if newline else ""
            whole = f"{redacted_start(earlier, self._redactor(request).text)} [...]\n{whole}"
        elif newline:
            whole = earlier + whole
        if newline:
            self._lines(stream, whole, request)
        if rest := rest if newline else earlier + rest:
            self._open_lines[key] = rest
        if len(self._open_lines) > _MOST_OPEN_LINES:
            self.finish_lines()

    def finish_lines(self, request: str | None = None) -> None:
        """Of one request, or of all."""
        for key in [key for key in self._open_lines if request in (None, key[0])]:
            self.printed(key[2], "\n", key[0], key[1])

    def log(
        self,
        level: str,
        text: str,
        logger: str | None,
        request: str | None,
        source: Source = "server",
    ) -> None:
        redactor = self._redactor(request)
        name = logger and excerpt(logger, _LONGEST_PATH, redactor.code)
        text = excerpt(without_colour(text), _LONGEST_LINE, redactor.text)
        self._add_line(level, text, name, request, source)

    def error(
        self,
        category: Category,
        problem: Problem,
        request: str | None = None,
        source: Source = "server",
        page: str | None = None,
    ) -> ErrorEntry:
        redactor, trace = self._redactor(request), self.feed.traces.get(request)
        if page:
            page = excerpt(page, _LONGEST_PATH, redactor.text)
        elif trace and category in ("page", "ssr"):
            path = self.unanswered.get(trace.request_id, trace.path).partition("?")[0]
            page = excerpt(path, _LONGEST_PATH, redactor.text)
        diagnosis = diagnose(problem, self._root, redactor)
        entry = self.feed.add_error(category, source, diagnosis, request, page)
        self._show(entry)
        return entry

    def _lines(self, stream: str, text: str, request: str | None) -> None:
        text = excerpt(without_colour(text), _LONGEST_OUTPUT, self._redactor(request).text)
        for line in text.splitlines():
            if line.strip():
                self._add_line(stream, excerpt(line, _LONGEST_LINE, str), stream, request, "server")

    def _add_line(
        self, level: str, text: str, logger: str | None, request: str | None, source: Source
    ) -> None:
        entry = LogEntry(
            seq=self.feed.next_seq(),
            time=now(),
            level=_LEVELS.get(level, "info"),
            source=source,
            text=text,
            logger=logger,
            request_id=request,
        )
        self.feed.record(Change(log=entry))
        self._show(entry)

    def _begin(self, request: str, message: dict[str, Any]) -> None:
        target = self.unanswered[request] = message["path"]
        self._credentials.note(request, [*fields_of_query(target), *message["headers"].items()])
        redactor = self._redactor(request) if "?" in target else self.redactor
        trace = Trace(
            request_id=request,
            seq=self.feed.next_seq(),
            time=now(),
            method=message["method"][:20],
            path=before_routing(excerpt(target, _LONGEST_PATH, redactor.text)),
            route=None,
            status=None,
            duration_ms=None,
            errors=[],
        )
        self.feed.record(Change(trace=trace))

    def _end(self, request: str, message: dict[str, Any]) -> None:
        self.finish_lines(request)
        target = self.unanswered.pop(request, None)
        trace = self.feed.traces.get(request)
        if trace is None:
            return
        if target and (MASK in trace.path or request in self._credentials):
            trace.path = excerpt(target, _LONGEST_PATH, self._redactor(request).text)
        trace.seq, trace.status = self.feed.next_seq(), message["status"] or None
        trace.duration_ms = message.get("duration")
        trace.route = message["route"] and _plain_route(message["route"][:_LONGEST_PATH])
        trace.sql = msgspec.convert(message.get("statements", []), list[Statement])
        for statement in trace.sql:
            statement.sql = excerpt(statement.sql, _LONGEST_SQL, self._redactor(request).code)
        self.feed.record(Change(trace=trace))
        if trace.status == 500 and not trace.errors and request.startswith(OF_THE_APP):
            path = trace.route or trace.path.partition("?")[0]
            problem = Problem("ServerError", f"{trace.method} {path} answered 500.")
            self.error("page" if message.get("page") else "api", problem, request)
        if target is not None:
            self._show(trace)

    def _redactor(self, request: str | None) -> Redactor:
        return self._credentials.redactor(self.redactor, request)


def _plain_route(written: str) -> str:
    """With each parameter as `{name}`, whatever the framework."""
    return _PARAMETER.sub(lambda p: f"{{{p[p.lastindex]}}}" if p.lastindex else "", written)
