"""The compact syntax tree that is cached for each Python file.

Bodies stay encoded until someone asks for them, so a run pays only for the code that it follows.
Columns count characters from 1.
"""

from __future__ import annotations

from enum import IntEnum, IntFlag
from functools import cached_property
from itertools import count
from typing import Literal

import msgspec

from ...core.diagnostics import Suppression
from .words import Words

_TAGS = count()


def _next_tag(class_name: str) -> int:
    """One byte on disk, where the class's name would be most of the cache."""
    return next(_TAGS)


class Node(msgspec.Struct, array_like=True, tag=_next_tag, eq=False, gc=False):
    pass


class Const(Node):
    value: str | int | float | bool | None


class Bytes(Node):
    latin1: str


class Name(Node):
    id: str


class Attr(Node):
    value: Expr
    name: str


class Call(Node):
    func: Expr
    args: list[Expr]
    keywords: list[tuple[str | None, Expr]]  # no name for `**mapping`
    line: int
    column: int


class Star(Node):
    value: Expr


class Subscript(Node):
    value: Expr
    index: Expr


class Slice(Node):
    parts: list[Expr]


class BinOp(Node):
    op: str
    left: Expr
    right: Expr


class BoolOp(Node):
    op: Literal["and", "or"]
    values: list[Expr]


class Unary(Node):
    """Also an f-string field that has a conversion or a format spec, as the operator `format`."""

    op: str
    value: Expr
    template: str = ""  # for `format`, the f-string's field as `str.format` would write it


class Compare(Node):
    op: str
    left: Expr
    right: Expr
    line: int
    column: int


class IfExp(Node):
    test: Expr
    body: Expr
    orelse: Expr


class FString(Node):
    parts: list[Expr]


class Sequence(Node):
    kind: Literal["list", "tuple", "set"]
    items: list[Expr]


class Mapping(Node):
    pairs: list[tuple[Expr | None, Expr]]  # no key for `**mapping`


class Clause(Node):
    target: Expr
    iterable: Expr
    tests: list[Expr]


class Comprehension(Node):
    key: Expr | None  # only a dict comprehension has one
    element: Expr
    clauses: list[Clause]


class Lambda(Node):
    function: FunctionDef


class Await(Node):
    value: Expr


class Yield(Node):
    value: Expr
    delegates: bool


class Walrus(Node):
    name: str
    value: Expr


Expr = (
    Const | Bytes | Name | Attr | Call | Star | Subscript | Slice | BinOp | BoolOp | Unary
    | Compare | IfExp | FString | Sequence | Mapping | Comprehension | Lambda | Await | Yield
    | Walrus
)  # fmt: skip


class Assign(Node):
    targets: list[Expr]
    value: Expr | None  # none for a bare annotation
    annotation: Expr | None
    line: int
    column: int


class AugAssign(Node):
    target: Expr
    op: str
    value: Expr
    line: int


class Evaluate(Node):
    value: Expr
    line: int


class Return(Node):
    value: Expr
    line: int


class Raise(Node):
    value: Expr | None
    line: int


class Assert(Node):
    test: Expr
    line: int


class Jump(Node):
    kind: Literal["break", "continue"]


class Declare(Node):
    kind: Literal["global", "nonlocal"]
    names: list[str]


class If(Node):
    """Also each case of a `match`."""

    test: Expr
    body: list[Stmt]
    orelse: list[Stmt]
    line: int


class For(Node):
    target: Expr
    iterable: Expr
    body: list[Stmt]
    orelse: list[Stmt]
    line: int


class While(Node):
    test: Expr
    body: list[Stmt]
    orelse: list[Stmt]
    line: int


class With(Node):
    items: list[tuple[Expr, Expr | None]]
    body: list[Stmt]
    line: int
    column: int


class Except(Node):
    types: list[Expr]
    name: str | None
    body: list[Stmt]
    line: int
    column: int


class Try(Node):
    body: list[Stmt]
    handlers: list[Except]
    orelse: list[Stmt]
    final: list[Stmt]


class ImportContext(IntFlag):
    TOP = 0
    IN_FUNCTION = 1
    TYPE_CHECKING = 2
    OPTIONAL = 4  # under `except ImportError`, or the fallback in it


class Import(Node):
    """One imported name. `import a.b` has no `name`; `from . import *` has the name `*`."""

    module: str
    level: int
    name: str | None
    alias: str | None
    context: int  # ImportContext bits
    line: int
    column: int


class ParameterKind(IntEnum):
    POSITIONAL = 0
    KEYWORD = 1
    ARGS = 2
    KWARGS = 3


class Parameter(Node):
    name: str
    kind: ParameterKind
    annotation: Expr | None
    default: Expr | None


class Decorator(Node):
    value: Expr
    line: int
    column: int


SECRET_WORD = "<secret>"


class Block(msgspec.Struct, array_like=True, tag=_next_tag, eq=False, dict=True):
    """A body of statements. The words of nested definitions count as its own."""

    encoded: bytes  # a decoder would have to walk through a `Raw` to find its end
    words: Words

    @property
    def is_open(self) -> bool:
        return "body" in self.__dict__

    @cached_property
    def body(self) -> list[Stmt]:
        return _statements.decode(self.encoded)


class FunctionDef(Block):
    name: str
    parameters: list[Parameter]
    returns: Expr | None
    decorators: list[Decorator]
    is_async: bool
    is_generator: bool
    line: int
    column: int
    end_line: int


class ClassDef(Block):
    name: str
    bases: list[Expr]
    keywords: list[tuple[str | None, Expr]]
    decorators: list[Decorator]
    line: int
    column: int


Stmt = (
    Assign | AugAssign | Evaluate | Return | Raise | Assert | Jump | Declare | If | For | While
    | With | Try | Import | FunctionDef | ClassDef
)  # fmt: skip


class SyntaxProblem(Node):
    message: str
    line: int = 1
    column: int = 1


class FileFacts(Block):
    """All that is known of one file from its content alone."""

    top_words: Words  # the words of the code that runs on import
    imports: list[Import]
    functions: frozenset[str]  # the name of every function and method
    suppressions: list[Suppression]
    problem: SyntaxProblem | None


_statements = msgspec.msgpack.Decoder(list[Stmt])
