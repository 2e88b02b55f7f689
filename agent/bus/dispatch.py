"""A call of a component's tool, sent straight to it, and its answer made fit to show."""

import asyncio
import time
from collections.abc import Sequence

from ...core.redaction import Redactor
from . import results
from .caller import Caller
from .place import Place
from .wire import BusError, Call, Reply

_GRACE_SECONDS = 1  # so that a component which keeps time itself is the one to say so
_REDACTOR_SECONDS = 1


class Dispatcher:
    def __init__(self, caller: Caller, place: Place, secrets: Sequence[str]) -> None:
        self._caller = caller
        self._root = place.root
        self._results = place.results
        self._secrets = secrets
        self._redactor, self._stale_at = Redactor(), 0.0

    def redactor(self) -> Redactor:
        """Reading the .env files takes longer than a call, so a burst of calls shares that."""
        if time.monotonic() > self._stale_at:
            self._redactor = Redactor.for_project(self._root).widened(self._secrets)
            self._stale_at = time.monotonic() + _REDACTOR_SECONDS
        return self._redactor

    async def dispatch(self, svc: str, call: Call, seconds: float, data: bytes = b"") -> Reply:
        try:
            reply = await self._caller.to_component(svc, call, seconds + _GRACE_SECONDS, data)
        except BusError as error:
            raise results.redacted_error(error, self.redactor()) from None
        if results.is_long(reply):
            self._stale_at = 0
            return await asyncio.to_thread(results.filed, reply, self._results, self.redactor())
        reply.result = self.redactor().value(reply.result)
        return reply
