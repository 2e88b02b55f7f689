"""One input put to the test: what it quotes is made first, and what it writes is read back."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from .encoding import can_send
from .executor import Exchange, Executor
from .judge import Finding, Judge, Key, got_through, is_turned_away
from .operations import Operation
from .quotes import Quote, answers_quoted
from .records import Call, Input
from .samples import Slot, bounds_of
from .trees import Place, at, changed

_PLENTY = 1000


@dataclass
class Recipe:
    """How a route is called so that it does its work."""

    usual: Input
    full: Input  # with every optional value too
    works: bool = False
    unique: list[Slot] = field(default_factory=list[Slot])  # these must differ in each call
    read_backs: list[Call] = field(default_factory=list[Call])


@dataclass
class Tally:
    """What a route has answered."""

    statuses: Counter[int] = field(default_factory=Counter[int])
    is_reached: bool = False
    refuses_strangers: bool = False
    turns_away: bool = False
    is_slow: bool = False  # it streams, or leaves work running
    hangs: int = 0


class Trials:
    def __init__(self, executor: Executor, operations: list[Operation]) -> None:
        self.executor = executor
        self.operations = {operation.label: operation for operation in operations}
        self.recipes: dict[str, Recipe] = {}
        self.tallies = {label: Tally() for label in self.operations}
        self.findings: dict[Key, Finding] = {}
        self.latest: dict[Key, Finding] = {}  # of the last attempt
        self._judge = Judge()
        self._standing: Counter[str] = Counter()  # routes whose latest results are untouched
        self._variants = count(1)

    def send(self, call: Call) -> Exchange | None:
        operation = self.operations[call.route]
        if (exchange := self.executor.send(operation, call)) is None:
            return None
        tally = self.tallies[call.route]
        tally.hangs += bool(exchange.outcome.failure and exchange.outcome.failure.name != "Exited")
        tally.is_slow |= bool(exchange.response and exchange.response.cut in ("time", "background"))
        if call.anonymous:
            tally.refuses_strangers |= is_turned_away(exchange)
        else:
            tally.statuses[exchange.status] += 1
            tally.is_reached |= got_through(exchange)
            tally.turns_away |= is_turned_away(exchange)
        for finding in self._judge.findings(exchange):
            self.findings.setdefault(finding.key, finding)
            self.latest.setdefault(finding.key, finding)
        if exchange.response is None:
            self._standing.clear()
        return exchange

    def restart(self) -> None:
        self.executor.restart()
        self._standing.clear()

    def attempt(
        self, operation: Operation, given: Input, *, anonymous: bool = False, plenty: bool = False
    ) -> Exchange | None:
        """With `plenty`, what it quotes is made with large numbers, such as a full stock."""
        self.latest = {}
        if not can_send(operation, given):
            return None
        if plenty:
            self._standing.clear()
        self.provide(given, plenty=plenty)
        return self.perform(operation, self.renewed(operation, given), anonymous=anonymous)

    def perform(self, operation: Operation, given: Input, *, anonymous: bool = False) -> Any:
        exchange = self.send(Call(operation.label, given, anonymous))
        self._standing.pop(operation.label, None)
        if exchange and operation.writes and not 400 <= exchange.status < 500:
            self._standing.clear()
            if exchange.succeeded and (recipe := self.recipes.get(operation.label)):
                self._read_back(exchange, recipe)
        return exchange

    def _read_back(self, write: Exchange, recipe: Recipe) -> None:
        """A reader's path starts as the write's does."""
        own = [*write.call.input.get("path", {}).values()]
        for call in recipe.read_backs:
            reader = self.operations[call.route]
            if not self.tallies[call.route].hangs:
                path = call.input.get("path", {}) | dict(zip(reader.parameters, own, strict=False))
                given = call.input | {"path": path} if path else call.input
                self.send(Call(call.route, given, expect=call.expect))

    def provide(self, given: Input, *, plenty: bool = False, depth: int = 0) -> None:
        """Make what the input quotes, unless it is still as it was made."""
        for quote in answers_quoted(given):
            recipe = self.recipes.get(quote.route)
            while recipe and self._standing[quote.route] <= quote.back and depth < 8:
                source = self.operations[quote.route]
                self.provide(recipe.usual, plenty=plenty, depth=depth + 1)
                for usual in [*[plentiful(source, recipe)] * plenty, recipe.usual]:
                    made = self.send(Call(quote.route, self.renewed(source, usual)))
                    if made and made.succeeded:
                        break
                self._standing[quote.route] += 1

    def renewed(self, operation: Operation, given: Input) -> Input:
        recipe = self.recipes.get(operation.label)
        if recipe is None or not recipe.unique:
            return given
        variant = next(self._variants)
        for slot in recipe.unique:
            if at(given, slot.place) == at(recipe.usual, slot.place):
                value = operation.samples.sample(slot.schema, slot.name, variant)
                given = changed(given, slot.place, value)
        return given


def plentiful(operation: Operation, recipe: Recipe) -> Input:
    given = recipe.usual
    unique: set[Place] = {slot.place for slot in recipe.unique}
    for slot in operation.slots:
        kind, schema = operation.samples.choices(slot.schema)[0]
        is_free = slot.place not in unique and not Quote.parse(at(recipe.full, slot.place))
        if kind in ("integer", "number") and slot.place[0] == "body" and is_free:
            most = bounds_of(kind, schema)[1]
            value = _PLENTY if most is None else min(most, _PLENTY)
            given = changed(given, slot.place, value, recipe.full)
    return given
