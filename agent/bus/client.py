"""The owner's side of the bus: for the command line, and for the agent's host."""

import asyncio
import time
from contextlib import suppress
from typing import Any, Self, TypeVar

import msgspec
from nats.aio.client import Client as Nats
from nats.errors import Error as NatsError

from . import wire
from .builder import BUILD_SECONDS, Built
from .builds import digest_of
from .caller import Caller
from .catalog import Listed
from .connection import OWNER_INBOX, connect
from .dispatch import Dispatcher
from .place import Place, Running
from .store import BusStore, Spawned
from .wire import BUILDER, CORE, BusError, Call, Reply, Status

T = TypeVar("T")
_JOIN_SECONDS = 10


class Client:
    """Wherever it takes `approved`, that says that a person has agreed to exactly this call."""

    def __init__(self, place: Place, running: Running, nats: Nats) -> None:
        self.running = running
        self.store = BusStore(place.root)
        self._nats = nats
        self._caller = Caller(nats, running)
        self._dispatcher = Dispatcher(self._caller, place, running.secrets)

    @classmethod
    async def join(cls, place: Place, running: Running) -> Self:
        """Core may be restarting its server just now."""
        joined: list[Self] = []

        async def on_lost() -> None:
            for client in joined:
                client._caller.lose_all()

        deadline, inbox = (
            time.monotonic() + _JOIN_SECONDS,
            "_INBOX" if running.prefix else OWNER_INBOX,
        )
        while True:
            try:
                nats = await connect(running, inbox=inbox, on_lost=on_lost)
                break
            except BusError:
                if time.monotonic() > deadline or await asyncio.to_thread(place.running) != running:
                    raise
                await asyncio.sleep(0.05)
        joined.append(cls(place, running, nats))
        await joined[0]._caller.listen()
        return joined[0]

    @property
    def is_connected(self) -> bool:
        return self._nats.is_connected

    async def close(self) -> None:
        self.store.close()
        with suppress(NatsError, OSError):
            await self._nats.close()

    async def call(self, tool: Listed, args: object, *, approved: bool = False) -> Reply:
        if tool.spec.needs_approval and not approved:
            raise BusError("not-approved", f"`{tool.spec.name}` needs a person's approval.")
        call = wire.new_call(tool.svc, tool.spec.name, args)
        if not approved:
            return await self._dispatcher.dispatch(tool.svc, call, tool.spec.timeout)
        sha256 = self._approve(call)
        try:
            return await self._dispatcher.dispatch(tool.svc, call, tool.spec.timeout)
        finally:
            self.store.redeem(sha256)

    async def ask(self, svc: str, tool: str, args: object, *, approved: bool = False) -> Reply:
        """A tool of core or of the builder."""
        call = wire.new_call(svc, tool, args)
        sha256 = self._approve(call) if approved else None
        try:
            return await self._caller.to_core(call, BUILD_SECONDS + 10)
        finally:
            if sha256:
                self.store.redeem(sha256)

    async def build(self, tool: str, *, approved: bool = False, **args: Any) -> Built:
        reply = await self.ask(BUILDER, tool, args, approved=approved)
        return msgspec.convert(reply.result, Built)

    async def spawn(self, digest: str, copies: int = 1) -> Spawned:
        """For a digest that a person has approved."""
        reply = await self.ask(CORE, "spawn", {"digest": digest, "copies": copies}, approved=True)
        return msgspec.convert(reply.result, Spawned)

    async def status(self) -> Status:
        return msgspec.convert(await self._caller.ask_core("status"), Status)

    def _approve(self, call: Call) -> str:
        call.meta["approval"] = self.running.core
        message = wire.encode(call)
        self.store.approve(message)
        return digest_of(message)
