"""Asking a service, and learning at once when it dies before it has answered."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from . import wire
from .connection import Tasks, largest_message, listen
from .deadlines import Deadlines
from .wire import Address, BusError, Call, Reply

_HELD_SECONDS = 2
_CORE_TRIES = 50


class Undelivered(BusError):
    """Nobody received the call, so it is safe to send it again."""

    def __init__(self, svc: str) -> None:
        super().__init__("unavailable", f"Nothing answers for `{svc}`. See `nifra bus status`.")


class Caller:
    def __init__(self, nats: Client, address: Address) -> None:
        self._nats = nats
        self._address = address
        self._inbox = nats.new_inbox()
        self._numbers = count()
        self._pending: dict[str, tuple[str, Call, asyncio.Future[bytes]]] = {}
        self._tasks = Tasks()
        self._deadlines = Deadlines()

    async def listen(self) -> None:
        await listen(self._nats, f"{self._inbox}.*", self._on_reply)
        await listen(self._nats, f"{self._address.prefix}ev.exited", self._on_exit)

    def lose_all(self) -> None:
        """NATS keeps no answer for a caller that is away."""
        for _, _, answer in self._pending.values():
            _fail(answer, "disconnected", "The connection to the bus was lost during the call.")

    async def send(self, svc: str, call: Call, seconds: float, data: bytes = b"") -> Reply:
        """`data` is the call as it was received, where it is passed on."""
        data = data or wire.encode(call)
        wire.require_size(data, largest_message(self._nats))
        if not self._nats.is_connected:  # it would be sent later, when nobody waits for it
            raise Undelivered(svc)
        loop, inbox = asyncio.get_running_loop(), f"{self._inbox}.{next(self._numbers)}"
        answer: asyncio.Future[bytes] = loop.create_future()
        self._pending[inbox] = svc, call, answer
        self._deadlines.set(inbox, seconds, partial(_time_out, answer, call, seconds))
        try:
            await self._nats.publish(self._address.subject(svc), data, inbox)
            received = await answer
        except (NatsError, OSError) as error:
            raise BusError("disconnected", f"The call could not be sent: {error}.") from None
        finally:
            self._deadlines.clear(inbox)
            del self._pending[inbox]
        if not received:
            raise Undelivered(svc)
        return wire.reply_from(received)

    async def to_core(self, call: Call, seconds: float) -> Reply:
        """After a restart of the server, the caller may be back before core is."""
        svc = f"{call.svc}.{self._address.core}"
        for _ in range(_CORE_TRIES):
            with suppress(Undelivered):
                return await self.send(svc, call, seconds)
            if self._nats.is_closed:
                break
            await asyncio.sleep(0.1)
        raise Undelivered(call.svc)

    async def ask_core(self, tool: str, seconds: float = 60, /, **args: object) -> Any:
        return (await self.to_core(wire.new_call(wire.CORE, tool, args), seconds)).result

    async def to_component(self, svc: str, call: Call, seconds: float, data: bytes = b"") -> Reply:
        """A call that nobody received is sent again, once the component is back."""
        try:
            return await self.send(svc, call, seconds, data)
        except Undelivered:
            await self.ask_core("ready", 120, name=svc)
        return await self.send(svc, call, seconds, data)

    async def _on_reply(self, message: Msg) -> None:
        """An empty one is NATS's own: there are no responders."""
        if (pending := self._pending.get(message.subject)) and not pending[2].done():
            pending[2].set_result(message.data)

    async def _on_exit(self, message: Msg) -> None:
        event = msgspec.json.decode(message.data, type=wire.Event)
        for svc, call, answer in self._pending.values():
            if svc == event.svc:
                self._tasks.start(self._fail_unless_held(event, call, answer))

    async def _fail_unless_held(
        self, event: wire.Event, call: Call, answer: asyncio.Future[bytes]
    ) -> None:
        """Another copy may be the one that has the call."""
        with suppress(NatsError):
            subject = self._address.subject(event.svc, "held")
            await self._nats.request(subject, call.id.encode(), _HELD_SECONDS)
            return
        why = event.args.get("reason", "")
        _fail(answer, "crashed", f"`{event.svc}` died during the call. {why}")


def _time_out(answer: asyncio.Future[bytes], call: Call, seconds: float) -> None:
    _fail(answer, "timeout", f"`{call.tool}` gave no answer in {seconds:g} s.")


def _fail(answer: asyncio.Future[bytes], code: str, message: str) -> None:
    if not answer.done():
        answer.set_exception(BusError(code, message))
