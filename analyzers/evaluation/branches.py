"""`if`: follow the default, and keep what the other arm would register as conditional."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...core.diagnostics import Place
from ..python import nodes as n
from ..python.text import last_name
from .choices import merge, merge_sequences, undecided
from .signals import BREAK, RAISE, Raised
from .values import Condition, Conditions, Lazy, Maybe, Scope, Seq, Value, as_default

if TYPE_CHECKING:
    from .machine import Machine


class _Outcome(NamedTuple):
    exit: str | None
    vars: dict[str, Value]


def decide(m: Machine, test: n.Expr, scope: Scope) -> tuple[bool | None, bool]:
    """The test's truth, and whether a setting's default gave it."""
    before = m.defaults_read
    holds = m.truth(m.evaluate(test, scope))
    by_default, m.defaults_read = m.defaults_read != before, before
    return holds, by_default


def execute_if(m: Machine, node: n.If, scope: Scope) -> str | None:
    if last_name(node.test) == "TYPE_CHECKING":
        m.execute(node.body, scope)  # annotations need its names, where `else` does not rebind them
        return m.execute(node.orelse, scope)
    holds, by_default = decide(m, node.test, scope)
    place = Place(scope.module.path, node.line)
    if type(node.test) is n.Compare and last_name(node.test.left) == "__name__":
        m.script_guards.add(place)
    if holds is None:
        return _run_both(m, node, scope, place)
    taken, other = (node.body, node.orelse) if holds else (node.orelse, node.body)
    if by_default:
        return _follow_default(m, taken, other, scope, place)
    return m.execute(taken, scope)


def leave(m: Machine, conditions: Conditions) -> str | None:
    """Return to these conditions. Gives the exit that the default path took meanwhile, if any."""
    exits = [c.exit for c in m.conditions[len(conditions) :] if c.exit]
    m.conditions = conditions
    return exits[0] if exits else None


def _run_arm(
    m: Machine, body: list[n.Stmt], scope: Scope, start: dict[str, Value], *arm: Condition
) -> _Outcome:
    if not body:
        return _Outcome(None, start)
    before = m.conditions
    scope.vars, m.conditions = start.copy(), before + arm
    try:
        how = m.execute(body, scope)
    except Raised:
        how = RAISE
    finally:
        skipped = leave(m, before)
    return _Outcome(skipped or how, scope.vars)


def _follow_default(
    m: Machine, taken: list[n.Stmt], other: list[n.Stmt], scope: Scope, place: Place
) -> str | None:
    start = scope.vars
    scope.followed_default = True
    main = _run_arm(m, taken, scope, start)
    if main.exit == RAISE:  # a deployment that starts has set this
        scope.vars = start
        return m.execute(other, scope)
    for name, value in main.vars.items() if taken else ():
        if value is not start.get(name):
            main.vars[name] = as_default(value)
    if scope.eager and main.exit != BREAK:
        off = Condition(place, off=True, exit=main.exit)
        alternative = _run_arm(m, other, scope, start, off)
        if main.exit and not alternative.exit:
            scope.vars = alternative.vars
            m.conditions += (off,)
            return None
        if other and not alternative.exit:
            _keep_additions(m, main.vars, alternative.vars, start, off)
    scope.vars = main.vars
    return main.exit


def _keep_additions(
    m: Machine,
    main: dict[str, Value],
    alternative: dict[str, Value],
    start: dict[str, Value],
    off: Condition,
) -> None:
    """Names that only the switched-off arm defines, and items that it adds to a list."""
    for name, value in alternative.items():
        kept = main.setdefault(name, value)
        if kept is not value and value is not start.get(name) and isinstance(value, Seq):
            kept = m.force(kept) if type(kept) is Lazy else kept
            if isinstance(kept, Seq):
                main[name] = merge_sequences([Maybe(kept, ()), Maybe(value, (off,))])


def _run_both(m: Machine, node: n.If, scope: Scope, place: Place) -> str | None:
    start = scope.vars
    arms = undecided(place)
    outcomes = [
        _run_arm(m, body, scope, start, arm)
        for body, arm in zip((node.body, node.orelse), arms, strict=True)
    ]
    for outcome, other_arm in zip(outcomes, reversed(arms), strict=True):
        other_arm.settled = outcome.exit == RAISE
    going_on = [pair for pair in zip(outcomes, arms, strict=True) if not pair[0].exit]
    if not going_on:
        exits = [outcome.exit for outcome in outcomes if outcome.exit != RAISE]
        if not exits:
            raise Raised("Exception")
        return min(exits, key=str)  # a loop goes on unless every arm returns
    if len(going_on) == 1:
        outcome, arm = going_on[0]
        scope.vars = outcome.vars
        if not arm.settled:
            m.conditions += (arm,)  # until the function or the loop's round ends
        return None
    yes, no = outcomes[0].vars, outcomes[1].vars
    scope.vars = yes | no
    for name, value in yes.items():
        if no.get(name, value) is not value:
            scope.vars[name] = merge(m, [Maybe(value, arms[:1]), Maybe(no[name], arms[1:])])
    return None
