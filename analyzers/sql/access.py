"""Whether SQL text reads or writes."""

from collections.abc import Iterator, Sequence
from typing import Literal

from .tokens import Dialect, Token, levels_of, split, syntax_at, tokens_of

Access = Literal["reads", "writes", "unknown"]

QUERIES = frozenset({"select", "values", "table"})
_ROW_WRITES = frozenset({"insert", "update", "delete", "merge", "replace"})
_WRITES = _ROW_WRITES | {
    *("alter", "analyse", "analyze", "cluster", "comment", "create", "drop", "grant", "import"),
    *("reassign", "refresh", "reindex", "rename", "revoke", "security", "truncate", "vacuum"),
}
# These change no data by themselves.
_NEUTRAL = frozenset(
    {
        *("abort", "begin", "close", "commit", "deallocate", "describe", "discard", "end"),
        *("fetch", "listen", "lock", "move", "release", "reset", "rollback", "savepoint", "set"),
        *("show", "start", "unlisten", "use"),
    }
)
_OPAQUE = frozenset(
    {
        *("attach", "call", "checkpoint", "copy", "declare", "detach", "do", "execute", "explain"),
        *("load", "notify", "pragma", "prepare"),
    }
)
VERBS = QUERIES | _WRITES | _NEUTRAL | _OPAQUE
_DIALECTS: tuple[Dialect, ...] = ("postgres", "sqlite", "mysql")
_SEQUENCE_WRITES = ("nextval", "setval")


def access_of(sql: str, dialect: Dialect | None = None) -> Access:
    """What the statements do to data; `writes` if any one does.

    Placeholders of every style may stand in the text. A row lock, a setting and transaction
    control count as reading. What a called function does is not seen.
    """
    for candidate in (dialect,) if dialect else _DIALECTS:
        if tokens := tokens_of(sql, candidate):
            found = {_access_of(statement) for statement in split(tokens, ";")}
            if "writes" in found:
                return "writes"
            return "reads" if found == {"reads"} else "unknown"
    return "unknown"


def _access_of(statement: Sequence[Token]) -> Access:
    verbs = set(verbs_of(statement))
    if verbs & _WRITES:
        return "writes"
    if verbs <= QUERIES:
        writes = selects_into(statement) or any(n in _SEQUENCE_WRITES for n in calls_in(statement))
        return "writes" if writes else "reads"
    return "reads" if verbs <= _NEUTRAL else "unknown"


def verbs_of(statement: Sequence[Token]) -> Iterator[str]:
    """The first word of the statement, and that of each of its common table expressions."""
    pending = [statement]
    while pending:
        tokens = pending.pop()
        first = syntax_at(tokens, 0)
        if first == "(":
            pending.append(tokens[0].inner)
        elif first == "with":
            pending += _parts_of_with(tokens)
        else:
            yield first


def _parts_of_with(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    in_head = True  # between a table's name and its body
    for at, token in enumerate(tokens):
        before = syntax_at(tokens, at - 1)
        if in_head:
            if token.kind == "group" and before in ("as", "materialized"):
                in_head = False
                yield token.inner
        elif before == "(" and token.syntax == ",":
            in_head = True
        elif before == "(" and token.syntax not in ("search", "cycle"):
            yield tokens[at : at + 1]
            return
        elif token.kind == "group" and before in ("as", "materialized"):
            yield token.inner  # the next table, after a SEARCH or CYCLE clause
        elif syntax_at(tokens, at - 2) in ("set", "using") and _starts_statement(token):
            yield tokens[at : at + 1]
            return
    yield ()


def _starts_statement(token: Token) -> bool:
    return token.syntax in QUERIES or token.syntax in _ROW_WRITES or token.kind == "group"


def selects_into(statement: Sequence[Token]) -> bool:
    return any(_keywords(statement, "into"))


def locks_rows(statement: Sequence[Token]) -> bool:
    for level, at in _keywords(statement, "for"):
        following = [syntax_at(level, at + step) for step in (1, 2)]
        # Only a query locks: `substring(a FROM 1 FOR share)` names a column.
        is_query = syntax_at(level, 0) in (*QUERIES, "with", "(")
        if is_query and (
            following[0] in ("update", "share") or following in (["no", "key"], ["key", "share"])
        ):
            return True
    return False


def _keywords(statement: Sequence[Token], word: str) -> Iterator[tuple[Sequence[Token], int]]:
    """After AS or a dot, even a reserved word is a name."""
    for level in levels_of(statement):
        for at, token in enumerate(level):
            if token.syntax == word and syntax_at(level, at - 1) not in ("as", "."):
                yield level, at


def tables_in(statement: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """Roughly: the schema, if any, and the name after each FROM and JOIN, but for those of WITH."""
    places = [(level, at) for level in levels_of(statement) for at in range(len(level))]
    defined = {
        level[at].name
        for level, at in places
        if syntax_at(level, 0) == "with" and syntax_at(level, at - 1) in ("with", "recursive", ",")
    }
    for level, at in places:
        if syntax_at(level, at - 1) not in ("from", "join"):
            continue
        if syntax_at(level, at + 1) == "." and at + 2 < len(level):
            yield level[at].name, level[at + 2].name
        elif level[at].name not in defined:
            yield "", level[at].name


def calls_in(statement: Sequence[Token]) -> Iterator[str]:
    """The names of the functions that it calls, as `f(x)` or as `(x).f`."""
    for level in levels_of(statement):
        for at, token in enumerate(level):
            if not token.name:
                continue
            is_attribute = syntax_at(level, at - 1) == "." and syntax_at(level, at - 2) == "("
            if is_attribute or (syntax_at(level, at + 1) == "(" and not _names_columns(level, at)):
                yield token.name


def _names_columns(level: Sequence[Token], at: int) -> bool:
    """Whether `name (a, b)` is an alias or a common table expression."""
    before = syntax_at(level, at - 1)
    if before == ",":
        is_defined = syntax_at(level, at + 3) in ("(", "materialized", "not")
        return syntax_at(level, 0) == "with" and syntax_at(level, at + 2) == "as" and is_defined
    if before == "(":
        return syntax_at(level, at - 2) not in ("on", "operator")
    return before in ("as", "with", "recursive")
