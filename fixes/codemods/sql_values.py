"""Where in a statement an interpolated piece is a value, which a driver can bind.

The text is a template with holes, and often only a part of a statement: no SQL parser takes it.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from .source import require
from .sql_text import BREAK, HOLE

_TOKEN = re.compile(
    rf"""(?P<blank>\s+|{BREAK})
    | (?P<comment>--[^\n]*|/\*.*?\*/)
    | (?P<string>'(?:[^']|'')*')
    | "[^"]*" | `[^`]*` | %% | ::
    | (?P<placeholder>\?\d*|%s|%\(\w+\)s|\$\d+|:[^\W\d]\w*)
    | (?:[\w.]|{HOLE})+
    | [<>!]=|<>|\|\||.""",
    re.X | re.S,
)
_TAKES_PARAMETERS = frozenset({"SELECT", "INSERT", "UPDATE", "DELETE", "WITH", "REPLACE", "("})
_BEFORE_ANY_VALUE = frozenset(
    {"=", "<", ">", "<=", ">=", "<>", "!=", "+", "-", "LIKE", "ILIKE", "LIMIT", "OFFSET", "BETWEEN"}
)
_BEFORE_A_STRING = _BEFORE_ANY_VALUE | {
    *("(", ",", "||", "~", "AND", "GLOB", "MATCH", "REGEXP", "SELECT", "WHEN", "THEN", "ELSE")
}
_NEVER_VALUES = frozenset({"ORDER", "GROUP"})
_CLAUSES = _NEVER_VALUES | {"SELECT", "FROM", "WHERE", "HAVING", "SET", "VALUES", "LIMIT", "ON"}


class Token(NamedTuple):
    kind: Literal["placeholder", "quoted", "bare", "other"]
    """`quoted` and `bare` are values that hold a hole."""
    text: str


def tokens_of(parts: list[str], *, is_whole: list[bool]) -> Iterator[list[Token]]:
    """The tokens of each part. A part either starts a statement or continues the one before."""
    seen: list[str] = []
    for part, starts in zip(parts, is_whole, strict=True):
        seen = [] if starts else seen
        tokens: list[Token] = []
        for found in _TOKEN.finditer(part):
            require(found[0] not in ("'", '"', "`", "$"))  # a quote that this part leaves open
            tokens.append(Token(_kind(found, seen), found[0]))
            if found.lastgroup not in ("blank", "comment"):
                # DDL takes no parameters, nor does a text of several statements.
                require(seen[-1] != ";" if seen else found[0].upper() in _TAKES_PARAMETERS)
                seen.append(found[0].upper())
        yield tokens


def _kind(
    found: re.Match[str], seen: list[str]
) -> Literal["placeholder", "quoted", "bare", "other"]:
    text = found[0]
    if found.lastgroup == "placeholder":
        return "placeholder"
    if not seen or not re.search(HOLE, text):
        return "other"
    if found.lastgroup == "string":
        # What a backslash means depends on the engine and its settings.
        return "quoted" if seen[-1] in _BEFORE_A_STRING and "\\" not in text else "other"
    clause = next((word for word in reversed(seen) if word in _CLAUSES), "")
    is_called = found.string[found.end() :].lstrip().startswith("(")
    if len(text) > 1 or is_called or clause in _NEVER_VALUES:
        return "other"
    is_value = (
        seen[-1] in _BEFORE_ANY_VALUE
        or (seen[-1] == "AND" and seen[-3:-2] == ["BETWEEN"])
        or (seen[-1] == "," and clause in ("VALUES", "LIMIT"))
        # Alone in its brackets, it is more likely a list that was joined elsewhere.
        or (seen[-2:] == ["VALUES", "("] and found.string[found.end() :].lstrip()[:1] == ",")
    )
    return "bare" if is_value else "other"
