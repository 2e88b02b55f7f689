"""From a gate's code to the kinds of caller that it refuses."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import partial, reduce
from typing import NamedTuple

from ...core.diagnostics import Place
from ..evaluation.values import Value
from ..routes.model import Route
from ..routes.views import name_of
from .cover import AUTHENTICATED, AUTHORIZED, CSRF, RATE_LIMITED, Cover
from .probe import credentials
from .probe.credentials import Answer
from .probe.samples import always
from .probe.states import Heap, merged_heap
from .probe.values import FALSY, TRUTHY, UNKNOWN, Absent, Part, Stop, Varying, bare, plain_truth
from .probe.walk import PLAIN_TRIAL, Admitted, TooLong, Trial, Walk, checked_methods

_CALLERS = (AUTHENTICATED, AUTHORIZED, CSRF, RATE_LIMITED)
_NOTHING = Absent()


class Gate(NamedTuple):
    """Code before a handler. `run` calls `walk.admit()` on each path that gets past it."""

    key: Hashable  # equal for gates that do the same, whatever the route
    name: str
    place: Place
    run: Callable[[Walk], object]


class Verdict(NamedTuple):
    refusals: dict[str, Value]  # each kind, with the class to name for it if that is not the gate
    heap: Heap  # what it leaves on an anonymous caller's request
    may_exempt: bool  # it tells routes apart, and may not act on this one
    questions: list[tuple[Varying, str | None, bool | None]]

    def covers(self, gate: Gate) -> list[Cover]:
        return [
            Cover(kind, name_of(blamed) if blamed else gate.name, gate.place)
            for kind, blamed in self.refusals.items()
        ]


class _Question(NamedTuple):
    about: Varying
    caller: str | None
    then: dict[bool | None, _Question | Verdict]


class Judge:
    """A verdict holds for every route that gives the same answers to what the gate asked."""

    def __init__(self) -> None:
        self._trees: dict[Hashable, dict[bool | None, _Question | Verdict]] = {}

    def verdict(self, gate: Gate, route: Route, heap: Heap) -> Verdict:
        branches, answer, depth = self._trees.setdefault((gate.key, *heap.items()), {}), None, 0
        while isinstance(node := branches.get(answer), _Question):
            answer = always(node.about, route, checked_methods(route, node.caller))
            branches, depth = node.then, depth + 1
        if node:
            return node
        verdict = _judge(gate, route, heap)
        for about, caller, given in verdict.questions[depth:]:
            question = branches[answer] = _Question(about, caller, {})
            branches, answer = question.then, given
        branches[answer] = verdict
        return verdict


def _judge(gate: Gate, route: Route, heap: Heap) -> Verdict:
    """It refuses a kind of caller if no path admits them, while some path admits another."""
    walks, refusals = list[Walk](), dict[str, Value]()

    def walk_as(caller: str | None, trial: Trial) -> Walk:
        walk = _walk(gate, Walk(route, caller, heap if caller == AUTHENTICATED else {}, trial))
        walks.append(walk)
        if walk.admitted or not walk.reads_optional_setting or trial.is_configured is False:
            return walk
        if caller:
            unset = walk_as(caller, trial._replace(is_configured=False))
            return unset if unset.admitted else walk
        # It may refuse everybody until its secret is set.
        return walk if trial.is_configured else walk_as(None, Trial(is_configured=True))

    anyone, left = walk_as(None, PLAIN_TRIAL), heap
    for caller in _CALLERS if anyone.admitted else ():
        if caller in anyone.consulted:
            walk = walk_as(caller, anyone.trial)
            if not walk.admitted:
                refusals[caller] = walk.blamed
            elif caller == AUTHENTICATED:
                left = reduce(merged_heap, walk.admitted)
                left = {name: _shared(value) for name, value in left.items()}
    withheld = credentials.suspects(anyone.other_fields, anyone.reads_credentials)
    if withheld and anyone.admitted and AUTHENTICATED not in refusals:
        missing = anyone.trial._replace(withheld=withheld)
        walk = walk_as(AUTHENTICATED, missing._replace(makes_up=True))
        if _wants_credentials(walk) and not walk_as(AUTHENTICATED, missing).admitted:
            refusals = {AUTHENTICATED: walk.blamed, **refusals}
    is_vague = any(answer is None for _, answer in anyone.questions)
    may_exempt = bool(anyone.questions) and (is_vague or not anyone.refused)
    questions = [(q, walk.caller, answer) for walk in walks for q, answer in walk.questions]
    return Verdict(refusals, left, may_exempt, questions)


def _wants_credentials(walk: Walk) -> bool:
    """Whether the refusal says that what was withheld is a credential."""
    if walk.admitted:
        return False
    if walk.answer is not Answer.DENIAL:
        return walk.answer is Answer.CHALLENGE
    is_secret = walk.last_test is not None and credentials.names_secret(walk.last_test)
    return is_secret or any(map(credentials.is_hinted, walk.trial.withheld))


def _shared(value: Value) -> Value:
    """One of a few values, so that the next gate's verdict can be looked up by it."""
    if bare(value) is None:
        return _NOTHING
    if value is Part.USER:
        return value
    truth = plain_truth(value)
    return UNKNOWN if truth is None else TRUTHY if truth else FALSY


def _walk(gate: Gate, walk: Walk) -> Walk:
    try:
        with suppress(Stop, Admitted):
            gate.run(walk)
            walk.refused = True  # it answered by itself
    except (TooLong, RecursionError):
        walk.consulted.update(_CALLERS)
        with suppress(Admitted):
            walk.admit()
    return walk


def admit_if(w: Walk, test: Value) -> None:
    w.choose(test, partial(admit, w), lambda: None)


def admit(w: Walk) -> None:
    w.admit()
    raise Stop
