"""Connecting to NATS."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.errors import Error as NatsError

from .wire import MAX_MESSAGE, Address, BusError

Callback = Callable[[], Awaitable[None]]
OWNER_INBOX = "_OWNER"
"""Components may not listen to what is said to the owner."""


class _Ordered(Client):
    async def flush(self, timeout: int = 10) -> None:
        """nats-py's PING overtakes what is buffered, so that a drain would lose a last call."""
        await super().flush(timeout)
        await super().flush(timeout)


async def connect(
    address: Address,
    *,
    inbox: str = "_INBOX",
    on_lost: Callback | None = None,
    on_back: Callback | None = None,
    on_closed: Callback | None = None,
) -> Client:
    """It fails at once. Given `on_back`, it later reconnects for as long as that takes."""
    faults: list[Exception] = []

    async def note(error: Exception) -> None:
        faults[:] = [error]

    nats = _Ordered()
    try:
        await nats.connect(
            address.urls,
            user=address.user,
            password=address.password,
            token=address.token,
            inbox_prefix=inbox,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0.1,  # pyright: ignore[reportArgumentType]
            connect_timeout=10,
            error_cb=note,
            disconnected_cb=on_lost,
            reconnected_cb=on_back,
            closed_cb=on_closed,
            skip_subject_validation=True,
        )
    except (OSError, NatsError, ValueError) as error:
        cause = str([*faults, error][0]) or "it does not answer"
        where = ", ".join(address.urls)
        raise BusError("disconnected", f"NATS at {where} cannot be used: {cause}.") from None
    nats.options.update(allow_reconnect=bool(on_back), max_reconnect_attempts=-1)
    return nats


async def listen(
    nats: Client, subject: str, receive: Callable[[Msg], Awaitable[None]], queue: str = ""
) -> Subscription:
    return await nats.subscribe(subject, queue, receive)  # pyright: ignore[reportUnknownMemberType]


def largest_message(nats: Client) -> int:
    return min(nats.max_payload, MAX_MESSAGE)


class Tasks:
    """Work that nobody awaits. The loop itself would not keep it alive."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> None:
        self._running.add(asyncio.create_task(self._run(work)))

    async def _run(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        finally:  # a done callback would take another turn of the loop
            self._running.discard(asyncio.current_task())

    async def finish(self) -> None:
        while self._running:
            await asyncio.wait(self._running)
