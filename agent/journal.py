"""A session's events: numbered, stored, and then read by anyone from a cursor."""

import asyncio
import time
from collections.abc import AsyncIterator

from msgspec.structs import replace

from .protocol import AnyEvent, Id
from .store import SessionRecord, Store
from .telemetry import Spans

_EVENTS_AT_ONCE = 100


class Journal:
    """Readers read the store, so that a slow one costs no memory and holds nothing up."""

    def __init__(self, store: Store, session: Id) -> None:
        self._store = store
        self._session = session
        self._spans = Spans()
        self._grown = asyncio.Event()
        self._is_closed = False
        self.cursor = store.last_seq(session)
        self.turn: Id | None = None

    def add(self, event: AnyEvent, record: SessionRecord | None = None) -> None:
        """A `record` is stored in the same transaction."""
        event = replace(
            event, session_id=self._session, seq=self.cursor + 1, turn_id=self.turn, at=time.time()
        )
        if record:
            self._store.update(record, event)
        else:
            self._store.append(event)
        self.cursor = event.seq
        self._spans.observe(event)
        self._wake()

    async def follow(self, after: int = 0) -> AsyncIterator[AnyEvent]:
        """What came after the cursor, and then what comes, until the session is closed."""
        while True:
            grown = self._grown
            for event in self._store.events(self._session, after):  # nifra: ignore[NF-R005]
                after = event.seq
                yield event
                if after % _EVENTS_AT_ONCE == 0:  # a long replay must not hold up a turn
                    await asyncio.sleep(0)
            if self._is_closed:
                return
            await grown.wait()

    def close(self) -> None:
        self._is_closed = True
        self._wake()

    def _wake(self) -> None:
        self._grown.set()
        self._grown = asyncio.Event()
