"""The app's lives: started, loaded again after a change or a crash, and stood in for while down."""

import asyncio
import socket
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...core.errors import NifraError
from ...core.stamps import Stamp, stamp_of
from ...core.workspace import Workspace, open_workspace
from ..launch import Launch, plan_launch
from ..records import Problem
from ..target import Target, find_target
from .intake import Intake
from .process import AppProcess
from .records import AppState, Category, ErrorEntry
from .revision import Revision
from .serving import Serving, Tasks
from .stand_in import stand_in
from .tracebacks import fatal_positions, own_frames

_MOST_CRASHES = 3
_CRASH_WINDOW_SECONDS = 10
_RETRY_SECONDS = 2


class Plan(NamedTuple):
    workspace: Workspace
    named: str = ""  # with --app
    env_files: Sequence[Path] = ()
    frontend: str | None = None

    def target(self) -> Target:
        """The cache would copy the source's literals, secrets among them, into `.nifra/`."""
        return find_target(self.workspace, self.named, use_cache=False)


class AppLife:
    def __init__(
        self,
        plan: Plan,
        target: Target,
        listener: socket.socket,
        intake: Intake,
        on_report: Callable[[dict[str, Any]], None],
        say: Callable[[str], None],
    ) -> None:
        self.revision = Revision(plan.workspace.root)
        self.settled = asyncio.Event()  # it is up, or down
        self._plan = plan
        self._target = target
        self._listener = listener
        self._intake = intake
        self._feed = intake.feed
        self._on_report = on_report
        self._say = say
        self._turn = asyncio.Lock()
        self._tasks = Tasks()
        self._process: AppProcess | None = None
        self._launch: Launch | None = None
        self._stand_in: Serving | None = None
        self._failure: ErrorEntry | None = None  # why it is down
        self._is_ending = False  # the process, whose exit is then no news
        self._secrets: set[str] = set()  # that the app itself holds
        self._loaded = b""
        self._elsewhere: dict[str, Stamp] = {}
        self._crashes: deque[float] = deque(maxlen=_MOST_CRASHES)
        self._down_since = 0.0

    async def refresh(self) -> None:
        """Catch up with the files."""
        async with self._turn:
            has_changed = self.revision.update()
            is_outside = any(stamp_of(path) != stamp for path, stamp in self._elsewhere.items())
            if is_outside or self.revision.of_the_server != self._loaded:
                await self._restart(has_changed=True)
            elif has_changed:
                self.drain()
                self._feed.outdate(lambda error: error is self._failure)
                self._enter(self._feed.state.app)

    def drain(self) -> None:
        if self._process:
            self._process.drain()

    async def close(self) -> None:
        async with self._turn:
            await self._stop("stopped")
            self._failure = None
        await self._tasks.cancel()

    async def _stop(self, state: AppState) -> None:
        self.drain()  # a crash until now is a crash
        self._is_ending = True
        self._enter(state)
        if self._process:
            await self._process.stop()
        if self._stand_in:
            await self._stand_in.stop()
        self._process = self._stand_in = None
        self._intake.finish_lines()
        self._intake.unanswered.clear()

    async def _restart(self, *, has_changed: bool) -> None:
        await self._stop("starting")
        if has_changed and self._loaded:
            self._say("A file has changed. Reloading.")
        self._failure, self._loaded = None, self.revision.of_the_server
        self._elsewhere = {str(path): stamp_of(path) for path in self._plan.env_files}
        if has_changed:
            self._feed.outdate()
            self._crashes.clear()
        try:
            launch = self._launch = self._planned()
            self._intake.redactor = launch.redactor.widened(self._secrets)
            self._is_ending = False
            self._process = AppProcess(
                launch,
                self._listener,
                self._take,
                first=self._feed.state.requests + 1,
                frontend=bool(self._plan.frontend),
            )
        except NifraError as error:
            self._fail("build", Problem("NifraError", error.as_reason))

    def _planned(self) -> Launch:
        earlier = self._plan.workspace
        plan = self._plan._replace(workspace=open_workspace(earlier.root))
        if plan.workspace.config.app != earlier.config.app:
            self._target = plan.target()
        self._plan = plan
        return plan_launch(plan.workspace, self._target, plan.env_files)

    def _enter(self, app: AppState) -> None:
        self._feed.state.app, self._feed.state.revision = app, self.revision.whole
        self._feed.save_state()
        (self.settled.clear if app == "starting" else self.settled.set)()

    def _take(self, message: dict[str, Any]) -> None:
        kind, app = message["kind"], self._feed.state.app
        if kind == "raw":
            self._intake.printed(message["stream"], message["text"])
        elif kind == "browser":
            self._on_report(message)
        elif kind not in ("ready", "failure", "exit"):
            self._intake.take(message)
        elif self._is_ending:
            return
        elif kind == "ready":
            self._secrets |= {*message["secrets"]}
            self._intake.redactor = self._intake.redactor.widened(self._secrets)
            self._watch(message["elsewhere"])
            self._feed.clear(_is_failed_start)
            self._enter("up")
            self._say(f"{self._target.reference} is ready.")
        elif kind == "failure":
            problem = msgspec.convert(message["error"], Problem)
            self._fail("build" if app == "starting" else "process", problem)
        else:
            root, stack = self._plan.workspace.root, fatal_positions(message["stderr"])
            frames = own_frames(stack, root, self.revision.files)
            self._fail("process", Problem("Exited", f"The app {message['ending']}.", frames))

    def _watch(self, paths: Sequence[str | Path]) -> None:
        self._elsewhere |= {str(path): stamp_of(path) for path in paths}

    def _fail(self, category: Category, problem: Problem) -> None:
        intake, has_run = self._intake, self._feed.state.app == "up"
        self._is_ending = True
        intake.finish_lines()
        if self._launch:
            problem = self._launch.explained(problem)
            self._watch(self._launch.interpreter.site_packages * (not has_run))
        cut_off = [*intake.unanswered]
        failure = intake.error(category, problem, cut_off[0] if len(cut_off) == 1 else None)
        for request in cut_off:
            self._feed.link(request, failure.id)
        if not has_run:
            self._feed.clear(lambda error: _is_failed_start(error) and error.id != failure.id)
        self._failure, self._down_since = failure, time.monotonic()
        self._enter("down")
        self._crashes.append(self._down_since)
        is_looping = len(self._crashes) == _MOST_CRASHES
        is_looping &= self._down_since - self._crashes[0] < _CRASH_WINDOW_SECONDS
        self._unless_mended(self._again if has_run and not is_looping else self._stay_down)

    def _unless_mended(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        failure = self._failure

        async def in_turn() -> None:
            async with self._turn:
                if self._failure is failure:
                    await step()

        self._tasks.start(in_turn())

    async def _again(self) -> None:
        await self._restart(has_changed=False)

    async def _stay_down(self) -> None:
        assert self._failure
        await self._stop("down")
        self._say("The app is down. It starts again when a file changes.")
        app = stand_in(self._failure, self._intake, self._on_report, self._retry)
        self._stand_in = Serving(app, self._listener.dup())

    def _retry(self) -> None:
        """After a request. What it lacked may have been no file, but a database."""
        if time.monotonic() - self._down_since > _RETRY_SECONDS:
            self._unless_mended(self._again)


def _is_failed_start(error: ErrorEntry) -> bool:
    return error.category == "build" and error.source == "server"
