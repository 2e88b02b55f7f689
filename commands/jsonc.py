"""Edits to JSON with comments that keep every other byte. It is parsed as a JavaScript object."""

import json
import re
from collections.abc import Sequence

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_BOM = "\ufeff"


class Document:
    """Raises ValueError where the text is not an object, or a path leads through anything else."""

    def __init__(self, text: str) -> None:
        self._bom = _BOM * text.startswith(_BOM)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        body = text.removeprefix(_BOM)
        indented = re.search(r'(?m)^([ \t]+)"', body)
        self._step = indented[1] if indented else "  "
        self._parse(b"(%s\n)" % (body if body.strip() else "{}" + self._newline).encode())

    def _parse(self, source: bytes) -> None:
        self._source = source
        node = (
            Parser(Language(tree_sitter_typescript.language_typescript())).parse(source).root_node
        )
        if node.has_error:
            raise ValueError("it is not valid JSON")
        for _ in range(3):  # the statement, its parentheses, and what they hold
            (node,) = _members(node)
        self._top = node

    @property
    def text(self) -> str:
        return self._bom + self._source[1:-2].decode()

    def source_of(self, path: Sequence[str]) -> str | None:
        node, missing = self._find(path)
        return None if missing else (node.text or b"").decode()

    def set(self, path: Sequence[str], value: object) -> None:
        node, missing = self._find(path)
        if not missing:
            self._replace(node.start_byte, node.end_byte, json.dumps(value, ensure_ascii=False))
            return
        for key in reversed(missing):
            value = {key: value}
        line = self._source[self._source.rfind(b"\n", 0, node.start_byte) + 1 :].decode()
        margin = line[: len(line) - len(line.lstrip(" \t"))]
        _, *lines, _ = json.dumps(value, indent=self._step, ensure_ascii=False).split("\n")
        added = "".join(self._newline + margin + line for line in lines)
        # Put first, the new member needs no comma on a line of the user's.
        start = node.start_byte + 1
        if _members(node):
            added += ","
        if not re.match(rb"[ \t]*\r?\n", self._source[start:]):
            added += self._newline + margin + self._step * bool(node.named_children)
        self._replace(start, start, added)

    def _find(self, path: Sequence[str]) -> tuple[Node, Sequence[str]]:
        """The deepest value on the path, and the rest of the path."""
        node = self._top
        for depth, key in enumerate(path):
            if node.type != "object" or any(pair.type != "pair" for pair in _members(node)):
                place = f"`{path[depth - 1]}`" if depth else "it"
                raise ValueError(f"{place} is not an object")
            pairs = map(_members, _members(node))
            values = {json.loads(name.text or b""): value for name, value in pairs}
            if key not in values:
                return node, path[depth:]
            node = values[key]
        return node, ()

    def _replace(self, start: int, end: int, text: str) -> None:
        self._parse(self._source[:start] + text.encode() + self._source[end:])


def _members(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]
