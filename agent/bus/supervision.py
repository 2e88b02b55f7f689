"""One component's processes: each is started from the verified build, and again when it fails."""

import asyncio
import os
import shutil
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ...core.errors import NifraError
from ...core.redaction import Redactor
from ..environment import filtered_environment
from .builds import Build
from .place import Place
from .process import MOST_FAILURES, Backoff, Log, Process, how_it_ended
from .store import BusStore, Spawned
from .wire import STARTED_BY, Address, BusError, ComponentStatus, Hello, encode

START_SECONDS = 30
_STARTING_AT_ONCE = 8
_LOG_IN_AN_ERROR = 3000


@dataclass
class Site:
    """What all components share."""

    place: Place
    store: BusStore
    address: Address
    pass_env: Collection[str]
    announce: Callable[..., Awaitable[None]]
    redactor: Callable[[], Redactor]
    connected: asyncio.Event = field(default_factory=asyncio.Event)
    starting: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(_STARTING_AT_ONCE)
    )


@dataclass
class Copy:
    process: Process
    build: Build
    is_registered: bool = False
    refusal: str = ""


class Supervised:
    def __init__(self, site: Site, spawned: Spawned, *, on_trial: bool) -> None:
        """One that is on trial is not restarted: its first failure is the answer to its spawn."""
        self.spawned = spawned
        self.on_trial = on_trial
        self.copies: dict[str, Copy] = {}
        self.log = Log()
        self._site = site
        self._restarts = 0
        self._reason = ""
        self._changed = asyncio.Event()
        self._keepers = [asyncio.create_task(self._keep()) for _ in range(spawned.copies)]
        for keeper in self._keepers:
            keeper.add_done_callback(lambda _: self.notify())

    @property
    def status(self) -> ComponentStatus:
        if self._registered():
            state = "running"
        elif all(keeper.done() for keeper in self._keepers):
            state = "failed"
        else:
            state = "restarting" if self._restarts else "starting"
        spawned, pids = self.spawned, [copy.process.pid for copy in self.copies.values()]
        tools, reason = [tool.name for tool in spawned.tools], self._reason
        return ComponentStatus(
            spawned.name, state, spawned.digest, pids, self._restarts, tools, reason
        )

    def notify(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def require_running(self) -> None:
        """On trial, every copy must be."""
        gives_up = any if self.on_trial else all
        while self._registered() < (self.spawned.copies if self.on_trial else 1):
            if gives_up(keeper.done() for keeper in self._keepers):
                said = self.log.shown(self._site.redactor())[-_LOG_IN_AN_ERROR:].strip()
                failure = f"`{self.spawned.name}` does not run. {self._reason}\n{said}"
                raise BusError("start-failed", failure.rstrip())
            await self._changed.wait()

    async def settle(self) -> None:
        """Until its first start has worked or failed."""
        await self._until(lambda: self.status.state != "starting")

    async def stop(self) -> None:
        for keeper in self._keepers:
            if not keeper.cancelling():
                keeper.cancel()
        await asyncio.wait(self._keepers)

    def _registered(self) -> int:
        return sum(c.is_registered and not c.process.status.done() for c in self.copies.values())

    async def _until(self, holds: Callable[[], object]) -> None:
        while not holds():
            await self._changed.wait()

    async def _keep(self) -> None:
        backoff = Backoff()
        while True:
            await self._site.connected.wait()
            try:
                lived = await self._run()
            except (NifraError, OSError, ValueError) as error:
                self._reason = str(error)
                break
            if self.on_trial:
                return
            self._restarts += 1
            self.notify()
            if not await backoff.wait(lived):
                self._restarts -= 1
                self._reason += f" It failed {MOST_FAILURES} times in a row, so core gave up."
                break
        if not self.on_trial:
            await self._site.announce("gave-up", self.spawned.name, reason=self._reason)

    async def _run(self) -> float:
        """One process, to its end. Returns the seconds for which it served."""
        instance, since = os.urandom(16).hex(), None
        folder = self._site.place.unpacked / f"{self.spawned.name}-{os.urandom(4).hex()}"
        try:
            async with self._site.starting:
                copy = self.copies[instance] = self._start(instance, folder)
                await self._await_registration(copy)
            since = time.monotonic()
            while not (copy.refusal or copy.process.status.done()):
                await self._until(lambda: not copy.is_registered or copy.process.status.done())
                await self._site.connected.wait()
                await self._await_registration(copy)
        finally:
            ending = asyncio.ensure_future(self._end(instance, folder))
            try:
                await asyncio.shield(ending)
            finally:
                await asyncio.wait([ending])  # a stop must not cut this short
        return time.monotonic() - since if not copy.refusal else 0

    def _start(self, instance: str, folder: Path) -> Copy:
        site = self._site
        build = site.store.build(self.spawned.digest)
        build.require_variables()
        environment = filtered_environment({*site.pass_env, *build.env})
        environment[STARTED_BY] = "a component"
        process = Process(build.unpack(folder), site.place.root, environment, self.log)
        process.status.add_done_callback(lambda _: self.notify())
        address = msgspec.structs.asdict(site.address)
        name, results = self.spawned.name, str(site.place.results)
        process.tell(encode(Hello(**address, name=name, instance=instance, results=results)))
        return Copy(process, build)

    async def _await_registration(self, copy: Copy) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                await self._until(
                    lambda: copy.is_registered or copy.refusal or copy.process.status.done()
                )
                return
        copy.refusal = f"It did not register in {START_SECONDS} s."

    async def _end(self, instance: str, folder: Path) -> None:
        if copy := self.copies.get(instance):
            has_failed = bool(copy.refusal) or copy.process.status.done()
            status = await copy.process.stop(drains=copy.is_registered and not has_failed)
            del self.copies[instance]
            reason = copy.refusal or how_it_ended(status)
            if has_failed:
                self._reason = reason
            elif status:
                reason = f"It was told to stop, and did not finish in time. {reason}"
            event = "exited" if has_failed or status else "stopped"
            await self._site.announce(event, self.spawned.name, pid=copy.process.pid, reason=reason)
        shutil.rmtree(folder, ignore_errors=True)
