"""A pyright that stays alive for a session, and checks again only what an edit can affect."""

import os
import subprocess
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from ...core.files import Snapshot
from ...core.lifetime import Cancellation
from ...core.processes import Finished
from ...core.system.pipes import is_readable
from .inputs import Inputs, Trace, is_as_read, traced
from .plan import RESIDENT, Plan, absolute_sources, scratch_folder
from .reach import Module, Outlines, cut_off, reach_of, renames_others

MOST_ALIVE = 3
MOST_BYTES = 4 * 2**30  # of all that are kept between checks

_LEAST_PATIENCE_SECONDS = 60
_PATIENCE = 5  # times the check of the whole project


class Changes(msgspec.Struct):
    """Absolute paths, for resident.cjs."""

    stale: set[str]
    moved: set[str] = set()  # new or gone


class WarmPyright:
    """One project's process. A round is `begin`, then `finish`, both under `Pool.borrow`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.memory = 0  # in bytes, after the last round
        self.rounds = 0  # that this process has finished
        self._process: ExitStack | None = None
        self._outlines = Outlines()

    @property
    def is_alive(self) -> bool:
        return self._process is not None

    @property
    def is_ready(self) -> bool:
        """Whether its first round, that of the whole project, is over."""
        pipe = self._child.process.stdout if self.is_alive else None
        return bool(pipe and (self.rounds or is_readable(pipe.fileno(), 0)))

    def begin(
        self, plan: Plan, snapshot: Snapshot, seconds: float, cancellation: Cancellation
    ) -> None:
        """Returns while pyright works."""
        same = self.is_alive and self._identity == plan.identity(snapshot, self.scratch)
        if same and self._is_busy:
            self.finish()  # a round that was begun only to warm up
        cancellation.check()
        self.started = time.time_ns()
        changes = self._changes(plan.root, snapshot) if same and self.is_alive else None
        if changes is None:
            self._start(plan, snapshot)
        else:
            seconds = min(seconds, self._patience)
            self._send(changes)
        self._plan, self._snapshot, self._is_busy = plan, snapshot, True
        self._deadline = time.monotonic() + seconds
        cancellation.check()  # it may have come while there was no process to kill

    def finish(self) -> tuple[Finished, Trace | None]:
        """What a cold run would have left. The process is closed unless it can go on."""
        assert self._child.process.stdout
        pipe = self._child.process.stdout
        is_ready = is_readable(pipe.fileno(), max(0, self._deadline - time.monotonic()))
        line = pipe.readline().strip() if is_ready else b""
        self._is_busy = False
        trace = self._plan.trace_in(self.scratch) if line.isdigit() else None
        if trace is None:
            self._child.kill()
            stopped = self._child.wait()
            self.close()
            return Finished(stopped.status if is_ready else None, b"", stopped.stderr), None
        report = (self.scratch / "report.json").read_bytes()
        if not self.rounds:
            took = (os.stat(self.scratch / "report.json").st_mtime_ns - self.started) / 1e9
            self._patience = max(_LEAST_PATIENCE_SECONDS, _PATIENCE * took)
        self.memory, self.rounds = int(line), self.rounds + 1
        self._remember(trace)
        stale, self._reshaped = cut_off(self._reshaped, self._modules), set()
        if stale:
            self._send(Changes(stale))
            return self.finish()
        return Finished(0, report, b""), msgspec.structs.replace(trace, read=self._read)

    def kill(self) -> None:
        """From any thread."""
        if self.is_alive:
            self._child.kill()

    def close(self) -> None:
        process, self._process, self.memory = self._process, None, 0
        if process:
            process.close()

    def _send(self, changes: Changes) -> None:
        assert self._child.process.stdin
        with suppress(OSError):  # it has died, which `finish` will see
            self._child.process.stdin.write(msgspec.json.encode(changes) + b"\n")
            self._child.process.stdin.flush()

    def _start(self, plan: Plan, snapshot: Snapshot) -> None:
        self.close()
        with ExitStack() as cleanup:
            self.scratch = cleanup.enter_context(scratch_folder(plan.root))
            self._identity = plan.identity(snapshot, self.scratch)
            self._child = cleanup.enter_context(
                plan.launch(
                    RESIDENT, snapshot, self.scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE
                )
            )
            self._process = cleanup.pop_all()
        self.rounds = 0
        self._read: dict[str, bool] = {}
        self._reshaped: set[str] = set()
        self._inputs: Inputs | None = Inputs({})

    def _remember(self, trace: Trace) -> None:
        """What pyright now holds: each source by content, and all else by its stamp."""
        self._read |= trace.read
        written = (self.scratch / "modules.json").read_bytes()
        self._modules = msgspec.json.decode(written, type=dict[str, Module])
        sources = absolute_sources(self._plan.root, self._snapshot)
        self._outlines.keep_only(sources.values())
        self._held = {
            path: file if is_as_read(path, file, self.started) else None
            for path, file in sources.items()
        }
        rest = {path: worked for path, worked in trace.read.items() if path not in sources}
        seen = traced(
            msgspec.structs.replace(trace, read=rest),
            self.started, self._plan.root, Snapshot({}), self._plan.untraced(self.scratch),
        )  # fmt: skip
        # A complaint is made once, so a further round would pass over it.
        is_sound = not self._plan.complaint(trace)
        self._inputs = self._inputs.joined(seen) if self._inputs and seen and is_sound else None

    def _changes(self, root: Path, snapshot: Snapshot) -> Changes | None:
        """None when more than the project's modules has changed: a stub, a package, a setting."""
        sources = absolute_sources(root, snapshot)
        moved = sources.keys() ^ self._held.keys()
        if not self._inputs or renames_others(moved):
            return None
        self._inputs.accept(sources.keys() - self._held.keys(), self._held.keys() - sources.keys())
        if not self._inputs.unchanged():
            return None
        edited = {
            path: before
            for path, before in self._held.items()
            if path in sources and (before is None or before.digest != sources[path].digest)
        }
        stale, self._reshaped = reach_of(edited, sources, self._modules, self._outlines)
        for path in moved:
            self._read.pop(path, None)
        return Changes(stale, moved)


class Pool:
    """One process per project; those that have waited longest make room for the others."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Path, WarmPyright] = {}

    @contextmanager
    def borrow(self, root: Path, cancellation: Cancellation) -> Generator[WarmPyright]:
        with self._lock:
            warm = self._kept[root] = self._kept.pop(root, None) or WarmPyright()
        while not warm.lock.acquire(timeout=0.05):
            cancellation.check()
        try:
            with cancellation.stopping(warm.kill):
                yield warm
        except BaseException:
            warm.close()
            raise
        finally:
            warm.lock.release()
            self._trim()

    def close(self) -> None:
        for warm in [*self._kept.values()]:
            warm.kill()
            _close_if_idle(warm)

    def _trim(self) -> None:
        with self._lock:
            alive = [warm for warm in self._kept.values() if warm.is_alive]
        while len(alive) > MOST_ALIVE or sum(warm.memory for warm in alive) > MOST_BYTES:
            _close_if_idle(alive.pop(0))


def _close_if_idle(warm: WarmPyright) -> None:
    if warm.lock.acquire(blocking=False):
        try:
            warm.close()
        finally:
            warm.lock.release()
