"""What the feed holds. All of it is redacted already."""

from typing import Literal

from ...core.diagnostics import Record
from ..records import Frame, Problem

Category = Literal["api", "page", "ssr", "build", "browser", "hydration", "process"]
Source = Literal["server", "browser", "frontend"]
Level = Literal["debug", "info", "warn", "error"]
AppState = Literal["starting", "up", "down", "stopped"]


class CodeLine(Record):
    line: int
    text: str


class Codeframe(Record):
    file: str
    line: int
    column: int
    lines: list[CodeLine]


class Diagnosis(Record, kw_only=True):
    code: str
    name: str
    message: str  # begins with the name
    frames: list[Frame]  # in the project's own source, innermost last
    codeframe: Codeframe | None
    cause: str | None = None
    fix: str | None = None
    caused_by: Problem | None = None


class ErrorEntry(Record, kw_only=True):
    """All occurrences of one error. Its details are those of the latest."""

    id: str
    seq: int
    time: str
    category: Category
    source: Source
    page: str | None = None
    request_id: str | None = None
    count: int
    stale: bool
    diagnostic: Diagnosis


class LogEntry(Record, kw_only=True):
    seq: int
    time: str
    level: Level
    source: Source
    text: str
    logger: str | None = None  # or the stream: stdout, stderr
    request_id: str | None = None


class Statement(Record):
    sql: str
    count: int
    duration_ms: float
    place: str | None = None  # of the first


class Trace(Record, kw_only=True):
    request_id: str
    seq: int
    time: str
    method: str
    path: str
    route: str | None
    status: int | None  # None while it runs, or where the server ended first
    duration_ms: float | None
    errors: list[str]
    sql: list[Statement] = []


class State(Record):
    app: AppState = "stopped"
    revision: str = ""  # of the files, as they were last seen
    cursor: int = 0
    requests: int = 0  # the highest number that one has had
    forgotten: int = 0  # the newest entry that had to make room


class Change(Record):
    """A line of the log."""

    error: ErrorEntry | None = None
    log: LogEntry | None = None
    trace: Trace | None = None
    state: State | None = None
    removed: str | None = None  # an error's id, or a request's
