"""Answering calls, many at a time. Whatever goes wrong in one is its structured error."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from pydantic_core import to_jsonable_python

from ...core.errors import NifraError
from ..sdk import ToolError
from . import wire
from .connection import Tasks, largest_message
from .deadlines import Deadlines
from .wire import BusError, Call, Reply, ToolSpec

_LONGEST_ERROR = 20_000


class Served(NamedTuple):
    spec: ToolSpec
    run: Callable[[msgspec.Raw], Awaitable[object]]


_ENCODER = msgspec.json.Encoder(enc_hook=to_jsonable_python)


def _encode(reply: Reply) -> bytes:
    try:
        return _ENCODER.encode(reply)
    except (TypeError, ValueError, RecursionError) as error:
        raise BusError("tool-failed", f"The result is not JSON: {error}.") from None


class Service:
    def __init__(
        self,
        nats: Client,
        tools: Iterable[Served],
        redeem: Callable[[Call, bytes], Awaitable[object]],
        results: Path,
        hide: Callable[[bytes], bytes] = lambda reply: reply,
    ) -> None:
        """`redeem` uses up the approval of exactly these bytes, or raises BusError."""
        self._hide = hide
        self.tasks = Tasks()
        self._nats = nats
        self.tools = {tool.spec.name: tool for tool in tools}
        self._redeem = redeem
        self._results = results
        self._deadlines = Deadlines()
        self._held: set[str] = set()

    async def on_call(self, message: Msg) -> None:
        self.tasks.start(self._answer(message))

    async def on_held(self, message: Msg) -> None:
        if message.reply and message.data.decode(errors="replace") in self._held:
            await self._nats.publish(message.reply, b"true")

    async def reply_to(self, call: Call, data: bytes) -> Reply:
        if not (tool := self.tools.get(call.tool)):
            raise BusError("unknown-tool", f"There is no tool `{call.tool[:100]}` here.")
        if tool.spec.needs_approval:
            await self._redeem(call, data)
        task = asyncio.current_task()
        assert task
        self._deadlines.set(task, tool.spec.timeout, task.cancel)
        try:
            return Reply(1, call.id, "result", await tool.run(call.args))
        except asyncio.CancelledError:
            if self._deadlines.clear(task):
                raise
            late = f"`{call.tool}` did not finish in {tool.spec.timeout:g} s."
            raise BusError("timeout", late) from None
        finally:
            self._deadlines.clear(task)

    async def _answer(self, message: Msg) -> None:
        call_id = ""
        try:
            call = wire.call_from(message.data)
            self._held.add(call_id := call.id)
            data = _encode(await self.reply_to(call, message.data))
            if len(data) > largest_message(self._nats):
                data = await asyncio.to_thread(self._filed, data)
            data = self._hide(data)
        except BaseException as error:  # a tool may even call sys.exit
            known = call_id or wire.id_in(message.data)
            data = self._hide(_encode(Reply(1, known, "error", error=_fault_of(error))))
        with suppress(NatsError, OSError):
            if message.reply:
                await self._nats.publish(message.reply, data)
        self._held.discard(call_id)

    def _filed(self, data: bytes) -> bytes:
        from ...core.redaction import Redactor
        from .results import file_away, require_fileable

        require_fileable(len(data))
        reply = wire.reply_from(data)
        file = file_away(Redactor.for_project(Path.cwd()).value(reply.result), self._results)
        return _encode(Reply(1, reply.id, "result", file=file))


def _fault_of(error: BaseException) -> wire.Fault:
    if isinstance(error, BusError | ToolError):
        code, message = error.code, str(error)
    elif isinstance(error, NifraError):
        code, message = "tool-failed", error.as_reason
    else:
        traceback.print_exception(error)
        code, message = "tool-failed", f"{type(error).__name__}: {error}"
    return wire.Fault(code, message[:_LONGEST_ERROR].encode(errors="replace").decode())
