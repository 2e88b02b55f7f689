"""The first layer before a database: one statement, a read, no row lock, no call that reaches out.

Text that sqlglot cannot tokenize passes to the engine's layers, which refuse all this on their own.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from .access import QUERIES, VERBS, calls_in, locks_rows, selects_into, verbs_of
from .functions import reach_of
from .tokens import Dialect, Token, levels_of, split, syntax_at, tokens_of

LONGEST_STATEMENT = 100_000
_SET_OPERATIONS = frozenset({"union", "intersect", "except"})
_INSTEAD = {
    "explain": " For a plan, set `explain` and send the query alone.",
    **dict.fromkeys(("pragma", "show", "describe"), " `nifra db schema` describes the tables."),
}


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
    for start, end in _unread_stars(tokens):
        characters[start:end] = "1".ljust(end - start)
    return "".join(characters)


def _check(statement: Sequence[Token], dialect: Dialect) -> None:
    verbs = [verb for verb in verbs_of(statement) if verb not in QUERIES]
    for verb in verbs:
        if verb in VERBS:
            raise Objection("write", f"{verb.upper()} is not a query.{_INSTEAD.get(verb, '')}")
    if verbs:
        raise Objection("malformed", "The statement is not a SELECT or VALUES, after any WITH.")
    if selects_into(statement):
        raise Objection("write", "SELECT INTO creates a table.")
    if locks_rows(statement):
        raise Objection("write", "FOR UPDATE and FOR SHARE lock rows.")
    for name in dict.fromkeys(calls_in(statement)):
        if reach := reach_of(name, dialect):
            raise Objection("function", f"{name}() reaches {reach}.")


def _unread_stars(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """`EXISTS (SELECT * FROM t)` reads no column, but the engines report that it reads all."""
    for level in levels_of(tokens):
        for at, token in enumerate(level):
            query = token.inner
            if syntax_at(level, at - 1) != "exists" or syntax_at(query, 0) != "select":
                continue
            star = 3 if syntax_at(query, 2) == "." else 1
            if [syntax_at(query, star), syntax_at(query, star + 1)] != ["*", "from"]:
                continue
            start, end = query[1].start, query[star].end
            stands_apart = query[0].end < start and end < query[star + 1].start
            if stands_apart and not _uses_its_columns(query):
                yield start, end


def _uses_its_columns(query: Sequence[Token]) -> bool:
    """In a set operation, or by their numbers in ORDER BY or GROUP BY."""
    return any(
        token.syntax in _SET_OPERATIONS
        or (syntax_at(query, at - 1) in ("by", ",") and not token.name)
        for at, token in enumerate(query)
    )
