"""Calling things. A call that cannot register a route is put off until its result is needed."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..python import nodes as n
from . import settings
from .arguments import Arguments
from .choices import is_opaque, merge
from .classes import enum_members, enum_value, find_in_class
from .library import LIBRARY
from .signals import Recursing
from .values import (
    MISSING,
    Bound,
    Class,
    Decorated,
    Descriptor,
    Dict,
    Either,
    External,
    Function,
    Generic,
    Lazy,
    Maybe,
    Native,
    Object,
    Routing,
    Scope,
    Seq,
    Unknown,
    Value,
    as_default,
    undecorated,
)

if TYPE_CHECKING:
    from .machine import Machine

_MOUNTING = ("include_router", "register_blueprint", "add_router")
_DEEPEST_CALL = 60
_DEEPEST_RECURSION = 10


def call(m: Machine, callee: Value, arguments: Arguments, *, at_once: bool = False) -> Value:
    callee = m.read(callee)
    if type(callee) is Native:
        return callee.run(arguments)
    if type(callee) is External:
        return _call_library(m, callee, arguments)
    if isinstance(callee, Function | Class):
        return _call_project(m, callee, arguments, at_once)
    if type(callee) is Bound:
        given = arguments.prefixed(callee.positional, callee.named)
        return call(m, callee.function, given, at_once=at_once)
    if isinstance(callee, Decorated | Descriptor | Generic):
        inner = getattr(callee, "function", None) or getattr(callee, "origin", None)
        return call(m, inner or undecorated(callee), arguments, at_once=at_once)
    if isinstance(callee, Either):
        return m.across([callee], partial(call, m, arguments=arguments, at_once=at_once))
    if isinstance(callee, Object):
        method = m.find_attribute(callee, "__call__")
        if method is not MISSING:
            return call(m, method, arguments, at_once=at_once)
    reason = callee.reason if isinstance(callee, Unknown) else "it is not a function"
    for router in _given_routers(arguments) if callee is not None else ():
        router.escaped = True
        m.record_gap(
            arguments.place, f"a router is passed to a function that is not known: {reason}", router
        )
    return Unknown(reason)


def _given_routers(arguments: Arguments) -> list[Routing]:
    found = (_router_in(value, 0) for value in arguments.values())
    return [router for router in found if router]


def _holds_router(arguments: Arguments) -> bool:
    return any(_router_in(value, 2) for value in arguments.values())


def _router_in(value: Value, depth: int) -> Routing | None:
    """The router that the value is, or holds within `depth` levels."""
    if type(value) is Lazy:
        value = value.result
    if type(value) is Maybe:
        value = value.value
    inside: list[Value] = []
    if type(value) is Object:
        if isinstance(value.state, Routing):
            return value.state
        inside = [*value.attrs.values()] if depth else []
    elif type(value) is Native:
        return _router_in(value.owner, 0)
    elif depth and isinstance(value, Seq):
        inside = value[:8]
    elif depth and isinstance(value, Dict):
        inside = [*value.values()][:8]
    return next(filter(None, (_router_in(item, depth - 1) for item in inside)), None)


def _call_library(m: Machine, callee: External, arguments: Arguments) -> Value:
    key = callee.key
    if callee.owner is None:
        if run := LIBRARY.functions.get(key):
            return run(arguments)
        if table := LIBRARY.classes.get(key):
            made = Object(callee, arguments, m.conditions)
            if initializer := table.methods.get("__init__"):
                initializer(made, arguments)
            return made
    for value in arguments.values():
        if router := _router_in(value, 1):
            router.escaped = True
            if callee.last in _MOUNTING:
                reason = f"a router is mounted through `{callee.name}`, which is not supported"
                m.record_gap(arguments.place, reason, hides_routers=False)
    if callee.last == "__call__" and isinstance(callee.owner, Object):
        callee = External(callee.name.removesuffix(".__call__"), callee.owner)  # `made(...)`
    return Object(callee, arguments, m.conditions)


def _call_project(
    m: Machine, callee: Function | Class, arguments: Arguments, at_once: bool
) -> Value:
    relevance = m.relevance
    may_route = (
        callee.node.name in relevance.words
        if isinstance(callee, Class)
        else relevance.may_route(callee.node)
    ) or _holds_router(arguments)

    def run() -> Value:
        if isinstance(callee, Class):
            return _instantiate(m, callee, arguments)
        return _enter(m, callee, arguments, may_route)

    if callee.node is m.starting and not _holds_router(arguments):
        # An app's start-up builds the app again for an in-process client. That is seldom needed.
        return Lazy(lambda: m.bounded(run, callee.place), m.conditions, callee, arguments)
    if may_route:
        return m.bounded(run, callee.place)
    # What is awaited for its effect does I/O; it does not configure an app.
    if at_once and not (isinstance(callee, Function) and callee.node.is_async):
        return m.bounded(run)
    return Lazy(run, m.conditions, callee, arguments)


def _instantiate(m: Machine, cls: Class, arguments: Arguments) -> Value:
    if members := enum_members(m, cls):
        wanted = enum_value(m, arguments.get(0))
        named = (member for member in members if enum_value(m, member) == wanted)
        return next(named, Unknown("the enum member is chosen at run time"))
    obj = Object(cls, arguments, m.conditions)
    initializer = m.find_attribute(obj, "__init__")
    if isinstance(initializer, Bound | Native):
        call(m, initializer, arguments, at_once=True)
    else:
        settings.set_fields(m, obj, arguments)
        if find_in_class(m, cls, "__post_init__") is not MISSING:
            call(m, m.attribute(obj, "__post_init__"), arguments.replaced(), at_once=True)
    return obj


def _enter(m: Machine, function: Function, arguments: Arguments, eager: bool) -> Value:
    node = function.node
    if node in m.entered:
        depth = sum(outer.node is node for outer in m.stack)
        if depth and any(type(value) is Unknown for value in arguments.positional):
            return Unknown("it recurses over a value that is not known")
        if depth >= _DEEPEST_RECURSION:
            raise Recursing(node)
    if len(m.stack) >= _DEEPEST_CALL:
        raise RecursionError
    scope = Scope(function.scope.module, function.scope, function=function, eager=eager)
    _bind_parameters(m, function, arguments, scope)
    if node.is_generator:
        scope.yielded = Seq()
    m.entered.add(node)
    before = m.conditions
    m.stack.append(function)
    try:
        if not m.execute(node.body, scope):
            scope.results.append(Maybe(None, m.conditions))
        m.conditions = before
        return scope.yielded if scope.yielded is not None else _result(m, function, scope)
    finally:
        m.stack.pop()
        m.conditions = before


def _result(m: Machine, function: Function, scope: Scope) -> Value:
    results = [Maybe(r.value, tuple(m.pending(r.conditions))) for r in scope.results]
    live = [r for r in results if not any(c.off for c in r.conditions)]
    value = m.force(merge(m, live))
    if isinstance(value, Seq):  # lists that the switched-off paths return are kept, as conditional
        value = m.force(merge(m, [r for r in results if r in live or isinstance(r.value, Seq)]))
    returns = function.node.returns
    if returns and (is_opaque(value) or isinstance(value, Either)):
        value = settings.default_settings(m, m.annotation(returns, function.scope)) or value
    return as_default(value) if scope.followed_default else value


def parameter_default(m: Machine, function: Function, parameter: n.Parameter) -> Value:
    """Computed once, as Python does; `MISSING` where there is none."""
    expression = parameter.default
    if expression is None:
        return MISSING
    if type(expression) is n.Const:
        return expression.value
    if parameter.name not in function.defaults:
        scope = (function.owner and function.owner.namespace) or function.scope
        function.defaults[parameter.name] = Lazy(
            lambda: m.evaluate(expression, scope), work=function.scope.work
        )
    return function.defaults[parameter.name]


def _bind_parameters(m: Machine, function: Function, arguments: Arguments, scope: Scope) -> None:
    positional, named = arguments.positional[::-1], dict(arguments.named)
    is_factory = function.node.words.any_of(m.relevance.app_words)
    for parameter in function.node.parameters:
        if parameter.kind is n.ParameterKind.ARGS:
            value, positional = Seq(positional[::-1], "tuple"), []
        elif parameter.kind is n.ParameterKind.KWARGS:
            value = Dict(named)
            value.open = arguments.open
        elif positional and parameter.kind is n.ParameterKind.POSITIONAL:
            value = positional.pop()
        elif parameter.name in named:
            value = named.pop(parameter.name)
        else:
            value = parameter_default(m, function, parameter)
            if value is MISSING:
                value = Unknown(f"the argument `{parameter.name}` is given at run time")
            elif is_factory:  # whoever starts the app may pass another
                value = as_default(value)
        if parameter.annotation and scope.eager and type(value) is Unknown:
            value = _settings_or(m, parameter.annotation, function, value)
        scope.vars[parameter.name] = value


def _settings_or(m: Machine, annotation: n.Expr, function: Function, value: Value) -> Lazy:
    return Lazy(
        lambda: settings.default_settings(m, m.annotation(annotation, function.scope)) or value
    )
