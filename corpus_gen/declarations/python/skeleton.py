"""A module's syntax tree without the bodies of its functions, which are most of its text."""

import ast
import re

from ....analyzers.python.masked_source import STRING, Source
from ....analyzers.python.newer_syntax import parse_any_version

_DEEPEST_BRACKETS = 6
_COMMENT = rb"\#[^\n]*+"


def _bracketed(depth: int) -> bytes:
    inner = b"|" + _bracketed(depth - 1) if depth else b""
    return rb"""[(\[{](?:[^][(){}"'\#]++|%s|%s%s)*+[])}]""" % (STRING, _COMMENT, inner)


_LINE = rb"""(?:[^\n"'\#\\]++|%s|%s|\\[\s\S])*+\n""" % (STRING, _COMMENT)
_BLANK = rb"[ \t]*+(?:%s)?\n" % _COMMENT
_FUNCTION = re.compile(
    rb"""(?P<indent>[ \t]*+)(?:async[ ]++)?def[ ]++(?P<name>\w++)
    (?:[^][(){}"'\#\n\\]++|%(brackets)s|%(string)s)*+(?<=:)[ \t]*+(?:%(comment)s)?\n
    (?:%(blank)s)*+
    (?P<doc>(?P=indent)[ \t]++[rRuU]?(?=["'])%(line)s)?
    (?P<body>(?:%(blank)s|(?P=indent)[ \t]%(line)s)*+)"""
    % {
        b"brackets": _bracketed(_DEEPEST_BRACKETS),
        b"string": STRING,
        b"comment": _COMMENT,
        b"blank": _BLANK,
        b"line": _LINE,
    },
    re.VERBOSE,
)
_UP_TO_A_FUNCTION = re.compile(rb"(?:(?![ \t]*+(?:async ++)?def )%s)*+" % _LINE)
_ONE_LINE = re.compile(_LINE)
_KEPT = (b"__init__", b"__getattr__")  # they make fields and lazy exports
_NEWER_SYNTAX = re.compile(
    rb"^[ \t]*+(?:type ++\w|lazy |(?:async ++)?(?:def|class) ++\w++ *+\[)", re.M
)


def parse_skeleton(text: str) -> tuple[ast.Module, Source]:
    """Lines keep their numbers. Raises SyntaxError, though not for one inside a function."""
    data = text.encode(errors="replace") + b"\n"
    try:
        return _parsed(_without_bodies(data))
    except SyntaxError:  # a body may go on, inside brackets, to the left of its `def`
        return _parsed(data)


def _parsed(data: bytes) -> tuple[ast.Module, Source]:
    if not _NEWER_SYNTAX.search(data):
        try:
            return ast.parse(data.decode()), Source(data)
        except SyntaxError:
            pass
    return parse_any_version(data.decode()), Source(data)


def _without_bodies(data: bytes) -> bytes:
    parts: list[bytes] = []
    copied = offset = 0
    while skipped := _UP_TO_A_FUNCTION.match(data, offset):
        found = _FUNCTION.match(data, skipped.end()) or _ONE_LINE.match(data, skipped.end())
        if not found:
            break
        offset = found.end()
        if found.re is _FUNCTION and found["name"] not in _KEPT and found["body"].strip():
            start, end = found.span("body")
            while data.startswith(b"#:", _last_line(data, end) + len(found["indent"]), end):
                end = _last_line(data, end)  # such a comment describes the next field
            filler = b"" if found["doc"] else found["indent"] + b" pass"
            parts += data[copied:start], filler, b"\n" * data.count(b"\n", start, end)
            copied = end
    return b"".join([*parts, data[copied:]])


def _last_line(data: bytes, end: int) -> int:
    return data.rfind(b"\n", 0, end - 1) + 1
