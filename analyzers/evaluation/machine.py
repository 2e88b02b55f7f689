"""The interpreter's state. Its operations are in the modules beside this one."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from ...core.diagnostics import Place
from ..python import nodes as n
from ..python.codebase import Codebase
from . import (
    annotated,
    attributes,
    calls,
    choices,
    containers,
    expressions,
    imports,
    statements,
    stdlib,
)
from .isolation import current_work, new_work
from .relevance import Relevance
from .signals import OutOfSteps, Raised, Recursing
from .values import (
    MISSING,
    Condition,
    Conditions,
    Default,
    Function,
    Lazy,
    Module,
    Routing,
    Unknown,
    Value,
)

__all__ = ["Gap", "Machine", "stdlib"]

_SIDE_STEPS = 1_500
_SETUP_STEPS = 100_000
_MOST_STEPS = 1_000_000  # for one entry into the project's code, with all that it leads to


class Gap(NamedTuple):
    """Set-up code that could not be followed, and the router that it may have added to."""

    place: Place
    reason: str
    router: Routing | None = None
    hides_routers: bool = True  # it may have mounted any router


class Machine:
    evaluate = expressions.evaluate
    evaluate_arguments = expressions.evaluate_arguments
    annotation = annotated.annotation
    execute = statements.execute
    assign = statements.assign
    call = calls.call
    attribute = attributes.attribute
    find_attribute = attributes.find_attribute
    set_attribute = attributes.set_attribute
    items = containers.items
    plain_items = containers.plain_items
    options = choices.options
    across = choices.across
    truth = choices.truth
    load = imports.load
    resolve = imports.resolve

    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.relevance = Relevance(codebase)
        self.modules: dict[str, Module] = {}
        self.conditions: Conditions = ()
        self.gaps: list[Gap] = []
        self.routers: list[Routing] = []
        self.registered: list[object] = []  # every registration, in the order it happened
        self.shared: dict[str, Value] = {}  # what library tables keep for the whole run
        self.entered: set[n.FunctionDef] = set()
        self.studied: set[n.FunctionDef] = set()  # not entered, but judged by their bodies
        self.is_set_up = False  # from then on, see `isolation`
        self.knots = 0  # how often one piece of work needed another that had not ended
        self.script_guards: set[Place] = set()  # each `if __name__ == "__main__"`
        self.stack: list[Function] = []
        self.starting: n.FunctionDef | None = None  # the factory of the app whose hooks now run
        self.defaults_read = 0
        self.open_tries = 0
        self.steps = 0
        self.limit = sys.maxsize  # only interpreted code has a budget
        self._ceiling = sys.maxsize
        self._is_aside: bool = False

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > self.limit:
            raise OutOfSteps

    def force(self, value: Value) -> Value:
        """The value, computed if it was put off."""
        if type(value) is not Lazy:
            return value
        if value.result is MISSING:
            compute, value.compute = value.compute, None
            is_foreign = self.is_set_up and (value.work is None or value.work is not current_work())
            if compute is None:
                self.knots += is_foreign
                return Unknown("it is defined in terms of itself")
            state = self.conditions, self.open_tries
            self.conditions, self.open_tries = value.conditions, 0
            try:
                with self.apart() if is_foreign else nullcontext():
                    if is_foreign:
                        value.work = current_work()
                    value.result = self.bounded(
                        lambda: self.force(compute()), own_budget=is_foreign or value.callee is None
                    )
            finally:
                self.conditions, self.open_tries = state
                value.compute = compute if value.result is MISSING else None
        return value.result

    def read(self, value: Value) -> Value:
        """The computed value itself. Callers watch `defaults_read` to learn if it was a setting."""
        if type(value) is Lazy:
            value = self.force(value)
        if type(value) is Default:
            self.defaults_read += 1
            return value.value
        return value

    def later(self, compute: Callable[[], Value]) -> Lazy:
        return Lazy(compute, self.conditions)

    def apart(self) -> AbstractContextManager[object]:
        """For computing what is kept for all who ask."""
        return self._apart() if self.is_set_up else nullcontext()

    @contextmanager
    def _apart(self) -> Generator[None]:
        stack, self.stack = self.stack, []
        try:
            with new_work():
                yield
        finally:
            self.stack = stack

    def bounded(
        self, run: Callable[[], Value], setup_at: Place | None = None, *, own_budget: bool = False
    ) -> Value:
        """Run with a limit on steps: a wide one for set-up code, whose loss is then recorded.

        Any other call shares the narrow limit of the outermost such call.
        """
        if self.is_set_up and current_work() is None:
            with self.apart():
                return self.bounded(run, setup_at, own_budget=own_budget)
        limit, start, defaults_read = self.limit, self.steps, self.defaults_read
        was_aside, ceiling = self._is_aside, self._ceiling
        shares = was_aside and not (own_budget or setup_at)
        if not shares:
            self._ceiling = min(ceiling, start + _MOST_STEPS)
            self._is_aside = setup_at is None
            self.limit = min(start + (_SETUP_STEPS if setup_at else _SIDE_STEPS), self._ceiling)
        try:
            return run()
        except Raised:
            if self.open_tries:
                raise
            return Unknown("it raises an exception")
        except (OutOfSteps, RecursionError, Recursing) as stop:
            if shares or (
                isinstance(stop, Recursing) and any(f.node is stop.node for f in self.stack)
            ):
                raise
            self.knots += isinstance(stop, RecursionError)
            reason = "runs too long" if isinstance(stop, OutOfSteps) else "recurses too deeply"
            if setup_at:
                self.record_gap(setup_at, f"this set-up code {reason} to be followed")
            return Unknown(f"the code that computes it {reason}")
        finally:
            if not shares:
                self.limit = min(limit + self.steps - start, ceiling)
            self._is_aside, self._ceiling, self.defaults_read = was_aside, ceiling, defaults_read

    @contextmanager
    def under(self, conditions: Conditions) -> Generator[None]:
        before = self.conditions
        self.conditions = (*before, *(c for c in conditions if c not in before))
        try:
            yield
        finally:
            self.conditions = before

    def pending(self, conditions: Conditions) -> list[Condition]:
        """Those of the conditions that are not known to hold here."""
        return [c for c in conditions if not c.settled and c not in self.conditions]

    def switched_off_since(self, born: Conditions = ()) -> bool:
        return any(c.off and not c.settled and c not in born for c in self.conditions)

    def every_name(self, module: Module) -> dict[str, Value]:
        self.codebase.enumerated.add(module.path)
        return module.scope.vars

    def record_gap(
        self,
        place: Place,
        reason: str,
        router: Routing | None = None,
        *,
        hides_routers: bool = True,
    ) -> None:
        if not self.switched_off_since():
            self.gaps.append(Gap(place, reason, router, hides_routers))

    def fail(self, exception: str, reason: str) -> Unknown:
        """Raise where the project's code is ready to catch it; elsewhere carry on."""
        if self.open_tries:
            raise Raised(exception)
        return Unknown(reason)
