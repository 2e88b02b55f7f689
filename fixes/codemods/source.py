"""A Python file as the codemods see it: nodes, the text that each covers, and edits to that text.

`ast` finds the nodes, since it costs a tenth of libcst and is already loaded. A codemod that needs
concrete syntax or scopes hands libcst only the expression or function concerned.
"""

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from importlib.util import decode_source
from itertools import accumulate
from typing import TypeVar

from ...core.diagnostics import Edit, Place
from ...core.files import SourceFile

Located = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
N = TypeVar("N", bound=ast.expr | ast.stmt)
T = TypeVar("T")

_SIGN = re.compile(r"#[^\n]*|([=!]=|[^\s\\])")


class Unmendable(Exception):
    """The code has a shape that the codemod cannot be sure to get right."""


def require(condition: object) -> None:
    if not condition:
        raise Unmendable


def sole(items: list[T]) -> T:
    require(len(items) == 1)
    return items[0]


class Source:
    """Offsets count characters in `text`, whose line ends are all `\\n`."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines = text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        with warnings.catch_warnings(action="ignore"):
            try:
                self.tree = ast.parse(text)
            except SyntaxError:
                from ...analyzers.python.newer_syntax import parse_any_version

                self.tree = parse_any_version(text)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        found: dict[ast.AST, ast.AST] = {}
        pending: list[ast.AST] = [self.tree]
        for node in pending:
            for child in ast.iter_child_nodes(node):
                found[child] = node
                pending.append(child)
        return found

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """What binds each name, in any scope of the file."""
        found: dict[str, list[ast.AST]] = {}
        for node in self.parents:
            if name := name_bound_by(node):
                found.setdefault(name, []).append(node)
        return found

    @cached_property
    def bindings_by_scope(self) -> dict[tuple[ast.AST, str], list[ast.AST]]:
        found: dict[tuple[ast.AST, str], list[ast.AST]] = {}
        for name, nodes in self.bindings.items():
            for node in nodes:
                found.setdefault((self.scope_of(node), name), []).append(node)
        return found

    @cached_property
    def _by_line(self) -> dict[int, list[ast.expr | ast.stmt]]:
        found: dict[int, list[ast.expr | ast.stmt]] = {}
        for node in self.parents:
            if isinstance(node, ast.expr | ast.stmt):
                found.setdefault(node.lineno, []).append(node)
        return found

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope_of(self, node: ast.AST) -> ast.AST:
        scopes = (a for a in self.ancestors(node) if isinstance(a, Definition | ast.Lambda))
        return next(scopes, self.tree)

    def constant(self, bindings: list[ast.AST], *scopes: ast.AST) -> str | None:
        """The text of a name whose sole binding assigns it a literal, in one of the scopes."""
        if len(bindings) != 1 or self.scope_of(bindings[0]) not in scopes:
            return None
        match self.parents[bindings[0]]:
            case (
                ast.Assign(value=ast.Constant(str(text)))
                | ast.AnnAssign(value=ast.Constant(str(text)))
            ):
                return text
            case _:
                return None

    def nodes_at(self, place: Place, *kinds: type[N]) -> list[N]:
        """Outermost first: every call in `a.b().c()` starts at the same place."""
        offset = self.line_start(place.line) + place.column - 1
        return [
            node
            for node in self._by_line.get(place.line, ())
            if isinstance(node, kinds)
            and self.start(node) == offset
            # Positions inside an f-string are not reliable before Python 3.12.
            and not any(isinstance(outer, ast.JoinedStr) for outer in self.ancestors(node))
        ]

    def line_start(self, number: int) -> int:
        return self._starts[number - 1]

    def line_end(self, number: int) -> int:
        return self._starts[number] - 1

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._starts, offset)
        return line, offset - self.line_start(line) + 1

    def start(self, node: Located) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Located) -> int:
        return self._offset(last_line(node), node.end_col_offset or 0)

    def _offset(self, line: int, byte: int) -> int:
        return self.line_start(line) + len(self.lines[line - 1].encode()[:byte].decode())

    def code(self, node: Located) -> str:
        return self.text[self.start(node) : self.end(node)]

    def indent(self, number: int) -> str:
        line = self.lines[number - 1]
        return line[: len(line) - len(line.lstrip())]

    def starts_line(self, node: Located) -> bool:
        return not self.text[self.line_start(node.lineno) : self.start(node)].strip()

    def ends_line(self, node: Located) -> bool:
        """But for a comma and a comment."""
        rest = self.signs(self.end(node), self.line_end(last_line(node)))
        return [sign[0] for sign in rest] in ([], [","])

    def signs(self, start: int, end: int) -> list[re.Match[str]]:
        """The brackets, commas and operators in a gap between two nodes."""
        return [found for found in _SIGN.finditer(self.text, start, end) if found[1]]

    def edit(self, start: int, end: int, text: str = "") -> Edit:
        return Edit(self.path, *self.position(start), *self.position(end), text)

    def insert(self, offset: int, text: str) -> Edit:
        return self.edit(offset, offset, text)

    def replace(self, node: Located, text: str) -> Edit:
        return self.edit(self.start(node), self.end(node), text)


def parsed(file: SourceFile) -> Source:
    return _parsed(file.path, file.data)


@lru_cache(maxsize=8)
def _parsed(path: str, data: bytes) -> Source:
    return Source(path, decode_source(data))


def last_line(node: Located) -> int:
    return node.end_lineno or node.lineno


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c` and `a.b.c(...)`."""
    match node:
        case ast.Call(func):
            return last_name(func)
        case ast.Name(name) | ast.Attribute(attr=name):
            return name
        case _:
            return ""


def names_in(*nodes: ast.AST) -> set[str]:
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}


def name_bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, Definition | ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
        return node.name
    return None


def walk_eagerly(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run when this one does: all but the bodies of functions."""
    yield node
    if isinstance(node, Function):
        children = [*node.decorator_list, node.args, *([node.returns] if node.returns else [])]
    else:
        children = [node.args] if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node)
    for child in children:
        yield from walk_eagerly(child)
