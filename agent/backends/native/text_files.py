"""The files that a model may touch, as text that goes back to disk in the form that it had."""

import codecs
import io
import os
import tokenize
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ....core.cache import STATE_FOLDER
from ....core.reading import read_bounded
from ...secrecy import is_secret_file
from ...toolkit import ToolFailed

MAX_FILE_BYTES = 2_000_000
CLOSED_FOLDERS = (".git", STATE_FOLDER)
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class TextFile(NamedTuple):
    path: Path
    data: bytes | None = None  # None where there is no file yet
    raw: str = ""  # with its own line ends
    mark: bytes = b""
    encoding: str = "utf-8"

    @property
    def text(self) -> str:
        return with_line_feeds(self.raw)

    def with_own_line_ends(self, text: str) -> str:
        is_crlf = 2 * self.raw.count("\r\n") > self.raw.count("\n")
        return text.replace("\n", "\r\n") if is_crlf else text

    def encoded(self, raw: str) -> bytes:
        try:
            return self.mark + raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise ToolFailed(
                f"The file is in {self.encoding}, which has no {raw[error.start]!r}. Escape it."
            ) from None


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n")


def confined(root: Path, name: str) -> Path:
    """Where the name leads once its links are followed."""
    if "\0" in name:
        raise ToolFailed("A path cannot hold a NUL.")
    path = Path(os.path.realpath(root / name))
    if not path.is_relative_to(root):
        raise ToolFailed(f"`{name}` is outside the project. Give a path from its root.")
    # macOS and Windows ignore case, and Windows a last dot or space and a stream's name too.
    parts = (*Path(name).parts, *path.relative_to(root).parts)
    if closed := {part.lower().partition(":")[0].rstrip(". ") for part in parts} & {
        *CLOSED_FOLDERS
    }:
        raise ToolFailed(f"{min(closed)} is closed to the file tools.")
    return path


def open_text(root: Path, name: str, *, may_be_new: bool = False) -> TextFile:
    path = confined(root, name)
    if is_secret_file(path.name) or is_secret_file(Path(name).name):
        raise ToolFailed(f"`{name}` is a file of secrets. Ask the user to look at it or edit it.")
    try:
        data = read_bounded(path, MAX_FILE_BYTES)
    except OSError as error:
        if may_be_new and isinstance(error, FileNotFoundError):
            return TextFile(path)
        raise ToolFailed(f"`{name}` cannot be read: {error.strerror}.") from None
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    # Latin-1 gives any bytes back as they were.
    for encoding in [_MARKS[mark]] if mark else [_declared_encoding(path, data), "latin-1"]:
        with suppress(UnicodeError, LookupError):
            raw = data[len(mark) :].decode(encoding)
            if "\0" not in raw and mark + raw.encode(encoding) == data:
                return TextFile(path, data, raw, mark, encoding)
    raise ToolFailed(f"`{name}` is not text.")


def _declared_encoding(path: Path, data: bytes) -> str:
    if path.suffix in (".py", ".pyi"):
        with suppress(SyntaxError):
            return tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    return "utf-8"
