"""Parsing source with pieces masked out, and reading the f-strings and t-strings among them.

A mask has as many lines as the piece that it hides and ends in the same column, so `ast` puts all
else where it really is. The piece is parsed apart and grafted back. Offsets count UTF-8 bytes.
"""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypeVar

WORD = rb"[\w\x80-\xff]"
BLANK = rb"(?:\s|\\\n|#[^\n]*)*+"
# A whole literal as it was before PEP 701, or else the quote that opens an unterminated one.
STRING = b"|".join(
    rb"""Q(?:QQ(?:[^Q\\]++|\\[\s\S]|Q(?!QQ))*+QQQ|(?!QQ)(?:[^Q\\\n]++|\\[\s\S])*+Q|)""".replace(
        b"Q", quote
    )
    for quote in (b'"', b"'")
)

_BLANK = re.compile(BLANK)
_COMMENT_OR_STRING = re.compile(rb"#[^\n]*|" + STRING)
_TOKEN = re.compile(
    rb"#[^\n]*|%s|\\\n|[=!<>]=|[][(){}:!=,\n]|(?<!%s)as(?!%s)" % (STRING, WORD, WORD)
)
_PREFIX = re.compile(rb"(?<!%s)(?:r?[ft]|[ft]r|[ru])\Z" % WORD, re.IGNORECASE)
_CONVERSION = re.compile(rb"!(%s*)%s" % (WORD, BLANK))
_TEXT_STOP = re.compile(rb"""\\N\{[\w -]*\}|\\[^{}]|[{}"'\n]""")
_RAW_TEXT_STOP = re.compile(rb"""\\[^{}]|[{}"'\n]""")
_ESCAPE = re.compile(r"""\\(?:N\{[\w -]*\}|[0-7]{1,3}|[xuU][0-9a-fA-F]*|[\n\\'"abfnrtvN])""")
_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_MAX_OPEN_FIELDS = 149  # CPython's limits
_MAX_SPEC_DEPTH = 2

_Node = TypeVar("_Node", bound=ast.expr)


class Mask(NamedTuple):
    start: int
    end: int
    text: bytes
    graft: Callable[[Any], ast.AST] | None = None  # replaces the `kind` of node that `text` is in
    kind: type[ast.AST] = ast.Constant


class Scan(NamedTuple):
    end: int
    commas: list[int]  # those outside brackets
    masks: list[Mask]


class Source:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._lines = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
        self._strings: dict[int, tuple[int, list[ast.expr]]] = {}
        self._open_fields = 0

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._lines, min(offset, len(self.data)))
        return line, offset - self._lines[line - 1]

    def span(self, node: Any) -> tuple[int, int]:
        first: int = node.lineno
        last: int = node.end_lineno
        return self._lines[first - 1] + node.col_offset, self._lines[last - 1] + node.end_col_offset

    def place(self, node: _Node, start: int, end: int) -> _Node:
        node.lineno, node.col_offset = self.position(start)
        node.end_lineno, node.end_col_offset = self.position(end)
        return node

    def error(self, message: str, offset: int) -> SyntaxError:
        line, column = self.position(offset)
        text = self.data[self._lines[line - 1] : self._lines[line]]
        column = len(text[:column].decode(errors="ignore")) + 1
        return SyntaxError(message, ("<unknown>", line, column, text.decode()))

    def skip_blank(self, offset: int) -> int:
        blank = _BLANK.match(self.data, offset)
        return blank.end() if blank else offset

    def cover(self, start: int, end: int, head: bytes = b"", tail: bytes = b"") -> bytes:
        """Filler of the same shape as a piece of source, on one logical line."""
        if breaks := self.data.count(b"\n", start, end):
            return head + b"\\\n" * breaks + tail.rjust(self.position(end)[1])
        return head + tail.rjust(end - start - len(head))

    def scan(self, offset: int, stops: tuple[bytes, ...]) -> Scan:
        """Read up to the first of `stops`, or a closing bracket, that is outside brackets."""
        opened: list[re.Match[bytes]] = []
        commas: list[int] = []
        masks: list[Mask] = []
        while found := _TOKEN.search(self.data, offset):
            token, (start, offset) = found[0], found.span()
            if token[0] in b"\"'":
                if mask := self.mask_string(found):
                    masks.append(mask)
                    offset = mask.end
            elif token in _CLOSERS:
                opened.append(found)
            elif not opened:
                if token in stops or token in b")]}":
                    return Scan(start, commas, masks)
                if token == b",":
                    commas.append(start)
            elif token in b")]}" and token != _CLOSERS[opener := opened.pop()[0]]:
                message = "closing parenthesis '{}' does not match opening parenthesis '{}'"
                raise self.error(message.format(token.decode(), opener.decode()), start)
        if opened:
            raise self.error(f"'{opened[-1][0].decode()}' was never closed", opened[-1].start())
        return Scan(len(self.data), commas, masks)

    def parse(self, start: int, end: int, masks: list[Mask], head: str = "", tail: str = "") -> Any:
        """The module that `head`, a piece of source and `tail` make, with original positions."""
        pieces: list[bytes] = []
        offset = start
        for mask in masks:
            pieces += self.data[offset : mask.start], mask.text
            offset = mask.end
        text = head + b"".join([*pieces, self.data[offset:end]]).decode() + tail
        line, column = self.position(start)
        column -= len(head)
        try:
            tree = ast.parse(text)
        except SyntaxError as error:
            lines = text.split("\n")
            row = min(max(error.lineno or 1, 1), len(lines)) - 1
            before = lines[row][: max((error.offset or 1) - 1, 0)].encode()
            first, limit = self._lines[line - 1 + row : line + 1 + row]
            offset = first + len(before) + (0 if row else column)
            raise self.error(error.msg, max(start, min(offset, limit - 1))) from None
        except ValueError as error:  # a bad escape, or a name that normalises to a keyword
            raise self.error(str(error), start) from None
        if head:
            nodes: list[Any] = list(ast.walk(tree.body[0]))
            for node in nodes:
                if hasattr(node, "lineno"):
                    node.col_offset += column if node.lineno == 1 else 0
                    node.end_col_offset += column if node.end_lineno == 1 else 0
                    node.lineno += line - 1
                    node.end_lineno += line - 1
        if grafts := [mask for mask in masks if mask.graft]:
            self._graft(tree, grafts)
        return tree

    def expression(self, start: int, end: int, masks: list[Mask]) -> ast.expr:
        node: ast.expr = self.parse(start, end, masks, "(", ")").body[0].value
        if self.span(node)[1] > end:  # it took the added brackets for its own
            if not isinstance(node, ast.Tuple):
                raise self.error("invalid syntax", start)
            last = self.span(node.elts[-1])[1]
            while (after := self.skip_blank(last)) < end:
                last = after + 1
            self.place(node, self.skip_blank(start), last)
        return node

    def _graft(self, tree: ast.Module, masks: list[Mask]) -> None:
        """Descend only into the nodes that hold a mask."""
        starts = [*(self.position(mask.start) for mask in masks), (len(self._lines) + 1, 0)]
        pending: list[ast.AST] = [tree]

        def visit(node: Any) -> Any:
            if hasattr(node, "lineno"):
                first = (getattr(node, "decorator_list", None) or (node,))[0]
                index = bisect_left(starts, (first.lineno, first.col_offset))
                if starts[index] >= (node.end_lineno, node.end_col_offset):
                    return node
                if isinstance(node, masks[index].kind) and (graft := masks[index].graft):
                    node = graft(node)
                    if isinstance(node, ast.expr):
                        return node
            pending.append(node)
            return node

        while pending:
            fields: dict[str, Any] = vars(pending.pop())
            for name, value in fields.items():
                if value.__class__ is list:
                    value[:] = [visit(n) if isinstance(n, ast.AST) else n for n in value]
                elif isinstance(value, ast.AST):
                    fields[name] = visit(value)

    def _prefix(self, quote: int) -> bytes:
        found = _PREFIX.search(self.data, max(quote - 2, 0), quote)
        return found[0].lower() if found else b""

    def mask_string(self, found: re.Match[bytes]) -> Mask | None:
        """For a match of `STRING` that opens an f-string or t-string, a plain string to hide it."""
        at = found.start()
        prefix = self._prefix(at)
        quote = found[0][:1]
        if self.data.startswith(quote * 3, at):
            quote *= 3
        if not prefix.strip(b"ru"):
            if len(found[0]) > 1:
                return None
            if self._open_fields:
                raise self.error("f-string: expecting '}'", at)
            raise self._unterminated("string", quote, at)
        if at not in self._strings:
            self._strings[at] = self._read_text(at + len(quote), quote, prefix, 0)
        start, end = at - len(prefix), self._strings[at][0] + len(quote)
        return Mask(start, end, self.cover(start, end, b"r" + quote[:1], quote[:1]), self._join)

    def _unterminated(self, kind: str, quote: bytes, offset: int) -> SyntaxError:
        triple = "triple-quoted " if len(quote) > 1 else ""
        return self.error(f"unterminated {triple}{kind} literal", offset)

    def _read_text(
        self, start: int, quote: bytes, prefix: bytes, depth: int
    ) -> tuple[int, list[ast.expr]]:
        """The end and the parts of a string's content, or at `depth` > 0 of a format spec."""
        stop = _RAW_TEXT_STOP if b"r" in prefix else _TEXT_STOP
        kind = "t-string" if b"t" in prefix else "f-string"
        parts: list[ast.expr] = []
        offset = rest = start
        while found := stop.search(self.data, offset):
            token, (at, offset) = found[0], found.span()
            closes = self.data.startswith(quote, at)
            if closes or token in b"{}":
                if at > rest:
                    parts.append(self._constant(rest, at, raw=b"r" in prefix))
                if closes or (depth and token == b"}"):
                    return at, parts
                if not depth and self.data.startswith(token, offset):
                    offset += 1
                    parts.append(self.place(ast.Constant(token.decode()), at, offset))
                elif token == b"}":
                    raise self.error(f"{kind}: single '}}' is not allowed", at)
                elif depth > _MAX_SPEC_DEPTH or self._open_fields >= _MAX_OPEN_FIELDS:
                    raise self.error(f"{kind}: expressions nested too deeply", at)
                else:
                    offset = self._read_field(offset, quote, prefix, depth, parts)
                rest = offset
            elif token == b"\n" and len(quote) == 1:
                if depth:
                    raise self.error(f"{kind}: newlines are not allowed in format specifiers", at)
                break
        raise self._unterminated(kind, quote, start - 1)

    def _read_field(
        self, start: int, quote: bytes, prefix: bytes, depth: int, parts: list[ast.expr]
    ) -> int:
        """Add the field whose expression begins at `start` to `parts`, and return its end."""
        data = self.data
        kind = "t-string" if b"t" in prefix else "f-string"
        self._open_fields += 1
        end, _, masks = self.scan(start, (b":", b"!", b"="))
        self._open_fields -= 1
        if end == len(data):
            raise self.error(f"{kind}: expecting '}}'", start - 1)
        if self.skip_blank(start) == end:
            raise self.error(f"{kind}: valid expression required before '{chr(data[end])}'", end)
        field = ast.FormattedValue(self.expression(start, end, masks), -1, None)
        if data.startswith(b"=", end):
            end = self.skip_blank(end + 1)
            echo = _COMMENT_OR_STRING.sub(lambda m: m[0] * (m[0][:1] != b"#"), data[start:end])
            parts.append(self.place(ast.Constant(echo.decode()), start, end))
            if not data.startswith(b":", end):
                field.conversion = ord("r")
        if conversion := _CONVERSION.match(data, end):
            if conversion[1] not in (b"s", b"r", b"a"):
                raise self.error(f"{kind}: invalid conversion character", end + 1)
            field.conversion, end = ord(conversion[1]), conversion.end()
        if data.startswith(b":", end):
            colon = end
            end, spec = self._read_text(colon + 1, quote, prefix, depth + 1)
            field.format_spec = self.place(ast.JoinedStr(_merged(spec)), colon, end)
        if not data.startswith(b"}", end):
            raise self.error(f"{kind}: expecting '}}'", end)
        parts.append(self.place(field, start - 1, end + 1))
        return end + 1

    def _constant(self, start: int, end: int, *, raw: bool) -> ast.Constant:
        text = self.data[start:end].decode()
        if not raw and "\\" in text:
            try:
                text = _ESCAPE.sub(lambda escape: ast.literal_eval(f'"{escape[0]}"'), text)
            except SyntaxError as error:
                raise self.error(error.msg, start) from None
        return self.place(ast.Constant(text), start, end)

    def _join(self, node: ast.Constant) -> ast.expr:
        """What a run of adjacent literals means, when one of them was masked."""
        start, end = self.span(node)
        parts: list[ast.expr] = []
        templates: set[bool] = set()
        offset = start
        while found := _COMMENT_OR_STRING.search(self.data, offset, end):
            at, offset = found.span()
            if found[0].startswith(b"#"):
                continue
            prefix = self._prefix(at)
            templates.add(b"t" in prefix)
            width = 3 if self.data.startswith((b'"""', b"'''"), at) else 1
            if at in self._strings:
                closing, inner = self._strings[at]
                parts += inner
                offset = closing + width
            else:
                text = self._constant(at + width, offset - width, raw=prefix == b"r")
                parts.append(self.place(text, at - len(prefix), offset))
        if len(templates) > 1:
            raise self.error("cannot mix t-string literals with string or bytes literals", start)
        if True in templates:
            name = self.place(ast.Name("Template", ast.Load()), start, start)
            return self.place(ast.Call(name, _field_values(parts), []), start, end)
        return self.place(ast.JoinedStr(_merged(parts)), start, end)


def _merged(parts: list[ast.expr]) -> list[ast.expr]:
    merged: list[ast.expr] = []
    for is_text, group in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        run: list[Any] = list(group)
        if not is_text:
            merged += run
        elif text := "".join(part.value for part in run):
            first, last = run[0], run[-1]
            first.value = text
            first.end_lineno, first.end_col_offset = last.end_lineno, last.end_col_offset
            merged.append(first)
    return merged


def _field_values(parts: list[ast.expr]) -> list[ast.expr]:
    values: list[ast.expr] = []
    for part in parts:
        if isinstance(part, ast.FormattedValue):
            values.append(part.value)
            if isinstance(part.format_spec, ast.JoinedStr):
                values += _field_values(part.format_spec.values)
    return values
