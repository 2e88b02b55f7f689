"""One Python file to its facts."""

import ast
import io
import re
import tokenize
import warnings
from contextlib import suppress
from importlib.util import decode_source
from itertools import islice

import msgspec

from ...core.diagnostics import Suppression
from ...core.files import SourceFile
from ...core.suppressions import MARK, suppressions_in
from .lower_statements import Lowering
from .nodes import FileFacts, SyntaxProblem
from .words import Words

MAX_TOKENS = 1_000_000  # Python's parser needs up to a kilobyte for each
_encode = msgspec.msgpack.Encoder().encode


def extract(file: SourceFile) -> FileFacts:
    if file.problem:
        return _unreadable(SyntaxProblem(f"The file cannot be read: {file.problem}"))
    if b"\0" in file.data:
        return _unreadable(SyntaxProblem("The file is not text in UTF-8: it holds NUL bytes"))
    if _has_too_many_tokens(file.data):
        return _unreadable(
            SyntaxProblem(f"The file has more than the limit of {MAX_TOKENS:,} tokens")
        )
    try:
        text = decode_source(file.data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return _unreadable(SyntaxProblem(f"The file is not valid {error.encoding}", line))
    except (SyntaxError, LookupError, ValueError) as error:
        return _unreadable(SyntaxProblem(f"The file cannot be decoded: {error}"))
    try:
        lowering = Lowering(text)
        encoded, words = lowering.block(parse_module(text).body)
    except SyntaxError as error:
        place = max(error.lineno or 1, 1), max(error.offset or 1, 1)
        return _unreadable(SyntaxProblem(f"Syntax error: {error.msg}", *place))
    except (RecursionError, MemoryError):
        return _unreadable(SyntaxProblem("The code is nested too deeply to be analysed"))
    except ValueError as error:
        return _unreadable(SyntaxProblem(f"Syntax error: {error}"))
    top_words, functions = Words.of(lowering.top_words), frozenset(lowering.functions)
    return FileFacts(
        encoded, words, top_words, lowering.imports, functions, _suppressions(text), None
    )


def _has_too_many_tokens(data: bytes) -> bool:
    if len(data) <= MAX_TOKENS:
        return False
    from .masked_source import STRING, WORD

    tokens = re.finditer(rb"#[^\n]*|%s|%s++|\\?[^ \t\r]" % (STRING, WORD), data)
    return any(islice(tokens, MAX_TOKENS, None))


def _unreadable(problem: SyntaxProblem) -> FileFacts:
    none = Words("")
    return FileFacts(_encode([]), none, none, [], frozenset(), [], problem)


def parse_module(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError:
            from .newer_syntax import parse_any_version

            return parse_any_version(text)


def _suppressions(text: str) -> list[Suppression]:
    found: list[Suppression] = []
    if MARK in text:
        with suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(text).readline):
                if token.type == tokenize.COMMENT:
                    found += suppressions_in(token.string, token.start[0], token.start[1] + 1)
    return found
