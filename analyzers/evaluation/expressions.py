"""Evaluating expressions."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.diagnostics import Place
from ..python import nodes as n
from . import containers, operators
from .arguments import Arguments
from .branches import decide
from .choices import merge, only_under, undecided
from .definitions import new_function
from .hooks import call_hook, hook_name
from .imports import library_name, starred_name
from .values import (
    MISSING,
    NOWHERE,
    Condition,
    Conditions,
    Dict,
    External,
    Maybe,
    Scope,
    Seq,
    Super,
    Unknown,
    Value,
    as_default,
)

if TYPE_CHECKING:
    from .machine import Machine

_BUILTINS = {name: External(f"builtins.{name}") for name in dir(builtins)}


def evaluate(m: Machine, node: n.Expr, scope: Scope) -> Value:
    """The result may be put off, or wrapped as a default: `Machine.read` gives the value."""
    return _EVALUATE[type(node)](m, node, scope)


def lookup(m: Machine, name: str, scope: Scope) -> Value:
    holder: Scope | None = scope
    while holder:
        value = holder.vars.get(name, MISSING)
        if value is not MISSING:
            return value
        holder = holder.parent
    if name in _BUILTINS:
        return _BUILTINS[name]
    starred = starred_name(scope.module, name)
    return library_name(m, starred) if starred else Unknown(f"`{name}` is not defined")


def evaluate_arguments(m: Machine, node: n.Call, scope: Scope) -> Arguments:
    arguments = Arguments(m, Place(scope.module.path, node.line, node.column))
    for item in node.args:
        if type(item) is n.Star:
            spread = m.plain_items(evaluate(m, item.value, scope))
            arguments.open |= spread is None
            arguments.positional += spread or ()
        else:
            arguments.positional.append(evaluate(m, item, scope))
    for name, item in node.keywords:
        value = evaluate(m, item, scope)
        if name:
            arguments.named[name] = value
        else:
            mapping = Dict()
            containers.update(m, mapping, value)
            arguments.open |= mapping.open
            arguments.named.update(
                (key, entry) for key, entry in containers.entries(m, mapping) if type(key) is str
            )
    return arguments


def evaluate_call(m: Machine, node: n.Call, scope: Scope, *, for_effect: bool = False) -> Value:
    if type(node.func) is n.Name and node.func.id in _SCOPE_CALLS and not node.keywords:
        result = _SCOPE_CALLS[node.func.id](m, node, scope)
        if result is not MISSING:
            return result
    if hook := hook_name(m, node):
        return call_hook(m, hook, evaluate_arguments(m, node, scope))
    callee = evaluate(m, node.func, scope)
    return m.call(callee, evaluate_arguments(m, node, scope), at_once=for_effect)


def _super(m: Machine, node: n.Call, scope: Scope) -> Value:
    holder: Scope | None = scope
    while holder:
        function = holder.function
        if function and function.owner and function.node.parameters:
            return Super(function.owner, lookup(m, function.node.parameters[0].name, scope))
        holder = holder.parent
    return MISSING


_SCOPE_CALLS: dict[str, Callable[[Machine, n.Call, Scope], Value]] = {
    "super": _super,
    "globals": lambda m, node, scope: Dict(m.every_name(scope.module)),
    "locals": lambda m, node, scope: Dict(
        scope.vars if scope.parent else m.every_name(scope.module)
    ),
}


def _boolean(m: Machine, node: n.BoolOp, scope: Scope) -> Value:
    stops_on = node.op == "or"
    before = m.defaults_read
    choices: list[Maybe] = []
    passed: Conditions = ()
    value: Value = None
    for operand in node.values:
        value = evaluate(m, operand, scope)
        if operand is node.values[-1]:
            break
        holds = m.truth(value)
        if holds is stops_on:
            break
        if holds is None:
            stop, go_on = undecided(Place(scope.module.path))
            choices.append(Maybe(value if stops_on else False, (*passed, stop)))
            passed += (go_on,)
    if choices:
        return merge(m, [*choices, Maybe(value, passed)])
    return value if m.defaults_read == before else as_default(m.force(value))


def _conditional(m: Machine, node: n.IfExp, scope: Scope) -> Value:
    holds, by_default = decide(m, node.test, scope)
    place = Place(scope.module.path)
    if holds is None:
        choices: list[Maybe] = []
        for arm, condition in zip((node.body, node.orelse), undecided(place), strict=True):
            with m.under((condition,)):
                choices.append(Maybe(evaluate(m, arm, scope), (condition,)))
        return merge(m, choices)
    taken, other = (node.body, node.orelse) if holds else (node.orelse, node.body)
    value = evaluate(m, taken, scope)
    if by_default and scope.eager and isinstance(value, Seq):
        with m.under((Condition(place, off=True),)):
            value = Seq(value, value.kind)
            containers.extend(m, value, evaluate(m, other, scope))
    return as_default(value) if by_default else value


def _sequence(m: Machine, node: n.Sequence, scope: Scope) -> Value:
    result = Seq(kind=node.kind)
    for item in node.items:
        if type(item) is n.Star:
            result += containers.spread(m, evaluate(m, item.value, scope))
        else:
            result.append(evaluate(m, item, scope))
    return Seq(dict.fromkeys(map(m.force, result)), "set") if node.kind == "set" else result


def _mapping(m: Machine, node: n.Mapping, scope: Scope) -> Value:
    result = Dict()
    for key, value in node.pairs:
        if key is None:
            containers.update(m, result, evaluate(m, value, scope))
        else:
            containers.put(m, result, evaluate(m, key, scope), evaluate(m, value, scope))
    return result


def _comprehension(m: Machine, node: n.Comprehension, scope: Scope) -> Value:
    inner = Scope(scope.module, scope, function=scope.function, eager=scope.eager)
    outside = m.conditions
    place = Place(scope.module.path)
    elements, mapping = Seq(), Dict()

    def passes(tests: list[n.Expr]) -> Conditions | None:
        conditions: Conditions = ()
        for test in tests:
            holds, by_default = decide(m, test, inner)
            if holds is False and not (by_default and scope.eager):
                return None
            if not holds:
                conditions += (Condition(place, off=holds is False),)
        return conditions

    def produce(clauses: list[n.Clause]) -> None:
        if not clauses:
            element = only_under(evaluate(m, node.element, inner), m.conditions[len(outside) :])
            if node.key:
                containers.put(m, mapping, evaluate(m, node.key, inner), element)
            else:
                elements.append(element)
            return
        for item in m.items(evaluate(m, clauses[0].iterable, inner), place):
            m.step()
            with m.under(item.conditions):
                m.assign(clauses[0].target, item.value, inner)
                if (conditions := passes(clauses[0].tests)) is not None:
                    with m.under(conditions):
                        produce(clauses[1:])

    produce(node.clauses)
    return mapping if node.key else elements


def _yield(m: Machine, node: n.Yield, scope: Scope) -> Value:
    value = evaluate(m, node.value, scope)
    if scope.yielded is not None:
        containers.extend(m, scope.yielded, value if node.delegates else Seq([value]))
    return None


def _walrus(m: Machine, node: n.Walrus, scope: Scope) -> Value:
    value = scope.vars[node.name] = evaluate(m, node.value, scope)
    return value


def _unary(m: Machine, node: n.Unary, scope: Scope) -> Value:
    operand = evaluate(m, node.value, scope)
    if node.template:
        return m.call(m.attribute(node.template, "format"), Arguments(m, NOWHERE, [operand]))
    return operators.unary(m, node.op, operand)


def _text(m: Machine, node: n.FString, scope: Scope) -> Value:
    return operators.concatenate(m, [evaluate(m, part, scope) for part in node.parts])


_EVALUATE: dict[type, Callable[[Machine, Any, Scope], Value]] = {
    n.Const: lambda m, node, scope: node.value,
    n.Bytes: lambda m, node, scope: node.latin1.encode("latin-1"),
    n.Name: lambda m, node, scope: lookup(m, node.id, scope),
    n.Attr: lambda m, node, scope: m.attribute(evaluate(m, node.value, scope), node.name),
    n.Call: evaluate_call,
    n.Star: lambda m, node, scope: evaluate(m, node.value, scope),
    n.Subscript: lambda m, node, scope: containers.get_item(
        m, evaluate(m, node.value, scope), evaluate(m, node.index, scope)
    ),
    n.Slice: lambda m, node, scope: Seq([evaluate(m, p, scope) for p in node.parts], "slice"),
    n.BinOp: lambda m, node, scope: operators.binary(
        m, node.op, evaluate(m, node.left, scope), evaluate(m, node.right, scope)
    ),
    n.BoolOp: _boolean,
    n.Unary: _unary,
    n.Compare: lambda m, node, scope: operators.compare(
        m, node.op, evaluate(m, node.left, scope), evaluate(m, node.right, scope)
    ),
    n.IfExp: _conditional,
    n.FString: _text,
    n.Sequence: _sequence,
    n.Mapping: _mapping,
    n.Comprehension: _comprehension,
    n.Lambda: lambda m, node, scope: new_function(m, node.function, scope),
    n.Await: lambda m, node, scope: evaluate(m, node.value, scope),
    n.Yield: _yield,
    n.Walrus: _walrus,
}
