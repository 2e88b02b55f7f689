"""Syntax errors that are beyond doubt. The grammar also flags valid code, so it never decides."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from .nodes import Problem
from .script import Script

_CONFLICT = re.compile(
    rb"^<{7} .*\n(?:(?!<{7} |={7}\n).*\n)*+={7}\n(?:(?![<>]{7} ).*\n)*+>{7} ", re.M
)
_TEMPLATE_TAG = re.compile(rb"\{%|<%|<\?")  # the file is rendered before anything parses it
_TEXT = frozenset({"string", "regex", "comment", "jsx_text", "string_fragment"})
_NOT_CODE = re.compile(
    rb"//.*|/\*(?s:.*?)(?:\*/|\Z)|`(?:\\.|[^`\\])*`"
    rb"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    rb"|(?<![<\w)\]])/(?![\s>])(?:\\.|\[[^\]\n]*\]|[^/\\\n\[])+/"
)
_NEVER_ADJACENT = frozenset({("=", ";"), ("=", ")"), ("(", ","), ("const", "="), ("=>", ";")})


def sure_problem(script: Script) -> Problem | None:
    if not script.root.has_error or _TEMPLATE_TAG.search(script.code):
        return None
    if conflict := _CONFLICT.search(script.code):
        return _problem(script, "an unresolved merge conflict", conflict.start())
    # Recovery may take text for tokens or tokens for text, so a plain scan must agree with it.
    bare = _NOT_CODE.sub(lambda text: b'"' * len(text[0]), script.code)
    tokens = [*_tokens(script.root)]
    for first, second in pairwise(tokens):
        written = bare[first.start_byte : second.end_byte].replace(b" ", b"")
        pair = (first.type, second.type)
        if pair in _NEVER_ADJACENT and written == "".join(pair).encode():
            return _problem(script, f"`{second.type}` follows `{first.type}`", second.start_byte)
    for opening, closing in ("{}", "()", "[]"):
        counts = {
            x.count(opening.encode()) - x.count(closing.encode()) for x in (script.code, bare)
        }
        unclosed: list[Node] = []
        unopened: list[Node] = []
        for token in tokens:
            if token.type.lstrip("$") == opening:
                unclosed.append(token)
            elif token.type == closing and unclosed:
                unclosed.pop()
            elif token.type == closing:
                unopened.append(token)
        excess = len(unclosed) - len(unopened)
        if excess and counts == {excess}:
            token = (unclosed if excess > 0 else unopened)[-1]
            return _problem(script, f"`{token.type}` has no partner", token.start_byte)
    return None


def _problem(script: Script, what: str, offset: int) -> Problem:
    return Problem(f"Syntax error: {what}", script.position(offset))


def _tokens(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.child_count and node.type not in _TEXT:
            pending += node.children[::-1]
        elif not node.is_missing:
            yield node
