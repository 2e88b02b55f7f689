"""What a value is, where the flow analysis does not say: judged by the calls that made it."""

from functools import cached_property

from ..evaluation.expressions import lookup
from ..evaluation.values import Class, External, Function, Value, undecorated
from ..flow.summary import CallSite, Summary
from ..flow.typing_flows import resolved
from ..flow.values import Flow, Shape, Text, Typed
from ..python import nodes as n
from ..python.text import last_name
from .hooks import HELPER_MAKERS
from .libraries import OPAQUE
from .steps import Context, class_of

_LOADS = frozenset({"get", "get_one", "query", "select", "get_object_or_404", "get_or_404"})
_RUNS = frozenset({"exec", "execute", "scalar", "scalars"})
_MANAGERS = frozenset({"objects", "query"})
_COPIES = frozenset(
    {"model_validate", "model_construct", "model_copy", "from_orm", "parse_obj", "copy", "deepcopy"}
)


class Origins:
    def __init__(self, context: Context, summary: Summary) -> None:
        self._context, self._m = context, context.m
        self._summary = summary
        self.function = summary.function
        self._imports = context.index.library_imports(summary.function.scope.module.path)
        self._body = context.body(summary.function)

    @cached_property
    def _sites(self) -> dict[n.Call, CallSite]:
        return {site.node: site for site in self._summary.outside}

    @cached_property
    def _callees(self) -> dict[n.Call, Function]:
        return {edge.site.node: edge.callee.function for edge in self._summary.edges}

    def _global(self, node: n.Expr) -> Value:
        """The value of a dotted name whose start is not one of the function's own."""
        m, function, root = self._m, self._summary.function, node
        while type(root) is n.Attr:
            root = root.value
        if type(root) is not n.Name or self.is_local(root.id):
            return None
        if root is node:
            return undecorated(m.read(lookup(m, root.id, function.scope)))
        return undecorated(m.read(m.later(lambda: m.evaluate(node, function.scope))))

    def _declared_result(self, call: n.Call) -> Flow | None:
        function = self._callees.get(call)
        if function is None or function.node.returns is None:
            return None
        flow = resolved(self._m, Flow(Typed(function.node.returns, function.scope)))
        is_list = type(flow.ref) is Shape and flow.ref.kind == "list"
        return flow.ref.get(0) if is_list else flow

    def library_name(self, receiver: n.Expr) -> str:
        """As `sqlalchemy.select().where()`; empty unless a library's call made the value."""
        path = ""
        for node in self._body.lineage(receiver):
            if type(node) is n.Call:
                site = self._sites.get(node)
                ref = site.callee.ref if site else None
                if callee := ref.name if type(ref) is External else self.imported(node.func):
                    name = f"{callee}(){path}"
                    return "" if OPAQUE.fullmatch(f"{name}.x") else name
                if node in self._callees:
                    declared = self._declared_result(node)
                    is_known = declared and type(declared.ref) is External
                    return declared.ref.name + path if declared and is_known else ""
                path = f".{last_name(node)}(){path}"
            elif type(node) is n.Attr:
                path = f".{node.name}{path}"
        return ""

    def project_class(self, value: n.Expr) -> Class | None:
        """The model that a query loads, or what a function is declared to return."""
        is_manager = False
        for node in self._body.lineage(value):
            if type(node) is n.Attr:
                if node.name not in _MANAGERS:
                    return None
                is_manager = True
            elif type(node) is n.Call:
                if node in self._callees:
                    return class_of(self._declared_result(node))
                site, name = self._sites.get(node), last_name(node)
                if site and name in _LOADS and (cls := class_of(site.get(0))):
                    return cls
                if site and name in HELPER_MAKERS and (view := class_of(site.receiver)):
                    return self._context.member_class(view, HELPER_MAKERS[name])
                if name in _RUNS and node.args and type(node.args[0]) is n.Call:
                    return self.project_class(node.args[0])
            elif is_manager and (cls := self.named_class(node)):
                return cls
        return None

    def is_local(self, name: str) -> bool:
        return name in self._body.sources or any(
            parameter.name == name for parameter in self.function.node.parameters
        )

    def is_fresh(self, value: n.Expr) -> bool:
        """Whether the function made the instance itself, and so knows its class."""
        sources = self._body.sources.get(value.id, []) if type(value) is n.Name else [value]
        return bool(sources) and all(map(self._is_a_construction, sources))

    def _is_a_construction(self, source: n.Expr) -> bool:
        made = (node for node in self._body.lineage(source) if isinstance(node, n.Call | n.Attr))
        first = next(made, None)
        return type(first) is n.Call and (
            last_name(first) in _COPIES or self.named_class(first.func) is not None
        )

    def named_class(self, node: n.Expr) -> Class | None:
        """`Page`, and `Page[Item]`."""
        found = self._global(node.value if type(node) is n.Subscript else node)
        return found if isinstance(found, Class) else None

    def is_made_by(self, value: n.Expr, *names: str) -> bool:
        calls = (node for node in self._body.lineage(value) if type(node) is n.Call)
        return any(last_name(call) in names for call in calls)

    def is_from_a_library(self, value: n.Expr) -> bool:
        return any(
            type(node) is n.Call and node in self._sites for node in self._body.lineage(value)
        )

    def imported(self, node: n.Expr) -> str:
        """A library's name that the module imports only for type checkers, or has rebound."""
        path = ""
        while type(node) is n.Attr:
            node, path = node.value, f".{node.name}{path}"
        name = self._imports.get(node.id) if type(node) is n.Name else None
        return name + path if name and not self.is_local(last_name(node)) else ""

    def text(self, flow: Flow | None, node: n.Expr | None) -> str | None:
        """Of a string, or of a module's `text(...)`."""
        ref = flow.ref if flow else None
        if type(ref) is Text:
            return ref.text
        if node and type(ref) is External and ref.last == "text()":
            given = getattr(self._global(node), "arguments", None)
            return text if given and isinstance(text := given.get(0), str) else None
        return None
