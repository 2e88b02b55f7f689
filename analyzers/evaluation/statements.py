"""Executing statements. Each gives the way in which it leaves its block, if it does."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ...core.diagnostics import Place
from ..python import nodes as n
from ..python.text import last_name
from . import containers, definitions, imports
from .branches import decide, execute_if, leave
from .choices import merge, undecided
from .classes import find_in_class
from .expressions import evaluate_call
from .isolation import before_changing
from .operators import binary, unknown_from
from .signals import BREAK, RETURN, Raised
from .values import (
    MISSING,
    Class,
    Condition,
    Default,
    Dict,
    Either,
    Function,
    Maybe,
    Object,
    Scope,
    Seq,
    Unknown,
    Value,
    library_key,
)

if TYPE_CHECKING:
    from .machine import Machine

_MOST_WHILE_ROUNDS = 1_000
_UNDECIDED = "undecided"  # a round that may have been skipped or cut short


def execute(m: Machine, body: Iterable[n.Stmt], scope: Scope) -> str | None:
    for node in body:
        m.step()
        if how := _EXECUTE[type(node)](m, node, scope):
            return how
    return None


def assign(m: Machine, target: n.Expr, value: Value, scope: Scope) -> None:
    if type(target) is n.Name:
        _bind(m, target.id, value, scope)
    elif type(target) is n.Attr:
        m.set_attribute(m.evaluate(target.value, scope), target.name, value)
    elif type(target) is n.Subscript:
        owner = m.read(m.evaluate(target.value, scope))
        containers.set_item(m, owner, m.evaluate(target.index, scope), value)
    elif type(target) is n.Sequence:
        _unpack(m, target.items, value, scope)


def _bind(m: Machine, name: str, value: Value, scope: Scope) -> None:
    if scope.outer_names and name in scope.outer_names:
        scope = scope.outer_names[name]
        if m.switched_off_since() and m.force(scope.vars.get(name)) is not None:
            return
        before_changing(scope.vars, scope.work)
    if scope.view and name in scope.vars:
        scope.view.vars, scope.view = scope.vars.copy(), None
    scope.vars[name] = value


def _unpack(m: Machine, targets: list[n.Expr], value: Value, scope: Scope) -> None:
    items = m.plain_items(value)
    star = next((at for at, target in enumerate(targets) if type(target) is n.Star), None)
    if items is not None and star is not None and len(items) >= len(targets) - 1:
        end = len(items) - (len(targets) - star - 1)
        items = [*items[:star], Seq(items[star:end]), *items[end:]]
    if items is None or len(items) != len(targets):
        items = [unknown_from(m.read(value))] * len(targets)
    for target, item in zip(targets, items, strict=True):
        assign(m, target.value if type(target) is n.Star else target, item, scope)


def _assignment(m: Machine, node: n.Assign, scope: Scope) -> None:
    first, expression = node.targets[0], node.value
    if scope.owner and node.annotation and type(first) is n.Name:
        scope.owner.annotations[first.id] = node
    if expression is None:
        return
    at_top = scope.function is None and type(first) is n.Name
    if type(expression) is n.Const:
        is_switch = at_top and (expression.value is None or type(expression.value) is bool)
        value = Default(expression.value, is_literal=True) if is_switch else expression.value
    elif at_top and _calls_neighbour(expression, scope):
        value = m.evaluate(expression, scope)
        m.force(value)  # it reads and changes the module's names as they are now
    elif at_top and not scope.eager and isinstance(first, n.Name) and first.id not in scope.vars:
        view = scope.view = scope.view or Scope(scope.module, scope)
        value = m.later(lambda: m.evaluate(expression, view))
    else:
        value = m.evaluate(expression, scope)
    for target in node.targets:
        assign(m, target, value, scope)


def _calls_neighbour(expression: n.Expr, scope: Scope) -> bool:
    if type(expression) is not n.Call or type(expression.func) is not n.Name:
        return False
    callee = scope.vars.get(expression.func.id)
    return type(callee) is Function and callee.scope is scope


def _augmented(m: Machine, node: n.AugAssign, scope: Scope) -> None:
    current, value = m.force(m.evaluate(node.target, scope)), m.evaluate(node.value, scope)
    if isinstance(current, Seq) and current.kind != "tuple" and node.op in "+|":
        containers.extend(m, current, value)
    elif isinstance(current, Dict):
        containers.update(m, current, value)
    else:
        assign(m, node.target, binary(m, node.op, current, value), scope)


def _effect(m: Machine, node: n.Evaluate, scope: Scope) -> None:
    value = node.value.value if type(node.value) is n.Await else node.value
    if type(value) is n.Call:
        evaluate_call(m, value, scope, for_effect=True)
    else:
        m.evaluate(value, scope)


def _return(m: Machine, node: n.Return, scope: Scope) -> str:
    scope.results.append(Maybe(m.evaluate(node.value, scope), m.conditions))
    return RETURN


def _raise(m: Machine, node: n.Raise, scope: Scope) -> None:
    raise Raised(last_name(node.value) if node.value else "")


def _declare(m: Machine, node: n.Declare, scope: Scope) -> None:
    for name in node.names:
        holder = scope.parent if node.kind == "nonlocal" else None
        while holder and name not in holder.vars:
            holder = holder.parent
        scope.outer_names = {**(scope.outer_names or {}), name: holder or scope.module.scope}


def _round(m: Machine, body: list[n.Stmt], scope: Scope, item: Maybe) -> str | None:
    """One round of a loop. A round that may not happen does not end the loop."""
    m.step()
    before, names = m.conditions, scope.vars.copy()
    uncertain = tuple(m.pending(item.conditions))
    m.conditions += uncertain
    try:
        how = execute(m, body, scope)
    finally:
        undecided_exit = len(m.conditions) > len(before) + len(uncertain)
        skipped = leave(m, before)
    if uncertain or (undecided_exit and not skipped):
        _keep_earlier_text(m, names, scope)
        if uncertain or how != RETURN:
            return _UNDECIDED
    return skipped or how


def _keep_earlier_text(m: Machine, earlier: dict[str, Value], scope: Scope) -> None:
    """After code that may not have run, a name that held text may still hold it."""
    for name, old in earlier.items():
        new = scope.vars.get(name, old)
        if new is not old and isinstance(old, str | Either):
            ran, did_not = undecided(Place(scope.module.path))
            scope.vars[name] = merge(m, [Maybe(new, (ran,)), Maybe(old, (did_not,))])


def _for(m: Machine, node: n.For, scope: Scope) -> str | None:
    place = Place(scope.module.path, node.line)
    may_have_left = False
    for item in m.items(m.evaluate(node.iterable, scope), place):
        assign(m, node.target, item.value, scope)
        how = _round(m, node.body, scope, item)
        if how in (BREAK, RETURN):
            return None if how == BREAK else how
        may_have_left |= how == _UNDECIDED
    if may_have_left and node.orelse:
        _round(m, node.orelse, scope, Maybe(None, (Condition(place),)))
        return None
    return execute(m, node.orelse, scope)


def _while(m: Machine, node: n.While, scope: Scope) -> str | None:
    for _ in range(_MOST_WHILE_ROUNDS if scope.eager else 50):
        holds, _ = decide(m, node.test, scope)
        if holds is False:
            return execute(m, node.orelse, scope)
        maybe = () if holds else (Condition(Place(scope.module.path, node.line)),)
        registered = len(m.registered)
        how = _round(m, node.body, scope, Maybe(None, maybe))
        if how in (BREAK, RETURN):
            return None if how == BREAK else how
        if not holds or (type(node.test) is n.Const and registered == len(m.registered)):
            return None  # it waits or serves
    if scope.eager:
        m.record_gap(Place(scope.module.path, node.line), "this loop does not end")
    return None


def _with(m: Machine, node: n.With, scope: Scope) -> str | None:
    suppresses = False
    for expression, target in node.items:
        value = m.evaluate(expression, scope)
        suppresses |= library_key(value) == "contextlib.suppress"
        if target:
            assign(m, target, _entered(m, value), scope)
    if not suppresses:
        return execute(m, node.body, scope)
    return _attempt(m, node.body, scope)[0]


def _entered(m: Machine, manager: Value) -> Value:
    def enter() -> Value:
        value = m.force(manager)
        if isinstance(value, Seq) and len(value) == 1:  # a generator's one yield
            return m.items(value)[0].value
        if isinstance(value, Object) and isinstance(value.maker, Class):
            for name in ("__enter__", "__aenter__"):
                if find_in_class(m, value.maker, name) is not MISSING:
                    return m.call(m.attribute(value, name), value.arguments.replaced())
        return value

    return m.later(enter)


def _attempt(m: Machine, body: list[n.Stmt], scope: Scope) -> tuple[str | None, str | None]:
    """How the body leaves, and the exception that it raises."""
    m.open_tries += 1
    try:
        return execute(m, body, scope), None
    except Raised as raised:
        return None, str(raised)
    finally:
        m.open_tries -= 1


def _catches(kind: n.Expr, raised: str) -> bool:
    builtin = getattr(builtins, raised, None)
    bases = builtin.__mro__ if isinstance(builtin, type) else ()
    return last_name(kind) in (raised, *(base.__name__ for base in bases))


def _try(m: Machine, node: n.Try, scope: Scope) -> str | None:
    if not node.handlers:
        how, raised = execute(m, node.body, scope), None
    else:
        how, raised = _attempt(m, node.body, scope)
    if raised is not None:
        named = (h for h in node.handlers if any(_catches(kind, raised) for kind in h.types))
        handler = next(named, node.handlers[0])
        if handler.name:
            scope.vars[handler.name] = Unknown("it is a caught exception")
        how = execute(m, handler.body, scope)
    elif not how:
        how = execute(m, node.orelse, scope)
    return execute(m, node.final, scope) or how


_EXECUTE: dict[type, Callable[[Machine, Any, Scope], str | None]] = {
    n.Assign: _assignment,
    n.AugAssign: _augmented,
    n.Evaluate: _effect,
    n.Return: _return,
    n.Raise: _raise,
    n.Assert: lambda m, node, scope: None,
    n.Jump: lambda m, node, scope: node.kind,
    n.Declare: _declare,
    n.If: execute_if,
    n.For: _for,
    n.While: _while,
    n.With: _with,
    n.Try: _try,
    n.Import: imports.execute_import,
    n.FunctionDef: definitions.define_function,
    n.ClassDef: definitions.define_class,
}
