"""The one place that starts child processes. None of them outlives nifra."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, Self

from .system.groups import Group

Stream = IO[bytes] | int | None


class Finished(NamedTuple):
    status: int | None  # None when the deadline passed; negative for a signal
    stdout: bytes
    stderr: bytes


class Child:
    """A running command, killed with all that it started when the `with` block ends.

    Output goes to unnamed files unless a stream is given, so nobody has to read it meanwhile.
    A long-lived child has no `seconds`, takes `subprocess.PIPE` as its streams, and ends with
    `close()`. Raises OSError when the command cannot be started.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        *,
        seconds: float | None = None,
        cwd: Path,
        env: Mapping[str, str] | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._deadline = None if seconds is None else time.monotonic() + seconds
        self._killing = threading.RLock()
        self._group = Group()
        self._captured: list[IO[bytes]] = []
        try:
            for _ in range(2):
                self._captured.append(tempfile.TemporaryFile())  # noqa: SIM115
            self.process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=stdin,
                stdout=self._captured[0] if stdout is None else stdout,
                stderr=self._captured[1] if stderr is None else stderr,
                pass_fds=pass_fds,
                process_group=self._group.id,
                creationflags=self._group.creation_flags,
            )
            self._group.adopt(self.process.pid)
        except BaseException:
            self._release()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Kill the group and close its pipes. For the thread that owns the child."""
        self.kill()
        self._release()
        for pipe in filter(None, (self.process.stdin, self.process.stdout, self.process.stderr)):
            with suppress(OSError):  # unwritten bytes have no reader now
                pipe.close()

    def wait(self) -> Finished:
        """Wait for the command or its deadline, then kill what is left of the group."""
        left = None if self._deadline is None else max(0, self._deadline - time.monotonic())
        try:
            status = self.process.wait(left)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            self.kill()
        for file in self._captured:
            file.seek(0)
        return Finished(status, *(file.read() for file in self._captured))

    def kill(self) -> None:
        """Safe from any thread, and more than once. Whoever reads a pipe then sees its end."""
        with self._killing:
            self._group.kill()
            self.process.kill()  # it may have left the group
            self.process.wait()

    def _release(self) -> None:
        self._group.kill()
        for file in self._captured:
            file.close()


def run(
    command: Sequence[str | Path],
    *,
    seconds: float,
    cwd: Path,
    env: Mapping[str, str] | None = None,
) -> Finished:
    with Child(command, seconds=seconds, cwd=cwd, env=env) as child:
        return child.wait()
