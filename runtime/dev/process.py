"""One life of the app's process, read from the event loop."""

import asyncio
import codecs
import json
import os
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

from ..launch import Launch
from ..worker import ending_of, start_child

_CHANNEL = "channel"
_CHUNK_BYTES = 65_536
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
        self._unread = bytearray()
        self._stderr = ""
        self._ended = asyncio.Event()
        with ExitStack() as ours, ExitStack() as theirs:
            (its_input, outgoing), (incoming, its_output) = os.pipe(), os.pipe()
            ours.callback(os.close, incoming)
            for pipe in (its_input, its_output, outgoing):
                theirs.callback(os.close, pipe)
            pipes = its_input, its_output
            self._child = ours.enter_context(start_child(launch, pipes, listener.fileno()))
            order = {"reference": launch.target.reference, "listener": listener.fileno()}
            message = json.dumps({"op": "dev.servers.serve", **order, **arguments})
            os.write(outgoing, f"{message}\n".encode())
            self._resources = ours.pop_all()
        process = self._child.process
        assert process.stdout and process.stderr
        streams = {process.stdout.fileno(): "stdout", process.stderr.fileno(): "stderr"}
        self._decoders = {p: codecs.getincrementaldecoder("utf-8")("replace") for p in streams}
        self._pipes = {**streams, incoming: _CHANNEL}
        for pipe in self._pipes:
            os.set_blocking(pipe, False)
        self._listen()

    def drain(self) -> int:
        """Take what has been written so far. Gives its size."""
        reads = [
            (pipe, name, data) for pipe, name in self._pipes.items() for data in _waiting_in(pipe)
        ]
        # The channel is read last and taken first: it names the secrets that raw text may hold.
        reads.sort(key=lambda read: read[1] != _CHANNEL if read[2] else 2)  # the ends come last
        for pipe, name, data in reads:
            self._take(pipe, name, data)
        return sum(len(data) for _, _, data in reads)

    async def stop(self) -> None:
        """The lifespan gets a moment to end."""
        self.drain()
        if not self._ended.is_set():
            self._child.process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ended.wait(), _SHUTDOWN_SECONDS)
        self.close()

    def close(self) -> None:
        self._stop_listening()
        self._pipes.clear()
        self._resources.close()
        self._ended.set()

    def _listen(self) -> None:
        for pipe in self._pipes:
            self._loop.add_reader(pipe, self._on_readable)

    def _stop_listening(self) -> None:
        for pipe in self._pipes:
            self._loop.remove_reader(pipe)

    def _on_readable(self) -> None:
        if self.drain() < _CHUNK_BYTES // 2:  # to be woken for each line would slow the app down
            self._stop_listening()
            self._loop.call_later(_PAUSE_SECONDS, self._listen)

    def _take(self, pipe: int, name: str, data: bytes) -> None:
        if not data:
            self._loop.remove_reader(pipe)
            del self._pipes[pipe]
            if name == _CHANNEL:
                self._exit()
        elif name != _CHANNEL:
            text = self._decoders[pipe].decode(data)
            self._stderr = (self._stderr + text * (name == "stderr"))[-_KEPT_STDERR:]
            self._on_message({"kind": "raw", "stream": name, "text": text})
        else:
            self._unread += data
            if b"\n" in data:
                *lines, self._unread = self._unread.split(b"\n")
                for line in lines:
                    # A signal handler that prints can put its message inside another.
                    with suppress(json.JSONDecodeError, UnicodeDecodeError):
                        self._on_message(json.loads(line))

    def _exit(self) -> None:
        try:
            ending = ending_of(self._child.process.wait(_SHUTDOWN_SECONDS))
        except subprocess.TimeoutExpired:
            ending = "closed its pipe to nifra"
        self.drain()
        self.close()
        self._on_message({"kind": "exit", "ending": ending, "stderr": self._stderr})


def _waiting_in(pipe: int) -> Iterator[bytes]:
    """Its end is an empty piece."""
    with suppress(BlockingIOError):
        for _ in range(_MOST_READS):
            yield (data := os.read(pipe, _CHUNK_BYTES))
            if not data:
                return
