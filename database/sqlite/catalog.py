"""A SQLite file's tables, and what is hidden in each."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from ...analyzers.sql.tokens import flattened, quoted, split, syntax_at, tokens_of
from ..exposure import Exposure

_VIRTUAL_GENERATED, _STORED_GENERATED = 2, 3
_SELF_CONTAINED_MODULES = re.compile(r"fts[345]|rtree(_i32)?|geopoly")
_SHADOW = re.compile(r"content|data|idx|docsize|config|segments|segdir|stat|node|parent|rowid")


class Item(NamedTuple):
    """A row of sqlite_master."""

    type: str
    name: str
    table: str
    root_page: int
    sql: str

    @property
    def is_virtual(self) -> bool:
        return self.type == "table" and not self.root_page


class Field(NamedTuple):
    """A row of table_xinfo."""

    position: int
    name: str
    type: str
    not_null: int
    default: str | None
    key_position: int
    special: int


class Catalog:
    def __init__(self, connection: sqlite3.Connection, exposure: Exposure) -> None:
        self._connection = connection
        self._exposure = exposure
        listing = "SELECT type, name, tbl_name, rootpage, coalesce(sql, '') FROM sqlite_master"
        items = [Item(*row) for row in connection.execute(listing)]
        self.tables = {item.name.lower(): item for item in items if item.type in ("table", "view")}
        self.virtual_tables = [item for item in items if item.is_virtual]
        self.by_root_page = {item.root_page: item for item in items if item.root_page}
        self.fields: Callable[[str], list[Field]] = cache(self._fields)
        self.hidden_columns: Callable[[str], set[str]] = cache(self._hidden_columns)

    def pragma(self, name: str, subject: str) -> list[Any]:
        return self._connection.execute(f"PRAGMA main.{name}({quoted(subject)})").fetchall()

    def exposes(self, name: str) -> bool:
        item = self.tables.get(name.lower())
        if (
            not item
            or name.lower().startswith("sqlite_")
            or self._exposure.excludes(("main", name))
        ):
            return False
        return self._exposes_virtual(item) if item.is_virtual else not self._is_shadow(item)

    def _is_shadow(self, item: Item) -> bool:
        """Whether a virtual table keeps its data there, under other column names."""
        for owner in self.virtual_tables:
            prefix, name = f"{owner.name.lower()}_", item.name.lower()
            # An extension's module may use any suffix.
            if name.startswith(prefix) and (
                _SHADOW.fullmatch(name, len(prefix))
                or (self._exposure.excludes(("main", owner.name)) and not _is_known(owner))
            ):
                return True
        return False

    def _exposes_virtual(self, item: Item) -> bool:
        """MATCH and snippet() reach all of its columns, and those of the table that it indexes."""
        if not _is_known(item):
            return False
        tokens = tokens_of(item.sql, "sqlite") or []
        hidden = set(self.hidden_columns(item.name))
        for option in split(tokens[-1].inner, ","):
            if [token.text for token in option[:2]] == ["content", "="] and option[-1].text:
                source = self.tables.get(option[-1].text)
                if not source or not source.root_page or not self.exposes(source.name):
                    return False
                hidden |= self.hidden_columns(source.name)
        return not any(field.name.lower() in hidden for field in self.fields(item.name))

    def _fields(self, table: str) -> list[Field]:
        try:
            return [Field(*row) for row in self.pragma("table_xinfo", table)]
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            return []  # a view of a table that is gone

    def _hidden_columns(self, table: str) -> set[str]:
        """In lower case. A generated column is as hidden as its inputs."""
        fields, place = self.fields(table), [("main", table)]
        hidden = {f.name.lower() for f in fields if self._exposure.hides(place, f.name)}
        generated = [
            field.name.lower()
            for field in fields
            if field.special in (_VIRTUAL_GENERATED, _STORED_GENERATED)
            and not self._exposure.reveals(place, field.name)
        ]
        inputs = dict(_inputs(self.tables[table.lower()].sql)) if hidden and generated else {}
        while more := {n for n in generated if hidden & inputs.get(n, hidden)} - hidden:
            hidden |= more
        return hidden

    def stored_columns(self, item: Item) -> list[set[str]]:
        """For each position in a record of the table or index, the columns that it comes from."""
        # A table has this account only if it is WITHOUT ROWID.
        if keys := self.pragma("index_xinfo", item.name):
            return [
                {name.lower()} if name else self._named_in(item) if position == -2 else set()
                for _, position, name, *_ in keys
            ]
        fields = self.fields(item.table)
        return [{field.name.lower()} for field in fields if field.special != _VIRTUAL_GENERATED]

    def rowid_alias(self, table: str) -> set[str]:
        key = [field for field in self.fields(table) if field.key_position]
        return {key[0].name.lower()} if [f.type.lower() for f in key] == ["integer"] else set()

    def _named_in(self, index: Item) -> set[str]:
        text = index.sql.lower()
        hidden = self.hidden_columns(index.table)
        return {name for name in hidden if name in text or not name.isidentifier()}


def _is_known(virtual: Item) -> bool:
    """Whether its module reads nothing but its own data, and the table named by `content`."""
    tokens = tokens_of(virtual.sql, "sqlite") or []
    modules = (t.text for at, t in enumerate(tokens) if syntax_at(tokens, at - 1) == "using")
    return bool(_SELF_CONTAINED_MODULES.fullmatch(next(modules, "")))


def _inputs(definition: str) -> Iterator[tuple[str, set[str]]]:
    """Each generated column of a CREATE TABLE, with the names in its expression."""
    body = next((t.inner for t in tokens_of(definition, "sqlite") or [] if t.inner), ())
    for column in split(body, ","):
        for at, token in enumerate(column):
            if token.inner and syntax_at(column, at - 1) == "as":
                yield column[0].text, {inner.name for inner in flattened(token.inner)}
