"""How long work and its child processes live: until a call is cancelled, or a session ends."""

import threading
from collections.abc import Callable, Generator, Hashable
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar


class Cancelled(BaseException):
    """Not an `Exception`, so that code which contains a failure does not contain this."""


class Cancellation:
    """Set from any thread; the work checks it, or has a blocking wait ended by it."""

    def __init__(self) -> None:
        self._is_set = False
        self._stoppers: list[Callable[[], None]] = []

    def cancel(self) -> None:
        self._is_set = True
        for stop in [*self._stoppers]:
            stop()

    def check(self) -> None:
        if self._is_set:
            raise Cancelled

    @contextmanager
    def stopping(self, stop: Callable[[], None]) -> Generator[None]:
        """`stop` ends whatever the block waits for, such as a child process."""
        self._stoppers.append(stop)
        try:
            self.check()
            yield
        finally:
            self._stoppers.remove(stop)
            self.check()


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)


class Session:
    """What a server or a watch keeps warm between calls."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}
        self._lock = threading.Lock()

    def keep(self, key: Hashable, create: Callable[[], C]) -> C:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = create()
            return self._kept[key]

    def close(self) -> None:
        with self._lock:
            kept, self._kept = self._kept, {}
        for resource in kept.values():
            resource.close()
