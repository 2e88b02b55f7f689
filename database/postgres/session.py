"""One read-only transaction on a Postgres server, which is never committed."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, LiteralString

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.errors import Diagnostic, error_from_result

from ...analyzers.sql.tokens import quoted
from ...core.config import DevDatabase
from ..refusals import Code, Refused, locked, timed_out
from .address import local_address
from .loaders import load_as_json
from .nodes import NotUnderstood
from .tree import Reads, reads_in_log

_FIRST_FETCH, _LARGEST_FETCH = 8, 1024
_SET = "SELECT pg_catalog.set_config(%s, %s, true)"
_SHOW_TREE = "SET LOCAL debug_print_rewritten = on; SET LOCAL client_min_messages = log"


class Session:
    """Its own statements see only pg_catalog, so no object of the database can stand in."""

    def __init__(self, url: str, declared: DevDatabase) -> None:
        self._timeout_ms = timeout = declared.timeout_ms
        self._deadline = time.monotonic() + timeout / 1000
        self._trees: list[str] = []
        address = local_address(url, declared.allow_hosts)
        settings = {
            "default_transaction_read_only": "on",
            "statement_timeout": timeout,
            "lock_timeout": max(1, timeout * 9 // 10),  # earlier, to tell a lock from slow work
            "idle_in_transaction_session_timeout": timeout + 2000,
            "standard_conforming_strings": "on",  # as the guard reads them
            "debug_pretty_print": "off",
            "cursor_tuple_fraction": 0.01,
            "jit": "off",  # compiling cannot be interrupted
        }
        options = [address.get("options", ""), *(f"-c {k}={v}" for k, v in settings.items())]
        address |= {
            "options": " ".join(options),
            "client_encoding": "UTF8",
            "application_name": "nifra",
            "connect_timeout": str(max(2, timeout // 1000)),
        }
        with self.refusing():
            conninfo = make_conninfo("", **address)
            self._connection = psycopg.connect(conninfo, autocommit=True, prepare_threshold=None)
            self._connection.add_notice_handler(self._keep_tree)
            with suppress(psycopg.DatabaseError):  # not every server can notice a killed client
                self._connection.execute("SET client_connection_check_interval = 200")
            self._connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            ((own_path,),) = self.rows("SHOW search_path")
            self._connection.execute("SET LOCAL search_path = pg_catalog")
        exposed = [quoted(schema) for schema in declared.schemas if schema]
        self.search_path = ", ".join([*exposed, own_path] if own_path else exposed)

    def close(self) -> None:
        with suppress(psycopg.Error):
            self._connection.rollback()
        self._connection.close()

    def rows(self, sql: LiteralString, *parameters: Any) -> list[Any]:
        return self._connection.execute(sql, parameters or None).fetchall()

    def reads_of(self, sql: str, search_path: str, types: Sequence[int] = ()) -> Reads:
        """From the rewritten query tree. Only Parse is sent: planning could run a function."""
        with self._connection.transaction(force_rollback=True):
            self.rows(_SET, "search_path", search_path)
            self._connection.execute(_SHOW_TREE)
            self._trees.clear()
            result = self._connection.pgconn.prepare(b"", sql.encode(), types or None)
            trees = [*self._trees]
            if result.status != pq.ExecStatus.COMMAND_OK:
                raise error_from_result(result)
        if not trees:
            raise NotUnderstood("the server did not show it")
        return reads_in_log(trees[-1])  # any before it are of a domain's check

    def _keep_tree(self, notice: Diagnostic) -> None:
        if (notice.message_primary or "").startswith("rewritten parse tree"):
            self._trees.append(notice.message_detail or "")

    def select(self, sql: str, most: int) -> tuple[list[str], Iterator[Sequence[Any]]]:
        """A cursor is declared through the extended protocol: it takes one query, and no more."""
        self.rows(_SET, "search_path", self.search_path)
        cursor = self._connection.cursor("page")
        load_as_json(cursor.adapters)
        cursor.execute(sql.encode())
        return [column.name for column in cursor.description or ()], self._fetch(cursor, most)

    def _fetch(self, cursor: psycopg.ServerCursor[Any], most: int) -> Iterator[Sequence[Any]]:
        """Few at first: if their cells are huge, the page is full before more are asked for."""
        size = _FIRST_FETCH
        with self.refusing(), cursor:
            while most > 0:
                left = max(1, round((self._deadline - time.monotonic()) * 1000))
                self.rows(_SET, "statement_timeout", str(left))
                if not (rows := cursor.fetchmany(min(most, size))):
                    return
                most, size = most - len(rows), min(2 * size, _LARGEST_FETCH)
                yield from rows

    def plan(self, sql: str, *, analyze: bool) -> list[Any]:
        """Of a cursor too: EXPLAIN alone would take a write."""
        self.rows(_SET, "search_path", self.search_path)
        self.rows(_SET, "cursor_tuple_fraction", "1")  # plan it as the app's query would be
        explain = f"EXPLAIN (ANALYZE {analyze}) DECLARE page NO SCROLL CURSOR FOR {sql}"
        return self._connection.execute(explain.encode(), binary=True).fetchall()

    @contextmanager
    def refusing(self) -> Generator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._refusal(error) from None
        except NotUnderstood as error:
            raise Refused(
                Code.DRIVER,
                f"The server's account of the query is not understood: {error}.",
                "Simplify the query's names, or use Postgres 14 to 18 with no pooler between.",
            ) from None

    def _refusal(self, error: psycopg.Error) -> Refused:
        state, source = error.sqlstate or "08", error.diag.source_function
        message = error.diag.message_primary or " ".join(str(error).split())
        if state in ("57014", "25P03"):
            return timed_out(self._timeout_ms)
        if state == "55P03":
            return locked()
        is_several = state == "42601" and source == "exec_parse_message"
        is_no_cursor = state in ("42P11", "0A000") and source == "transformDeclareCursorStmt"
        if state == "25006" or is_several or is_no_cursor:
            return Refused(Code.WRITE_REFUSED, f"Postgres: {message}")
        if state == "42P01" and source in ("parserOpenTable", "RangeVarGetRelidExtended"):
            return Refused(Code.TABLE_EXCLUDED, f"Postgres: {message}")
        if state == "42501":
            code = Code.FUNCTION_REFUSED if "for function" in message else Code.TABLE_EXCLUDED
            return Refused(code, f"Postgres: {message}", "Grant it to the role, or leave it out.")
        if state.startswith(("08", "28", "3D", "57", "58")) and state != "08P01":
            return Refused(Code.DRIVER, message)
        hint = error.diag.message_hint
        return Refused(Code.QUERY_FAILED, f"Postgres: {message}" + (f". {hint}" if hint else ""))
