"""What a child reports, and what a caller asks of an app."""

from typing import Any

import msgspec

from ..core.diagnostics import Record


class Frame(Record):
    file: str
    line: int
    function: str
    code: str
    column: int | None = None


class Problem(Record):
    """An exception, or what ended the child: `Exited`, `TimedOut` or `Flooded`."""

    name: str
    message: str
    frames: list[Frame] = []  # in the project's own source, innermost last
    cause: "Problem | None" = None


class LogLine(Record):
    level: str  # of `logging`, or the stream: stdout, stderr
    text: str
    logger: str | None = None


class FailedTest(Record):
    test: str
    phase: str  # collect, setup, call or teardown
    file: str | None
    line: int | None
    message: str
    frames: list[Frame] = []
    output: str = ""


class Request(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    method: str = "GET"
    path: str
    headers: dict[str, str] = {}
    body: Any = None
    form: dict[str, str] | None = None
