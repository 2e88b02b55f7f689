"""Stacks as text: Python's tracebacks, its dump at a fatal signal, and a browser's stacks."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ..records import Frame, Problem
from .diagnosis import frame_at

MOST_FRAMES = 8
_MOST_CAUSES = 3
_LONGEST_LINE = 2000
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d{1,9})(?:,? in (.+))?')
_PYTEST_FRAME = re.compile(r"(\S+\.py):(\d{1,9}):(?: in (\S+)| \w*)?$")
_EXCEPTION = re.compile(r"(?:Uncaught (?:\(in promise\) )?)?([A-Za-z_][\w.<>]*)(?::(?: (.*))?)?$")
_LOOKS_RAISED = re.compile(r"(Error|Exception|Exist|NotFound|Match|Violation|Exit|Interrupt)$")
_MARGIN = re.compile(r" *[|+] ?|E {3}")  # of an exception group, and of pytest
_HEADING = "Traceback (most recent call last)"
_DIGITS = str.maketrans("123456789", "0" * 9)
# What follows a traceback in a log or a chat: a level, a time, an access line, or a fence.
_NEXT_ENTRY = re.compile(
    r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)[: ]|\[?\d{4}-\d\d-\d\d[ T]\d|\[\d\d/\w{3}/\d{4}"
    r"|[\d.:]+ - - \[|```"
)
_DJANGO_PAGE = re.compile(
    r"\A\s*([A-Z]\w+) at /\S*\n+|^Exception Type: (\w+).*\nException Value: ", re.M
)
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")
_SCRIPT_FRAME = re.compile(
    r"\s*(?:at (?:async )?(?:(.*?) \()?|([^\s@]*)@)(\S+):(\d{1,9}):(\d{1,9})\)?$"
)
_INSTALLED = re.compile(r"site-packages/|dist-packages/|/lib/python3|node_modules/")


class Position(NamedTuple):
    file: str  # or a URL
    line: int
    column: int | None
    function: str


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def script_positions(stack: str) -> list[Position]:
    """Innermost last."""
    lines = (line for line in reversed(stack.splitlines()) if len(line) < _LONGEST_LINE)
    return [
        Position(found[3], int(found[4]), int(found[5]), found[1] or found[2] or "")
        for found in filter(None, map(_SCRIPT_FRAME.match, lines))
    ]


def fatal_positions(output: str) -> list[Position]:
    dump = output.rpartition("Fatal Python error")
    found = _PYTHON_FRAME.finditer(dump[2] if dump[1] else "")
    return [Position(f[1], int(f[2]), None, f[3] or "") for f in found][::-1]


def namesakes(path: str, files: Iterable[str]) -> list[str]:
    """The project's files whose paths end most like this one."""
    wanted = PurePosixPath(path.replace("\\", "/")).parts[::-1]
    by_length: dict[int, list[str]] = {}
    for file in files:
        if wanted and file.endswith(wanted[0]):
            pairs = zip(wanted, file.split("/")[::-1], strict=False)
            same = [*(ours == theirs for ours, theirs in pairs), False].index(False)
            by_length.setdefault(same, []).append(file)
    by_length.pop(0, None)
    return by_length[max(by_length)] if by_length else []


def is_installed(path: str) -> bool:
    return bool(_INSTALLED.search(path.replace("\\", "/")))


def own_frames(positions: Iterable[Position], root: Path, files: list[str]) -> list[Frame]:
    """The text may come from a container or another machine, where the project lies elsewhere."""
    frames: list[Frame] = []
    for file, line, column, function in reversed([*positions][-200:]):
        path = path_of(file) if "://" in file else file.removeprefix(f"{root}/")
        found = [] if is_installed(path) else [path] if path in files else namesakes(path, files)
        is_whole = found and f"/{path}".replace("\\", "/").endswith(f"/{found[0]}")
        if len(found) == 1 and (is_whole or f"/{found[0]}".endswith(f"/{path.lstrip('/')}")):
            frames.append(frame_at(found[0], line, column, function, root))
            if len(frames) == MOST_FRAMES:
                break
    return frames[::-1]


def path_of(url: str) -> str:
    try:
        return unquote(urlsplit(url).path)
    except ValueError:
        return ""


def _as_printed(text: str) -> str:
    """From a log in JSON, from Django's error page, or with other line ends."""
    if (start := text.rfind(f"{_HEADING}:\\n")) >= 0:
        line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        line = line[line.index(_HEADING) :]
        text = line.replace("\\n", "\n")
        if 'File \\"' in line:
            with suppress(ValueError):
                text = json.JSONDecoder().raw_decode(f'"{line}"')[0]
    text = re.sub(r"\r\n?", "\n", without_colour(text.encode(errors="replace").decode()))
    return _DJANGO_PAGE.sub(r"\1\2: ", text)


def _margin_of(before_heading: str, following: str) -> int:
    """The width of what a log puts before each line, such as a container's name."""
    own = before_heading.removesuffix("Exception Group ")
    this, next_one = (each.translate(_DIGITS).strip(" |+") for each in (own, following[: len(own)]))
    return len(own) if this in ("", next_one) else 0


def parse_traceback(text: str, root: Path, files: list[str]) -> Problem:
    """The last exception in the text, with its causes. Text that holds none is a message."""
    text = _as_printed(text)
    chain: list[tuple[str, list[str], list[Position]]] = []
    positions: list[Position] = []
    message: list[str] | None = None  # of the exception whose lines are being read
    is_chained, margin = False, 0
    for line, following in pairwise([*text.split("\n"), ""]):
        if (start := line.find(_HEADING)) >= 0:
            margin, positions, message = _margin_of(line[:start], following), [], None
            continue
        line = (
            line[margin:] if margin else _MARGIN.sub("", line, 1) if _MARGIN.match(line) else line
        )
        short = line[:_LONGEST_LINE]
        if frame := _PYTHON_FRAME.match(short.lstrip()) or _PYTEST_FRAME.match(short):
            positions.append(Position(frame[1], int(frame[2]), None, frame[3] or ""))
            message = None
        elif line.startswith(_CHAINED):
            is_chained, message = True, None
        elif message is not None:
            if _SCRIPT_FRAME.match(short):
                chain[-1][2][:0] = script_positions(short)
            elif not line.strip() or _NEXT_ENTRY.match(line):
                message = None
            elif line.strip(" -+"):
                message.append(line)
        elif (found := _EXCEPTION.match(line)) and (positions or _LOOKS_RAISED.search(found[1])):
            message = [found[2] or ""]
            chain = [*chain[-_MOST_CAUSES:]] if is_chained else []
            chain.append((found[1].rpartition(".")[2], message, positions))
            positions, is_chained = [], False
    problem = None
    for name, lines, stack in chain:
        is_last = stack is chain[-1][2]
        frames = own_frames(stack or (positions if is_last else []), root, files)
        problem = Problem(name, "\n".join(lines).strip(), frames, problem)
    stack = positions or script_positions(text)
    return problem or Problem("Error", text.strip(), own_frames(stack, root, files))
