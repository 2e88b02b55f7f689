"""The agent's process, as a transport for the SDK, whose own has no limits and no back-pressure."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any, cast

from ....core.processes import Child
from ...backend import BackendError

LONGEST_LINE = 16_000_000
MOST_MESSAGES = 200_000  # for a prompt, with those that become no event
_MOST_STRAY_LINES = 100  # for a prompt. Some agents print a banner
_MOST_UNANSWERED = 100
_KEPT_BYTES = 16_000
_EXIT_SECONDS = 2
_SPEAK_ACP = "Check that --acp-command starts the agent in its ACP mode."

Message = dict[str, Any]


def flooded(what: str) -> BackendError:
    return BackendError(f"The agent sent {what}. Ask for less at a time.", "backend-flooded")


class _Tail(asyncio.Protocol):
    def __init__(self) -> None:
        self.data = b""
        self.has_ended = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.data = (self.data + data)[-_KEPT_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.has_ended.set()


class AgentProcess:
    """Each update is dealt with before the next line is read, so none overtakes or piles up."""

    def __init__(
        self, command: Sequence[str], root: Path, on_update: Callable[[Any], Awaitable[None]]
    ) -> None:
        environment = {**os.environ, "PWD": str(root)}
        try:
            self._child = Child(
                command, cwd=root, env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
        except (OSError, ValueError) as error:
            raise BackendError(
                f"The agent cannot be started: {error}. Install it, or mend --acp-command."
            ) from None
        self._on_update = on_update
        self._reader = asyncio.StreamReader(LONGEST_LINE)
        self._writer: asyncio.StreamWriter | None = None
        self._readers: list[asyncio.ReadTransport] = []
        self._log = _Tail()
        self._exit = asyncio.create_task(self._await_exit())
        self._messages = self._stray_lines = self._unanswered = 0
        self.fault: Exception | None = None
        """Why nothing more is read, unless the agent just ended."""

    async def connect(self) -> None:
        loop, process = asyncio.get_running_loop(), self._child.process
        reading, _ = await loop.connect_read_pipe(lambda: self._log, process.stderr)
        self._readers.append(reading)
        lines = asyncio.StreamReaderProtocol(self._reader)
        self._readers.append((await loop.connect_read_pipe(lambda: lines, process.stdout))[0])
        flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        writing, _ = await loop.connect_write_pipe(lambda: flow, process.stdin)
        self._writer = asyncio.StreamWriter(writing, flow, None, loop)

    @property
    def is_alive(self) -> bool:
        return not self.fault and self._child.process.poll() is None

    @property
    def log(self) -> str:
        """The end of its stderr, and of what else it printed that was no message."""
        return self._log.data.decode(errors="replace").strip()

    def renew_limits(self) -> None:
        self._messages = self._stray_lines = 0

    async def ending(self) -> str:
        """How it ended, once the connection is lost."""
        await asyncio.wait([self._exit], timeout=_EXIT_SECONDS)
        if (status := self._child.process.poll()) is None:
            return "closed its stdin or stdout"
        with suppress(TimeoutError):
            await asyncio.wait_for(self._log.has_ended.wait(), _EXIT_SECONDS)
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    async def send(self, message: Message) -> None:
        try:
            if not self._writer or self._writer.is_closing():
                raise ConnectionError
            self._writer.write(json.dumps(message).encode() + b"\n")
            await self._writer.drain()
        except ConnectionError:
            if "method" in message:  # nobody waits for an answer to be sent
                raise
        self._unanswered -= "method" not in message

    async def receive(self) -> Message | None:
        try:
            while (message := await self._next()) is not None:
                if "id" in message:
                    self._unanswered += "method" in message
                    return message
                if message.get("method") == "session/update":
                    await self._on_update(message.get("params"))
                elif message.get("method") == "$/cancel_request":
                    return message
        except Exception as error:
            self.fault = error
            self._child.kill()
        return None

    async def close(self) -> None:
        """The end of its stdin asks the agent to leave, and it has a moment to save its state."""
        try:
            if self._writer:
                self._writer.close()
                await asyncio.wait([self._exit], timeout=_EXIT_SECONDS)
        finally:
            self._exit.cancel()
            if self._writer and self._writer.transport.get_write_buffer_size():
                self._writer.transport.abort()
            for reader in self._readers:
                reader.close()
            self._child.close()

    async def _await_exit(self) -> None:
        while self._child.process.poll() is None:
            await asyncio.sleep(0.05)
        self._child.kill()  # what it started may hold its pipes open

    async def _next(self) -> Message | None:
        while True:
            await asyncio.sleep(0)  # whoever waits for the last message acts on it first
            self._messages += 1
            if self._messages > MOST_MESSAGES:
                raise flooded(f"more than {MOST_MESSAGES:,} messages for one prompt")
            if self._unanswered > _MOST_UNANSWERED:
                raise flooded(f"more than {_MOST_UNANSWERED} requests at once")
            try:
                line = await self._reader.readline()
            except ValueError:
                raise flooded(f"a line of more than {LONGEST_LINE:,} bytes") from None
            if not line:
                return None
            if message := _decoded(line):
                return message
            self._log.data_received(line)
            self._stray_lines += bool(line.strip())
            is_damaged = b'"jsonrpc"' in line and line.endswith(b"\n")  # somebody may wait for it
            if is_damaged or self._stray_lines > _MOST_STRAY_LINES:
                raise BackendError(f"What the agent prints is not ACP. {_SPEAK_ACP}")


def _decoded(line: bytes) -> Message | None:
    with suppress(ValueError, RecursionError):
        message = json.loads(line)
        if isinstance(message, dict) and "jsonrpc" in message:
            message = cast(Message, message)
            is_sound = isinstance(message.get("error") or {}, dict)
            return message if is_sound and isinstance(message.get("method", ""), str) else None
    return None
