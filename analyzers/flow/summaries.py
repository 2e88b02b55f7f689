"""Each function's summary, computed once for each way in which it is called."""

from __future__ import annotations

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
    join_all,
    list_of,
    shaped,
)

_DEEPEST_CALL = 30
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
        self.loop_depth = 0
        self._drops_marks = False
        self._known: dict[Function, dict[tuple[Flow, ...], Summary]] = {}
        self._fields: dict[Class, dict[str, Flow]] = {}
        self._running: list[n.FunctionDef] = []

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
        if closure and function.node in self._running:
            return None
        return self.of(function, _bind(function, positional, named), closure)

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
        elif arguments not in known and len(known) >= _CONTEXTS_IN_FULL:
            is_outline, arguments = True, tuple(_outline(flow) for flow in arguments)
            if len(known) >= _MOST_CONTEXTS and arguments not in known:
                arguments = next(iter(known))
        if arguments not in known:
            # A recursive call sees it while it is empty.
            known[arguments] = Summary(function, arguments)
            self._fill(known[arguments], arguments, closure)
        known[arguments].is_outline |= is_outline
        return known[arguments]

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
        if cls not in self._fields:
            fields = self._fields[cls] = {}
            for base in reversed(project_bases(self.m, cls)):
                members_of_base = base.namespace.vars if base.namespace else {}
                initializer = undecorated(self.m.force(members_of_base.get("__init__")))
                if isinstance(initializer, Function):
                    stored = self.alone(initializer).own_fields
                    fields.update((k, _not_constant(v)) for k, v in stored.items())
        return self._fields[cls]

    def _fill(self, summary: Summary, arguments: tuple[Flow, ...], closure: Closure | None) -> None:
        function = summary.function
        frame = Frame(self, summary, closure.frame.variables.copy() if closure else {})
        for parameter, flow in zip(function.node.parameters, arguments, strict=True):
            if flow.ref is None and parameter.annotation and parameter.kind < n.ParameterKind.ARGS:
                flow = Flow(Typed(parameter.annotation, function.scope), flow.marks)
            frame.variables[parameter.name] = members.named(frame, flow, parameter.name)
        frame.is_marked = any(flow.marks & DANGERS for flow in frame.variables.values())
        self._running.append(function.node)
        try:
            if frame.run(function.node.body):
                frame.results.append(Flow(Fixed(None)))
        except RecursionError:
            frame.results.append(NOTHING)
        finally:
            self._running.pop()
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
