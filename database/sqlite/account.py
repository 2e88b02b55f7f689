"""SQLite's own account of a statement, taken without running it.

The authorizer sees through views, but misses the columns of USING and NATURAL joins. The bytecode
has those, but no longer names views or functions. Both must find nothing.
"""

import re
import sqlite3
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...analyzers.sql.functions import reach_of
from ...analyzers.sql.tokens import quoted
from ..refusals import Code, Refused, hidden_column, not_exposed
from .catalog import Catalog, Item

_PURE_TABLE_FUNCTIONS = ("json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series")
_OPENS = ("OpenRead", "ReopenIdx")
_OPENS_SCRATCH = ("OpenEphemeral", "OpenAutoindex", "OpenPseudo", "OpenDup", "SorterOpen")
_COMPARES_KEYS = re.compile(r"Seek[GL][ET]|Idx[GL][ET]|Found|NotFound|NoConflict|IfNoHope")
_READS_ROWID = ("Rowid", "IdxRowid", "SeekRowid", "NotExists")
_WRITES = ("OpenWrite", "Vacuum", "VUpdate", "Expire")
_JOIN_IN_BRACKETS = re.compile(r"\bjoin\s*\((?!\s*(select|with|values)\b)", re.IGNORECASE)
_INDEXED_BY = re.compile(r"\bindexed\W*?(by\b|--|/\*)", re.IGNORECASE)


class _Step(NamedTuple):
    address: int
    opcode: str
    p1: int
    p2: int
    p3: int
    p4: Any


class _Event(NamedTuple):
    action: int
    first: str | None
    second: str | None
    view: str | None


_Read = tuple[str, str, str | None]
"""A table, a column or nothing, and the view through which it is read."""


def check(connection: sqlite3.Connection, catalog: Catalog, sql: str) -> None:
    virtual = _connect_virtual_tables(connection, catalog)
    events, program = _compile(connection, sql)
    if not events or any(step.opcode in _WRITES for step in program):
        raise _not_a_query()
    for event in events:
        name = (event.second or "").lower()
        if event.action == sqlite3.SQLITE_FUNCTION and (reach := reach_of(name, "sqlite")):
            raise Refused(Code.FUNCTION_REFUSED, f"{name}() reaches {reach}.")
    reported, compiled = [*_reported(events, catalog)], [*_compiled(program, catalog, virtual, sql)]
    for table, _, view in (*reported, *compiled):
        if not catalog.exposes(table):
            raise not_exposed(table, view)
    named, loaded = _hidden(reported, catalog), _hidden(compiled, catalog)
    if named and not loaded and _are_only_passed_on(connection, sql, program, named):
        return
    if hidden := named or loaded:
        wanted = {(table, column.lower()) for table, column, _ in loaded}
        raise hidden_column(*min(hidden, key=lambda r: (r[0], r[1].lower()) not in wanted))


def _hidden(reads: list[_Read], catalog: Catalog) -> list[_Read]:
    return [read for read in reads if read[1].lower() in catalog.hidden_columns(read[0])]


def _are_only_passed_on(
    connection: sqlite3.Connection, sql: str, program: list[_Step], reads: list[_Read]
) -> bool:
    """The authorizer reports every column of a view or of a join in brackets, used or not.

    They are unused if the statement compiles to the same program with NULL in their place.
    """
    if not all(view for _, _, view in reads) and not _JOIN_IN_BRACKETS.search(sql):
        return False
    with suppress(sqlite3.OperationalError):  # as when INDEXED BY needs the column
        return program == _compile(connection, sql, {read[:2] for read in reads})[1]
    return False


def _not_a_query() -> Refused:
    return Refused(Code.WRITE_REFUSED, "SQLite reports that the statement is not a query.")


def _connect_virtual_tables(connection: sqlite3.Connection, catalog: Catalog) -> dict[str, str]:
    """Their names, by the address that bytecode gives them.

    On first use a virtual table runs statements of its own, which the authorizer must not see.
    """
    declared = [item.name for item in catalog.virtual_tables]
    names: dict[str, str] = {}
    for name in (*_PURE_TABLE_FUNCTIONS, *declared):
        with suppress(sqlite3.OperationalError):  # a module that this build lacks
            program = connection.execute(f"EXPLAIN SELECT 1 FROM {quoted(name)}")
            names |= {row[5]: name for row in program if row[1] == "VOpen"}
    return names


def _compile(
    connection: sqlite3.Connection, sql: str, as_null: Container[tuple[str, str]] = ()
) -> tuple[list[_Event], list[_Step]]:
    events: list[_Event] = []
    denied: list[int] = []

    def authorize(action: int, first: Any, second: Any, _: Any, view: Any) -> int:
        reads = (sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
        # Connecting pragma_* or dbstat looks like this. The bytecode shows a true write.
        connects = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master" and events
        if action == sqlite3.SQLITE_SELECT or action in reads or connects:
            events.append(_Event(action, first, second, view))
            return sqlite3.SQLITE_IGNORE if (first, second) in as_null else sqlite3.SQLITE_OK
        denied.append(action)
        return sqlite3.SQLITE_DENY

    # An automatic index may copy columns that the query never uses.
    connection.execute("PRAGMA automatic_index = OFF")
    connection.set_authorizer(authorize)
    try:
        rows = connection.execute(f"EXPLAIN {sql}").fetchall()
    except sqlite3.DatabaseError:
        if denied:
            raise _not_a_query() from None
        raise
    finally:
        connection.set_authorizer(None)
        connection.execute("PRAGMA automatic_index = ON")
    if not rows or len(rows[0]) < len(_Step._fields):  # the text began with QUERY PLAN
        raise _not_a_query()
    steps = (_Step(*row[:6]) for row in rows)
    # A record's affinities follow the types of its columns, even of those that are left out.
    return events, [s._replace(p4=None) if s.opcode == "MakeRecord" else s for s in steps]


def _reported(events: list[_Event], catalog: Catalog) -> Iterator[_Read]:
    for action, table, column, context in events:
        view = context if context and context.lower() in catalog.tables else None
        if view and catalog.tables[view.lower()].type == "view":
            yield view, "", None
        else:
            view = None  # a common table expression
        # With no column, the name may be that of a common table expression too.
        if action == sqlite3.SQLITE_READ and table and column and not _is_pure(table, catalog):
            yield table, column, view


def _is_pure(name: str, catalog: Catalog) -> bool:
    return name.lower() in _PURE_TABLE_FUNCTIONS and name.lower() not in catalog.tables


def _compiled(
    program: list[_Step], catalog: Catalog, virtual: dict[str, str], sql: str
) -> Iterator[_Read]:
    """Opening an index is not reading its columns: count(*) may pick any index."""
    cursors: dict[int, tuple[Item, list[set[str]]]] = {}
    chooses_index = _INDEXED_BY.search(sql)
    for step in program:
        if step.opcode == "VOpen":
            name = virtual.get(step.p4, "a built-in virtual table")
            if not _is_pure(name, catalog):
                yield name, "", None
        elif step.opcode in _OPENS:
            item = catalog.by_root_page.get(step.p2) if step.p3 == 0 else None
            yield item.table if item else "sqlite_master", "", None
            if item:
                cursors[step.p1] = item, catalog.stored_columns(item)
                if chooses_index and item.type == "index" and item.name.lower() in sql.lower():
                    # INDEXED BY sorts, as ORDER BY does.
                    yield from ((item.table, c, None) for p in cursors[step.p1][1] for c in p)
        elif step.opcode in _OPENS_SCRATCH:
            cursors.pop(step.p1, None)
        elif step.p1 in cursors:
            item, stored = cursors[step.p1]
            yield from ((item.table, c, None) for c in _columns_read(step, item, stored, catalog))


def _columns_read(step: _Step, item: Item, stored: list[set[str]], catalog: Catalog) -> set[str]:
    if step.opcode == "Column":
        return set[str]().union(*stored[step.p2 : step.p2 + 1])
    if step.opcode in _READS_ROWID:
        return catalog.rowid_alias(item.table)
    if not _COMPARES_KEYS.fullmatch(step.opcode):
        return set()
    if not str(step.p4).isdigit():
        return catalog.rowid_alias(item.table)
    return set[str]().union(*stored[: int(step.p4) or None])
