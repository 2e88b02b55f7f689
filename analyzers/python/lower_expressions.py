"""`ast` expressions to compact nodes."""

import ast
import re
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from . import nodes as n

OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.MatMult: "@", ast.Div: "/", ast.FloorDiv: "//",
    ast.Mod: "%", ast.Pow: "**", ast.LShift: "<<", ast.RShift: ">>", ast.BitOr: "|",
    ast.BitXor: "^", ast.BitAnd: "&", ast.Not: "not", ast.USub: "-", ast.UAdd: "+",
    ast.Invert: "~", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in",
}  # fmt: skip
NONE = n.Const(None)
OPAQUE = n.Name("Ellipsis")
_CONTINUATION_BYTE = re.compile(rb"[\x80-\xbf]")


class ExpressionLowering:
    """Also gathers the words of the block that is being lowered."""

    def __init__(self, text: str) -> None:
        self.words: set[str] = set()
        self.imported_as: dict[str, str] = {}
        self.yields = False
        self._wide_lines = {
            number: [match.start() for match in _CONTINUATION_BYTE.finditer(line.encode())]
            for number, line in enumerate(() if text.isascii() else text.split("\n"), 1)
            if not line.isascii()
        }

    def column(self, node: ast.expr | ast.stmt | ast.ExceptHandler) -> int:
        """`ast` counts bytes; people count characters."""
        if self._wide_lines and (wide := self._wide_lines.get(node.lineno)):
            return node.col_offset + 1 - bisect_left(wide, node.col_offset)
        return node.col_offset + 1

    def expr(self, node: Any) -> n.Expr:
        kind: type = node.__class__
        if kind is ast.Name:  # these two are two thirds of all expressions
            return n.Name(node.id)
        if kind is ast.Attribute:
            return n.Attr(self.expr(node.value), node.attr)
        return _LOWER.get(kind, _opaque)(self, node)

    def exprs(self, nodes: list[ast.expr]) -> list[n.Expr]:
        lowered: list[n.Expr] = []
        for node in nodes:  # a comprehension or `map` would cost a frame
            lowered.append(self.expr(node))
        return lowered

    def optional(self, node: ast.expr | None) -> n.Expr | None:
        return None if node is None else self.expr(node)

    def keywords(self, keywords: list[ast.keyword]) -> list[tuple[str | None, n.Expr]]:
        lowered: list[tuple[str | None, n.Expr]] = []
        for keyword in keywords:
            self.words.add(f"{keyword.arg or '**'}=")
            lowered.append((keyword.arg, self.expr(keyword.value)))
        return lowered

    def note_use(self, used: n.Expr, mark: str = "") -> None:
        """Record the name that is called, decorates or is inherited from."""
        if type(used) is n.Attr:
            self.words.add(mark + used.name)
        elif type(used) is n.Name:
            self.words.add(mark + self.imported_as.get(used.id, used.id))
        elif type(used) is n.Call:
            self.note_use(used.func, "@")
        elif type(used) is n.Subscript:
            self.note_use(used.value, mark)

    def lower_lambda(self, node: ast.Lambda) -> n.Expr:
        raise NotImplementedError


def _opaque(_: ExpressionLowering, node: ast.expr) -> n.Expr:
    return OPAQUE


def _constant(_: ExpressionLowering, node: ast.Constant) -> n.Expr:
    value = node.value
    if isinstance(value, str):
        # Lone surrogates cannot be stored.
        return n.Const(value if value.isascii() else value.encode(errors="replace").decode())
    if value is None or isinstance(value, float) or (isinstance(value, int) and value < 1 << 63):
        return n.Const(value)
    return n.Bytes(value.decode("latin-1")) if isinstance(value, bytes) else OPAQUE


def _call(lower: ExpressionLowering, node: ast.Call) -> n.Expr:
    func = lower.expr(node.func)
    lower.note_use(func)
    keywords = lower.keywords(node.keywords) if node.keywords else []
    return n.Call(func, lower.exprs(node.args), keywords, node.lineno, lower.column(node))


def _compare(lower: ExpressionLowering, node: ast.Compare) -> n.Expr:
    left = lower.expr(node.left)
    links: list[n.Expr] = []
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = lower.expr(operand)
        links.append(n.Compare(OPERATORS[type(op)], left, right, node.lineno, lower.column(node)))
        left = right if isinstance(right, n.Name | n.Const) else OPAQUE
    return links[0] if len(links) == 1 else n.BoolOp("and", links)


def _field(lower: ExpressionLowering, node: ast.FormattedValue) -> n.Expr:
    value = lower.expr(node.value)
    if node.format_spec is None and node.conversion in (-1, ord("s")):
        return value
    parts = node.format_spec.values if isinstance(node.format_spec, ast.JoinedStr) else []
    # A nested field is left as `{}`, which is never filled.
    spec = "".join(str(p.value) if isinstance(p, ast.Constant) else "{}" for p in parts)
    conversion = f"!{chr(node.conversion)}" if node.conversion > 0 else ""
    return n.Unary("format", value, f"{{{conversion}:{spec}}}" if spec.isascii() else "")


def _comprehension(lower: ExpressionLowering, node: Any) -> n.Expr:
    clauses = [
        n.Clause(lower.expr(clause.target), lower.expr(clause.iter), lower.exprs(clause.ifs))
        for clause in node.generators
    ]
    if isinstance(node, ast.DictComp):
        return n.Comprehension(lower.expr(node.key), lower.expr(node.value), clauses)
    return n.Comprehension(None, lower.expr(node.elt), clauses)


def _await(lower: ExpressionLowering, node: ast.Await) -> n.Expr:
    lower.words.add("await")
    return n.Await(lower.expr(node.value))


def _yield(lower: ExpressionLowering, node: ast.Yield | ast.YieldFrom) -> n.Expr:
    lower.yields = True
    return n.Yield(lower.optional(node.value) or NONE, isinstance(node, ast.YieldFrom))


_LOWER: dict[type, Callable[[ExpressionLowering, Any], n.Expr]] = {
    ast.Constant: _constant,
    ast.Call: _call,
    ast.Starred: lambda to, e: n.Star(to.expr(e.value)),
    ast.Subscript: lambda to, e: n.Subscript(to.expr(e.value), to.expr(e.slice)),
    ast.Slice: lambda to, e: n.Slice([to.optional(x) or NONE for x in (e.lower, e.upper, e.step)]),
    ast.BinOp: lambda to, e: n.BinOp(OPERATORS[e.op.__class__], to.expr(e.left), to.expr(e.right)),
    ast.BoolOp: lambda to, e: n.BoolOp(
        "and" if isinstance(e.op, ast.And) else "or", to.exprs(e.values)
    ),
    ast.UnaryOp: lambda to, e: n.Unary(OPERATORS[e.op.__class__], to.expr(e.operand)),
    ast.Compare: _compare,
    ast.IfExp: lambda to, e: n.IfExp(to.expr(e.test), to.expr(e.body), to.expr(e.orelse)),
    ast.JoinedStr: lambda to, e: n.FString(to.exprs(e.values)),
    ast.FormattedValue: _field,
    ast.List: lambda to, e: n.Sequence("list", to.exprs(e.elts)),
    ast.Tuple: lambda to, e: n.Sequence("tuple", to.exprs(e.elts)),
    ast.Set: lambda to, e: n.Sequence("set", to.exprs(e.elts)),
    ast.Dict: lambda to, e: n.Mapping(
        [(to.optional(key), to.expr(value)) for key, value in zip(e.keys, e.values, strict=True)]
    ),
    ast.ListComp: _comprehension,
    ast.SetComp: _comprehension,
    ast.GeneratorExp: _comprehension,
    ast.DictComp: _comprehension,
    ast.Lambda: lambda to, e: to.lower_lambda(e),
    ast.Await: _await,
    ast.Yield: _yield,
    ast.YieldFrom: _yield,
    ast.NamedExpr: lambda to, e: n.Walrus(e.target.id, to.expr(e.value)),
}
if template := getattr(ast, "TemplateStr", None):
    # A t-string keeps its fields apart from its text, as a call keeps its arguments.
    _LOWER[template] = lambda to, e: n.Call(
        n.Name("Template"),
        [to.expr(part.value) for part in e.values if not isinstance(part, ast.Constant)],
        [],
        e.lineno,
        to.column(e),
    )
