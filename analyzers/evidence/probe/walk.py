"""One caller's way through one gate: the state, its forks, and the statements."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from ....core.entity import Entity
from ...evaluation.definitions import new_function
from ...evaluation.values import Function, Scope, Value, library_key, undecorated
from ...python import nodes as n
from ...python.text import last_name
from ...python.walk import find_all
from ...routes.model import Route
from ..cover import AUTHENTICATED, CSRF, RATE_LIMITED, SAFE_METHODS, methods_of
from . import calls, expressions, members
from .credentials import Answer, Field, answer_in
from .limits import when_over_limit
from .samples import always
from .states import Heap, State, are_identical, merged
from .values import UNKNOWN, Absent, Closure, Stop, Varying, bare, is_tuple, plain_truth

_MOST_STEPS = 4000
_MOST_ROUNDS = 60
_BROKEN_SETUP = ("RuntimeError", "NotImplementedError", "ImproperlyConfigured", "AssertionError")


class TooLong(Exception):
    """The gate is more than a probe will follow, so it proves nothing."""


class Admitted(Exception):
    """One way through is enough to know of this caller."""


class Trial(NamedTuple):
    """What more is supposed of the caller and the deployment."""

    withheld: frozenset[Field] = frozenset()  # these are taken for credentials too
    makes_up: bool = False  # and it sends some text in them
    is_configured: bool | None = None  # whether the optional settings have values


PLAIN_TRIAL = Trial()


class Frame(Entity):
    function: Function
    scope: Scope  # for the names that are not local
    vars: dict[str, Value]
    outer: Frame | None = None
    returned: list[State] = []
    attempts: list[list[State]] = []  # for each open `try`, the states in which it may fail
    jumps: list[dict[str, list[State]]] = []
    doubts: int = 0  # the undecided tests around the present statement


def checked_methods(route: Route, caller: str | None) -> tuple[str, ...]:
    methods = methods_of(route.method)
    if caller != CSRF:
        return methods
    return tuple(method for method in methods if method not in SAFE_METHODS) or methods


class Walk:
    evaluate = expressions.evaluate
    assign = expressions.assign
    attribute = members.attribute
    member_after = members.member_after
    call = calls.call

    def __init__(
        self, route: Route, caller: str | None, heap: Heap, trial: Trial = PLAIN_TRIAL
    ) -> None:
        """`caller` is the kind of evidence whose absence is tried; none for a caller with all."""
        self.m = route.machine
        self.route = route
        self.caller = caller
        self.trial = trial
        self.heap = dict(heap)
        self.frames: list[Frame] = []
        self.admitted: list[Heap] = []  # once for each path that gets through
        self.consulted = set[str]()
        self.reads_credentials = self.reads_optional_setting = False
        self.other_fields = set[Field]()  # read, and maybe credentials of an unusual name
        self.answer: Answer | None = None  # the last refusal met, while some are withheld
        self.last_test: n.Expr | None = None
        self.questions: list[tuple[Varying, bool | None]] = []
        self.refused = False  # some path did not get through
        self.blamed: Value = None  # the class or method whose test was met last
        self.awaited: n.Expr | None = None
        self.made: list[Value] = []  # kept alive, since the heap knows them by their ids
        self._steps = 0

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def lacks(self, kind: str) -> bool:
        self.consulted.add(kind)
        self.reads_credentials |= kind == AUTHENTICATED
        return kind == self.caller

    def optional_setting(self, unset: Value, usual: Value = UNKNOWN) -> Value:
        """A secret that nobody has set is equal to a credential that nobody has sent."""
        self.reads_optional_setting = True
        if self.trial.is_configured is None:
            return usual
        return UNKNOWN if self.trial.is_configured else unset

    def admit(self) -> None:
        self.admitted.append({key: value for key, value in self.heap.items() if type(key) is str})
        if self.caller not in (None, AUTHENTICATED) or self.trial.withheld:
            raise Admitted

    def truth(self, value: Value) -> bool | None:
        if type(value) is Varying:
            answer = always(value, self.route, checked_methods(self.route, self.caller))
            self.questions.append((value, answer))
            return answer
        return members.truth(self, value)

    def choose(self, test: Value, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        holds = self.truth(test)
        return self.either(yes, no) if holds is None else yes() if holds else no()

    def either(self, *arms: Callable[[], Value]) -> Value:
        """Runs each arm from the present state, and goes on from all those that end."""
        start, ends, frames = self.state(), list[State](), self.frames[-1:]
        for frame in frames:
            frame.doubts += 1
        for arm in arms:
            self.resume([start])
            ends += self.attempt(arm)
        for frame in frames:
            frame.doubts -= 1
        return self.resume(ends)

    def attempt(self, run: Callable[[], Value]) -> list[State]:
        try:
            return [self.state(run())]
        except Stop:
            return []

    def state(self, result: Value = None) -> State:
        return State(dict(self.frame.vars) if self.frames else {}, dict(self.heap), result)

    def _is_in(self, state: State) -> bool:
        return are_identical(state.vars, self.frame.vars) and are_identical(state.heap, self.heap)

    def resume(self, states: list[State]) -> Value:
        if not states:
            raise Stop
        state = reduce(merged, states)
        self.heap = dict(state.heap)
        if self.frames:
            self.frame.vars = dict(state.vars)
        return state.result

    def enter(
        self,
        function: Function,
        given: dict[str, Value],
        outer: Frame | None,
        body: list[n.Stmt] | None = None,
    ) -> Value:
        frame = Frame(function, Scope(function.scope.module, function.scope), given, outer)
        self.frames.append(frame)
        if function.node.name == "dispatch" and self.route.entry.framework.name == "django":
            self.blamed = function
        try:
            frame.returned += self.attempt(partial(self.execute, body or function.node.body))
            return self.resume(frame.returned)
        finally:
            self.frames.pop()

    def leave(self, value: Value) -> None:
        self.frame.returned.append(self.state(members.simplified(self, value)))
        raise Stop

    def execute(self, body: list[n.Stmt]) -> None:
        for at, node in enumerate(body):
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise TooLong
            for states in self.frame.attempts:
                if not self._is_in(states[-1]):
                    states.append(self.state())
            if type(node) is n.If:
                self._branch(node, body[at + 1 :])
            else:
                self._statement(node)

    def _statement(self, node: n.Stmt) -> None:
        frame = self.frame
        if self.trial.withheld and isinstance(node, n.Raise | n.Return | n.Evaluate | n.Assign):
            self.answer = answer_in(node) or self.answer
        match node:
            case n.Assign(targets, value) if value:
                result = self.evaluate(value)
                for target in targets:
                    self.assign(target, result)
            case n.AugAssign(target, op, value):
                self.assign(target, self.evaluate(n.BinOp(op, target, value)))
            case n.Evaluate(value):
                self.evaluate(value)
            case n.Return(value):
                self.awaited = value  # its caller may await it
                self.leave(self.evaluate(value))
            case n.Raise(value):
                if frame.doubts or not value or last_name(value) not in _BROKEN_SETUP:
                    self.refused = True
                    raise Stop
            case n.Jump(kind) if frame.jumps:
                frame.jumps[-1][kind].append(self.state())
                raise Stop
            case n.For(target, iterable, body, orelse):
                self._loop(target, self.evaluate(iterable), body, orelse)
            case n.While(_, body, orelse):
                self._loop(None, UNKNOWN, body, orelse)
            case n.With():
                self._with(node)
            case n.Try():
                self._try(node)
            case n.Import():
                self.m.bounded(partial(self.m.execute, [node], frame.scope))
            case n.FunctionDef(name=name):
                frame.vars[name] = calls.decorated(self, node, self.closure(node))
            case n.ClassDef(name=name):
                frame.vars[name] = UNKNOWN
            case n.Declare(_, names):
                for holder in filter(None, (frame, frame.outer)):
                    holder.vars.update(dict.fromkeys(names, UNKNOWN))
            case _:
                pass  # an `assert` is gone under -O

    def closure(self, node: n.FunctionDef) -> Closure:
        return Closure(new_function(self.m, node, self.frame.scope), self.frame)

    def _branch(self, node: n.If, rest: list[n.Stmt]) -> None:
        test = self.evaluate(node.test)
        self.last_test = node.test
        limits: dict[int, tuple[n.If, bool | None]] = self.m.shared.setdefault("limit tests", {})
        if id(node) not in limits:
            limits[id(node)] = node, when_over_limit(node, rest)
        if (when_over := limits[id(node)][1]) is not None:
            is_over = self.lacks(RATE_LIMITED)  # only the caller who floods the route is
            if not is_over or self.truth(test) is None:
                test = is_over == when_over
        self.choose(test, partial(self.execute, node.body), partial(self.execute, node.orelse))

    def _loop(
        self, target: n.Expr | None, items: Value, body: list[n.Stmt], orelse: list[n.Stmt]
    ) -> None:
        jumps: dict[str, list[State]] = {"break": [], "continue": []}

        def one_round(item: Value) -> None:
            if target:
                self.assign(target, item)
            ends = self.attempt(partial(self.execute, body))
            ends, jumps["continue"] = ends + jumps["continue"], []
            self.resume(ends)

        def every_round() -> None:
            known: Value = bare(items)
            if is_tuple(known) and len(known) <= _MOST_ROUNDS:
                for item in known:
                    one_round(Absent(item) if type(items) is Absent else item)
            elif plain_truth(items) is not False:
                for _ in range(2):  # the second sees what the first has changed
                    self.either(partial(one_round, UNKNOWN), lambda: None)

        self.frame.jumps.append(jumps)
        ends = self.attempt(every_round)
        self.frame.jumps.pop()
        if ends:
            ends = self.attempt(partial(self.execute, orelse))
        self.resume(ends + jumps["break"])

    def _with(self, node: n.With) -> None:
        for manager, target in node.items:
            self.awaited = manager
            value = self.evaluate(manager)
            if target:
                self.assign(target, value)
        if any(self._may_swallow(manager) for manager, _ in node.items):
            self._try(n.Try(node.body, [n.Except([], None, [], node.line, node.column)], [], []))
        else:
            self.execute(node.body)

    def _may_swallow(self, manager: n.Expr) -> bool:
        func = manager.func if type(manager) is n.Call else None
        maker = undecorated(self.evaluate(func)) if type(func) is n.Name else None
        if isinstance(maker, Function):
            handlers = find_all(n.Except, maker.node.body)
            return maker.node.is_generator and any(
                not any(find_all(n.Raise, h.body)) for h in handlers
            )
        return library_key(maker) == "contextlib.suppress" or last_name(manager) == "suppress"

    def _try(self, node: n.Try) -> None:
        """Any statement may fail, and any handler may catch that."""
        failures = [self.state()]
        self.frame.attempts.append(failures)
        ends = self.attempt(partial(self.execute, node.body))
        self.frame.attempts.pop()
        if ends:
            ends = self.attempt(partial(self.execute, node.orelse))
        self.frame.doubts += 1
        for handler in node.handlers:
            self.resume(failures)
            self.frame.vars[handler.name or ""] = UNKNOWN
            ends += self.attempt(partial(self.execute, handler.body))
        if node.final:  # on the way out it may still return
            self.resume(failures)
            self.attempt(partial(self.execute, node.final))
        self.frame.doubts -= 1
        self.resume(ends)
        self.execute(node.final)
