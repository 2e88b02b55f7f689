"""The log of calls, `.nifra/db-audit.jsonl`. It never holds a row."""

import os
import re
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
import xxhash

from ..analyzers.sql.guard import LONGEST_STATEMENT
from ..analyzers.sql.tokens import Token, flattened, syntax_at, tokens_of
from ..core.cache import STATE_FOLDER, state_folder
from ..core.config import DevDatabase
from ..core.diagnostics import Record
from ..core.errors import NifraError
from ..core.reading import read_bounded
from ..core.redaction import MASK, Redactor
from ..core.system import require_posix
from ..core.system.files import lock, open_private
from .cells import shortened
from .exposure import Exposure
from .messages import Answer, Engine, Mode, Question, Tool
from .refusals import Code

LOG = "db-audit.jsonl"
OLDER_LOG = "db-audit.1.jsonl"
ROTATES_AT = 1_000_000
_LONGEST_SQL = 4000
_MAY_GUESS_A_SECRET = (Code.COLUMN_REFUSED, Code.TABLE_EXCLUDED, Code.WRITE_REFUSED, Code.CONFIG)


class Entry(Record):
    time: str
    tool: Tool
    ok: bool
    duration_ms: int
    engine: Engine | None = None
    sql: str | None = None
    fingerprint: str | None = None
    mode: Mode = "rows"
    table: str = ""
    row_count: int | None = None
    code: Code | None = None
    cancelled: bool = False


def entry_for(
    asked: Question, found: Answer, declared: DevDatabase | None, redactor: Redactor, seconds: float
) -> Entry:
    entry = Entry(
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        asked.tool,
        found.ok,
        round(seconds * 1000),
        found.engine,
        mode=asked.mode,
        table=shortened(_encodable(asked.table), redactor),
        row_count=found.row_count,
        code=found.refusal.code if found.refusal else None,
    )
    if asked.tool == "query":
        sql = _encodable(asked.sql[:LONGEST_STATEMENT])
        shape, bare = _without_values(sql, found.engine or "postgres")
        # A value that is compared with a hidden column is a secret of no known shape.
        is_sensitive = (
            entry.code in _MAY_GUESS_A_SECRET
            or not declared
            or any(map(Exposure(declared).may_hide, set(re.findall(r"\w+", shape or sql))))
        )
        entry.sql = shortened(bare if is_sensitive else sql, redactor, _LONGEST_SQL)
        entry.fingerprint = xxhash.xxh64_hexdigest((shape or bare).encode())
    return entry


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _without_values(sql: str, engine: Engine) -> tuple[str, str]:
    """Its tokens, which other values and layouts share; and its text without values or comments."""
    tokens = flattened(tokens_of(sql, engine) or [])
    if not tokens:
        return "", re.sub(r"""(?s)(['"$\d]|--|/\*).*""", MASK, sql)
    pieces: list[str] = []
    done = 0
    for at, token in enumerate(tokens):
        if token.start >= done:
            # SQLite reads "text" as a string where no column has that name.
            may_be_text = engine == "sqlite" and sql[token.start] == '"' and _is_operand(tokens, at)
            is_value = token.kind == "literal" or may_be_text
            pieces += (
                _bare_gap(sql[done : token.start]),
                "?" if is_value else sql[token.start : token.end],
            )
            done = token.end
    shape = " ".join("?" if t.kind == "literal" else t.text for t in tokens if t.syntax != ";")
    return shape, "".join([*pieces, _bare_gap(sql[done:])]).strip()


def _is_operand(tokens: Sequence[Token], at: int) -> bool:
    before, after = syntax_at(tokens, at - 1), syntax_at(tokens, at + 1)
    return before not in (".", "from", "join", "as", "into", "update") and after != "."


def _bare_gap(gap: str) -> str:
    """Between tokens stand only spaces, closing brackets and comments."""
    return re.sub(r"[^\s)]", "", re.sub(r"(?s)--[^\n]*|/\*.*?\*/", " ", gap))


class Log:
    """Made before a call starts, so that nothing runs where it could not be recorded."""

    def __init__(self, root: Path) -> None:
        require_posix("Reading the database")
        with _explaining():
            self._folder = state_folder(root)
            self._open().close()

    def append(self, entry: Entry) -> None:
        line = msgspec.json.encode(entry) + b"\n"
        with _explaining():
            folder = os.open(self._folder, os.O_RDONLY)  # rotation renames the file itself
            try:
                lock(folder, wait=True)
                with suppress(FileNotFoundError):
                    if (self._folder / LOG).lstat().st_size + len(line) > ROTATES_AT:
                        (self._folder / LOG).replace(self._folder / OLDER_LOG)
                with self._open() as file:
                    file.write(_end_of_a_cut_line(file) + line)
            finally:
                os.close(folder)

    def _open(self) -> BinaryIO:
        return open(open_private(self._folder / LOG, os.O_RDWR | os.O_APPEND), "a+b")


def _end_of_a_cut_line(log: BinaryIO) -> bytes:
    """A full disk may have left one, which would take the next entry with it."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1))
    return b"" if log.read(1) in (b"", b"\n") else b"\n"


@contextmanager
def _explaining() -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise NifraError(
            f"{STATE_FOLDER}/{LOG} cannot be used: {error.strerror}.",
            "Every call is recorded there: check the free space, and make it a plain file of your"
            " own or remove it.",
        ) from None


def entries(root: Path) -> list[Entry]:
    """The newest first. A line that was cut short is skipped."""
    found: list[Entry] = []
    for name in (OLDER_LOG, LOG):
        lines: list[bytes] = []
        with _explaining(), suppress(FileNotFoundError):
            lines = read_bounded(root / STATE_FOLDER / name, 100 * ROTATES_AT).splitlines()
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeError):
                found.append(msgspec.json.decode(line, type=Entry))
    return found[::-1]
