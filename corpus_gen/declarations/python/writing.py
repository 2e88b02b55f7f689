"""Pieces of a syntax tree as the text of a declaration."""

import ast
import re
from collections.abc import Callable
from inspect import cleandoc
from typing import Any

from ....analyzers.python.masked_source import Source
from ..records import Signature

Function = ast.FunctionDef | ast.AsyncFunctionDef

_LONGEST_VALUE = 240
_LONGEST_TYPE = 4_000
_TYPE_PARAMETERS = re.compile(rb"(?:async\s+)?(?:def|class|type)\s+[\w\x80-\xff]+\s*\[")
_TYPE_STATEMENT = re.compile(rb"type\s+[^\s=:]")
_FIELD_COMMENT = re.compile(rb"[ \t]*#: ?(.*)")


def dotted(node: ast.expr | None) -> str:
    """`a.b` for `a.b`, `a.b[c]` and `"a.b"`; empty for anything else."""
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute:
        return f"{owner}.{node.attr}" if (owner := dotted(node.value)) else ""
    if type(node) is ast.Subscript:
        return dotted(node.value)
    text = string_of(node) or ""
    return text if text.replace(".", "").isidentifier() else ""


def last_name(node: ast.expr | None) -> str:
    return dotted(node.func if type(node) is ast.Call else node).rpartition(".")[2]


def string_of(node: ast.AST | None) -> str | None:
    if type(node) is ast.Constant and type(node.value) is str:
        return node.value if node.value.isascii() else node.value.encode(errors="replace").decode()
    return None


def docstring(body: list[ast.stmt], at: int = 0) -> str:
    """As written: it is dedented only when it is shown."""
    first = body[at] if at < len(body) else None
    return string_of(first.value) or "" if type(first) is ast.Expr else ""


class _WithoutDocs(ast.NodeTransformer):
    def __init__(self) -> None:
        self.notes: list[str] = []

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if last_name(node.value) != "Annotated" or type(node.slice) is not ast.Tuple:
            return node
        kept: list[ast.expr] = []
        for item in node.slice.elts:
            if type(item) is ast.Call and last_name(item) in ("Doc", "doc") and kept:
                self.notes += (cleandoc(string_of(text) or "") for text in item.args)
            else:
                kept.append(item)
        node.slice.elts = kept
        return kept[0] if len(kept) == 1 else node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        text = string_of(node)
        return ast.Constant(" ".join(text.split())) if text and "\n " in text else node


class Writer:
    def __init__(self, source: Source, conceal: Callable[[str], str] | None) -> None:
        self._source = source
        self._data = source.data
        self.conceal = conceal or str

    def text(self, node: ast.expr, most: int = _LONGEST_TYPE) -> str:
        """On one line, or `...` if it is too long."""
        start, end = self._source.span(node)
        if end - start > most * 4:
            return "..."
        is_plain = node.lineno == node.end_lineno and type(node) is not ast.NamedExpr
        text = self._data[start:end].decode() if is_plain else ast.unparse(node)
        return text if len(text) <= most else "..."

    def value(self, node: ast.expr) -> str:
        text = self.text(node, _LONGEST_VALUE)
        return f"{self.text(node.func)}(...)" if text == "..." and type(node) is ast.Call else text

    def annotation(self, node: ast.expr, name: str, notes: dict[str, str]) -> str:
        if type(node) is ast.Name:
            return node.id
        start, end = self._source.span(node)
        if self._data.find(b"oc(", start, end) < 0:
            return self.text(node)
        remover = _WithoutDocs()
        text = ast.unparse(remover.visit(node))
        if remover.notes:
            notes[name] = "\n".join(remover.notes)
        return text

    def head(self, node: Function | ast.ClassDef, keyword: str) -> str:
        decorators = "".join(f"@{self._decorator(each)}\n" for each in node.decorator_list)
        return f"{decorators}{keyword} {node.name}{self.type_parameters(node) or ''}"

    def _decorator(self, node: ast.expr) -> str:
        return self.conceal(self.value(node)) if type(node) is ast.Call else self.text(node)

    def type_parameters(self, node: ast.stmt) -> str | None:
        """The parser drops them, so they are taken from the text."""
        if not (found := _TYPE_PARAMETERS.match(self._data, self._source.span(node)[0])):
            return None
        inside = self._data[found.end() : self._source.scan(found.end(), ()).end]
        return f"[{' '.join(re.sub(rb'#.*', b'', inside).decode().split())}]"

    def is_type_statement(self, node: ast.stmt) -> bool:
        return _TYPE_STATEMENT.match(self._data, self._source.span(node)[0]) is not None

    def class_head(self, node: ast.ClassDef) -> str:
        bases = [*map(self.value, node.bases)]
        bases += (f"{f'{k.arg}=' if k.arg else '**'}{self.value(k.value)}" for k in node.keywords)
        return self.head(node, "class") + (f"({', '.join(bases)})" if bases else "")

    def signature(self, node: Function) -> Signature:
        arguments, notes = node.args, dict[str, str]()
        positional = arguments.posonlyargs + arguments.args
        defaults: list[Any] = [None] * (len(positional) - len(arguments.defaults))
        pairs = zip(positional, defaults + arguments.defaults, strict=True)
        parameters = [self._parameter(each, default, notes) for each, default in pairs]
        if arguments.posonlyargs:
            parameters.insert(len(arguments.posonlyargs), "/")
        if arguments.vararg:
            parameters.append("*" + self._parameter(arguments.vararg, None, notes))
        elif arguments.kwonlyargs:
            parameters.append("*")
        for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            parameters.append(self._parameter(each, default, notes))
        if arguments.kwarg:
            parameters.append("**" + self._parameter(arguments.kwarg, None, notes))
        returns = self.annotation(node.returns, "return", notes) if node.returns else ""
        head = self.head(node, "def" if type(node) is ast.FunctionDef else "async def")
        return Signature(head, parameters, returns, notes)

    def _parameter(self, node: ast.arg, default: ast.expr | None, notes: dict[str, str]) -> str:
        text = node.arg
        if node.annotation:
            text = f"{text}: {self.annotation(node.annotation, text, notes)}"
        if default is None:
            return text
        return self.conceal(f"{text}{' = ' if node.annotation else '='}{self.value(default)}")

    def comment_above(self, node: ast.stmt) -> str:
        """Sphinx's `#:` lines."""
        end = self._source.span(node)[0] - node.col_offset - 1
        lines: list[str] = []
        while end > 0:
            start = self._data.rfind(b"\n", 0, end) + 1
            if not (found := _FIELD_COMMENT.match(self._data, start, end)):
                break
            lines.append(found[1].decode())
            end = start - 1
        return "\n".join(reversed(lines))

    def lines(self, node: ast.stmt) -> bytes:
        start, end = self._source.span(node)
        return self._data[start : self._data.find(b"\n", end)]
