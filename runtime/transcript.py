"""What a child printed and raised during one operation: kept raw, shown redacted and bounded."""

from collections.abc import Callable, Iterator
from itertools import accumulate

from ..core.redaction import LONGEST_SECRET, Redactor
from .records import Frame, LogLine, Problem

_LONGEST_LINE = 500
_LONGEST_MESSAGE = 1500
_LONGEST_CODE = 200
_MOST_ERRORS = 5
_LINE_OVERHEAD = 40  # its level and logger, as JSON


def redacted_start(text: str, redact: Callable[[str], str]) -> str:
    """Of a text that was cut. Half a secret is not recognised, so a margin is dropped."""
    return redact(text)[:-LONGEST_SECRET]


def excerpt(text: str, most: int, redact: Callable[[str], str]) -> str:
    """Both ends of a long text, without redacting all of it."""
    half = most // 2
    if len(text) <= most + 2 * LONGEST_SECRET:
        whole = redact(text)
        if len(whole) <= most:
            return whole
        head, tail = whole[:half], whole[-half:]
    else:
        head = redacted_start(text[: half + LONGEST_SECRET], redact)
        tail = redact(text[-half - LONGEST_SECRET :])[LONGEST_SECRET:]
    return f"{head} [... {len(text)} characters in all ...] {tail}"


def redacted_frames(frames: list[Frame], redactor: Redactor) -> list[Frame]:
    return [
        Frame(
            f.file,
            f.line,
            excerpt(f.function, _LONGEST_CODE, redactor.code),
            excerpt(f.code, _LONGEST_CODE, redactor.text),
            f.column,
        )
        for f in frames
    ]


def redacted_problem(problem: Problem, redactor: Redactor) -> Problem:
    return Problem(
        excerpt(problem.name, _LONGEST_CODE, redactor.code),
        excerpt(problem.message, _LONGEST_MESSAGE, redactor.text),
        redacted_frames(problem.frames, redactor),
        problem.cause and redacted_problem(problem.cause, redactor),
    )


class Transcript:
    def __init__(self) -> None:
        self.raised: list[Problem] = []
        self._entries: list[tuple[str, str | None, list[str]]] = []
        self._unfinished: dict[str, list[str]] = {}

    def printed(self, stream: str, text: str) -> None:
        """Pieces are joined again, since a secret may be written in several."""
        pieces = self._unfinished.get(stream)
        is_last = self._entries and self._entries[-1][2] is pieces
        if pieces is None or (not is_last and pieces[-1].endswith("\n")):
            pieces = self._unfinished[stream] = []
            self._entries.append((stream, None, pieces))
        pieces.append(text)

    def logged(self, level: str, logger: str, text: str) -> None:
        self._entries.append((level, logger, [text]))

    def errors(self, redactor: Redactor) -> list[Problem]:
        shown = [redacted_problem(problem, redactor) for problem in self.raised[:_MOST_ERRORS]]
        if more := len(self.raised) - len(shown):
            shown.append(Problem("Omitted", f"{more} more errors were raised."))
        return shown

    def logs(self, redactor: Redactor, room: int) -> list[LogLine]:
        """The first lines and the last, in about `room` characters."""
        most = room // _LINE_OVERHEAD + 1
        entries = self._entries
        skipped = max(0, len(entries) - 2 * most)
        lines = [
            LogLine(level, text, logger and excerpt(logger, _LONGEST_CODE, redactor.code))
            for level, logger, pieces in (entries[:most] + entries[-most:] if skipped else entries)
            for text in _lines("".join(pieces), logger is None, redactor, room)
        ]
        sizes = [len(line.text) + _LINE_OVERHEAD for line in lines]
        if not skipped and sum(sizes) <= room:
            return lines
        first = sum(size <= room / 2 for size in accumulate(sizes))
        last = sum(size <= room / 2 for size in accumulate(reversed(sizes[first:])))
        note = f"At least {len(lines) - first - last + skipped} lines are left out here."
        return [*lines[:first], LogLine("omitted", note), *lines[len(lines) - last :]]


def _lines(text: str, is_stream: bool, redactor: Redactor, room: int) -> Iterator[str]:
    if not is_stream:
        yield excerpt(text, _LONGEST_LINE, redactor.text)
        return
    for line in excerpt(text, 2 * room, redactor.text).splitlines():
        if line.strip():
            yield excerpt(line, _LONGEST_LINE, str)
