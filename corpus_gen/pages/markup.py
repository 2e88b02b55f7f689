"""Headings and blocks of code in Markdown, reStructuredText, and the mix that docstrings are.

No parser for one of these reads the others, and a README seldom says which it is in.
"""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,})(.*)")
_HASHES = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r"""([=\-~^"*+#])\1{2,}""")
_DIRECTIVE = re.compile(r"\s*\.\. +(code-block|code|sourcecode|testcode|doctest)::\s*(\S*)")
_OPTION = re.compile(r"\s*:[\w-]+:(\s|$)")
_PROMPT = re.compile(r"\s*>>>( |$)")
_LANGUAGE = re.compile(r"(?:\{code(?:-block)?\})?[\s{.]*([\w+-]*)")


class Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


class Block(NamedTuple):
    """Lines count from 0, and `end` is the first one after it."""

    start: int
    end: int
    language: str
    """In lower case; empty where the page does not say."""
    options: str
    code: str


def scan(lines: list[str], *, is_markdown: bool) -> Iterator[Heading | Block]:
    underlines = ["=", "-"] if is_markdown else []  # otherwise their order of use gives the levels
    at = 0
    while at < len(lines):
        found = (
            _fenced(lines, at, is_markdown)
            or _indented(lines, at)
            or _session(lines, at)
            or _heading(lines, at, underlines)
        )
        if found:
            yield found
        at = found.end if found else at + 1


def _fenced(lines: list[str], at: int, is_markdown: bool) -> Block | None:
    opening = _FENCE.match(lines[at])
    if not opening or (opening[1][0] == "~" and not (is_markdown or opening[2].strip())):
        return None
    fence, end = opening[1], at + 1
    while end < len(lines) and not _closes(lines[end].strip(), fence):
        end += 1
    language = _LANGUAGE.match(opening[2].strip())
    assert language
    code = dedent("\n".join(lines[at + 1 : end]))
    return Block(at, end + 1, language[1].lower(), opening[2], code)


def _closes(line: str, fence: str) -> bool:
    return line.startswith(fence) and not line.strip(fence[0])


def _indented(lines: list[str], at: int) -> Block | None:
    """A directive's body, or the literal block after a paragraph that ends in `::`."""
    line = lines[at].strip()
    directive = _DIRECTIVE.match(line)
    if not directive and (not line.endswith("::") or line.startswith((".. ", ">>>"))):
        return None
    depth, first = _indent(lines[at]), at + 1
    while directive and first < len(lines) and _OPTION.match(lines[first]):
        first += 1
    end = first
    while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) > depth):
        end += 1
    code = dedent("\n".join(lines[first:end]))
    if not code.strip():
        return None
    if not directive:
        return Block(first, end, "", "", code)
    language = "python" if directive[1] in ("testcode", "doctest") else directive[2].lower()
    return Block(at, end, language, " ".join(lines[at + 1 : first]), code)


def _session(lines: list[str], at: int) -> Block | None:
    if not _PROMPT.match(lines[at]):
        return None
    end = at + 1
    while end < len(lines) and not _FENCE.match(lines[end]):
        if not lines[end].strip() and not (end + 1 < len(lines) and _PROMPT.match(lines[end + 1])):
            break
        end += 1
    return Block(at, end, "pycon", "", dedent("\n".join(lines[at:end])))


def _heading(lines: list[str], at: int, underlines: list[str]) -> Heading | None:
    line = lines[at].rstrip()
    if hashes := _HASHES.match(line):
        return Heading(at, at + 1, len(hashes[1]), hashes[2].removesuffix(f" {hashes[1]}"))
    overlined = bool(_UNDERLINE.fullmatch(line))
    title = at + overlined
    if title + 1 >= len(lines) or (at and lines[at - 1].strip()) or not lines[title].strip():
        return None
    below = lines[title + 1].rstrip()
    if not _UNDERLINE.fullmatch(below) or (overlined and below != line):
        return None
    style = below[0] * (1 + overlined)
    if style not in underlines:
        underlines.append(style)
    return Heading(at, title + 2, underlines.index(style) + 1, lines[title].strip())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
