"""The deadlines of calls on one timer: a timer for each would cost a tenth of a call."""

import asyncio
from collections.abc import Callable, Hashable
from math import inf


class Deadlines:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._due: dict[Hashable, tuple[float, Callable[[], object]]] = {}
        self._timer: asyncio.TimerHandle | None = None
        self._rings_at = inf

    def set(self, key: Hashable, seconds: float, expire: Callable[[], object]) -> None:
        at = self._loop.time() + seconds
        self._due[key] = at, expire
        self._ring_by(at)

    def clear(self, key: Hashable) -> bool:
        """Whether that was in time."""
        return self._due.pop(key, None) is not None

    def _ring_by(self, at: float) -> None:
        if at < self._rings_at:
            if self._timer:
                self._timer.cancel()
            self._rings_at, self._timer = at, self._loop.call_at(at, self._ring)

    def _ring(self) -> None:
        now, self._rings_at = max(self._loop.time(), self._rings_at), inf
        for key, (at, expire) in [*self._due.items()]:
            if at <= now:
                del self._due[key]
                expire()
            else:
                self._ring_by(at)
