"""One input put to the test: what it quotes is made first, and what it writes is read back."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from .encoding import can_send
from .executor import Exchange, Executor
from .judge import Finding, Judge, Key, got_through, is_turned_away
from .operations import Operation
from .quotes import Quote, answers_quoted
from .records import Call, Input
from .samples import Slot, bounds_of
from .trees import Place, at, changed

_PLENTY = 1000
_DEEPEST = 6
_MOST_HANGS = 2
_MOST_EXITS = 10
_MOST_LOCKOUTS = 40


@dataclass
class Recipe:
    """How a route is called so that it does its work."""

    usual: Input
    full: Input  # with every optional value too
    works: bool = False
    needs_plenty: bool = False
    uses: set[str] = field(default_factory=set[str])  # the routes that must be called first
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

    @property
    def is_spent(self) -> bool:
        """It has failed already, and each further hang or exit would cost seconds."""
        return self.hangs >= _MOST_HANGS or self.statuses[0] >= _MOST_EXITS

    def note(self, exchange: Exchange) -> None:
        failure, response = exchange.outcome.failure, exchange.response
        self.hangs += bool(failure and failure.name != "Exited")
        self.is_slow |= bool(response and response.cut in ("time", "background"))
        if exchange.call.anonymous:
            self.refuses_strangers |= is_turned_away(exchange)
        else:
            self.statuses[exchange.status] += 1
            self.is_reached |= got_through(exchange)
            self.turns_away |= is_turned_away(exchange)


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
        self._canary: Exchange | None = None  # a guarded call that worked
        self._is_plenty = False
        self._is_doubted = False
        self._lockouts = 0

    def send(self, call: Call) -> Exchange | None:
        operation, tally = self.operations[call.route], self.tallies[call.route]
        if tally.is_spent or (exchange := self.executor.send(operation, call)) is None:
            return None
        tally.note(exchange)
        for finding in self._judge.findings(exchange):
            self.findings.setdefault(finding.key, finding)
            self.latest.setdefault(finding.key, finding)
        if exchange.response is None:
            self._standing.clear()
        elif operation.is_authenticated and not call.anonymous:
            is_removal = exchange.succeeded and operation.method == "DELETE"
            self._is_doubted |= is_removal or is_turned_away(exchange)
            is_wanted = exchange.succeeded and not (self._canary and _is_steady(self._canary))
            if is_wanted and self.executor.is_as_tester(operation):
                self._canary = exchange
        return exchange

    def regain_access(self) -> bool:
        """Start afresh if a call has signed the tester out, or deleted it."""
        canary = self._canary if self._is_doubted and self._lockouts < _MOST_LOCKOUTS else None
        again = canary and self.send(canary.call)
        self._is_doubted = False
        is_refused = again and 400 <= again.status < 500 and _is_steady(again)
        if is_lost := bool(again and (is_refused or is_turned_away(again))):
            self._lockouts += 1
            self._canary = canary if canary and _is_steady(canary) else None
            self._standing.clear()
            self.executor.restart()
        return is_lost

    def attempt(
        self, operation: Operation, given: Input, *, anonymous: bool = False, plenty: bool = False
    ) -> Exchange | None:
        """With `plenty`, what it quotes is made with large numbers, such as a full stock."""
        self.latest = {}
        if not can_send(operation, given) or self.tallies[operation.label].is_spent:
            return None
        plenty |= operation.label in self.recipes and self.recipes[operation.label].needs_plenty
        if plenty != self._is_plenty:
            self._is_plenty = plenty
            self._standing.clear()
        self.provide(given, plenty=plenty)
        exchange = self.perform(operation, self.renewed(operation, given), anonymous=anonymous)
        if self.regain_access() and not (exchange and exchange.succeeded):
            return self.attempt(operation, given, anonymous=anonymous, plenty=plenty)
        return exchange

    def perform(
        self,
        operation: Operation,
        given: Input,
        *,
        anonymous: bool = False,
        reads_back: bool = True,
    ) -> Exchange | None:
        exchange = self.send(Call(operation.label, given, anonymous))
        self._standing.pop(operation.label, None)
        if exchange and operation.writes and not 400 <= exchange.status < 500:
            touched = {quote.route for quote in answers_quoted(given)}
            for route in [*self._standing]:
                is_touched = touched & {route, *self.recipes[route].uses}
                if is_touched or not touched:
                    del self._standing[route]
            if reads_back and exchange.succeeded and (recipe := self.recipes.get(operation.label)):
                self._read_back(exchange, recipe)
        return exchange

    def _read_back(self, write: Exchange, recipe: Recipe) -> None:
        """A reader's path starts as the write's does."""
        own = [write.call.input["path"][name] for name in write.operation.parameters]
        for call in recipe.read_backs:
            reader = self.operations[call.route]
            path = call.input.get("path", {}) | dict(zip(reader.parameters, own, strict=False))
            given = call.input | {"path": path} if path else call.input
            self.send(Call(call.route, given, expect=call.expect))

    def used_by(self, given: Input) -> set[str]:
        """The routes that it quotes, and those that they quote."""
        routes = {quote.route for quote in answers_quoted(given)}
        return routes.union(*(self.recipes[route].uses for route in routes))

    def provide(self, given: Input, *, plenty: bool = False, depth: int = _DEEPEST) -> None:
        """Make what the input quotes, unless it is still as it was made."""
        for quote in answers_quoted(given) if depth else ():
            source, recipe = self.operations[quote.route], self.recipes[quote.route]
            while self._standing[quote.route] <= quote.back:
                made = None
                first = plentiful(source, recipe) if plenty else recipe.usual
                for usual in (first, recipe.usual):
                    self.provide(usual, plenty=plenty or recipe.needs_plenty, depth=depth - 1)
                    made = self.send(Call(quote.route, self.renewed(source, usual)))
                    if made and got_through(made):
                        break
                    for route in recipe.uses - {quote.route}:  # it may be used up
                        self._standing.pop(route, None)
                self._standing[quote.route] += 1
                if not (made and made.response):
                    break

    def renewed(self, operation: Operation, given: Input) -> Input:
        recipe = self.recipes.get(operation.label)
        return self.varied(operation, recipe, given) if recipe and recipe.unique else given

    def varied(self, operation: Operation, recipe: Recipe, given: Input) -> Input:
        variant = next(self._variants)
        for slot in recipe.unique:
            if at(given, slot.place) == at(recipe.usual, slot.place):
                value = operation.samples.sample(slot.schema, slot.name, variant)
                given = changed(given, slot.place, value)
        return given


def _is_steady(exchange: Exchange) -> bool:
    """Whether it should work again, whatever became of other things than the tester."""
    return not (exchange.operation.writes or exchange.operation.parameters or exchange.sources)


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
