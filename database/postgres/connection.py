"""A Postgres database, read through one session."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any

from ...core.config import DevDatabase
from ..engine import mark_refusals
from ..messages import Column, ForeignKey, Index, Mode, Table, Tool
from ..refusals import Refused
from .account import Account
from .catalog import KINDS, Catalog, Relation
from .role import check_role, role_sql
from .session import Session

_ALL_COLUMNS = """
    SELECT n.nspname, c.relname, coalesce(a.attname, '')
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
    WHERE c.oid >= 16384 AND c.relkind NOT IN ('i', 'I', 't')
"""
_KEYS = """
    SELECT c.contype::text, c.confrelid,
        ARRAY(SELECT attname FROM unnest(c.conkey) WITH ORDINALITY k(number, at)
            JOIN pg_attribute ON (attrelid, attnum) = (c.conrelid, number) ORDER BY at),
        ARRAY(SELECT attname FROM unnest(c.confkey) WITH ORDINALITY k(number, at)
            JOIN pg_attribute ON (attrelid, attnum) = (c.confrelid, number) ORDER BY at)
    FROM pg_constraint c LEFT JOIN pg_constraint parent ON parent.oid = c.conparentid
    WHERE c.conrelid = %s::oid AND c.contype IN ('p', 'f')
        AND parent.conrelid IS DISTINCT FROM c.conrelid
    ORDER BY c.conname
"""
_INDEXES = """
    SELECT c.relname,
        ARRAY(SELECT coalesce(attname, '(expression)')
            FROM unnest(i.indkey) WITH ORDINALITY k(number, at)
            LEFT JOIN pg_attribute ON (attrelid, attnum) = (i.indrelid, number)
            WHERE at <= i.indnkeyatts ORDER BY at),
        i.indisunique
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = %s::oid AND NOT i.indisprimary
    ORDER BY 1
"""


def connect(location: str, declared: DevDatabase, tool: Tool) -> "Postgres":
    database = Postgres(location, declared)
    if tool == "query":
        try:
            database.check_role()
        except Refused:
            with closing(database):
                raise
    return database


class Postgres:
    def __init__(self, url: str, declared: DevDatabase) -> None:
        self._declared = declared
        self._session = Session(url, declared)
        with self._session.refusing():
            self._catalog = Catalog(self._session, declared)
        self._by_label = {relation.label: relation for relation in self._catalog.exposed()}

    def close(self) -> None:
        self._session.close()

    def check_role(self) -> None:
        with self._session.refusing():
            check_role(self._session, self._declared.allow_extensions)

    def check(self, sql: str) -> None:
        with self._session.refusing():
            Account(self._session, self._catalog, self._declared.allow_extensions).check(sql)

    def run(self, sql: str, mode: Mode) -> tuple[Sequence[str], Iterable[Sequence[Any]]]:
        with self._session.refusing():
            if mode == "rows":
                return self._session.select(sql, self._declared.max_rows + 1)
            return ["plan"], self._session.plan(sql, analyze=mode == "analyze")

    def table_names(self) -> list[str]:
        return [*self._by_label]

    def all_columns(self) -> list[tuple[str, str, str]]:
        with self._session.refusing():
            return self._session.rows(_ALL_COLUMNS)

    def row_estimate(self, name: str) -> int | None:
        """The planner's, which a table has once it has been analysed."""
        relation = self._by_label[name]
        parts = self._catalog.descendants(relation) if relation.kind == "p" else [relation]
        known = [part.tuples for part in parts if part.tuples >= 0 and part.kind not in "pv"]
        return round(sum(known)) if known else None

    def describe(self, name: str) -> Table:
        catalog, relation = self._catalog, self._by_label[name]
        table = self._columns_of(relation)
        table.row_estimate = self.row_estimate(name)
        with self._session.refusing():
            table.indexes = [Index(*row) for row in self._session.rows(_INDEXES, relation.oid)]
            for kind, target, own, references in self._session.rows(_KEYS, relation.oid):
                if kind == "p":
                    table.primary_key = own
                elif catalog.exposes(other := catalog.relations[target]):
                    table.foreign_keys.append(ForeignKey(own, other.label, references))
        return table

    def _columns_of(self, relation: Relation) -> Table:
        with self._session.refusing():
            hidden = self._catalog.hidden_columns(relation)
            columns = [
                Column(a.name, a.type, a.not_null, a.default, a.number in hidden)
                for a in self._catalog.attributes(relation.oid)
            ]
        table = Table(relation.label, KINDS[relation.kind], columns)
        if relation.kind != "r" or self._catalog.descendants(relation):
            mark_refusals(self, table, relation.quoted)
        return table

    def role_sql(self) -> str:
        tables = {relation: self._columns_of(relation) for relation in self._by_label.values()}
        with self._session.refusing():
            return "\n".join(role_sql(self._session, tables, self._declared.allow_extensions))
