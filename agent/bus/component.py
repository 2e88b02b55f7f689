"""The process of a component: it connects, registers, serves, and drains when its stdin ends.

As a program, it serves the `@tool` functions of the file that it is given.
"""

import asyncio
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

import msgspec
from nats.errors import Error as NatsError

from ...core.secret_patterns import is_secret_variable
from ..sdk import DECLARED
from . import wire
from .caller import Caller
from .connection import Tasks, connect, listen
from .functions import served
from .loading import load
from .service import Served, Service
from .threads import in_thread
from .wire import BusError, Call, Hello


class Component:
    def __init__(self) -> None:
        """Takes stdin for itself, so that neither a tool nor its children wait on it."""
        self._lifeline: BinaryIO = os.fdopen(os.dup(0), "rb", buffering=0)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        self.hello = msgspec.json.decode(self._lifeline.readline(), type=Hello)
        self._tasks = Tasks()
        self._ended = asyncio.Event()
        self._fault = ""

    def fail(self, fault: str) -> None:
        if not self._ended.is_set():
            self._fault = fault
            self._ended.set()

    async def serve(self, tools: Sequence[Served]) -> str:
        """Returns why it ended, unless it was told to."""
        hello, self._specs = self.hello, [tool.spec for tool in tools]

        async def on_back() -> None:
            self._tasks.start(self._register())

        async def on_closed() -> None:
            self.fail(f"NATS closed the connection: {nats.last_error}")

        nats = await connect(hello, on_back=on_back, on_closed=on_closed)
        self._caller = Caller(nats, hello)
        await self._caller.listen()
        service = Service(nats, tools, self._redeem, Path(hello.results), _hiding())
        calls = await listen(nats, hello.subject(hello.name), service.on_call, hello.name)
        await listen(nats, hello.subject(hello.name, "held"), service.on_held)
        await nats.flush()
        await on_back()
        in_thread(self._lifeline.read).add_done_callback(lambda _: self._ended.set())
        await self._ended.wait()
        with suppress(NatsError):
            if nats.is_connected:
                await calls.drain()
                await service.tasks.finish()
                await nats.flush()
            await nats.close()
        return self._fault

    async def _register(self) -> None:
        """If this fails, core ends the process, and says why."""
        try:
            await self._caller.ask_core("register", instance=self.hello.instance, tools=self._specs)
        except BusError as error:
            print(error, file=sys.stderr)

    async def _redeem(self, call: Call, data: bytes) -> None:
        core = call.meta.get("approval")
        if not isinstance(core, str) or not re.fullmatch(r"[0-9a-f]{1,64}", core):
            raise BusError("not-approved", f"`{call.tool}` needs a person's approval.")
        question = wire.new_call(wire.CORE, "redeem", {"sha256": sha256(data).hexdigest()})
        await self._caller.send(f"{wire.CORE}.{core}", question, 10)


def _hiding() -> Callable[[bytes], bytes]:
    """Callers redact too, but need not know a secret that was passed on to this process."""
    if not any(map(is_secret_variable, os.environ)):
        return lambda reply: reply
    from ...core.redaction import Redactor

    redact = Redactor.for_project(Path.cwd()).value

    def hide(data: bytes) -> bytes:
        reply = msgspec.json.decode(data)
        return wire.encode(redact(reply) | {"id": reply["id"]})

    return hide


def main() -> None:
    component = Component()
    load(Path(sys.argv.pop()), project=Path.cwd())
    tools: list[Served] = []
    for declared in DECLARED:
        try:
            tools.append(served(declared))
        except (TypeError, NameError) as error:
            sys.exit(f"`{declared.function.__name__}` cannot be a tool: {error}")
    try:
        sys.exit(asyncio.run(component.serve(tools)) or None)
    except BusError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
