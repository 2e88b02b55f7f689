"""Applying range edits to a file's bytes, so that all that they do not touch stays as it was."""

import io
import re
import tokenize
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

from ..core.diagnostics import Edit
from ..core.files import SourceFile

_LINE_END = re.compile(r"(\r\n|\r|\n)")
Position = tuple[int, int]


def span_of(edit: Edit) -> tuple[Position, Position]:
    return (edit.line, edit.column), (edit.end_line, edit.end_column)


def overlap(first: Edit, second: Edit) -> bool:
    """Edits that only touch count too: their order would be a guess."""
    (start, end), (other_start, other_end) = span_of(first), span_of(second)
    return first.file == second.file and start <= other_end and other_start <= end


def decode(data: bytes) -> tuple[str, str]:
    """The text with its own line ends, and its encoding, which includes any byte-order mark."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        return data.decode(encoding), encoding
    except (SyntaxError, LookupError) as error:
        raise ValueError(str(error)) from None


def rewritten(data: bytes, edits: Iterable[Edit]) -> bytes:
    """Raises ValueError where the edits do not fit the file or its encoding."""
    text, encoding = decode(data)
    if text.encode(encoding) != data:
        raise ValueError(f"{encoding} would not write the rest of the file as it is")
    pieces = _LINE_END.split(text)
    lines, ends = pieces[::2], pieces[1::2]
    starts = [0, *accumulate(len(line) + len(end) for line, end in zip(lines, ends, strict=False))]
    ends.append(ends[-1] if ends else "\n")

    def offset(line: int, column: int) -> int:
        if not (1 <= line <= len(lines) and 1 <= column <= len(lines[line - 1]) + 1):
            raise ValueError(f"there is no line {line}, column {column}")
        return starts[line - 1] + column - 1

    ordered = sorted(edits, key=span_of)
    # In a file of mixed line ends, a line that moves takes its own along.
    own_end = {
        lines[at]: ends[at]
        for edit in ordered
        for at in range(edit.line - 1, min(edit.end_line, len(lines)))
        if edit.end_line > edit.line and lines[at].strip()
    }
    result: list[str] = []
    done = 0
    for edit in ordered:
        start, end = (offset(*position) for position in span_of(edit))
        if not done <= start <= end:
            raise ValueError("its edits overlap")
        *whole, rest = edit.text.split("\n")
        new = (line + own_end.get(line, ends[edit.line - 1]) for line in whole)
        result += [text[done:start], *new, rest]
        done = end
    return "".join([*result, text[done:]]).encode(encoding)


def lines_of(file: SourceFile) -> list[str]:
    """Split once for all the fixes of a file."""
    return _lines_in(file.data)


@lru_cache(maxsize=2)
def _lines_in(data: bytes) -> list[str]:
    return SourceFile("", data, b"").lines()
