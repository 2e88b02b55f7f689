"""The fewest calls that show a fault on an executor that has just started."""

from collections.abc import Iterable, Iterator, Sequence

from ...core.walks import reachable
from .executor import Exchange, Executor
from .judge import Finding, Judge
from .operations import Operation
from .records import Call

MOST_STEPS = 30
_MOST_STARTS = 14
_RECENT_WRITES = 3
_MOST_CULPRITS = 3


def play(executor: Executor, steps: Iterable[tuple[Operation, Call]]) -> Iterator[list[Finding]]:
    """What each step shows."""
    judge = Judge()
    for operation, call in steps:
        exchange = executor.send(operation, call)
        yield judge.findings(exchange) if exchange else []


def confirmed(executor: Executor, finding: Finding) -> Finding | None:
    """The same fault in a life that holds only its calls; None if no short one shows it."""
    return _Search(executor, finding).shortest()


def with_sources(exchanges: Iterable[Exchange]) -> list[Exchange]:
    found = reachable(exchanges, lambda exchange: exchange.sources)
    return sorted(found, key=lambda exchange: exchange.index)


class _Search:
    def __init__(self, executor: Executor, finding: Finding) -> None:
        self._executor = executor
        self._key = finding.key
        last = finding.exchange
        is_of_write = finding.key[1] in ("created-is-readable", "deleted-is-gone")
        self._own = with_sources([last, *[last.life[last.index - 1]] * is_of_write])
        earlier = (e for e in last.life[: last.index] if e not in self._own)
        self._writes = [e for e in earlier if e.operation.writes and not 400 <= e.status < 500]
        self._starts = 0

    def shortest(self) -> Finding | None:
        found = self._shows([])
        if found or not self._writes:
            return found
        needed = self._writes[-_RECENT_WRITES:]
        if not (found := self._shows(needed)):
            needed, found = self._culprits()
        for write in [*needed] if found and len(needed) > 1 else ():
            fewer = [other for other in needed if other is not write]
            if fewer and self._starts < _MOST_STARTS and (simpler := self._shows(fewer)):
                needed, found = fewer, simpler
        return found

    def _shows(self, writes: list[Exchange]) -> Finding | None:
        steps = with_sources([*writes, *self._own])
        if len(steps) > MOST_STEPS:
            return None
        self._restart()
        return self._played(steps)

    def _restart(self) -> None:
        self._starts += 1
        self._executor.restart()

    def _played(self, steps: Sequence[Exchange]) -> Finding | None:
        *_, last = play(self._executor, ((e.operation, e.call) for e in steps))
        return next((finding for finding in last if finding.key == self._key), None)

    def _culprits(self) -> tuple[list[Exchange], Finding | None]:
        """The writes are made again, with the failing call after each, until it fails."""
        culprits: list[Exchange] = []
        writes = self._writes
        while (
            len(culprits) < _MOST_CULPRITS and (at := self._first_to_break(writes, culprits)) >= 0
        ):
            culprits.append(writes[at])
            if found := self._shows(culprits):
                return culprits, found
            writes = writes[:at]
            alike = [e for e in writes if e.operation is culprits[0].operation]
            if (
                len(culprits) == 1
                and len(alike) > 1
                and (found := self._shows([*alike, *culprits]))
            ):
                return [*alike, *culprits], found  # such as a limit on their number
        return [], None

    def _first_to_break(self, writes: list[Exchange], culprits: list[Exchange]) -> int:
        self._restart()
        probe = with_sources([*culprits, *self._own])
        for at, write in enumerate(writes):
            self._played(
                [*(e for e in write.sources if e in self._own or not e.operation.writes), write]
            )
            if self._played(probe):
                return at
        return -1
