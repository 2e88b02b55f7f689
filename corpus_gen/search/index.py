"""The corpora of many packages in one database, where their scores can be compared."""

import sqlite3
from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeVar

import msgspec

from ..pages.records import Example, Section
from .terms import with_parts

Table = Literal["sections", "examples"]
E = TypeVar("E", Section, Example)

_TABLES: dict[type, Table] = {Section: "sections", Example: "examples"}
_SCHEMA = """
CREATE TABLE IF NOT EXISTS shelves (
    id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT UNIQUE, key BLOB, summary BLOB, gated BLOB);
CREATE TABLE IF NOT EXISTS accepted (id INTEGER PRIMARY KEY, versions BLOB);
""" + "".join(
    f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5"
    " (title, package, body, record UNINDEXED, tokenize = 'porter unicode61');"
    for table in _TABLES.values()
)
# A row's id holds its shelf, its number and its weight, so that ranking reads no other table.
_SHELF_BITS, _WEIGHT_BITS = 28, 4
_WEIGHTS = {"recipe": 12, "guide": 10, "docstring": 8}

_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.decode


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
    gated: bytes | None
    """The state of the environment in which pyright last saw its examples."""


class Index:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        connection.executescript(_SCHEMA)

    def shelves(self) -> dict[str, Shelf]:
        rows = self._db.execute("SELECT place, id, key, gated FROM shelves")
        return {place: Shelf(*rest) for place, *rest in rows}

    def summaries(self) -> dict[int, Summary]:
        rows = self._db.execute("SELECT id, summary FROM shelves")
        return {shelf: _decode(summary, type=Summary) for shelf, summary in rows}

    def put(
        self, place: str, key: bytes, summary: Summary, entries: Iterable[Section | Example]
    ) -> Shelf:
        with self._transaction():
            if (kept := self.shelves().get(place)) and kept.key == key:
                return kept  # another process was quicker
            self._remove(place)
            added = "INSERT INTO shelves VALUES (NULL, ?, ?, ?, NULL)"
            shelf = self._db.execute(added, (place, key, _encode(summary))).lastrowid
            assert shelf
            for number, entry in enumerate(entries):
                row = shelf << _SHELF_BITS | number << _WEIGHT_BITS | _WEIGHTS[entry.kind]
                body = entry.text if isinstance(entry, Section) else f"{entry.about}\n{entry.code}"
                self._db.execute(
                    f"INSERT INTO {_TABLES[type(entry)]} (rowid, title, package, body, record)"
                    " VALUES (?, ?, ?, ?, ?)",
                    (row, with_parts(entry.title), entry.package, body, _encode(entry)),
                )
        return Shelf(shelf, key, None)

    def remove(self, place: str) -> None:
        with self._transaction():
            self._remove(place)

    def _remove(self, place: str) -> None:
        if shelf := self.shelves().get(place):
            for table in (*_TABLES.values(), "accepted"):
                self._clear(table, shelf.id)
            self._db.execute("DELETE FROM shelves WHERE id = ?", (shelf.id,))

    def _clear(self, table: str, shelf: int) -> None:
        self._db.execute(f"DELETE FROM {table} WHERE rowid BETWEEN ? AND ?", _rows(shelf))

    @contextmanager
    def _transaction(self) -> Generator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def entries_on(self, shelf: int, shape: type[E]) -> dict[int, E]:
        query = f"SELECT rowid, record FROM {_TABLES[shape]} WHERE rowid BETWEEN ? AND ?"
        rows = self._db.execute(query, _rows(shelf))
        return {row: _decode(record, type=shape) for row, record in rows}

    def entry(self, row: int, shape: type[E]) -> E | None:
        query = f"SELECT record FROM {_TABLES[shape]} WHERE rowid = ?"
        found = self._db.execute(query, (row,)).fetchone()
        return _decode(found[0], type=shape) if found else None

    def accept(self, gated: Mapping[int, bytes], rows: Mapping[int, dict[str, str]]) -> None:
        """Of these shelves, pyright accepted just these rows, with these versions."""
        with self._transaction():
            for shelf, state in gated.items():
                self._clear("accepted", shelf)
                self._db.execute("UPDATE shelves SET gated = ? WHERE id = ?", (state, shelf))
            encoded = ((row, _encode(versions)) for row, versions in rows.items())
            self._db.executemany("INSERT INTO accepted VALUES (?, ?)", encoded)

    def accepted(self, rows: Iterable[int]) -> dict[int, dict[str, str]]:
        found = self._db.execute(f"SELECT * FROM accepted WHERE id IN ({_listed(rows)})")
        return {row: _decode(versions, type=dict[str, str]) for row, versions in found}

    def scores(
        self, shape: type[E], expression: str, shelf: int | None, limit: int
    ) -> dict[int, float]:
        """Of the best rows that match, best first."""
        table = _TABLES[shape]
        query = (
            f"SELECT rowid, -bm25({table}, 5, 2, 1) * (rowid & {2**_WEIGHT_BITS - 1}) AS score"
            f" FROM {table} WHERE {table} MATCH ? AND rowid BETWEEN ? AND ?"
            " ORDER BY score DESC LIMIT ?"
        )
        rows = _rows(shelf) if shelf else (0, 2**62)
        return dict(self._db.execute(query, (expression, *rows, limit)))


def shelf_of(row: int) -> int:
    return row >> _SHELF_BITS


def _rows(shelf: int) -> tuple[int, int]:
    return shelf << _SHELF_BITS, ((shelf + 1) << _SHELF_BITS) - 1


def _listed(rows: Iterable[int]) -> str:
    return ",".join(map(str, rows))
