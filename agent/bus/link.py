"""A host's bus: joined if it is running, and else started when a tool first needs it."""

import asyncio
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.cache import STATE_FOLDER

if TYPE_CHECKING:
    from .client import Client
    from .launch import Launched
    from .store import Spawned


class BusLink:
    def __init__(self, root: Path, pass_env: Sequence[str] = ()) -> None:
        self._root = root
        self._pass_env = tuple(pass_env)
        self._client: Client | None = None
        self._owned: Launched | None = None
        self._joining: asyncio.Task[Client] | None = None

    def components(self) -> "list[Spawned]":
        """As the store has them, so that offering their tools starts nothing."""
        if not (self._root / STATE_FOLDER / "agent" / "bus.sqlite").exists():
            return []
        from .store import BusStore

        with closing(BusStore(self._root)) as store:
            return store.components()

    async def client(self) -> "Client":
        """A cancelled turn lets the start finish, so that `close` knows what there is to end."""
        if not self._joining or self._joining.done():
            self._joining = asyncio.create_task(self._join())
            self._joining.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._joining)

    async def close(self) -> None:
        if self._joining:
            await asyncio.wait([self._joining])
        await self._leave()
        await self._end_own()

    async def _join(self) -> "Client":
        from .client import Client
        from .launch import Options, launch
        from .place import Place

        place = Place(self._root)
        launched = await asyncio.to_thread(launch, place, Options(pass_env=self._pass_env))
        if launched.is_new:
            await self._end_own()
            self._owned = launched
        client = self._client
        if not (client and client.is_connected and client.running == launched.running):
            await self._leave()
            client = self._client = await Client.join(place, launched.running)
        return client

    async def _leave(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def _end_own(self) -> None:
        owned, self._owned = self._owned, None
        if owned:
            await asyncio.to_thread(owned.close)
