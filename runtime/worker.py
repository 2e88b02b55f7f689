"""Asking a child in the project's interpreter for one operation after another.

    with Worker(plan_launch(workspace, target), cancellation) as worker:
        outcome = worker.ask("load", 30, reference=target.reference, sockets=False)

An operation is a method of `child.main.Operations`, or `module.function` in `child/`, which gets
the `Operations` first. Nothing here is redacted: that is for whoever shows it.
"""

import os
import selectors
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from ..core.lifetime import Cancellation
from ..core.system import require_posix
from .channel import CHANNEL, CHUNK_BYTES, Channel, order_for
from .launch import Launch
from .records import Frame, Problem
from .transcript import Transcript

MOST_OUTPUT_BYTES = 10_000_000
_MOST_MESSAGE_BYTES = 50_000_000
_MOST_TRAILING_READS = 32
_GRACE_SECONDS = 0.5


@dataclass
class Outcome:
    value: Any = None
    failure: Problem | None = None  # why there is no value
    transcript: Transcript = field(default_factory=Transcript)


class _Exchange:
    """One operation, while its messages arrive."""

    def __init__(self, on_event: Callable[[Any], None] | None = None) -> None:
        self.outcome = Outcome()
        self.is_over = False
        self.printed = 0
        self.stuck: list[Frame] | None = None
        self._on_event = on_event

    def take(self, message: dict[str, Any], size: int) -> None:
        kind, transcript = message["kind"], self.outcome.transcript
        if kind in ("output", "log", "error"):
            self.printed += size
        if kind == "output":
            transcript.printed("stdout" if message["fd"] == 1 else "stderr", message["text"])
        elif kind == "log":
            transcript.logged(message["level"], str(message["name"]), message["text"])
        elif kind == "error":
            transcript.raised.append(msgspec.convert(message["error"], Problem))
        elif kind == "stuck":
            self.stuck = msgspec.convert(message["value"], list[Frame])
        elif kind == "failure":
            self.outcome.failure, self.is_over = msgspec.convert(message["error"], Problem), True
        elif kind == "reply":
            self.outcome.value, self.is_over = message["value"], True
        elif self._on_event:
            self._on_event(message["value"])


class Worker:
    """For one thread at a time. Any may `kill` it."""

    def __init__(self, launch: Launch, cancellation: Cancellation | None = None) -> None:
        require_posix("Running the app")
        self.launch = launch
        self.cancellation = cancellation or Cancellation()
        self._unsent = memoryview(b"")
        self._has_hung_up = False
        with ExitStack() as resources:
            self._channel = resources.enter_context(closing(Channel(launch)))
            self._selector = resources.enter_context(selectors.DefaultSelector())
            self._resources = resources.pop_all()
        self._child, self._outgoing = self._channel.child, self._channel.outgoing.fileno()
        os.set_blocking(self._outgoing, False)
        for pipe, name in self._channel.pipes.items():
            self._selector.register(pipe, selectors.EVENT_READ, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def kill(self) -> None:
        self._child.kill()

    @property
    def is_alive(self) -> bool:
        return self._child.process.poll() is None

    def ask(
        self,
        op: str,
        seconds: float,
        on_event: Callable[[Any], None] | None = None,
        /,
        **arguments: Any,
    ) -> Outcome:
        """A child that exits, floods or passes the deadline is killed, and `failure` says so."""
        exchange = _Exchange(on_event)
        deadline = time.monotonic() + seconds
        with self.cancellation.stopping(self.kill):
            try:
                self._drain(_Exchange())  # what its threads wrote between two operations
                self._unsent = memoryview(order_for(op, **arguments))
                self._write()
                while not exchange.is_over:
                    if problem := self._trouble(exchange, deadline):
                        self.kill()
                        exchange.outcome.failure = problem
                        break
                    self._pump(exchange, deadline - time.monotonic())
                self._drain(exchange)
            except BaseException:
                self.kill()  # its reply would be taken for that of the next operation
                raise
        return exchange.outcome

    def _trouble(self, exchange: _Exchange, deadline: float) -> Problem | None:
        if self._has_hung_up:
            ending = self._channel.ending(_GRACE_SECONDS)
            return Problem("Exited", f"The process {ending} before it answered.")
        if exchange.printed > MOST_OUTPUT_BYTES or len(self._channel.unread) > _MOST_MESSAGE_BYTES:
            message = f"It wrote over {MOST_OUTPUT_BYTES // 1_000_000} MB of output and was killed."
            return Problem("Flooded", message, self._whereabouts())
        if time.monotonic() >= deadline:
            message = (
                "It did not answer in time and was killed. If it is only slow, raise `timeout`."
            )
            return Problem("TimedOut", message, self._whereabouts())
        return None

    def _whereabouts(self) -> list[Frame]:
        last = _Exchange()
        self._child.process.send_signal(signal.SIGUSR2)
        deadline = time.monotonic() + _GRACE_SECONDS
        while last.stuck is None and not self._has_hung_up and time.monotonic() < deadline:
            self._pump(last, deadline - time.monotonic())
        return last.stuck or []

    def _drain(self, exchange: _Exchange) -> None:
        for _ in range(_MOST_TRAILING_READS):
            if not self._pump(exchange, 0):
                return

    def _pump(self, exchange: _Exchange, seconds: float) -> bool:
        """Whether any pipe was ready."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.fd == self._outgoing:
                self._selector.unregister(key.fd)
                self._write()
            elif not (data := os.read(key.fd, CHUNK_BYTES)):
                self._selector.unregister(key.fd)
                self._has_hung_up |= key.data == CHANNEL
            elif key.data == CHANNEL:
                for message, size in self._channel.messages_in(data):
                    exchange.take(message, size)
            else:
                exchange.printed += len(data)
                exchange.outcome.transcript.printed(key.data, self._channel.text_in(key.data, data))
        return bool(ready)

    def _write(self) -> None:
        try:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[os.write(self._outgoing, self._unsent) :]
        except BrokenPipeError:  # the other pipe is about to say that it has ended
            return
        if self._unsent and self._outgoing not in self._selector.get_map():
            self._selector.register(self._outgoing, selectors.EVENT_WRITE)
