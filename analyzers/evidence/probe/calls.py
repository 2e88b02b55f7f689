"""A probe's calls into the project's own code."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING

from ...evaluation.arguments import Arguments
from ...evaluation.calls import parameter_default
from ...evaluation.classes import fields_of, find_in_class, is_enum
from ...evaluation.values import (
    MISSING,
    NOWHERE,
    Bound,
    Class,
    Decorated,
    Decoration,
    Descriptor,
    Dict,
    Function,
    Object,
    Super,
    Value,
)
from ...python import nodes as n
from ...python.text import last_name
from . import expressions, library, lookups
from .decorators import guarding, is_guard
from .values import (
    HANDLER,
    OPEN,
    UNKNOWN,
    Absent,
    Closure,
    Model,
    Part,
    Several,
    Stop,
    Varying,
    lifted,
)

if TYPE_CHECKING:
    from .walk import Frame, Walk

Named = dict[str, Value]
_GATE_WORK = re.compile(r"auth|user|token|login|perm|requir|check|verif|ensur|limit|csrf", re.I)
_ALWAYS_FOLLOWED = 2
_DEEPEST = 9


def evaluate_call(w: Walk, node: n.Call) -> Value:
    is_awaited = w.awaited is node
    if type(node.func) is n.Name and node.func.id == "super":
        return _super(w.frame)
    owner = w.evaluate(node.func.value) if type(node.func) is n.Attr else MISSING
    positional, named = [*expressions.spread(w, node.args)], Named()
    for name, argument in node.keywords:
        value = w.evaluate(argument)
        if name:
            named[name] = value
        else:
            named.update(value if isinstance(value, Dict) else {OPEN: UNKNOWN})
    if any(type(argument) is n.Star for argument in node.args) and UNKNOWN in positional:
        named[OPEN] = UNKNOWN
    name = last_name(node.func)
    if type(node.func) is n.Attr:
        result = library.call_method(w, node, owner, positional, named)
        if result is MISSING:
            result = call(w, w.attribute(owner, name), positional, named, name, is_awaited)
        return lookups.after_call(w, node.func, result)
    callee = w.evaluate(node.func)
    if callee is UNKNOWN and positional[:1] == [Part.REQUEST]:
        w.admit()  # it may be a view that was looked up
    return call(w, callee, positional, named, name, is_awaited)


def _super(frame: Frame | None) -> Value:
    while frame and not (frame.function.owner and frame.function.node.parameters):
        frame = frame.outer
    if frame is None or frame.function.owner is None:
        return UNKNOWN
    return Super(frame.function.owner, frame.vars.get(frame.function.node.parameters[0].name))


def call(
    w: Walk,
    callee: Value,
    positional: list[Value],
    named: Named,
    name: str = "",
    is_awaited: bool = True,
) -> Value:
    """`name` is as the call is written, which says something even of an unknown callee."""
    if callee is HANDLER:
        w.admit()
        raise Stop
    if isinstance(callee, Several):
        options = (option if is_own(option) else HANDLER for option in callee.options)
        return w.either(*(partial(call, w, option, positional, named) for option in options))
    if isinstance(callee, Model):
        return callee.run(positional, named)
    if isinstance(callee, Bound):
        given = [lifted(w.m, value) for value in callee.positional] + positional
        more = {key: lifted(w.m, value) for key, value in (callee.named or {}).items()}
        return call(w, lifted(w.m, callee.function), given, more | named, name, is_awaited)
    if isinstance(callee, Decorated):
        wrapper = wrap(w, callee.decoration, callee.inner)
        return call(w, wrapper, positional, named, name, is_awaited)
    if isinstance(callee, Descriptor):
        return call(w, callee.function, positional, named, name, is_awaited)
    if isinstance(callee, Object) and isinstance(callee.maker, Class):
        return call(w, w.attribute(callee, "__call__"), positional, named, name, is_awaited)
    if isinstance(callee, Class) and not is_enum(w.m, callee):
        return instantiate(w, callee, positional, named)
    function = callee.function if isinstance(callee, Closure) else callee
    if isinstance(function, Function):
        carries = isinstance(callee, Closure) or any(
            _is_of_request(w, value) for value in (*positional, *named.values())
        )
        is_wanted = carries or len(w.frames) <= _ALWAYS_FOLLOWED or _GATE_WORK.search(name)
        may_run = len(w.frames) < _DEEPEST and (is_awaited or not function.node.is_async)
        if is_wanted and may_run and all(f.function.node is not function.node for f in w.frames):
            outer = callee.outer if isinstance(callee, Closure) else None
            return w.enter(function, _bind(w, function, positional, named), outer)
        if not may_run:  # whether it passes the request on is not seen
            if is_awaited and carries and any(value is HANDLER for value in w.heap.values()):
                w.admit()
            name = ""
    return library.call_unknown(w, callee, positional, named, name)


def _is_of_request(w: Walk, value: Value) -> bool:
    if isinstance(value, Part | Absent | Varying | Closure | Several) or value is HANDLER:
        return True
    return isinstance(value, Object) and any(value is made for made in w.made)


def _bind(w: Walk, function: Function, positional: list[Value], named: Named) -> Named:
    rest, named, given = positional[::-1], dict(named), Named()
    is_open = named.pop(OPEN, None) is not None
    for parameter in function.node.parameters:
        if parameter.kind is n.ParameterKind.ARGS:
            value, rest = (*rest[::-1], *[UNKNOWN] * is_open), []
        elif parameter.kind is n.ParameterKind.KWARGS:
            value = Dict(named | {OPEN: UNKNOWN} if is_open else named)
            value.open = is_open
        elif rest and parameter.kind is n.ParameterKind.POSITIONAL:
            value = rest.pop()
        elif parameter.name in named:
            value = named.pop(parameter.name)
        else:
            value = UNKNOWN if is_open else lifted(w.m, parameter_default(w.m, function, parameter))
        is_request = value is UNKNOWN and parameter.name == "request"
        given[parameter.name] = Part.REQUEST if is_request else value
    return given


def blank(w: Walk, cls: Class) -> Object:
    w.made.append(Object(cls, Arguments(w.m, NOWHERE)))
    return w.made[-1]


def instantiate(w: Walk, cls: Class, positional: list[Value], named: Named) -> Object:
    obj = blank(w, cls)
    if find_in_class(w.m, cls, "__init__") is not MISSING:
        call(w, w.attribute(obj, "__init__"), positional, named)
    elif positional or named:
        fields = dict(zip(fields_of(w.m, cls), positional, strict=False)) | named
        w.heap.update(((id(obj), name), value) for name, value in fields.items())
    return obj


def arguments_of(w: Walk, given: Arguments) -> tuple[list[Value], Named]:
    named = {name: lifted(w.m, value) for name, value in given.named.items()}
    positional = [lifted(w.m, value) for value in given.positional]
    return positional, named | {OPEN: UNKNOWN} if given.open else named


def wrap(w: Walk, decoration: Decoration, inner: Value) -> Value:
    decorator = lifted(w.m, decoration.callee)
    if not is_own(decorator):
        return guarding(w, decorator, decoration.arguments, inner)
    if decoration.arguments:
        decorator = call(w, decorator, *arguments_of(w, decoration.arguments))
    return call(w, decorator, [inner], {})


def decorated(w: Walk, node: n.FunctionDef, value: Value) -> Value:
    for decorator in reversed(node.decorators):
        written = decorator.value
        callee = w.evaluate(written.func if type(written) is n.Call else written)
        if is_own(callee) or is_guard(callee):
            value = call(w, w.evaluate(written), [value], {})
    return value


def is_own(value: Value) -> bool:
    value = value.maker if isinstance(value, Object) else value
    return isinstance(value, Function | Class | Bound | Decorated | Closure | Model | Several)
