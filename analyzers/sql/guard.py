"""The first layer before a database: one statement, a read, no row lock, no call that reaches out.

Text that sqlglot cannot tokenize passes to the engine's layers, which refuse all this on their own.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from .access import QUERIES, VERBS, calls_in, locks_rows, selects_into, verbs_of
from .functions import reach_of
from .tokens import Dialect, Token, levels_of, split, syntax_at, tokens_of

LONGEST_STATEMENT = 100_000
_NEED_COLUMNS = frozenset({"union", "intersect", "except", "group", "order"})


class Objection(Exception):
    def __init__(self, kind: Literal["write", "function", "malformed"], message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message


def guarded(sql: str, dialect: Dialect) -> str:
    """The statement to give the engine, with every position unchanged. Raises Objection."""
    if len(sql) > LONGEST_STATEMENT:
        raise Objection("malformed", f"The SQL is longer than {LONGEST_STATEMENT} characters.")
    if "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise Objection("malformed", "The SQL holds a NUL, or bytes that are not UTF-8.")
    if sql.startswith("\ufeff"):
        sql = f" {sql[1:]}"
    tokens = tokens_of(sql, dialect)
    if tokens is None:
        return sql
    statements = split(tokens, ";")
    if not statements:
        raise Objection("malformed", "The SQL holds no statement.")
    if len(statements) > 1:
        raise Objection("write", f"The SQL holds {len(statements)} statements.")
    _check(statements[0], dialect)
    characters = list(sql)
    for token in tokens:
        if token.syntax == ";":
            characters[token.start] = " "
    for star in _unread_stars(tokens):
        characters[star.start] = "1"
    return "".join(characters)


def _check(statement: Sequence[Token], dialect: Dialect) -> None:
    verbs = [verb for verb in verbs_of(statement) if verb not in QUERIES]
    for verb in verbs:
        if verb in VERBS:
            hint = " For a plan, set `explain` and send the query alone." * (verb == "explain")
            raise Objection("write", f"{verb.upper()} is not a query.{hint}")
    if verbs:
        raise Objection("malformed", "The statement is not a SELECT or VALUES, after any WITH.")
    if selects_into(statement):
        raise Objection("write", "SELECT INTO creates a table.")
    if locks_rows(statement):
        raise Objection("write", "FOR UPDATE and FOR SHARE lock rows.")
    for name in dict.fromkeys(calls_in(statement)):
        if reach := reach_of(name, dialect):
            raise Objection("function", f"{name}() reaches {reach}.")


def _unread_stars(tokens: Sequence[Token]) -> Iterator[Token]:
    """`EXISTS (SELECT * FROM t)` reads no column, but the engines report that it reads all."""
    for level in levels_of(tokens):
        for at, token in enumerate(level):
            if syntax_at(level, at - 1) != "exists":
                continue
            words = [inner.syntax for inner in token.inner]
            if words[:3] == ["select", "*", "from"] and _NEED_COLUMNS.isdisjoint(words):
                select, star, source = token.inner[:3]
                if select.end < star.start and star.end < source.start:
                    yield star
