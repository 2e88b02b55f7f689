"""A SQLite file, opened so that no statement can change it or any other file."""

import sqlite3
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ...analyzers.sql.tokens import quoted
from ...core.config import DevDatabase
from ..engine import mark_refusals
from ..exposure import Exposure
from ..messages import Column, ForeignKey, Index, Mode, Table, Tool
from ..refusals import Code, Refused, locked, not_exposed, timed_out
from . import account
from .catalog import Catalog

_MOST_MEMORY = 1 << 30
_STEPS_BETWEEN_CHECKS = 1000
_COUNTED_ROWS = 10_000
_IN_THE_STATEMENT = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH)


def connect(location: str, declared: DevDatabase, tool: Tool) -> "Sqlite":
    return Sqlite(location, declared)


class Sqlite:
    def __init__(self, path: str, declared: DevDatabase) -> None:
        self._timeout_ms = declared.timeout_ms
        deadline = time.monotonic() + declared.timeout_ms / 1000
        with self._refusing():
            self._connection = connection = sqlite3.connect(
                f"{Path(path).as_uri()}?mode=ro",
                uri=True,
                timeout=declared.timeout_ms / 1000,
                isolation_level=None,
                cached_statements=0,  # a cached statement would not meet the authorizer
            )
            connection.text_factory = partial(bytes.decode, errors="replace")
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO attaches too
            connection.execute("PRAGMA query_only = ON")
            connection.execute(f"PRAGMA hard_heap_limit = {_MOST_MEMORY}")
            connection.execute("BEGIN")  # what is checked and what runs see one schema
            self._catalog = Catalog(connection, Exposure(declared))
        connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)

    def close(self) -> None:
        self._connection.close()

    def check(self, sql: str) -> None:
        with self._refusing():
            account.check(self._connection, self._catalog, sql)

    def run(self, sql: str, mode: Mode) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        with self._refusing():
            if mode != "rows":
                return ["plan"], self._plan(sql)
            cursor = self._connection.execute(sql)
        return [column[0] for column in cursor.description or ()], self._rows(cursor)

    def _rows(self, cursor: sqlite3.Cursor) -> Iterator[Sequence[Any]]:
        with self._refusing():
            while row := cursor.fetchone():
                yield row

    def _plan(self, sql: str) -> list[list[str]]:
        indents: dict[int, str] = {}
        lines: list[list[str]] = []
        for node, parent, _, detail in self._connection.execute(f"EXPLAIN QUERY PLAN {sql}"):
            indents[node] = indents.get(parent, "") + "  "
            lines.append([indents.get(parent, "") + detail])
        return lines

    def table_names(self) -> list[str]:
        names = (item.name for item in self._catalog.tables.values())
        with self._refusing():
            return sorted(filter(self._catalog.exposes, names))

    def all_columns(self) -> Iterator[tuple[str, str, str]]:
        with self._refusing():
            for item in self._catalog.tables.values():
                names = [field.name for field in self._catalog.fields(item.name)]
                yield from (("main", item.name, name) for name in names or [""])

    def row_estimate(self, name: str) -> int | None:
        """A count for a small table, and the span of its rowids for a large one."""
        if not self._catalog.tables[name.lower()].root_page:
            return None
        table = f"main.{quoted(name)}"
        with self._refusing():
            count = self._value(
                f"SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {_COUNTED_ROWS})"
            )
            if count < _COUNTED_ROWS:
                return count
            if not self._catalog.pragma("index_xinfo", name):
                first, last = (
                    self._value(f"SELECT {f}(_rowid_) FROM {table}") for f in ("min", "max")
                )
                sample = f"SELECT _rowid_ FROM {table} ORDER BY 1 LIMIT 1 OFFSET {count - 1}"
                if self._value(sample) - first < 2 * count:  # the rowids are dense
                    return last - first + 1
            return self._value(f"SELECT count(*) FROM {table}")

    def _value(self, sql: str) -> Any:
        return self._connection.execute(sql).fetchone()[0]

    def describe(self, name: str) -> Table:
        catalog = self._catalog
        with self._refusing():
            fields, hidden = catalog.fields(name), catalog.hidden_columns(name)
            table = Table(
                name,
                catalog.tables[name.lower()].type,
                [
                    Column(f.name, f.type, bool(f.not_null), f.default, f.name.lower() in hidden)
                    for f in fields
                    if f.special != 1  # a virtual table's own
                ],
                self.row_estimate(name),
                self._primary_key(name),
                [*self._foreign_keys(name)],
                [*self._indexes(name)],
            )
        if table.kind == "view":
            mark_refusals(self, table, f"main.{quoted(name)}")
        return table

    def _primary_key(self, name: str) -> list[str]:
        fields = sorted(self._catalog.fields(name), key=lambda field: field.key_position)
        return [field.name for field in fields if field.key_position]

    def _foreign_keys(self, name: str) -> Iterator[ForeignKey]:
        rows = self._catalog.pragma("foreign_key_list", name)
        for (_, target), group in groupby(rows, lambda row: (row[0], row[2])):
            columns, references = zip(*(row[3:5] for row in group), strict=True)
            if self._catalog.exposes(target):
                named = [*references] if all(references) else self._primary_key(target)
                yield ForeignKey([*columns], target, named)

    def _indexes(self, name: str) -> Iterator[Index]:
        for _, index, is_unique, origin, *_ in self._catalog.pragma("index_list", name):
            if origin != "pk":
                keys = self._catalog.pragma("index_info", index)
                yield Index(index, [key[2] or "(expression)" for key in keys], bool(is_unique))

    def role_sql(self) -> None:
        return None

    @contextmanager
    def _refusing(self) -> Generator[None]:
        try:
            yield
        except MemoryError:
            raise Refused(Code.QUERY_FAILED, "The query needs more than 1 GB of memory.") from None
        except (sqlite3.Error, UnicodeError) as error:
            raise self._refusal(error) from None

    def _refusal(self, error: Exception) -> Refused:
        code, message = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR), str(error)
        if code & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return locked()
        if code == sqlite3.SQLITE_INTERRUPT:
            return timed_out(self._timeout_ms)
        writes = ("one statement at a time", "too many attached", "cannot VACUUM", "cannot modify")
        if code == sqlite3.SQLITE_READONLY or any(words in message for words in writes):
            return Refused(Code.WRITE_REFUSED, f"SQLite: {message}")
        if message.startswith("no such table: "):
            return not_exposed(message.removeprefix("no such table: "))
        is_query = code & 0xFF in _IN_THE_STATEMENT
        return Refused(Code.QUERY_FAILED if is_query else Code.DRIVER, f"SQLite: {message}")
