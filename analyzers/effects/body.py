"""What a function's text says: where its variables come from, and what a GET cannot reach."""

from collections.abc import Iterator
from functools import cached_property

from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import walk

Position = tuple[int, int]
"""Of a call. An assignment has its line, and the column 0."""

_SUBMITTED = frozenset({"validate_on_submit", "is_submitted"})
UNSAFE = frozenset({"POST", "PUT", "PATCH", "DELETE"})
_DEEPEST_DEFINITION = 4


def _blocks(node: n.Stmt) -> list[list[n.Stmt]]:
    if isinstance(node, n.Try):
        return [node.body, *(handler.body for handler in node.handlers), node.orelse, node.final]
    if isinstance(node, n.If | n.For | n.While):
        return [node.body, node.orelse]
    return [node.body] if isinstance(node, n.With) else []


def _statements(body: list[n.Stmt]) -> Iterator[n.Stmt]:
    for node in body:
        yield node
        for block in _blocks(node):
            yield from _statements(block)


class Body:
    def __init__(self, node: n.FunctionDef) -> None:
        self.node = node

    @cached_property
    def sources(self) -> dict[str, list[n.Expr]]:
        """All that each variable is set to, loops over or enters, in order."""
        found: dict[str, list[n.Expr]] = {}
        for node in _statements(self.node.body):
            pairs: list[tuple[n.Expr, n.Expr | None]] = []
            if type(node) is n.Assign and node.value:
                pairs = [(node.value, target) for target in node.targets]
            elif type(node) is n.For:
                pairs = [(node.iterable, node.target)]
            elif type(node) is n.With:
                pairs = node.items
            for value, target in pairs:
                for name in target.items[:1] if type(target) is n.Sequence else [target]:
                    if type(name) is n.Name:
                        found.setdefault(name.id, []).append(value)
        return found

    def lineage(self, node: n.Expr) -> Iterator[n.Expr]:
        """The expression, then what it is made from, back through the function's variables."""
        seen: set[str] = set()
        while True:
            yield node
            if type(node) is n.Call and type(node.func) is n.Attr:
                node = node.func.value
            elif isinstance(node, n.Attr | n.Await | n.Subscript | n.Walrus):
                node = node.value
            elif type(node) is n.Comprehension:
                node = node.element
            elif type(node) is n.Name and node.id not in seen:
                seen.add(node.id)
                values = (v for v in self.sources.get(node.id, ()) if type(v) is not n.Const)
                if (value := next(values, None)) is None:
                    return
                node = value
            else:
                return

    @cached_property
    def not_on_get(self) -> set[Position]:
        skipped: list[n.Stmt] = []
        self._run(self.node.body, skipped)
        positions: set[Position] = set()
        for node in walk(skipped):
            if type(node) is n.Call:
                positions.add((node.line, node.column))
            elif isinstance(node, n.Assign | n.AugAssign | n.With):
                positions.add((node.line, 0))
        return positions

    def _run(self, body: list[n.Stmt], skipped: list[n.Stmt]) -> bool:
        """Whether a GET can reach the end of the block."""
        for at, node in enumerate(body):
            goes_on = not isinstance(node, n.Return | n.Raise | n.Jump)
            if type(node) is n.If:
                truth = self._truth(node.test, _DEEPEST_DEFINITION)
                arms = [node.body, node.orelse]
                if truth is not None:
                    skipped += arms.pop(truth)
                goes_on = True in [self._run(arm, skipped) for arm in arms]
            elif type(node) is n.Evaluate:
                goes_on = last_name(node.value) != "abort"
            else:
                for block in _blocks(node):
                    self._run(block, skipped)
            if not goes_on:
                skipped += body[at + 1 :]
                return False
        return True

    def _definition(self, node: n.Expr) -> n.Expr:
        values = self.sources.get(node.id, []) if type(node) is n.Name else []
        return values[0] if len(values) == 1 else node

    def _truth(self, test: n.Expr, depth: int) -> bool | None:
        """On a GET; None if it may be either."""
        if type(test) is n.Unary and test.op == "not":
            inner = self._truth(test.value, depth)
            return None if inner is None else not inner
        if type(test) is n.BoolOp:
            decisive = test.op == "or"
            parts = {self._truth(value, depth) for value in test.values}
            return decisive if decisive in parts else None if None in parts else not decisive
        if type(test) is n.Compare:
            return self._comparison(test)
        if type(test) is n.Await:
            return self._truth(test.value, depth)
        if type(test) is n.Name:
            return self._truth(self._definition(test), depth - 1) if depth else None
        name = last_name(test)
        if type(test) is n.Call and name == "is_valid" and type(test.func) is n.Attr:
            form = self._definition(test.func.value)
            data = [*form.args, *(v for _, v in form.keywords)][:1] if type(form) is n.Call else []
            is_unbound = any(type(d) is n.BoolOp and _is_posted(d.values[0]) for d in data)
            return False if is_unbound else None
        return False if name in _SUBMITTED or _is_posted(test) else None

    def _is_the_method(self, node: n.Expr) -> bool:
        node = self._definition(node)
        if type(node) is n.Call and last_name(node) in ("upper", "lower"):
            node = node.func.value if type(node.func) is n.Attr else node
        return as_text(node).endswith(("request.method", "req.method", "scope['method']"))

    def _comparison(self, test: n.Compare) -> bool | None:
        if test.op not in ("==", "!=", "in", "not in"):
            return None
        is_equal = test.op in ("==", "in")
        if test.op.endswith("in") and _is_posted(test.right):
            return not is_equal
        for subject, other in ((test.left, test.right), (test.right, test.left)):
            items = other.items if type(other) is n.Sequence else [other]
            names = {str(i.value).upper() if type(i) is n.Const else last_name(i) for i in items}
            if not names.isdisjoint(("GET", "SAFE_METHODS")) and self._is_the_method(subject):
                return is_equal
            if names <= UNSAFE | {"OPTIONS"} and self._is_the_method(subject):
                return not is_equal
        return None


def _is_posted(node: n.Expr) -> bool:
    """Django fills these only for a POST."""
    return type(node) is n.Attr and node.name in ("POST", "FILES")
