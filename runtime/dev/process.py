"""One life of the app's process, read from the event loop."""

import asyncio
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from ..channel import CHANNEL, CHUNK_BYTES, Channel, order_for
from ..launch import Launch

_MOST_READS = 16
_PAUSE_SECONDS = 0.025
_SHUTDOWN_SECONDS = 2
_KEPT_STDERR = 20_000


class AppProcess:
    """`on_message` gets its messages, what it writes past them as `raw`, and last `exit`."""

    def __init__(
        self,
        launch: Launch,
        listener: socket.socket,
        on_message: Callable[[dict[str, Any]], None],
        **arguments: Any,
    ) -> None:
        self._on_message = on_message
        self._loop = asyncio.get_running_loop()
        self._stderr = ""
        self._ended = asyncio.Event()
        self._channel = Channel(launch, listener.fileno())
        served = {"reference": launch.target.reference, "listener": listener.fileno()}
        # A child that has ended already says so on its other pipes.
        with suppress(BrokenPipeError), self._channel.outgoing as outgoing:
            outgoing.write(order_for("dev.servers.serve", **served, **arguments))
        self._pipes = dict(self._channel.pipes)
        for pipe in self._pipes:
            os.set_blocking(pipe, False)
        self._listen()

    def drain(self) -> int:
        """Take what has been written so far. Gives its size."""
        reads = [
            (pipe, name, data) for pipe, name in self._pipes.items() for data in _waiting_in(pipe)
        ]
        # The channel is read last and taken first: it names the secrets that raw text may hold.
        reads.sort(key=lambda read: read[1] != CHANNEL if read[2] else 2)  # the ends come last
        for pipe, name, data in reads:
            self._take(pipe, name, data)
        return sum(len(data) for _, _, data in reads)

    async def stop(self) -> None:
        """The lifespan gets a moment to end."""
        self.drain()
        if not self._ended.is_set():
            self._channel.child.process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), _SHUTDOWN_SECONDS)
        self.close()

    def close(self) -> None:
        self._stop_listening()
        self._pipes.clear()
        self._channel.close()
        self._ended.set()

    def _listen(self) -> None:
        for pipe in self._pipes:
            self._loop.add_reader(pipe, self._on_readable)

    def _stop_listening(self) -> None:
        for pipe in self._pipes:
            self._loop.remove_reader(pipe)

    def _on_readable(self) -> None:
        if self.drain() < CHUNK_BYTES // 2:  # to be woken for each line would slow the app down
            self._stop_listening()
            self._loop.call_later(_PAUSE_SECONDS, self._listen)

    def _take(self, pipe: int, name: str, data: bytes) -> None:
        if not data:
            self._loop.remove_reader(pipe)
            del self._pipes[pipe]
            if name == CHANNEL:
                self._exit()
        elif name != CHANNEL:
            text = self._channel.text_in(name, data)
            self._stderr = (self._stderr + text * (name == "stderr"))[-_KEPT_STDERR:]
            self._on_message({"kind": "raw", "stream": name, "text": text})
        else:
            for message, _ in self._channel.messages_in(data):
                self._on_message(message)

    def _exit(self) -> None:
        ending = self._channel.ending(_SHUTDOWN_SECONDS)
        self.drain()
        self.close()
        self._on_message({"kind": "exit", "ending": ending, "stderr": self._stderr})


def _waiting_in(pipe: int) -> Iterator[bytes]:
    """Its end is an empty piece."""
    with suppress(BlockingIOError):
        for _ in range(_MOST_READS):
            yield (data := os.read(pipe, CHUNK_BYTES))
            if not data:
                return
