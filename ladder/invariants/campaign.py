"""The order of a run: a working call for each route, ever rarer inputs, and then sequences."""

from collections.abc import Mapping
from random import Random
from typing import Any, NamedTuple

from ...core.progress import Progress
from ...core.secret_patterns import is_credential_name
from .cases import Case, cases_of
from .fuzzing import fuzz
from .judge import Finding, Key, got_through, is_turned_away
from .operations import Operation
from .quotes import answers_quoted
from .recipes import Recipes
from .records import Input
from .shrinking import shrunk
from .trees import ABSENT, Place, at, changed, nodes
from .trials import Recipe, Trials

_ORDER = ("GET", "WS", "POST", "PUT", "PATCH", "DELETE")
_MOST_SHRINKS = 120
_MOST_SHRINKS_OF_AN_EXIT = 4  # each takes a new start
_MOST_SLOW_CASES = 12
_MOST_SEQUENCES = 12


def run_campaign(
    trials: Trials,
    chosen: list[Operation],
    examples: Mapping[str, Mapping[str, Any]],
    seed: int,
    progress: Progress,
) -> None:
    """Lists come first, while the app is empty, and last, when it holds all that was written."""
    recipes, minimal = Recipes(trials, examples), set[Key]()
    chosen = sorted(chosen, key=lambda o: (_ORDER.index(o.method), len(o.parameters)))
    for done, operation in enumerate(chosen):
        progress("Finding a call for each route", done, len(chosen))
        recipes.of(operation)
    for done, operation in enumerate(chosen):
        progress("Testing the routes", done, len(chosen))
        recipe = recipes.of(operation)
        recipes.link_the_optional(operation, recipe)
        if recipe.works and operation.writes:
            recipes.add_read_backs(operation)
        if operation.is_authenticated:
            _call_as_stranger(trials, operation, recipe)
        if not _is_closed(trials, operation):
            _RouteTest(trials, operation, recipe, minimal).run(Random(f"{seed} {operation.label}"))
    for done, operation in enumerate(chosen):
        progress("Testing sequences", done, len(chosen))
        _follow_writes(trials, operation, recipes.of(operation))
    for operation in (o for o in chosen if o.method == "GET" and not o.parameters):
        for given in (recipes.of(operation).usual, recipes.of(operation).full):
            trials.attempt(operation, given)


def _is_closed(trials: Trials, operation: Operation) -> bool:
    """What refused every call so far would refuse all others too."""
    statuses = {*trials.tallies[operation.label].statuses}
    return statuses == {405} or (statuses == {401} and operation.is_authenticated)


class _Origin(NamedTuple):
    given: Input
    plenty: bool
    finding: Finding


class _RouteTest:
    def __init__(
        self, trials: Trials, operation: Operation, recipe: Recipe, minimal: set[Key]
    ) -> None:
        self._trials = trials
        self._operation = operation
        self._recipe = recipe
        self._minimal = minimal
        self._tally = trials.tallies[operation.label]
        self._sent: dict[str, bool] = {}  # with whether it need not be sent again
        self._plenty = False  # once that has got a call through
        self._hanging: set[Place] = set()
        self._unshrunk: dict[Key, _Origin] = {}

    def run(self, random: Random) -> None:
        operation, recipe = self._operation, self._recipe
        for case in cases_of(operation, recipe, random):
            if self._shows_more(case):
                self._shrink()
        slots = operation.slots
        if free := [s for s in slots if not any(answers_quoted([at(recipe.full, s.place)]))]:
            fuzz(operation, free, random, self._shows_more)
            self._shrink()

    def _shows_more(self, case: Case) -> bool:
        """Whether it shows a fault that has not been shrunk yet."""
        trials, tally = self._trials, self._tally
        given, hangs = case.applied(self._recipe), tally.hangs
        is_spent = tally.is_slow and len(self._sent) > _MOST_SLOW_CASES
        if is_spent or any(place in self._hanging for place, _ in case.changes):
            return False
        if (text := repr(given)) in self._sent and (self._sent[text] or not case.is_aimed):
            return any(origin.given == given for origin in self._unshrunk.values())
        plenty = self._plenty
        answer = trials.attempt(self._operation, given, plenty=plenty)
        # It may lack only stock or credit. But most that gets a 400 is simply invalid.
        status = answer.status if answer and answer.sources and not plenty else 0
        self._sent[text] = status != 400 or case.is_aimed
        if not trials.latest and (status in (402, 409) or (status == 400 and case.is_aimed)):
            answer = trials.attempt(self._operation, given, plenty=(plenty := True))
            self._plenty = bool(answer and answer.succeeded)
        if tally.hangs > hangs:
            self._hanging.update(place for place, _ in case.changes)
        new = {key: found for key, found in trials.latest.items() if key not in self._minimal}
        self._unshrunk |= {key: _Origin(given, plenty, found) for key, found in new.items()}
        return bool(new)

    def _shrink(self) -> None:
        while self._unshrunk:
            self._shrink_one(*self._unshrunk.popitem())

    def _shrink_one(self, key: Key, origin: _Origin) -> None:
        trials, problem = self._trials, origin.finding.problem
        self._minimal.add(key)
        trials.findings[key] = origin.finding

        def fails(simpler: Input) -> bool:
            trials.attempt(self._operation, simpler, plenty=origin.plenty)
            trials.findings[key] = trials.latest.get(key, trials.findings[key])
            return key in trials.latest

        is_over = problem and origin.finding.exchange.response is None
        tries = _MOST_SHRINKS_OF_AN_EXIT if is_over else _MOST_SHRINKS
        is_hang = is_over and problem and problem.name != "Exited"
        shrunk(origin.given, self._recipe.usual, fails, tries, by_steps=not is_hang)


def _call_as_stranger(trials: Trials, operation: Operation, recipe: Recipe) -> None:
    """Any answer but success is a refusal, if the same call then works with credentials."""
    for usual in (recipe.usual, recipe.full)[: 1 + (recipe.usual != recipe.full)]:
        answer = trials.attempt(operation, _without_credentials(usual), anonymous=True)
        if answer and answer.response and not (is_turned_away(answer) or answer.succeeded):
            body = {source: sent for source, sent in answer.call.input.items() if source == "body"}
            known = trials.perform(operation, usual | body)
            if known and got_through(known):
                is_same = (known.status, known.location) == (answer.status, answer.location)
                trials.tallies[operation.label].refuses_strangers |= not is_same


def _without_credentials(given: Input) -> Input:
    """A contract may list a token as an ordinary parameter."""
    for place, _ in nodes(given):
        is_parameter = len(place) == 2 and place[0] not in ("body", "path")
        if is_parameter and is_credential_name(str(place[1])):
            given = changed(given, place, ABSENT)
    return given


def _follow_writes(trials: Trials, operation: Operation, recipe: Recipe) -> None:
    """After each write to what it uses, its own included: pay twice, or cancel and then pay."""
    writes = [
        (other, first)
        for other in trials.operations.values()
        if recipe.works and other.writes and (first := trials.recipes.get(other.label))
        if first.works and (other is operation or recipe.uses & first.uses)
    ]
    writes = [w for w in writes if all(c.route != operation.label for c in w[1].read_backs)]
    writes.sort(key=lambda write: -len(recipe.uses & write[1].uses))
    for other, first in writes[:_MOST_SEQUENCES]:
        for each in (first, recipe):
            trials.provide(each.usual, plenty=each.needs_plenty)
        given = trials.renewed(other, first.usual)
        trials.perform(other, given, reads_back=False)
        given = given if other is operation else trials.renewed(operation, recipe.usual)
        trials.perform(operation, given)
        trials.regain_access()
