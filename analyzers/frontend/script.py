"""A file's script, parsed, with positions as an editor shows them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate

import tree_sitter_typescript as grammars
from tree_sitter import Language, Node, Parser

from ...core.files import SourceFile
from .nodes import Position

TYPE_SYNTAX = frozenset(
    {"type_annotation", "type_arguments", "type_query", "type_alias_declaration"}
    | {"interface_declaration", "ambient_declaration", "nested_type_identifier"}
)
# What is never closed takes the rest, or each later opening would be followed to the end again.
_BLOCK = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"""|<script(?=[\s>])((?:"[^"]*"|'[^']*'|[^'"<>])*+)(?<!/)>(?:(.*?)</script\s*>|.*)""",
    re.S,
)
_LANGUAGE = re.compile(r"""\b(?:lang|type)=["']?(?:text/|application/)?([\w+-]+)""")
_DIALECTS = {"typescript": "ts", "javascript": "js", "module": "js", "mts": "ts", "cts": "ts"}


@cache
def _parser(with_jsx: bool) -> Parser:
    return Parser(Language(grammars.language_tsx() if with_jsx else grammars.language_typescript()))


class Script:
    def __init__(self, file: SourceFile) -> None:
        self.text = re.sub(r"\r\n?", "\n", file.data.decode("utf-8-sig", errors="replace"))
        code, suffix = self.text, file.path.rpartition(".")[2]
        dialect = _DIALECTS.get(suffix, suffix)
        self.markup = ""
        if suffix in ("vue", "svelte"):
            code, dialect = _scripts_of(self.text)
            self.markup = _BLOCK.sub("", self.text)
        self.is_typescript = dialect in ("ts", "tsx")
        self.code = code.encode()
        self.root = _parser(dialect != "ts").parse(self.code).root_node
        self._lines = [0, *accumulate(len(line) + 1 for line in self.code.split(b"\n"))]
        self._parents: dict[int, Node | None] = {}

    def position(self, offset: int) -> Position:
        line = bisect_right(self._lines, offset)
        start, trailing = self._lines[line - 1], self._trailing_bytes
        extra = bisect_left(trailing, offset) - bisect_left(trailing, start)
        return line, offset - start - extra + 1

    @cached_property
    def _trailing_bytes(self) -> list[int]:
        """The offsets of those that start no character."""
        found = () if self.code.isascii() else re.finditer(rb"[\x80-\xbf]", self.code)
        return [byte.start() for byte in found]

    def ancestors(self, node: Node) -> Iterator[Node]:
        """Remembered, since tree-sitter finds a parent by descending from the root."""
        while True:
            if node.id not in self._parents:
                self._parents[node.id] = node.parent
            if (parent := self._parents[node.id]) is None:
                return
            yield (node := parent)

    def text_of(self, node: Node | None) -> str:
        return self.code[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def name_in(self, node: Node, field: str) -> str:
        """The identifier or string in that field, without quotes."""
        return self.text_of(node.child_by_field_name(field)).strip("'\"")


def _scripts_of(component: str) -> tuple[str, str]:
    """The component with all but its scripts blanked, so that positions stay; and their dialect."""
    pieces: list[str] = []
    dialect, end = "js", 0
    for block in _BLOCK.finditer(component):
        named = _LANGUAGE.search(block[1] or "")
        language = _DIALECTS.get(named[1], named[1]) if named else "js"
        if block[2] is not None and language in ("js", "jsx", "ts", "tsx"):
            pieces += (re.sub(r"[^\n]", " ", component[end : block.start(2)]), block[2])
            dialect, end = (dialect if language == "js" else language), block.end(2)
    return "".join(pieces), dialect


def parts_of(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def has_keyword(node: Node, keyword: str) -> bool:
    return any(child.type == keyword for child in node.children)


def descendants(node: Node, skipping: frozenset[str] = frozenset()) -> Iterator[Node]:
    """The named nodes below, in source order. Those of a skipped type are given but not entered."""
    pending = node.named_children[::-1]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in skipping:
            pending += node.named_children[::-1]
