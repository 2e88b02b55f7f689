"""The project's code behind a route: its handler, what that calls, and the models that it takes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ...analyzers.analysis import Analysis
from ...analyzers.evaluation.annotated import types_within
from ...analyzers.evaluation.classes import find_in_class, project_bases
from ...analyzers.evaluation.expressions import evaluate
from ...analyzers.evaluation.machine import Machine
from ...analyzers.evaluation.values import Class, Function, Scope, Value
from ...analyzers.flow.graph import CallGraph
from ...analyzers.flow.summary import Summary
from ...analyzers.python import nodes as n
from ...analyzers.python.walk import walk
from ...analyzers.routes.describe import serializer_of
from ...analyzers.routes.model import Route

_MOST_FUNCTIONS = 40
_HANDLERS = (
    "get", "post", "put", "patch", "delete", "list", "create", "retrieve", "update",
    "partial_update", "destroy",
)  # fmt: skip


class Code:
    """The body of a function or a class."""

    def __init__(self, m: Machine, definition: n.FunctionDef | n.ClassDef, scope: Scope) -> None:
        self.m = m
        self.definition = definition
        self._scope = scope

    @cached_property
    def nodes(self) -> list[Any]:
        return [*walk(self.definition.body, nested=True)]

    def value_of(self, node: n.Expr) -> Value:
        """Of a dotted name from outside the body. Nothing is called."""
        root = node
        while isinstance(root, n.Attr):
            root = root.value
        if not isinstance(root, n.Name):
            return None
        return self.m.read(self.m.bounded(lambda: evaluate(self.m, node, self._scope)))


class Reach:
    def __init__(self, analysis: Analysis) -> None:
        self._m = analysis.machine
        self._code: dict[int, Code] = {}
        self._starts: dict[object, list[Summary]] = {}
        for entry in analysis.part(CallGraph).entries:
            name = entry.summary.function.node.name
            if entry.route and entry.role in ("handler", "dependency"):
                starts = self._starts.setdefault(entry.route, [])
                starts.insert(0 if entry.role == "handler" else len(starts), entry.summary)
            elif entry.route and entry.role == "method" and name not in _HANDLERS:
                # A view's hooks are entered once for all its routes.
                self._starts.setdefault(id(entry.route.view.target), []).append(entry.summary)

    def of(self, route: Route, guards: set[str]) -> list[Code]:
        """Nearest first. `guards` are left out: their constants may be credentials."""
        own = (self._starts.get(key, ()) for key in (route, id(route.view.target)))
        summaries = [s for starts in own for s in starts if s.function.name not in guards]
        for summary in summaries:  # it grows
            callees = dict.fromkeys(edge.callee for edge in summary.edges)
            if len(summaries) < _MOST_FUNCTIONS:
                summaries += [
                    c for c in callees if c not in summaries and c.function.name not in guards
                ]
        definitions = [*(summary.function for summary in summaries), *self._models(route)]
        return [*dict.fromkeys(map(self.code_of, definitions))]

    def code_of(self, defined: Function | Class) -> Code:
        code = Code(self._m, defined.node, defined.scope)
        return self._code.setdefault(id(defined.node), code)

    def _models(self, route: Route) -> Iterator[Class]:
        sent = (item.type for item in route.signature.inputs if item.source in ("body", "form"))
        within = (inner for kind in sent for inner in types_within(self._m, kind))
        stored = serializer = serializer_of(route)
        for name in ("Meta", "model"):
            stored = isinstance(stored, Class) and self._m.read(
                find_in_class(self._m, stored, name)
            )
        for cls in (serializer, stored, *within):
            if isinstance(cls, Class):
                yield from project_bases(self._m, cls)


def name_in(node: Any) -> str:
    """What an expression reads: `price` for `item.price`, `d["price"]` or `d.get("price")`."""
    if isinstance(node, n.Name):
        return node.id
    if isinstance(node, n.Attr):
        return node.name
    if isinstance(node, n.Subscript):
        return text_in(node.index) or name_in(node.value)
    if isinstance(node, n.Call):
        first = node.args[0] if node.args else None
        if not isinstance(node.func, n.Attr):
            return name_in(first)
        is_key = node.func.name in ("get", "getlist", "pop")
        return (is_key and text_in(first)) or name_in(node.func.value)
    if isinstance(node, n.BinOp):
        return name_in(node.left) or name_in(node.right)
    if isinstance(node, n.BoolOp):
        return name_in(node.values[0])
    return name_in(node.value) if isinstance(node, n.Unary | n.Await) else ""


def text_in(node: Any) -> str:
    return node.value if isinstance(node, n.Const) and isinstance(node.value, str) else ""
