"""Walking one function's statements, with what is known of each variable."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.diagnostics import Place
from ..evaluation.expressions import lookup
from ..evaluation.values import Function, Scope
from ..python import nodes as n
from ..python.text import as_text, last_name
from . import calls, checks, expressions, members, sinks, tables
from .checks import Clearances, key_of, verdicts_of
from .summary import CallSite, Closure, Event, Summary
from .tables import EventKind
from .typing_flows import lift
from .values import DANGERS, HOST, NOTHING, SQL, Flow, Shape, Text, Typed, join, shaped

if TYPE_CHECKING:
    from .summaries import Summaries

Variables = dict[str, Flow]


class Frame:
    evaluate = expressions.evaluate
    call_value = calls.call_value

    def __init__(self, summaries: Summaries, summary: Summary, variables: Variables) -> None:
        self.summaries = summaries
        self.summary = summary
        self.m = summaries.m
        self.variables = variables
        self.scope = summary.function.scope
        self.serves_request = summaries.follows_calls
        self.line, self.column = summary.function.node.line, 1
        self.results: list[Flow] = []
        self.has_left = False  # a call that never returns was made
        self.is_peeking = False
        self.loop_depth = 0  # how many loops are in their second round
        self.drained: n.Expr | None = None  # the source of the latest loop or `with`
        self.is_marked = False  # some variable has held request data, so tests are worth reading
        self.definitions: dict[str, n.Expr] = {}
        self.is_verdict: dict[str, bool] = {}  # the variable may hold the outcome of a check
        self.verdict_depth = 0  # how many such variables are being looked through
        self.tests: list[n.Expr] = []  # of the `if`s around the present statement
        self.checked_by: dict[n.Call, Clearances] = {}

    def place(self, node: n.Call | n.Compare | None = None) -> Place:
        at = node or self
        return Place(self.scope.module.path, at.line, at.column)

    def report(
        self,
        kind: EventKind,
        node: n.Call | n.Compare | None,
        subject: str,
        call: CallSite | None = None,
    ) -> None:
        if not self.is_peeking:
            carriers = (
                k for k, v in self.variables.items() if v.marks & DANGERS and k.isidentifier()
            )
            event = Event(
                kind,
                self.place(node),
                subject,
                call,
                (*carriers, "request") if kind == "sql" else (),
                tuple(self.tests),
            )
            self.summary.events.append(event)

    @property
    def runs_once(self) -> bool:
        """Inside `if self._client is None:`, which sets something up for all later requests."""
        for test in self.tests:
            is_unset = type(test) is n.Unary or (type(test) is n.Compare and test.op == "is")
            subject = test.value if type(test) is n.Unary else getattr(test, "left", test)
            if is_unset and last_name(subject).startswith("_"):
                return True
        return False

    def peek(self, node: n.Expr) -> Flow:
        """Evaluate again, recording nothing."""
        was, self.is_peeking = self.is_peeking, True
        try:
            return self.evaluate(node)
        finally:
            self.is_peeking = was

    def verdicts(self, test: n.Expr) -> checks.Verdicts:
        """None while peeking: reading a test peeks, so nested ones would double the work."""
        return verdicts_of(self, test) if self.is_marked and not self.is_peeking else checks.NONE

    def read(self, name: str) -> Flow:
        flow = self.variables.get(name)
        if flow is None:
            known = self.summaries.globals
            flow = known.get((self.scope, name))
            if flow is None:
                value = lift(self.m, lookup(self.m, name, self.scope))
                flow = known[self.scope, name] = members.named(self, value, name)
        return flow

    def marks_at(self, key: str) -> int:
        root = key.partition(".")[0].partition("[")[0]
        return DANGERS if root == "request" else self.variables.get(root, NOTHING).marks

    def clear(self, key: str, dangers: int) -> None:
        """A part of a variable has no entry of its own, so its clearance is kept as one."""
        if key in self.variables:
            self.variables[key] = self.variables[key].without(dangers)
        elif not key.isidentifier():
            slot = f"?{key}"
            self.variables[slot] = Flow(
                None, self.variables.get(slot, Flow(None, DANGERS)).marks & ~dangers
            )
        self.summary.checked[key] = self.summary.checked.get(key, 0) | dangers

    def note_check(self, dangers: int) -> None:
        """The function looks closely at request data, so callers may use it as a check."""
        checked = self.summary.checked
        for parameter in self.summary.function.node.parameters:
            checked[parameter.name] = checked.get(parameter.name, 0) | (dangers & HOST)

    def run(self, body: list[n.Stmt]) -> bool:
        """Whether the end of the block can be reached."""
        for node in body:
            self.line = getattr(node, "line", self.line)
            self.column = getattr(node, "column", 1)
            self.has_left = False
            if _RUN[type(node)](self, node) is False or self.has_left:
                self.has_left = False
                return False
        return True

    def bind(self, target: n.Expr, flow: Flow) -> None:
        if flow.marks & DANGERS:
            self.is_marked = True
        if type(target) is n.Name:
            self.variables[target.id] = members.named(self, flow, target.id)
        elif type(target) is n.Sequence:
            ref = flow.ref
            is_exact = (
                type(ref) is Shape and ref.kind == "tuple" and len(ref.fields) == len(target.items)
            )
            for at, item in enumerate(target.items):
                self.bind(item, ref.fields[at][1] if is_exact else members.each(self, flow))
        elif type(target) is n.Star:
            self.bind(target.value, flow)
        elif type(target) is n.Attr:
            self._store_attribute(target, flow)
        elif type(target) is n.Subscript:
            self.store_item(target.value, self.evaluate(target.index), flow)

    def _store_attribute(self, target: n.Attr, flow: Flow) -> None:
        owner = self.evaluate(target.value)
        calls.watch_assignment(self, target, owner, flow)
        self.summary.stores.append((target, owner, self.line))
        self.store(target, flow)

    def store(self, target: n.Expr, flow: Flow) -> None:
        """Change a value in place, so that its owner, and the function's caller, see it too."""
        if not (key := key_of(target)):
            return
        self.variables[key] = flow
        parameters = self.summary.function.node.parameters
        if type(target) is n.Attr and type(target.value) is n.Name:
            if parameters and target.value.id == parameters[0].name:
                fields = self.summary.own_fields
                fields[target.name] = join(fields.get(target.name, flow), flow)
            ref = self.variables.get(target.value.id, NOTHING).ref
            if flow.marks & SQL and type(ref) is Shape and ref.kind == "instance":
                fields = {**dict(ref.fields), target.name: flow}
                whole = Flow(
                    shaped("instance", [*fields.items()], ref.cls).ref,
                    self.variables[target.value.id].marks,
                )
                self.store(target.value, whole)
        elif flow.holds(SQL) and any(parameter.name == key for parameter in parameters):
            self.summary.filled[key] = flow

    def store_item(self, owner: n.Expr, key: Flow, flow: Flow) -> None:
        text = key.ref.literal if type(key.ref) is Text else None
        if flow.marks & HOST and text and text.lower() == "location":
            self.report("redirect", None, "the Location header")
        current = self.variables.get(name := key_of(owner))
        if current is None:
            return
        ref = current.ref
        if type(ref) is Shape and ref.kind == "dict" and not key.marks & DANGERS:
            fields = {**dict(ref.fields), text: flow if text else join(ref.get(None) or flow, flow)}
            updated = shaped("dict", [*fields.items()], ref.cls)
            self.variables[name] = Flow(updated.ref, updated.marks | current.marks * bool(ref.cls))
        elif key.marks & DANGERS and (ref is None or type(ref) is Shape):
            self.variables[name] = Flow(None, current.marks | flow.marks | key.marks)
        elif flow.marks & DANGERS and ref is None and not current.marks:
            self.variables[name] = shaped("dict", [(text, flow)])

    def branch(self, arms: list[tuple[Clearances, Callable[[], bool]]]) -> bool:
        """Run each arm from the present state, and join those that go on."""
        start, ends = self.variables, list[Variables]()
        for clearances, run in arms:
            self.variables = start.copy()
            checks.apply(self, clearances)
            if run():
                ends.append(self.variables)
        self.variables = _joined(ends) if ends else start
        return bool(ends)


def _joined(states: list[Variables]) -> Variables:
    result = states[0]
    for state in states[1:]:
        for name in result.keys() ^ state.keys():
            if name[:1] == "?":  # cleared on one path only
                del (result if name in result else state)[name]
        for name, flow in state.items():
            known = result.get(name, flow)
            if known is not flow or name not in result:
                result[name] = join(known, flow)
    return result


def _assign(frame: Frame, node: n.Assign) -> None:
    if node.value is None:
        return
    flow = frame.evaluate(node.value)
    if node.annotation and flow.ref is None:
        flow = Flow(Typed(node.annotation, frame.scope), flow.marks)
    for target in node.targets:
        frame.bind(target, flow)
        for name in target.items[:1] if type(target) is n.Sequence else [target]:
            if type(name) is n.Name and frame.is_marked:
                frame.definitions[name.id] = node.value
                frame.is_verdict[name.id] = not flow.marks & DANGERS or name is not target


def _augment(frame: Frame, node: n.AugAssign) -> None:
    frame.bind(node.target, frame.evaluate(n.BinOp(node.op, node.target, node.value)))
    frame.definitions.pop(key_of(node.target), None)


def _return(frame: Frame, node: n.Return) -> bool:
    flow = frame.evaluate(node.value)
    if frame.is_marked:  # a predicate checks what it is given
        for clearances in verdicts_of(frame, node.value):
            checks.apply(frame, clearances)
    if flow.marks & HOST:
        ref = flow.ref
        if type(ref) is not Shape:
            frame.report("returned_url", None, "the result")
        elif ref.kind == "tuple" and ref.fields and sinks.sets_location(ref.fields[-1][1]):
            frame.report("redirect", None, "the Location header")
    if not frame.has_left:
        frame.results.append(flow)
    return False


def _raise(frame: Frame, node: n.Raise) -> bool:
    if node.value:
        frame.evaluate(node.value)
    frame.summary.raises = True
    return False


def _assert(frame: Frame, node: n.Assert) -> None:
    frame.evaluate(node.test)
    found = verdicts_of(frame, node.test)
    checks.apply(frame, found.if_true + found.either_way)
    frame.summary.raises = True


def _if(frame: Frame, node: n.If) -> bool:
    frame.evaluate(node.test)
    frame.has_left = False
    found = frame.verdicts(node.test)
    acts = found.either_way and (
        node.orelse or any(not isinstance(s, n.Evaluate) or _leaves(s) for s in node.body)
    )
    frame.tests.append(node.test)
    goes_on = frame.branch(
        [
            (found.if_true + found.either_way, lambda: frame.run(node.body)),
            (found.if_false + (found.either_way if acts else []), lambda: frame.run(node.orelse)),
        ]
    )
    frame.tests.pop()
    return goes_on


def _leaves(node: n.Evaluate) -> bool:
    """Whether a call that stands alone may be a refusal, and not just a line in the log."""
    return "log" not in as_text(node.value).lower() and not as_text(node.value).startswith("print")


def _loop(frame: Frame, node: n.For | n.While) -> bool:
    is_for = isinstance(node, n.For)
    item = members.looped_over(frame, node.iterable) if is_for else frame.evaluate(node.test)

    def once() -> bool:
        if isinstance(node, n.For):
            frame.bind(node.target, item)
        frame.run(node.body)
        return True

    before = {name for name, flow in frame.variables.items() if flow.marks}
    frame.branch([([], once), ([], lambda: True)])
    if isinstance(node, n.For):
        _validate_items(frame, node)
    carried = (name for name, flow in frame.variables.items() if flow.marks and name not in before)
    if frame.loop_depth < 2 and any(
        isinstance(frame.variables[name].ref, Text | Shape) for name in carried
    ):
        frame.loop_depth += 1  # what one round built may reach a sink in the next
        frame.branch([([], once), ([], lambda: True)])
        frame.loop_depth -= 1
    return frame.run(node.orelse) or bool(node.orelse)


def _validate_items(frame: Frame, node: n.For) -> None:
    """A loop that refuses any item which fails a test has checked the collection."""
    first = (
        node.target.items[0]
        if type(node.target) is n.Sequence and node.target.items
        else node.target
    )
    refuses = any(
        isinstance(s, n.If) and s.body and isinstance(s.body[-1], n.Raise | n.Return | n.Evaluate)
        for s in node.body
    )
    dangers = frame.summary.checked.get(key_of(first), 0)
    source = node.iterable
    while (
        type(source) is n.Call
        and type(source.func) is n.Attr
        and source.func.name in ("items", "keys")
    ):
        source = source.func.value
    if dangers and refuses:
        checks.apply(frame, [(source, dangers)])


def _with(frame: Frame, node: n.With) -> bool:
    for manager, target in node.items:
        frame.drained = manager
        flow = frame.evaluate(manager)
        frame.summary.managers.append((flow, node.line))
        if target:
            frame.bind(target, flow)
    return frame.run(node.body) or any("suppress" in as_text(manager) for manager, _ in node.items)


def _try(frame: Frame, node: n.Try) -> bool:
    before = frame.variables.copy()
    goes_on = frame.run(node.body)
    midway = _joined([before, frame.variables.copy()]) if node.handlers else before
    goes_on = goes_on and frame.run(node.orelse)
    ends = [frame.variables] if goes_on else []
    for handler in node.handlers:
        frame.variables = midway.copy()
        if handler.name:
            frame.variables[handler.name] = NOTHING
        if frame.run(handler.body):
            ends.append(frame.variables)
    frame.variables = _joined(ends) if ends else midway
    return frame.run(node.final) and bool(ends)


def _import(frame: Frame, node: n.Import) -> None:
    if frame.summary.function.node.name != "<module>":
        scope = Scope(frame.scope.module)
        frame.m.bounded(lambda: frame.m.execute([node], scope))
        frame.variables.update((name, lift(frame.m, value)) for name, value in scope.vars.items())


def _define(frame: Frame, node: n.FunctionDef | n.ClassDef) -> None:
    for decorator in node.decorators if not frame.serves_request else ():
        if type(decorator.value) is n.Call and tables.is_watched(decorator.value):
            frame.evaluate(decorator.value)
    if frame.summary.function.node.name != "<module>":
        is_function = isinstance(node, n.FunctionDef)
        frame.variables[node.name] = Flow(
            Closure(Function(node, frame.scope), frame) if is_function else None
        )


def _ignore(frame: Frame, node: n.Stmt) -> None:
    pass


def _effect(frame: Frame, node: n.Evaluate) -> None:
    frame.evaluate(node.value)


_RUN: dict[type, Callable[[Frame, Any], bool | None]] = {
    n.Assign: _assign,
    n.AugAssign: _augment,
    n.Evaluate: _effect,
    n.Return: _return,
    n.Raise: _raise,
    n.Assert: _assert,
    n.Jump: lambda frame, node: False,
    n.Declare: _ignore,
    n.If: _if,
    n.For: _loop,
    n.While: _loop,
    n.With: _with,
    n.Try: _try,
    n.Import: _import,
    n.FunctionDef: _define,
    n.ClassDef: _define,
}
