"""What is cached for each script: its imports, and the expressions that its calls depend on."""

from __future__ import annotations

import msgspec

from ...core.diagnostics import Suppression

Position = tuple[int, int]  # line and column, counting characters from 1


class Node(msgspec.Struct, array_like=True, tag=True, gc=False):
    pass


class Opaque(Node):
    """Known only at run time. Its name hints at what it holds."""

    name: str = ""


class Text(Node):
    value: str
    start: Position | None = None  # given where the source spells exactly this, on one line


class Join(Node):
    parts: list[Expr]


class Either(Node):
    options: list[Expr]
    is_fallback: bool = False  # `a ?? b`: the first that is set


class Object(Node):
    fields: list[tuple[str | None, Expr]]  # no key for a spread


class Global(Node):
    name: str


class Local(Node):
    binding: int


class Imported(Node):
    source: str
    name: str  # `*` for the module itself


class Parameter(Node):
    function: int
    position: int
    name: str
    default: Expr | None


class Member(Node):
    value: Expr
    name: str


class Apply(Node):
    callee: Expr
    arguments: list[Expr]


class Function(Node):
    id: int
    returns: list[Expr]


Expr = (
    Opaque | Text | Join | Either | Object | Global | Local | Imported | Parameter | Member | Apply
    | Function
)  # fmt: skip


class Call(Node):
    apply: Apply
    start: Position
    callee_end: Position
    has_type_arguments: bool
    function: int  # the one that holds it; -1 at the top


class Import(Node):
    """Also a re-export, `import()` and `require()`."""

    source: str
    start: Position
    end: Position
    is_type_only: bool
    names: list[tuple[str, str]]  # as exported there, and as called here
    is_declaration: bool = True


class Problem(Node):
    message: str
    start: Position = (1, 1)


class ScriptFacts(msgspec.Struct, array_like=True):
    imports: list[Import] = []
    exports: dict[str, Expr] = {}
    exported_types: list[str] = []
    reexports: list[str] = []  # the sources of `export *`
    bindings: dict[int, Expr] = {}
    calls: list[Call] = []
    base_urls: list[tuple[Expr, Expr]] = []  # `client.defaults.baseURL = value`: client and value
    suppressions: list[Suppression] = []
    is_typescript: bool = False
    is_generated: bool = False
    problem: Problem | None = None
