"""The service `core`: it spawns and removes components, lists their tools, and passes calls on."""

import asyncio
import os
from collections import defaultdict
from typing import Annotated, Any

from pydantic import Field

from ..sdk import Declared
from .catalog import listing_of, require_free, specs_from
from .store import Spawned, unknown_component
from .supervision import Site, Supervised
from .wire import MOST_COPIES, BusError, Status

MOST_PROCESSES = 200
SPAWN_SECONDS = 600


class Core:
    def __init__(self, site: Site, stop: asyncio.Event) -> None:
        self._site = site
        self._stop = stop
        self._live: dict[str, Supervised] = {}
        self._all: set[Supervised] = set()  # also those on trial, and those that drain
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def tools(self) -> list[Declared]:
        return [
            *map(Declared, (self.catalog, self.status, self.logs, self.register, self.redeem)),
            Declared(self.ready, SPAWN_SECONDS),
            *(Declared(one, SPAWN_SECONDS, True) for one in (self.spawn, self.remove)),
        ]

    @property
    def spawned(self) -> list[Spawned]:
        return [self._live[name].spawned for name in sorted(self._live)]

    def restore(self) -> None:
        for spawned in self._site.store.components():
            self._live[spawned.name] = Supervised(self._site, spawned, on_trial=False)
        self._all.update(self._live.values())

    def expect_registrations(self) -> None:
        """Where the server was core's own, every component lost it too."""
        for component in self._all:
            for copy in component.copies.values():
                copy.is_registered = False
            component.notify()

    async def close(self) -> None:
        await asyncio.gather(*(component.stop() for component in self._all))

    async def spawn(
        self,
        digest: str,
        name: str = "",
        copies: Annotated[int, Field(ge=1, le=MOST_COPIES)] = 1,
    ) -> Spawned:
        """One of the same name goes on serving until the new one has registered."""
        build = self._site.store.build(digest)
        if name not in ("", build.name):
            raise BusError("bad-arguments", f"That digest is a build of `{build.name}`.")
        async with self._turns[build.name]:
            others = sum(c.spawned.copies for c in self._all if c.spawned.name != build.name)
            if others + copies > MOST_PROCESSES or self._stop.is_set():
                raise BusError("busy", f"The bus is stopping, or has {MOST_PROCESSES} processes.")
            new = Supervised(self._site, Spawned(build.name, digest, copies, []), on_trial=True)
            self._all.add(new)
            try:
                await new.require_running()
                self._site.store.keep_build(build)  # newer builds may have pushed it out
                self._site.store.record(new.spawned)
            except BaseException:
                await self._retire(new)
                raise
            old, self._live[build.name], new.on_trial = self._live.get(build.name), new, False
            if old:
                await self._retire(old)
        return new.spawned

    async def remove(self, name: str) -> None:
        self._named(name)
        async with self._turns[name]:
            self._site.store.forget(name)
            await self._retire(self._live.pop(name))
        await self._site.announce("removed", name)

    async def catalog(self) -> dict[str, Any]:
        return {"tools": listing_of(self.spawned)}

    async def status(self) -> Status:
        address = self._site.address
        components = [self._live[name].status for name in sorted(self._live)]
        return Status(os.getpid(), address.urls, address.prefix, components)

    async def logs(self, name: str) -> str:
        return self._named(name).log.shown(self._site.redactor())

    async def ready(self, name: str = "") -> None:
        """Waits until that component runs; with no name, until each has had its first start."""
        if name:
            await self._named(name).require_running()
        else:
            await asyncio.gather(*(component.settle() for component in self._live.values()))

    async def register(self, instance: str, tools: Any) -> None:
        component = next((one for one in self._all if instance in one.copies), None)
        if not component:
            raise BusError("not-approved", "Core did not start this process. Use `nifra bus add`.")
        copy, spawned = component.copies[instance], component.spawned
        try:
            specs = specs_from(tools, self._site.redactor())
            require_free((s.name for s in specs), copy.build, (one.spawned for one in self._all))
        except BusError as error:
            copy.refusal, copy.is_registered = self._site.redactor().code(str(error)), False
            raise
        else:
            is_news, spawned.tools = specs != spawned.tools, specs
            if is_news and self._live.get(spawned.name) is component:
                self._site.store.record(spawned)
            copy.is_registered = True
        finally:
            component.notify()
        await self._site.announce("registered", spawned.name, pid=copy.process.pid)

    async def redeem(self, sha256: str) -> None:
        if not self._site.store.redeem(sha256):
            raise BusError("not-approved", "This call needs a person's approval, and has none.")

    def _named(self, name: str) -> Supervised:
        if name not in self._live:
            raise unknown_component(name)
        return self._live[name]

    async def _retire(self, component: Supervised) -> None:
        try:
            await component.stop()
        finally:
            self._all.discard(component)
