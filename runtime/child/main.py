"""The child's loop: each message names an operation, and gets one reply."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import time
from collections.abc import Mapping
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

from . import asgi, loading, schemas, testing, wsgi
from .capture import Capture
from .channel import Channel, Message
from .problems import Sources, Unusable


class Operations:
    def __init__(self, channel: Channel, sources: Sources, capture: Capture) -> None:
        self.channel = channel
        self.sources = sources
        self.capture = capture
        self.server: asgi.Server | None = None

    def perform(self, op: str, arguments: Message) -> Any:
        """`op` is a method of this class, or `module.function` in this folder."""
        module, _, name = op.rpartition(".")
        if module:
            return getattr(import_module(f".{module}", __package__), name)(self, **arguments)
        return getattr(self, name)(**arguments)

    def prepare(self) -> None:
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        self.wait = loop.run_until_complete
        self.capture.install()

    def load(self, reference: str, sockets: bool) -> str:
        """Import the app and start it. Gives an origin that it accepts."""
        self.prepare()
        self.app, is_asgi, origin = loading.load(reference, self.wait, sockets=sockets)
        self.capture.watch_frameworks()
        if is_asgi:
            self.server = asgi.Server(self.app, self.capture)
            self.wait(self.server.start())
        return origin

    def request(self, **wanted: Any) -> Message:
        if self.server:
            return self.wait(self.server.request(wanted))
        return wsgi.request(self.app, wanted, self.capture)

    def websocket(self, **wanted: Any) -> Message:
        if not self.server:
            raise Unusable(
                "This is a WSGI app, which has no WebSockets. "
                "Name an ASGI app; for Django, set ASGI_APPLICATION."
            )
        return self.wait(self.server.websocket(wanted))

    def openapi(self) -> Message | None:
        return schemas.document_of(self.app)

    def sources_elsewhere(self) -> list[str]:
        return self.sources.imported_from_elsewhere()

    def stop(self) -> None:
        if self.server:
            self.wait(self.server.stop())

    def tool(self, reference: str, arguments: Message, settings: str | None) -> Any:
        """`settings` is a module that may be Django's."""
        from . import tools  # its imports are of no use to a request

        self.prepare()
        if settings:
            loading.set_up_django(settings)
        return tools.call(reference, arguments, self.wait)

    def pytest(self, arguments: list[str]) -> int | None:
        return testing.run_pytest(arguments, self.channel, self.sources)


def main() -> None:
    incoming, outgoing, root, first, *others = sys.argv[2:]
    del sys.argv[1:]
    sys.path[:] = [first, *sys.path, *others]
    channel, sources = Channel(int(incoming), int(outgoing)), Sources(root)
    capture = Capture(channel, sources)
    operations = Operations(channel, sources, capture)

    def say_where(_: int, frame: FrameType | None) -> None:
        channel.send(kind="stuck", value=sources.stuck(frame))

    signal.signal(signal.SIGUSR2, say_where)
    _distrust_recent_bytecode()
    for message in channel:
        capture.begin()
        try:
            channel.send(kind="reply", value=operations.perform(message.pop("op"), message))
        except SystemExit as error:
            exited = {"name": "Exited", "message": f"It called sys.exit({error.code!r})."}
            channel.send(kind="failure", error={**sources.describe(error), **exited})
        except BaseException as error:
            channel.send(kind="failure", error=sources.describe(error))
        if channel.is_forked:
            break
    os._exit(0)  # the app's threads would keep it alive


def _distrust_recent_bytecode() -> None:
    """Python tells edits apart by size and whole seconds, and an agent edits faster than that."""
    original = SourceFileLoader.path_stats

    def path_stats(loader: SourceFileLoader, path: str) -> Mapping[str, Any]:
        status = original(loader, path)
        if abs(time.time() - status["mtime"]) < 2:
            raise OSError("too recent")  # the loader then neither reads nor writes bytecode
        return status

    setattr(SourceFileLoader, "path_stats", path_stats)  # noqa: B010
