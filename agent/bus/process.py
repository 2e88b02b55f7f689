"""A long-lived child of core: the end of what it printed, how it stops, and when to restart it."""

import asyncio
import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ...core.processes import Child
from ...core.redaction import LONGEST_SECRET, Redactor
from .threads import in_thread

DRAIN_SECONDS = 5
TERM_SECONDS = 2
MOST_FAILURES = 7
_FIRST_DELAY = 0.1
_LONGEST_DELAY = 2
_STABLE_SECONDS = 30
_LOG_BYTES = 24_000


class Log:
    """In memory only, so that nothing is stored before it is redacted."""

    def __init__(self) -> None:
        self.data = b""
        self._is_cut = False
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self._is_cut |= len(self.data) + len(data) > _LOG_BYTES
            self.data = (self.data + data)[-_LOG_BYTES:]

    def shown(self, redactor: Redactor) -> str:
        text = redactor.text(self.data.decode(errors="replace"))
        return f"[Earlier lines are dropped.]\n{text[LONGEST_SECRET:]}" if self._is_cut else text


class Process:
    """Raises OSError when it cannot be started."""

    def __init__(self, command: Sequence[str], cwd: Path, env: Mapping[str, str], log: Log) -> None:
        pipe = subprocess.PIPE
        self._child = Child(
            command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
        )
        process = self._child.process
        assert process.stdin and process.stdout
        self.pid, self._stdin = process.pid, process.stdin
        self.status = in_thread(process.wait)
        output = os.dup(process.stdout.fileno())
        self._read = in_thread(lambda: _copy(output, log))

    def tell(self, line: bytes) -> None:
        with suppress(OSError):  # it has died, which `status` will say
            self._stdin.write(line + b"\n")
            self._stdin.flush()

    async def stop(self, *, drains: bool) -> int:
        """Drain, SIGTERM, SIGKILL: each only if the one before did not end it."""
        try:
            with suppress(OSError):
                self._stdin.close()
            await asyncio.wait([self.status], timeout=DRAIN_SECONDS if drains else 0)
            if not self.status.done():
                self._child.process.terminate()
                await asyncio.wait([self.status], timeout=TERM_SECONDS)
        finally:
            self._child.close()
        await asyncio.wait([self._read], timeout=TERM_SECONDS)
        return self._child.process.returncode


def _copy(output: int, log: Log) -> None:
    with open(output, "rb", buffering=0) as pipe:
        while data := pipe.read(65_536):
            log.add(data)


def how_it_ended(status: int) -> str:
    return f"It was killed by signal {-status}." if status < 0 else f"It exited with {status}."


class Backoff:
    def __init__(self) -> None:
        self._failures = 0

    async def wait(self, lived: float) -> bool:
        """After a failure. False, at once, where it is a crash loop."""
        self._failures = 1 if lived > _STABLE_SECONDS else self._failures + 1
        if self._failures >= MOST_FAILURES:
            return False
        await asyncio.sleep(min(_FIRST_DELAY * 2 ** (self._failures - 1), _LONGEST_DELAY))
        return True
