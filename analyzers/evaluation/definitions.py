"""`def`, `class` and their decorators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, runtime_checkable

from ...core.diagnostics import Place
from ..python import nodes as n
from .arguments import Arguments
from .classes import find_in_class, mro_of, namespace_of
from .library import LIBRARY
from .values import (
    MISSING,
    Bound,
    Class,
    Decorated,
    Decoration,
    Descriptor,
    External,
    Function,
    Lazy,
    Native,
    Object,
    Scope,
    Unknown,
    Value,
    undecorated,
)

if TYPE_CHECKING:
    from .machine import Machine

_COLLECTING_WORDS = frozenset({"append", "add", "setdefault", "register", "[]="})
_ROUTE_WORDS = frozenset(
    {"route", "api_route", "expose", "websocket", "get", "post", "put", "patch", "delete"}
)


@runtime_checkable
class Bypassable(Protocol):
    """A registration, which the decorators written above it do not reach."""

    bypassed: list[Decoration]


def new_function(m: Machine, node: n.FunctionDef, scope: Scope) -> Function:
    # A method's body does not see the names of its class.
    function = Function(node, scope.parent or scope if scope.owner else scope, scope.owner)
    is_lambda = node.name == "<lambda>"
    if scope.function or scope.eager or is_lambda:  # `def view(page=page)` in a loop
        for parameter in node.parameters:
            default = parameter.default
            if default is not None and (is_lambda or isinstance(default, n.Name | n.FString)):
                function.defaults[parameter.name] = m.evaluate(default, scope)
    return function


def define_function(m: Machine, node: n.FunctionDef, scope: Scope) -> None:
    function = new_function(m, node, scope)
    if not node.decorators:
        value: Value = function
    elif scope.eager or scope.function:
        value = _decorate(m, function, node.decorators, scope)
    else:
        view = scope
        if node.name in scope.vars:  # `@name.setter` reads the earlier definition
            view = Scope(scope.module, scope, {node.name: scope.vars[node.name]})
        value = m.later(lambda: _decorate(m, function, node.decorators, view))
    m.assign(n.Name(node.name), value, scope)


def define_class(m: Machine, node: n.ClassDef, scope: Scope) -> None:
    cls = Class(node, scope)
    if node.name in scope.vars or scope.function:  # its bases are about to be rebound
        mro_of(m, cls)
    if scope.function or (scope.eager and m.relevance.may_route(node)):
        namespace_of(m, cls)
    if scope.eager:
        _decorate(m, cls, node.decorators, scope)
        if node.bases and m.relevance.subclass_hooks:
            _announce_subclass(m, cls)
    scope.vars[node.name] = cls


def _announce_subclass(m: Machine, cls: Class) -> None:
    for base in mro_of(m, cls)[1:]:
        hook = find_in_class(m, base, "__init_subclass__") if isinstance(base, Class) else MISSING
        if hook is not MISSING:
            named = {key: m.evaluate(value, cls.scope) for key, value in cls.node.keywords if key}
            hook = m.force(hook)
            hook = hook.function if isinstance(hook, Descriptor) else hook
            m.call(hook, Arguments(m, cls.place, [cls], named), at_once=True)
            return


def evaluate_decoration(m: Machine, node: n.Decorator, scope: Scope) -> Decoration:
    place = Place(scope.module.path, node.line, node.column)
    if type(node.value) is n.Call:
        callee = m.force(m.evaluate(node.value.func, scope))
        arguments = m.evaluate_arguments(node.value, scope)
        return Decoration(callee, arguments, m.call(callee, arguments), place)
    callee = m.force(m.evaluate(node.value, scope))
    return Decoration(callee, None, callee, place)


def class_decorations(m: Machine, cls: Class) -> list[Decoration]:
    if cls.node.decorators and not cls.decorators:
        cls.decorators = [evaluate_decoration(m, node, cls.scope) for node in cls.node.decorators]
    return cls.decorators


def _decorate(m: Machine, target: Value, nodes: list[n.Decorator], scope: Scope) -> Value:
    registrations: list[Bypassable] = []
    for decoration in reversed([evaluate_decoration(m, node, scope) for node in nodes]):
        already = len(m.registered)
        if _acts_at_once(m, decoration, scope):
            result = m.force(
                m.call(decoration.value, _applying(m, decoration, target), at_once=True)
            )
        else:
            result = MISSING
            if scope.eager:
                _note_lost_route(m, decoration)
        fresh = [r for r in m.registered[already:] if isinstance(r, Bypassable)]
        if not fresh:
            for registration in registrations:
                registration.bypassed.append(decoration)
        registrations += fresh
        if isinstance(target, Class):
            target.decorators.insert(0, decoration)
        elif isinstance(result, Descriptor) or (isinstance(result, Object) and result.state):
            target = result
        elif not fresh and not _in_table(decoration.value):
            target = Decorated(target, decoration, result)
    return target


def _note_lost_route(m: Machine, decoration: Decoration) -> None:
    """`@anything.get("/path")` that no table knows is still a route, and must not go unsaid."""
    callee, given = decoration.callee, decoration.arguments
    path = given.raw(0) if given else None
    if not (isinstance(path, str) and path.startswith("/")):
        return
    if isinstance(callee, Unknown):
        reason = f"what `{path}` is registered on is not known: {callee.reason}"
    elif (
        isinstance(callee, External)
        and callee.last.removeprefix("http_") in _ROUTE_WORDS
        and callee.key not in LIBRARY.marks
    ):
        reason = f"`{path}` is registered through `{callee.name}`, which is not supported"
    else:
        return
    m.record_gap(decoration.place, reason, hides_routers=False)


def _applying(m: Machine, decoration: Decoration, target: Value) -> Arguments:
    return Arguments(m, decoration.place, [target])


def _in_table(value: Value) -> bool:
    if isinstance(value, External):
        return value.owner is None and value.key in LIBRARY.functions
    return isinstance(value, Native)


def _acts_at_once(m: Machine, decoration: Decoration, scope: Scope) -> bool:
    """Whether the decorator may register or collect the function, or is one that a table knows."""
    value = decoration.value
    if _in_table(value):
        return True
    callee = decoration.callee
    function = undecorated(callee.function if isinstance(callee, Bound) else callee)
    if not isinstance(function, Function | Class):
        return False
    if type(value) is not Lazy and value is not callee:
        return True  # the factory was followed, so it may register
    node = function.node
    if (may_route := m.relevance.may_route(node)) or not scope.eager:
        return may_route
    if isinstance(node, n.ClassDef):
        return node.words.any_of(_COLLECTING_WORDS)
    m.studied.add(node)  # so that these common words are not noted as mattering everywhere
    return bool(node.words.among(_COLLECTING_WORDS))


def apply_decorators(m: Machine, value: Value) -> list[Value]:
    """Run the project's decorators for the marks they leave: their results, outermost first."""
    if not isinstance(value, Decorated):
        return []
    inner = apply_decorators(m, value.inner)
    if value.applied is MISSING:
        value.applied = None
        decorator = m.force(value.decoration.value)
        if not isinstance(decorator, External):
            arguments = _applying(m, value.decoration, value.inner)
            value.applied = m.force(m.call(decorator, arguments, at_once=True))
    return [value.applied, *inner]
