"""A child in the project's interpreter, and the parent's side of its protocol.

    with Worker(plan_launch(workspace, target), cancellation) as worker:
        outcome = worker.ask("load", 30, reference=target.reference, sockets=False)

An operation is a method of `child.main.Operations`, or `module.function` in `child/`, which gets
the `Operations` first. Nothing here is redacted: that is for whoever shows it.
"""

import codecs
import json
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import msgspec

from ..core.errors import NifraError
from ..core.lifetime import Cancellation
from ..core.processes import Child
from ..core.system import require_posix
from .launch import Launch
from .records import Frame, Problem
from .transcript import Transcript

MOST_OUTPUT_BYTES = 10_000_000
_MOST_MESSAGE_BYTES = 50_000_000
_CHUNK_BYTES = 65_536
_MOST_TRAILING_READS = 32
_GRACE_SECONDS = 0.5
_CHANNEL = "channel"
_CHILD = Path(__file__).with_name("child")
# The current folder leaves the path first, so that no module of the project stands in for ours.
_BOOTSTRAP = """\
import sys
if sys.version_info < (3, 9):
    sys.exit("nifra runs apps on Python 3.9 or newer, and this is " + sys.version.split()[0])
sys.path[:] = filter(None, sys.path)
package = sys.modules["_nifra_child"] = type(sys)("_nifra_child")
package.__path__ = [sys.argv[1]]
from _nifra_child.main import main
main()
"""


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

    def take(self, line: bytes) -> None:
        message, transcript = json.loads(line), self.outcome.transcript
        kind = message["kind"]
        if kind in ("output", "log", "error"):
            self.printed += len(line)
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
        self._unread = bytearray()
        self._unsent = memoryview(b"")
        self._has_hung_up = False
        with ExitStack() as ours, ExitStack() as theirs:
            (its_input, self._outgoing), (incoming, its_output) = os.pipe(), os.pipe()
            for stack, pipes in (
                (ours, (incoming, self._outgoing)),
                (theirs, (its_input, its_output)),
            ):
                for pipe in pipes:
                    stack.callback(os.close, pipe)
            self._child = ours.enter_context(start_child(launch, (its_input, its_output)))
            self._selector = ours.enter_context(selectors.DefaultSelector())
            self._resources = ours.pop_all()
        process = self._child.process
        assert process.stdout and process.stderr
        os.set_blocking(self._outgoing, False)
        streams = {"stdout": process.stdout.fileno(), "stderr": process.stderr.fileno()}
        self._decoders = {n: codecs.getincrementaldecoder("utf-8")("replace") for n in streams}
        for name, pipe in {**streams, _CHANNEL: incoming}.items():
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
                self._unsent = memoryview(json.dumps({"op": op, **arguments}).encode() + b"\n")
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
            return Problem("Exited", f"The process {self._ending()} before it answered.")
        if exchange.printed > MOST_OUTPUT_BYTES or len(self._unread) > _MOST_MESSAGE_BYTES:
            message = f"It wrote over {MOST_OUTPUT_BYTES // 1_000_000} MB of output and was killed."
            return Problem("Flooded", message, self._whereabouts())
        if time.monotonic() >= deadline:
            message = (
                "It did not answer in time and was killed. If it is only slow, raise `timeout`."
            )
            return Problem("TimedOut", message, self._whereabouts())
        return None

    def _ending(self) -> str:
        try:
            status = self._child.process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return "closed its pipe to nifra"
        return ending_of(status)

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
            elif not (data := os.read(key.fd, _CHUNK_BYTES)):
                self._selector.unregister(key.fd)
                self._has_hung_up |= key.data == _CHANNEL
            elif key.data == _CHANNEL:
                self._receive(data, exchange)
            else:
                exchange.printed += len(data)
                exchange.outcome.transcript.printed(key.data, self._decoders[key.data].decode(data))
        return bool(ready)

    def _write(self) -> None:
        try:
            with suppress(BlockingIOError):
                self._unsent = self._unsent[os.write(self._outgoing, self._unsent) :]
        except BrokenPipeError:  # the other pipe is about to say that it has ended
            return
        if self._unsent and self._outgoing not in self._selector.get_map():
            self._selector.register(self._outgoing, selectors.EVENT_WRITE)

    def _receive(self, data: bytes, exchange: _Exchange) -> None:
        self._unread += data
        if b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                # A signal handler that prints can put its message inside another.
                with suppress(json.JSONDecodeError, UnicodeDecodeError):
                    exchange.take(bytes(line))


def ending_of(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def start_child(launch: Launch, pipes: tuple[int, int], *inherited: int) -> Child:
    """`pipes` are the child's own ends: its input, then its output."""
    python, target = launch.interpreter.path, launch.target
    places = (launch.root, *target.import_roots)
    try:
        return Child(
            [python, "-c", _BOOTSTRAP, _CHILD, *map(str, pipes), *places],
            cwd=target.folder,
            env=launch.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=(*pipes, *inherited),
        )
    except OSError as error:
        raise NifraError(
            f"{python} cannot be started: {error.strerror or error}.",
            "Name the project's interpreter with `python` in the config.",
        ) from None
