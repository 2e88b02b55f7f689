"""The corpora of many packages in one database, where their scores can be compared."""

import sqlite3
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeVar

import msgspec

from ...core.environment import normalised
from ..pages.records import Example, Section
from .terms import with_parts

Table = Literal["sections", "examples"]
Versions = dict[str, str]
E = TypeVar("E", Section, Example)

_TABLES: dict[type, Table] = {Section: "sections", Example: "examples"}
_SCHEMA = """
CREATE TABLE IF NOT EXISTS shelves (
    id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, name TEXT, key BLOB, summary BLOB);
CREATE TABLE IF NOT EXISTS verdicts (id INTEGER PRIMARY KEY, state BLOB, versions BLOB);
""" + "".join(
    f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5"
    " (name, path, body, record UNINDEXED, tokenize = 'porter unicode61');"
    for table in _TABLES.values()
)
# A row's id holds its shelf, its number and its weight, so that ranking reads no other table.
_SHELF_BITS, _WEIGHT_BITS = 28, 4

_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.decode
_VERSIONS: msgspec.msgpack.Decoder[Versions | None] = msgspec.msgpack.Decoder()


class Summary(msgspec.Struct):
    name: str
    version: str
    sections: int = 0
    pages: dict[str, str] = {}
    """The title of each, by its source."""
    problem: str = ""
    is_near: bool = True
    """It is nifra, the project or a built corpus, and not one of the project's dependencies."""


class Shelf(NamedTuple):
    """One package in one state. A new state gets a new id."""

    id: int
    key: bytes


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._sizes: dict[type, int] = {}
        self._names: dict[str, int] = {}
        connection.executescript(_SCHEMA)

    def shelves(self) -> dict[str, Shelf]:
        rows = self._db.execute("SELECT place, id, key FROM shelves")
        return {place: Shelf(*rest) for place, *rest in rows}

    def names(self) -> dict[str, int]:
        """Shelves by the normalised name of their package."""
        if not self._names:
            self._names = dict(self._db.execute("SELECT name, id FROM shelves ORDER BY place"))
        return self._names

    def summaries(self) -> dict[int, Summary]:
        rows = self._db.execute("SELECT id, summary FROM shelves")
        return {shelf: _decode(summary, type=Summary) for shelf, summary in rows}

    def put(
        self, place: str, key: bytes, summary: Summary, entries: Iterable[Section | Example]
    ) -> Shelf:
        self._sizes, self._names = {}, {}
        with self._transaction():
            if (kept := self.shelves().get(place)) and kept.key == key:
                return kept  # another process was quicker
            self._remove(place)
            added = "INSERT INTO shelves VALUES (NULL, ?, ?, ?, ?)"
            values = place, normalised(summary.name), key, _encode(summary)
            shelf = self._db.execute(added, values).lastrowid
            assert shelf
            for number, entry in enumerate(entries):
                row = shelf << _SHELF_BITS | number << _WEIGHT_BITS | _weight(entry)
                body = entry.text if isinstance(entry, Section) else f"{entry.about}\n{entry.code}"
                path, _, name = entry.title.rpartition("." if entry.kind == "docstring" else " > ")
                record = _encode(entry)
                self._db.execute(
                    f"INSERT INTO {_TABLES[type(entry)]} (rowid, name, path, body, record)"
                    " VALUES (?, ?, ?, ?, ?)",
                    (row, with_parts(name), with_parts(f"{entry.package} {path}"), body, record),
                )
        return Shelf(shelf, key)

    def remove(self, place: str) -> None:
        with self._transaction():
            self._remove(place)

    def _remove(self, place: str) -> None:
        if shelf := self.shelves().get(place):
            for table in (*_TABLES.values(), "verdicts"):
                query = f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?"
                self._db.execute(query, _rows(shelf.id))
            self._db.execute("DELETE FROM shelves WHERE id = ?", (shelf.id,))

    @contextmanager
    def _transaction(self) -> Generator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def entries_on(self, shelf: int, shape: type[E]) -> dict[int, E]:
        query = f"SELECT rowid, record FROM {_TABLES[shape]} WHERE rowid BETWEEN ? AND ?"
        rows = self._db.execute(query, _rows(shelf))
        return {row: _decode(record, type=shape) for row, record in rows}

    def entries(self, rows: Sequence[int], shape: type[E]) -> dict[int, E]:
        query = f"SELECT rowid, record FROM {_TABLES[shape]} WHERE rowid IN ({_listed(rows)})"
        records = dict(self._db.execute(query))
        return {row: _decode(records[row], type=shape) for row in rows if row in records}

    def record(self, verdicts: Iterable[tuple[int, bytes, Versions | None]]) -> None:
        """For a row, the state of the environment, and with what pyright accepted it, if it did."""
        with self._transaction():
            encoded = ((row, state, _encode(versions)) for row, state, versions in verdicts)
            self._db.executemany("REPLACE INTO verdicts VALUES (?, ?, ?)", encoded)

    def verdicts(self, rows: Iterable[int]) -> list[tuple[int, bytes, Versions | None]]:
        found = self._db.execute(f"SELECT * FROM verdicts WHERE id IN ({_listed(rows)})")
        return [(row, state, _VERSIONS.decode(versions)) for row, state, versions in found]

    def example_rows(self) -> list[int]:
        return [row for (row,) in self._db.execute("SELECT rowid FROM examples")]

    def size(self, shape: type[E]) -> int:
        if shape not in self._sizes:
            query = f"SELECT count(*) FROM {_TABLES[shape]}_docsize"
            self._sizes[shape] = self._db.execute(query).fetchone()[0]
        return self._sizes[shape]

    def matching(self, shape: type[E], expression: str) -> list[int]:
        table = _TABLES[shape]
        query = f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ?"
        (rows,) = self._db.execute(query, (expression,)).fetchone()
        return msgspec.json.decode(f"[{rows or ''}]")  # far quicker than a row at a time

    def scores(self, shape: type[E], expression: str, rows: Iterable[int]) -> dict[int, float]:
        """BM25, with the weight of the row's kind. The plus keeps it to one pass of the index."""
        table = _TABLES[shape]
        query = (
            f"SELECT rowid, -bm25({table}, 5, 3, 1) * (rowid & {2**_WEIGHT_BITS - 1}) FROM {table}"
            f" WHERE {table} MATCH ? AND +rowid IN ({_listed(rows)})"
        )
        return dict(self._db.execute(query, (expression,)))


def _weight(entry: Section | Example) -> int:
    """BM25 likes a short text, but a docstring of one line seldom answers anything."""
    if isinstance(entry, Example):
        return {"recipe": 14, "guide": 10, "docstring": 9}[entry.kind]
    if entry.kind == "docstring":
        return 6 + sum(len(entry.text) > length for length in (100, 300, 800))
    return 11 if entry.kind == "guide" else 8


def shelf_of(row: int) -> int:
    return row >> _SHELF_BITS


def _rows(shelf: int) -> tuple[int, int]:
    return shelf << _SHELF_BITS, ((shelf + 1) << _SHELF_BITS) - 1


def _listed(rows: Iterable[int]) -> str:
    return ",".join(map(str, rows))
