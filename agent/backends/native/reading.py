"""The tools that look at files: read, list and grep."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial

from pydantic_core import SchemaError, SchemaValidator, core_schema

from ....core.files import is_environment, unignored
from ...toolkit import ToolFailed
from .hiding import visible_lines
from .text_files import CLOSED_FOLDERS, confined, open_text
from .tools import LONGEST_RESULT, Call, Tool, count_field, object_schema, text_field

_MOST_LINES = 1000
_MOST_MATCHES = 200
_LONGEST_LINE = 2000
_LONGEST_MATCH = 300
_SEARCH_SECONDS = 20
_ROOM = LONGEST_RESULT - 500
_NARROW = "Narrow `path` or `glob`."


def _read(call: Call) -> str:
    text = open_text(call.surroundings.root, call.arguments["path"]).text
    if not text:
        return "The file is empty."
    lines = visible_lines(text, call.redactor.spans(text))
    first = int(call.arguments.get("offset", 1))
    if first > len(lines):
        raise ToolFailed(f"The file ends at line {len(lines)}.")
    numbered = (
        f"{number}\t{_cut(line, _LONGEST_LINE)}"
        for number, line in enumerate(lines[first - 1 :], first)
    )
    most = int(call.arguments.get("limit", _MOST_LINES))
    return _page(numbered, most, lambda n: f"Of {len(lines)} lines. Go on at offset {first + n}.")


def _list(call: Call) -> str:
    names = _files(call, time.monotonic() + _SEARCH_SECONDS)
    page = _page(iter(names), _MOST_LINES, lambda n: f"{len(names) - n} more. {_NARROW}")
    return page or "No file is there."


def _grep(call: Call) -> str:
    try:
        # Rust's engine never backtracks, so that no pattern can hang it.
        schema = core_schema.str_schema(
            pattern=call.arguments["pattern"], regex_engine="rust-regex"
        )
        matches = SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        raise ToolFailed(f"The pattern is not valid: {str(error).splitlines()[-1]}") from None
    page = _page(_matching(call, matches), _MOST_MATCHES, lambda _: f"There are more. {_NARROW}")
    return page or "Nothing matches. Ignored, binary, huge and secret files are not searched."


def _matching(call: Call, matches: Callable[[str], bool]) -> Iterator[str]:
    deadline = time.monotonic() + _SEARCH_SECONDS

    def has_match(line: str) -> bool:
        _require_time(deadline)
        return matches(line[: 10 * _LONGEST_LINE])

    for name in _files(call, deadline):
        text = ""
        with suppress(ToolFailed):
            text = open_text(call.surroundings.root, name).text
        if any(map(has_match, text.split("\n"))):
            # Again without the secrets, which could otherwise be guessed letter by letter.
            for number, line in enumerate(visible_lines(text, call.redactor.spans(text)), 1):
                if text and has_match(line):
                    yield f"{name}:{number}:{_cut(line, _LONGEST_MATCH)}"


def _files(call: Call, deadline: float) -> list[str]:
    root, given = call.surroundings.root, call.arguments.get("path", ".")
    start = confined(root, given)
    if not start.exists():
        raise ToolFailed(f"There is no `{given}`.")
    glob = call.arguments.get("glob", "*").replace("**/", "*")
    names: list[str] = []
    is_folder = start.is_dir()
    for path in (
        unignored(start, CLOSED_FOLDERS, is_environment, hidden=True) if is_folder else [start]
    ):
        _require_time(deadline)
        name = path.relative_to(root).as_posix()
        forms = name, path.name, path.relative_to(start).as_posix()
        if any(fnmatchcase(form, glob) for form in forms) and not path.is_dir():
            names.append(name)
    return sorted(names)


def _require_time(deadline: float) -> None:
    """A thread cannot be stopped from outside."""
    if time.monotonic() > deadline:
        raise ToolFailed(f"The search took more than {_SEARCH_SECONDS} s. {_NARROW}")


def _page(lines: Iterator[str], most: int, rest: Callable[[int], str]) -> str:
    kept: list[str] = []
    size = 0
    for line in lines:
        size += len(line) + 1
        if len(kept) == most or size > _ROOM:
            return "\n".join([*kept, f"[{rest(len(kept))}]"])
        kept.append(line)
    return "\n".join(kept)


def _cut(line: str, most: int) -> str:
    return line if len(line) <= most else f"{line[:most]}[{len(line) - most} more characters]"


_WHERE = {
    "path": text_field("A folder or file. The default is the whole project."),
    "glob": text_field("Only such files, as in *.py", maxLength=200),
}
TOOLS = (
    Tool(
        "read",
        "Read a text file. Each line follows its number and a tab.",
        object_schema(
            {"path": text_field("From the project's root")},
            {"offset": count_field("The first line"), "limit": count_field("How many lines")},
        ),
        "read",
        partial(asyncio.to_thread, _read),
    ),
    Tool(
        "list",
        "List the files, at any depth, that git does not ignore.",
        object_schema({}, _WHERE),
        "read",
        partial(asyncio.to_thread, _list),
    ),
    Tool(
        "grep",
        "Find the lines that match a regular expression.",
        object_schema(
            {"pattern": text_field("As in ripgrep. (?i) ignores case.", maxLength=1000)}, _WHERE
        ),
        "read",
        partial(asyncio.to_thread, _grep),
    ),
)
