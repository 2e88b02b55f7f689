"""Each function's summary, computed once for each way in which it is called.

A summary depends on its function and arguments, not on who asked for it first. The exceptions
are noted: `knots`, where code that is still being read is needed again, and `is_strained`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from ..evaluation.classes import project_bases
from ..evaluation.machine import Machine
from ..evaluation.values import Class, Function, Scope, undecorated
from ..python import nodes as n
from . import members
from .frame import Frame
from .strings import statement_in
from .summary import Closure, Summary
from .values import (
    DANGERS,
    NOTHING,
    THE_REQUEST,
    Fixed,
    Flow,
    Shape,
    Text,
    Typed,
    join,
    join_all,
    list_of,
    shaped,
)

_DEEPEST_CALL = 80
_SPARE_SUMMARIES = 2_000  # beyond one for each function; after that, the next two limits apply
_CONTEXTS_IN_FULL = 6
_MOST_CONTEXTS = 24
_MOST_UNMARKED_CONTEXTS = 400


class Summaries:
    def __init__(self, m: Machine, *, follows_calls: bool) -> None:
        """Without `follows_calls`, a function is read alone, and no request reaches it."""
        self.m = m
        self.follows_calls = follows_calls
        self.globals: dict[tuple[Scope, str], Flow] = {}
        self.class_members: dict[tuple[Class, str], Flow] = {}
        self.declared_fields: dict[tuple[Class, str, int], Flow] = {}  # by the owner's marks too
        self.converted_parameters: set[str] = set()  # in paths: no route lets them be any text
        self.made: list[Summary] = []  # each after those that it uses, but for recursion
        self.asked: list[Summary] = []  # by others than a summary
        self.knots: list[Summary] = []  # each needed what was unfinished
        self.is_strained = False  # a limit was reached
        self._drops_marks = False
        self._known: dict[Function, dict[tuple[Flow, ...], Summary]] = {}
        self._fields: dict[Class, tuple[dict[str, Flow], list[Summary]]] = {}
        self._unfinished: set[Summary | Class] = set()
        self._running: list[Summary] = []

    @cached_property
    def room(self) -> int:
        """How many summaries are made with all that is known of the arguments."""
        return _SPARE_SUMMARIES + sum(len(f.functions) for f in self.m.codebase.facts.values())

    def of_call(
        self,
        function: Function,
        positional: list[Flow],
        named: dict[str, Flow],
        closure: Closure | None = None,
    ) -> Summary | None:
        """None where the call is not followed."""
        if not self.follows_calls or len(self._running) >= _DEEPEST_CALL:
            return None
        caller = self._running[-1]
        if closure and any(outer.function.node is function.node for outer in self._running):
            if caller.function.node is not function.node:
                self.knots.append(caller)
            return None
        arguments = _bind(function, positional, named)
        if caller.function is function:
            arguments = tuple(map(_widened, caller.arguments, arguments))
        return self.of(function, arguments, closure)

    def unmarked(
        self,
        function: Function,
        positional: list[Flow],
        named: dict[str, Flow],
        closure: Closure | None = None,
    ) -> Summary:
        """For what the arguments are, wherever they came from, and whoever else has called it."""
        was, self._drops_marks = self._drops_marks, True
        try:
            return self.of(function, _bind(function, positional, named), closure)
        finally:
            self._drops_marks = was

    def of(
        self, function: Function, arguments: tuple[Flow, ...], closure: Closure | None = None
    ) -> Summary:
        known = self._known.setdefault(function, {})
        is_outline = False
        if arguments not in known and self._drops_marks:
            is_kept = len(known) < _MOST_UNMARKED_CONTEXTS
            pairs = zip(arguments, function.node.parameters, strict=True)
            arguments = tuple(_unmarked(*pair) if is_kept else NOTHING for pair in pairs)
        elif arguments not in known and len(known) >= _CONTEXTS_IN_FULL and self._is_full:
            is_outline, arguments = True, tuple(_outline(flow) for flow in arguments)
            if len(known) >= _MOST_CONTEXTS and arguments not in known:
                arguments = next(iter(known))
        summary = known.get(arguments)
        if summary is None:
            # A recursive call sees it while it is empty.
            summary = known[arguments] = Summary(function, arguments)
            self._fill(summary, closure)
        summary.is_outline |= is_outline
        self._use(summary)
        return summary

    def alone(self, function: Function) -> Summary:
        """For a function of whose callers nothing is known."""
        has_receiver = (
            function.owner
            and function.node.parameters[:1]
            and function.node.parameters[0].name == "self"
        )
        given = [Flow(Shape("instance", cls=function.owner))] if has_receiver else []
        return self.of(function, _bind(function, given, {}))

    def initial_fields(self, cls: Class) -> dict[str, Flow]:
        """What the constructors store on an instance."""
        if cls in self._unfinished:
            self.knots.append(self._running[-1])
        if cls not in self._fields:
            fields, sources = self._fields[cls] = {}, []
            self._unfinished.add(cls)
            for base in reversed(project_bases(self.m, cls)):
                members_of_base = base.namespace.vars if base.namespace else {}
                initializer = undecorated(self.m.force(members_of_base.get("__init__")))
                if isinstance(initializer, Function):
                    sources.append(self.alone(initializer))
                    fields.update((k, _not_constant(v)) for k, v in sources[-1].own_fields.items())
            self._unfinished.remove(cls)
        fields, sources = self._fields[cls]
        for source in sources:
            self._use(source)
        return fields

    def contexts_of(self, function: Function) -> Iterable[Summary]:
        return self._known[function].values()

    @property
    def _is_full(self) -> bool:
        return len(self.made) >= self.room

    def _use(self, summary: Summary) -> None:
        if not self._running:
            self.asked.append(summary)
        elif (user := self._running[-1]) is not summary:
            if summary in self._unfinished:
                self.knots.append(user)
            user.uses.append(summary)
            user.height = max(user.height, summary.height + 1)
            self.is_strained |= user.height >= _DEEPEST_CALL - 1

    def _fill(self, summary: Summary, closure: Closure | None) -> None:
        function = summary.function
        frame = Frame(self, summary, closure.frame.variables.copy() if closure else {})
        for parameter, flow in zip(function.node.parameters, summary.arguments, strict=True):
            if flow.ref is None and parameter.annotation and parameter.kind < n.ParameterKind.ARGS:
                flow = Flow(Typed(parameter.annotation, function.scope), flow.marks)
            frame.variables[parameter.name] = members.named(frame, flow, parameter.name)
        frame.is_marked = any(flow.marks & DANGERS for flow in frame.variables.values())
        self._running.append(summary)
        self._unfinished.add(summary)
        try:
            if frame.run(function.node.body):
                frame.results.append(Flow(Fixed(None)))
        except RecursionError:
            frame.results.append(NOTHING)
            self.is_strained = True
        finally:
            self._unfinished.remove(self._running.pop())
        self.made.append(summary)
        summary.result = join_all(frame.results)
        # A method that only raises is a placeholder for its overrides.
        summary.returns = bool(frame.results) or not summary.raises or _is_placeholder(function)


def _is_placeholder(function: Function) -> bool:
    return function.owner is not None and "NotImplementedError" in str(function.node.body[-1:])


def _not_constant(flow: Flow) -> Flow:
    """Another method may change what a constructor stored."""
    ref = flow.ref
    if type(ref) is Text:
        return Flow(Text(ref.text, is_setting=True), flow.marks)
    return (
        Flow(None, flow.marks)
        if type(ref) is Fixed or (type(ref) is Shape and not ref.cls)
        else flow
    )


def _widened(own: Flow, passed: Flow) -> Flow:
    """For a function that calls itself: text that grows in each round would never settle."""
    return join(own, passed) if type(own.ref) is Text and type(passed.ref) is Text else passed


def _bind(function: Function, positional: list[Flow], named: dict[str, Flow]) -> tuple[Flow, ...]:
    remaining, unused = positional[::-1], dict(named)
    unpacked = unused.pop("**", None)
    bound: list[Flow] = []
    for parameter in function.node.parameters:
        if parameter.kind is n.ParameterKind.ARGS:
            flow, remaining = list_of(join_all(remaining)), []
        elif parameter.kind is n.ParameterKind.KWARGS:
            flow = (
                unpacked
                if unpacked and unpacked.marks
                else shaped("dict", [*unused.items(), (None, NOTHING)])
            )
        elif remaining and parameter.kind is n.ParameterKind.POSITIONAL:
            flow = remaining.pop()
        else:
            flow = unused.pop(parameter.name, NOTHING)
        bound.append(flow if flow.marks else _worth_passing(flow, parameter))
    return tuple(bound)


def _worth_passing(flow: Flow, parameter: n.Parameter) -> Flow:
    """Less detail means fewer summaries of the callee."""
    ref = flow.ref
    if type(ref) is Text:
        if ref.text.startswith(("/", "http")):
            return Flow(Text(ref.text, is_setting=True))
        return Flow(statement_in(ref.text))
    if type(ref) is Shape:
        if ref.cls and (
            parameter.annotation is None or any(value.marks for _, value in ref.fields)
        ):
            return flow
        return NOTHING
    if ref is THE_REQUEST:
        return flow
    return NOTHING if type(ref) is Fixed or (parameter.annotation and type(ref) is Typed) else flow


def _unmarked(flow: Flow, parameter: n.Parameter) -> Flow:
    ref = flow.ref
    if type(ref) is Text and not statement_in(ref.text):
        return NOTHING
    if type(ref) is Shape and ref.cls:
        return Flow(Shape(ref.kind, tuple((k, v) for k, v in ref.fields if not v.marks), ref.cls))
    return _worth_passing(Flow(ref), parameter)


def _outline(flow: Flow) -> Flow:
    ref = flow.ref
    if type(ref) is Shape and (ref.cls or ref.kind == "dict"):
        return Flow(
            Shape(ref.kind, cls=ref.cls)
            if ref.cls
            else Shape("dict", ((None, Flow(None, flow.marks)),)),
            flow.marks,
        )
    return flow if ref is THE_REQUEST else Flow(None, flow.marks)
