"""SQL text as sqlglot's tokens, nested by their parentheses.

Only the tokenizer is used. The parser rejects some valid SQL, and reads unknown statements as
opaque commands.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

Dialect = Literal["sqlite", "postgres", "mysql"]
Kind = Literal["word", "quoted", "literal", "sign", "group"]


class Token(NamedTuple):
    kind: Kind
    text: str
    """In lower case, without quotes. A group's is `(`."""
    start: int
    end: int
    inner: Sequence["Token"] = ()

    @property
    def syntax(self) -> str:
        """The text, unless quotes keep it from being a keyword or a sign."""
        return "" if self.kind in ("quoted", "literal") else self.text

    @property
    def name(self) -> str:
        return self.text if self.kind in ("word", "quoted") else ""


def tokens_of(sql: str, dialect: Dialect) -> list[Token] | None:
    """None when sqlglot cannot read the text, which an engine still may."""
    from sqlglot import tokenize
    from sqlglot.errors import SqlglotError

    try:
        found = tokenize(sql, dialect)
    except (SqlglotError, RecursionError, ValueError, IndexError):
        return None
    types = [raw.token_type.name for raw in found]
    if ("BYTE_STRING", "STRING") in pairwise(types):
        return None  # an E'' string goes on, with its escapes, in the next quotes: sqlglot differs
    levels: list[list[Token]] = [[]]
    for raw in found:
        kind, text, end = _kind_of(raw.token_type.name, raw.text), raw.text.lower(), raw.end + 1
        if kind == "word":  # sqlglot joins some, such as ORDER BY
            levels[-1] += (Token(kind, word, raw.start, end) for word in text.split())
        elif kind == "sign" and text == "(":
            inner: list[Token] = []
            levels[-1].append(Token("group", text, raw.start, end, inner))
            levels.append(inner)
        elif kind == "sign" and text == ")" and len(levels) > 1:
            levels.pop()
        else:
            levels[-1].append(Token(kind, text, raw.start, end))
    return levels[0]


def _kind_of(token_type: str, text: str) -> Kind:
    if token_type.endswith(("STRING", "NUMBER")):
        return "literal"
    if token_type.endswith("IDENTIFIER"):
        return "quoted"
    return "word" if text[:1].isalpha() or text[:1] == "_" or not text.isascii() else "sign"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def split(tokens: Sequence[Token], separator: str) -> list[list[Token]]:
    """The parts that are not empty."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.syntax == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return [part for part in parts if part]


def levels_of(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """The tokens themselves, and the content of each pair of parentheses at any depth."""
    pending = [tokens]
    while pending:
        level = pending.pop()
        yield level
        pending += (token.inner for token in level if token.inner)


def flattened(tokens: Sequence[Token]) -> list[Token]:
    """In the order of the text, without closing parentheses."""
    return sorted((t for level in levels_of(tokens) for t in level), key=lambda t: t.start)


def syntax_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].syntax if 0 <= at < len(tokens) else ""
