"""The order of a run: the empty app, a working call for each route, then ever rarer inputs."""

from collections.abc import Mapping
from random import Random
from typing import Any

from ...core.progress import Progress
from ...core.secret_patterns import is_credential_name
from .cases import Case, cases_of
from .fuzzing import fuzz
from .judge import Key, got_through, is_turned_away
from .operations import Operation
from .quotes import Quote, answers_quoted
from .recipes import Recipes, lost_access
from .records import Input
from .shrinking import shrunk
from .trees import ABSENT, Place, at, changed, nodes
from .trials import Recipe, Trials

_ORDER = ("GET", "WS", "POST", "PUT", "PATCH", "DELETE")
_MOST_HANGS = 2
_MOST_SHRINKS = 120
_MOST_SLOW_CASES = 8
_MOST_SEQUENCES = 12
_SHORT_OF_SOMETHING = (400, 402, 409)


class Campaign:
    def __init__(
        self, trials: Trials, examples: Mapping[str, Mapping[str, Any]], seed: int
    ) -> None:
        self._trials = trials
        self._recipes = Recipes(trials, examples)
        self._seed = seed
        self._minimal: set[Key] = set()

    def run(self, chosen: list[Operation], progress: Progress) -> None:
        chosen = sorted(chosen, key=lambda o: (_ORDER.index(o.method), len(o.parameters)))
        lists = [o for o in chosen if o.method == "GET" and not o.parameters]
        for done, operation in enumerate(chosen):
            progress("Finding a call for each route", done, len(chosen))
            self._recipes.of(operation)
        for done, operation in enumerate(chosen):
            progress("Testing the routes", done, len(chosen))
            self._test(operation)
        for operation in chosen:
            self._follow_others(operation, chosen)
        for operation in lists:  # on all that was written
            self._trials.attempt(operation, self._recipes.of(operation).usual)
            self._trials.attempt(operation, self._recipes.of(operation).full)

    def _test(self, operation: Operation) -> None:
        trials, recipe = self._trials, self._recipes.of(operation)
        tally, random = trials.tallies[operation.label], Random(f"{self._seed} {operation.label}")
        self._recipes.link_the_optional(operation, recipe)
        if recipe.works and operation.writes:
            self._recipes.add_read_backs(operation)
        if operation.is_authenticated:
            self._call_as_stranger(operation, recipe)
        if self._is_locked_out(operation, recipe):
            return
        hanging: set[Place] = set()
        sent: set[str] = set()

        def send(case: Case) -> list[Key]:
            """The faults that it is the first to show, or a simpler way to."""
            given, hangs = case.applied(recipe), tally.hangs
            is_spent = hangs >= _MOST_HANGS or (tally.is_slow and len(sent) > _MOST_SLOW_CASES)
            if is_spent or any(place in hanging for place, _ in case.changes):
                return []
            sent.add(repr(given))
            answer = trials.attempt(operation, given)
            is_short = answer and answer.status in _SHORT_OF_SOMETHING and answer.sources
            if plenty := bool(is_short and case.is_aimed):
                trials.attempt(operation, given, plenty=True)
            if tally.hangs > hangs:
                hanging.update(place for place, _ in case.changes)
            new = [key for key in trials.latest if key not in self._minimal]
            origins.update({key: (given, plenty, trials.latest[key]) for key in new})
            return new

        origins: dict[Key, tuple[Input, bool, Any]] = {}
        for case in cases_of(operation, recipe, random):
            if repr(case.applied(recipe)) not in sent and send(case):
                self._shrink(operation, recipe, origins)
        free = [s for s in operation.slots if not Quote.parse(at(recipe.full, s.place))]
        free = [s for s in free if not any(answers_quoted(at(recipe.full, s.place)))]
        if free:
            fuzz(operation, free, random, lambda case: bool(send(case)))
            self._shrink(operation, recipe, origins)

    def _shrink(
        self, operation: Operation, recipe: Recipe, origins: dict[Key, tuple[Input, bool, Any]]
    ) -> None:
        trials = self._trials
        while origins:
            key, (given, plenty, finding) = origins.popitem()
            self._minimal.add(key)
            trials.findings[key] = finding

            def fails(simpler: Input, key: Key = key, plenty: bool = plenty) -> bool:
                trials.attempt(operation, simpler, plenty=plenty)
                trials.findings[key] = trials.latest.get(key, trials.findings[key])
                return key in trials.latest

            is_costly = finding.exchange.response is None  # each try takes a new start
            shrunk(
                given,
                recipe.usual,
                fails,
                0 if key[2] == "TimedOut" else 6 if is_costly else _MOST_SHRINKS,
            )

    def _is_locked_out(self, operation: Operation, recipe: Recipe) -> bool:
        """Where a guard refuses the usual call, it would refuse all others too."""
        trials = self._trials
        if trials.tallies[operation.label].hangs:
            return True
        answer = trials.attempt(operation, recipe.usual)
        if answer and is_turned_away(answer) and recipe.works and lost_access(trials):
            trials.restart()
            return False
        is_refused = answer and (
            answer.status == 405 or (operation.is_authenticated and is_turned_away(answer))
        )
        return (
            bool(is_refused)
            and not recipe.works
            and not (answer and answer.status == 403 and operation.slots)
        )

    def _call_as_stranger(self, operation: Operation, recipe: Recipe) -> None:
        """Any answer but success is a refusal, if the same call then works with credentials."""
        trials = self._trials
        for usual in (recipe.usual, recipe.full):
            given = _without_credentials(usual)
            answer = trials.attempt(operation, given, anonymous=True)
            if answer and not (is_turned_away(answer) or answer.succeeded):
                known = trials.perform(
                    operation, usual | {k: v for k, v in answer.call.input.items() if k == "body"}
                )
                is_same = known and (known.status, known.location) == (
                    answer.status,
                    answer.location,
                )
                trials.tallies[operation.label].refuses_strangers |= bool(
                    known and got_through(known) and not is_same
                )

    def _follow_others(self, operation: Operation, chosen: list[Operation]) -> None:
        """After each write to what it uses, itself included: pay twice, cancel and then pay."""
        trials, recipe = self._trials, self._recipes.of(operation)
        if not recipe.works or trials.tallies[operation.label].hangs:
            return
        used = self._used_by(recipe.usual)
        writes = [
            (other, found)
            for other in trials.operations.values()
            if other.writes and (found := trials.recipes.get(other.label)) and found.works
            if not trials.tallies[other.label].hangs
            if other is operation or used & self._used_by(found.usual)
        ]
        for other, first in writes[:_MOST_SEQUENCES]:
            trials.provide(first.usual)
            trials.provide(recipe.usual)
            given = trials.renewed(other, first.usual)
            trials.perform(other, given)
            trials.perform(
                operation, given if other is operation else trials.renewed(operation, recipe.usual)
            )

    def _used_by(self, given: Input, depth: int = 4) -> set[str]:
        routes = {quote.route for quote in answers_quoted(given)}
        inner = (self._trials.recipes[route].usual for route in routes if depth)
        return routes.union(*(self._used_by(usual, depth - 1) for usual in inner))


def _without_credentials(given: Input) -> Input:
    """A contract may list a token as an ordinary parameter."""
    for place, _ in nodes(given):
        if (
            len(place) == 2
            and place[0] not in ("body", "path")
            and is_credential_name(str(place[1]))
        ):
            given = changed(given, place, ABSENT)
    return given
