"""`ast` statements to compact nodes."""

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from typing import Any

import msgspec

from . import nodes as n
from .lower_expressions import NONE, OPAQUE, OPERATORS, ExpressionLowering
from .words import Words

_encode = msgspec.msgpack.Encoder().encode
_IN_FUNCTION = int(n.ImportContext.IN_FUNCTION)
# Each opens with a literal, which makes them together several times as fast as one expression.
_SECRET_PARTS = [
    *map(re.compile, (b"pass(?:w|phrase)", b"secret", b"token", b"jwt", b"authorization")),
    re.compile(
        b"key(?:(?<=apikey)|(?<=api[_-]key)|(?<=private_key)|(?<=signing_key)"
        b"|(?<=encryption_key)|(?<=master_key)|(?<=admin_key)|(?<=auth_key))"
    ),
]
_IMPORT_FAILURES = frozenset({"ImportError", "ModuleNotFoundError", "Exception", "BaseException"})


def _lines_that_may_name_secrets(text: str) -> list[int]:
    data = text.encode().lower()
    offsets = [found.start() for part in _SECRET_PARTS for found in part.finditer(data)]
    lines, line, previous = list[int](), 1, 0
    for at in sorted(offsets):
        line += data.count(b"\n", previous, at)
        previous = at
        lines.append(line)
    return lines


class Lowering(ExpressionLowering):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.imports: list[n.Import] = []
        self.functions: set[str] = set()
        self.top_words: set[str] = set()
        self._nested_words: set[str] = set()
        self.context = 0
        self._secret_lines = _lines_that_may_name_secrets(text)

    def statements(self, body: list[ast.stmt], context: int = 0) -> list[n.Stmt]:
        outer = self.context
        if context:
            self.context = int(outer | context)
        lowered: list[n.Stmt] = []
        for node in body:
            lower = _LOWER.get(type(node))
            result = lower(self, node) if lower else None
            if isinstance(result, list):
                lowered += result
            elif result is not None:
                lowered.append(result)
        self.context = outer
        return lowered

    def block(self, body: list[ast.stmt], context: int = 0) -> tuple[bytes, Words]:
        """Nested words are kept apart until the block ends, so that `top_words` can lack them."""
        outer, outer_nested = self.words, self._nested_words
        self.words, self._nested_words = set[str](), set[str]()
        encoded = _encode(self.statements(body, context))
        if body and self._secret_lines:
            first = bisect_left(self._secret_lines, body[0].lineno)
            if bisect_right(self._secret_lines, body[-1].end_lineno or 0) > first:
                self.words.add(n.SECRET_WORD)
        if not (self.context | context) & _IN_FUNCTION:
            self.top_words |= self.words
        words = self.words | self._nested_words
        self.words, self._nested_words = outer, outer_nested
        outer_nested |= words
        return encoded, Words.of(words)

    def decorators(self, decorators: list[ast.expr]) -> list[n.Decorator]:
        lowered = [n.Decorator(self.expr(d), d.lineno, self.column(d)) for d in decorators]
        for decorator in lowered:
            self.note_use(decorator.value, "@")
            match decorator.value:
                case n.Call(args=[n.Const(str(path)), *_]) if path.startswith("/"):
                    self.words.add("@/")
                case _:
                    pass
        return lowered

    def function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> n.FunctionDef:
        outer_yields, self.yields = self.yields, False
        encoded, words = self.block(node.body, _IN_FUNCTION)
        is_generator, self.yields = self.yields, outer_yields
        self.functions.add(node.name)
        return n.FunctionDef(
            encoded,
            words,
            node.name,
            self._parameters(node.args),
            self.optional(node.returns),
            self.decorators(node.decorator_list) if node.decorator_list else [],
            isinstance(node, ast.AsyncFunctionDef),
            is_generator,
            node.lineno,
            self.column(node),
            node.end_lineno or node.lineno,
        )

    def lower_lambda(self, node: ast.Lambda) -> n.Expr:
        body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node)]
        function = ast.FunctionDef("<lambda>", node.args, body, [], None)
        return n.Lambda(self.function(ast.copy_location(function, node)))

    def _parameters(self, spec: ast.arguments) -> list[n.Parameter]:
        kinds = n.ParameterKind
        positional = spec.posonlyargs + spec.args
        padding: list[ast.expr | None] = [None] * (len(positional) - len(spec.defaults))
        groups = (
            (kinds.POSITIONAL, positional, [*padding, *spec.defaults]),
            (kinds.ARGS, [spec.vararg] if spec.vararg else [], [None]),
            (kinds.KEYWORD, spec.kwonlyargs, spec.kw_defaults),
            (kinds.KWARGS, [spec.kwarg] if spec.kwarg else [], [None]),
        )
        return [
            n.Parameter(arg.arg, kind, self.optional(arg.annotation), self.optional(default))
            for kind, args, defaults in groups
            if args
            for arg, default in zip(args, defaults, strict=False)
        ]


def _class(to: Lowering, node: ast.ClassDef) -> n.Stmt:
    encoded, words = to.block(node.body)
    bases = to.exprs(node.bases)
    for base in bases:
        to.note_use(base)
    keywords, decorators = to.keywords(node.keywords), to.decorators(node.decorator_list)
    return n.ClassDef(
        encoded, words, node.name, bases, keywords, decorators, node.lineno, to.column(node)
    )


def _import(to: Lowering, node: ast.Import | ast.ImportFrom) -> list[n.Stmt]:
    to.words.add("import")
    context, line, column = to.context, node.lineno, to.column(node)
    if isinstance(node, ast.Import):
        found = [n.Import(a.name, 0, None, a.asname, context, line, column) for a in node.names]
    else:
        module = node.module or ""
        found = [
            n.Import(module, node.level, a.name, a.asname, context, line, column)
            for a in node.names
        ]
        to.imported_as.update((a.asname, a.name) for a in node.names if a.asname)
    to.imports += found
    return [*found]


def _assign(
    to: Lowering,
    node: ast.stmt,
    targets: list[ast.expr],
    value: ast.expr | None,
    annotation: ast.expr | None = None,
) -> n.Stmt:
    for target in targets:
        if type(target) is ast.Attribute:
            to.words.add(f"{target.attr}=")
        elif type(target) is ast.Subscript:
            to.words.add("[]=")
    return n.Assign(
        to.exprs(targets), to.optional(value), to.optional(annotation), node.lineno, to.column(node)
    )


def _evaluate(to: Lowering, node: ast.Expr) -> n.Stmt | None:
    value = node.value
    return None if type(value) is ast.Constant else n.Evaluate(to.expr(value), node.lineno)


def _delete(to: Lowering, node: ast.Delete) -> list[n.Stmt]:
    """`del items[key]` as `items.pop(key)`. Deleting a name or an attribute changes no value."""
    line, column = node.lineno, to.column(node)
    return [
        n.Evaluate(
            n.Call(n.Attr(to.expr(t.value), "pop"), [to.expr(t.slice)], [], line, column), line
        )
        for t in node.targets
        if isinstance(t, ast.Subscript)
    ]


def _last_name(node: ast.expr | None) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _if(to: Lowering, node: ast.If) -> n.Stmt:
    name = _last_name(node.test)
    for_types = name and to.imported_as.get(name, name) == "TYPE_CHECKING"
    body = to.statements(node.body, n.ImportContext.TYPE_CHECKING if for_types else 0)
    return n.If(to.expr(node.test), body, to.statements(node.orelse), node.lineno)


def _caught(handler: ast.ExceptHandler) -> list[ast.expr]:
    if handler.type is None:
        return [ast.Name("BaseException")]
    return handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]


def _import_context(caught: list[ast.expr]) -> int:
    optional = any(_last_name(kind) in _IMPORT_FAILURES for kind in caught)
    return n.ImportContext.OPTIONAL if optional else 0


def _try(to: Lowering, node: ast.Try) -> n.Stmt:
    context = _import_context([kind for handler in node.handlers for kind in _caught(handler)])
    body = to.statements(node.body, context)
    handlers = [
        n.Except(
            to.exprs(_caught(h)), h.name, to.statements(h.body, context), h.lineno, to.column(h)
        )
        for h in node.handlers
    ]
    return n.Try(body, handlers, to.statements(node.orelse, context), to.statements(node.finalbody))


def _with(to: Lowering, node: ast.With | ast.AsyncWith) -> n.Stmt:
    if isinstance(node, ast.AsyncWith):
        to.words.add("await")
    managers = [item.context_expr for item in node.items]
    suppressed = [
        kind
        for manager in managers
        if isinstance(manager, ast.Call) and _last_name(manager.func) == "suppress"
        for kind in manager.args
    ]
    items = [(to.expr(item.context_expr), to.optional(item.optional_vars)) for item in node.items]
    body = to.statements(node.body, _import_context(suppressed))
    return n.With(items, body, node.lineno, to.column(node))


def _match(to: Lowering, node: ast.Match) -> list[n.Stmt]:
    """A chain of `if`s, in which every captured name is given the whole subject."""
    line, column = node.lineno, to.column(node)
    subject = to.expr(node.subject)
    setup: list[n.Stmt] = []
    if not isinstance(subject, n.Name):
        setup.append(n.Assign([n.Name("<subject>")], subject, None, line, column))
        subject = n.Name("<subject>")

    def test(pattern: ast.pattern) -> n.Expr:
        match pattern:
            case ast.MatchValue(value):
                return n.Compare("==", subject, to.expr(value), pattern.lineno, column)
            case ast.MatchSingleton(value):
                return n.Compare("is", subject, n.Const(value), pattern.lineno, column)
            case ast.MatchOr(options):
                return n.BoolOp("or", [test(option) for option in options])
            case ast.MatchAs(inner):
                return test(inner) if inner else n.Const(True)
            case _:
                return OPAQUE

    chain: list[n.Stmt] = []
    for case in reversed(node.cases):
        captured: list[n.Expr] = [
            n.Name(part.name)
            for part in ast.walk(case.pattern)
            if isinstance(part, ast.MatchAs | ast.MatchStar) and part.name
        ]
        matches = test(case.pattern)
        if case.guard:
            matches = n.BoolOp("and", [matches, to.expr(case.guard)])
        capture = [n.Assign(captured, subject, None, line, column)] if captured else []
        chain = [*capture, n.If(matches, to.statements(case.body), chain, case.pattern.lineno)]
    return setup + chain


def _for(to: Lowering, node: ast.For | ast.AsyncFor) -> n.Stmt:
    if isinstance(node, ast.AsyncFor):
        to.words.add("await")
    target, iterable = to.expr(node.target), to.expr(node.iter)
    return n.For(
        target, iterable, to.statements(node.body), to.statements(node.orelse), node.lineno
    )


_LOWER: dict[type, Callable[[Lowering, Any], n.Stmt | list[n.Stmt] | None]] = {
    ast.Assign: lambda to, s: _assign(to, s, s.targets, s.value),
    ast.AnnAssign: lambda to, s: _assign(to, s, [s.target], s.value, s.annotation),
    ast.AugAssign: lambda to, s: n.AugAssign(
        to.expr(s.target), OPERATORS[s.op.__class__], to.expr(s.value), s.lineno
    ),
    ast.Expr: _evaluate,
    ast.Return: lambda to, s: n.Return(to.optional(s.value) or NONE, s.lineno),
    ast.Raise: lambda to, s: n.Raise(to.optional(s.exc), s.lineno),
    ast.Assert: lambda to, s: n.Assert(to.expr(s.test), s.lineno),
    ast.Delete: _delete,
    ast.Break: lambda to, s: n.Jump("break"),
    ast.Continue: lambda to, s: n.Jump("continue"),
    ast.Global: lambda to, s: n.Declare("global", s.names),
    ast.Nonlocal: lambda to, s: n.Declare("nonlocal", s.names),
    ast.If: _if,
    ast.For: _for,
    ast.AsyncFor: _for,
    ast.While: lambda to, s: n.While(
        to.expr(s.test), to.statements(s.body), to.statements(s.orelse), s.lineno
    ),
    ast.With: _with,
    ast.AsyncWith: _with,
    ast.Try: _try,
    ast.TryStar: _try,
    ast.Match: _match,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.FunctionDef: Lowering.function,
    ast.AsyncFunctionDef: Lowering.function,
    ast.ClassDef: _class,
}
if type_alias := getattr(ast, "TypeAlias", None):
    _LOWER[type_alias] = lambda to, s: _assign(to, s, [s.name], s.value)
