"""Cleaning up after a nifra that was killed, on Linux and macOS.

A watchdog is a shell that waits on a pipe from nifra. However nifra ends, the kernel closes the
pipe and the shell acts. PR_SET_PDEATHSIG would not do: it spares grandchildren, and fires when the
spawning *thread* ends.
"""

import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO

# A process can leave its group, but it inherits this limit, which Linux no longer enforces. A
# random value of it marks all that descend from one child, even daemons.
_RLIMIT_LOCKS = 10
_KILL_GROUP = """
for found in $(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits); do
    found=${found%/limits}; kill -s KILL "${found#/proc/}"
done
kill -s KILL 0
"""
_MOST_SWEEPS = 10
_lifelines: set[IO[bytes]] = set()


class Watchdog:
    """Leads a new process group, and runs the script, with the value as $1, once nifra is gone."""

    def __init__(self, script: str, value: str) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", f"trap '' HUP INT TERM; read _; {script}", "sh", value],
            bufsize=0,
            cwd="/",
            env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        assert self._shell.stdin
        self._lifeline = self._shell.stdin
        _lifelines.add(self._lifeline)
        self.id = self._shell.pid

    @property
    def is_over(self) -> bool:
        """It was killed already, or this is a forked worker."""
        return self._lifeline.closed

    def kill(self) -> None:
        """With its group."""
        if self.is_over:
            return
        # The leader is reaped only afterwards, so its id cannot have passed to another group.
        with suppress(ProcessLookupError, PermissionError):  # macOS: EPERM for a group of zombies
            os.killpg(self.id, signal.SIGKILL)
        _lifelines.discard(self._lifeline)
        self._lifeline.close()
        self._shell.wait()


class Group:
    """Processes that die with nifra."""

    creation_flags = 0

    def __init__(self) -> None:
        self._mark = 2**60 + int.from_bytes(os.urandom(7))
        self._watchdog = Watchdog(_KILL_GROUP, str(self._mark))
        self.id = self._watchdog.id
        # Where nifra is itself a marked child, the watchdog must outlive it to do its work.
        _set_mark(self._watchdog.id, resource.RLIM_INFINITY)

    def adopt(self, pid: int) -> None:
        """A process that was just started in the group."""
        _set_mark(pid, self._mark)

    def kill(self) -> None:
        if self._watchdog.is_over:
            return
        self._watchdog.kill()
        killed: set[int] = set()
        for _ in range(_MOST_SWEEPS):  # one may have forked meanwhile
            if not (strays := _marked_with(self._mark) - killed):
                break
            for pid in strays:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            killed |= strays


def remove_later(folder: str) -> Watchdog:
    """The pause lets the children that write there be killed first."""
    return Watchdog('sleep 1; rm -rf -- "$1"', folder)


def _set_mark(pid: int, mark: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError, ValueError):
            resource.prlimit(pid, _RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))


def _marked_with(mark: int) -> set[int]:
    found: set[int] = set()
    if sys.platform == "linux" and os.path.isdir("/proc"):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with suppress(OSError):
                if resource.prlimit(pid, _RLIMIT_LOCKS)[0] == mark:
                    found.add(pid)
    return found


def _drop_lifelines() -> None:
    """A forked worker that held the pipes open would keep the children alive after nifra."""
    while _lifelines:
        _lifelines.pop().close()


os.register_at_fork(after_in_child=_drop_lifelines)
