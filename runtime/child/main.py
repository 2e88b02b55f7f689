"""The child's loop: each message names a method of `Operations`, and gets one reply."""

from __future__ import annotations

import asyncio
import os
import signal
import sys
import time
from collections.abc import Mapping
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

from . import asgi, loading, schemas, testing, tools, wsgi
from .capture import Capture
from .channel import Channel, Message
from .problems import Sources, Unusable


class Operations:
    def __init__(self, channel: Channel, sources: Sources, capture: Capture) -> None:
        self._channel = channel
        self._sources = sources
        self._capture = capture
        self._server: asgi.Server | None = None

    def _prepare(self) -> None:
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        self._wait = loop.run_until_complete
        self._capture.install()

    def load(self, reference: str, sockets: bool) -> str:
        """Import the app and start it. Gives an origin that it accepts."""
        self._prepare()
        self._app, is_asgi, origin = loading.load(reference, self._wait, sockets=sockets)
        self._capture.watch_frameworks()
        if is_asgi:
            self._server = asgi.Server(self._app, self._capture)
            self._wait(self._server.start())
        return origin

    def request(self, **wanted: Any) -> Message:
        if self._server:
            return self._wait(self._server.request(wanted))
        return wsgi.request(self._app, wanted, self._capture)

    def websocket(self, **wanted: Any) -> Message:
        if not self._server:
            raise Unusable(
                "This is a WSGI app, which has no WebSockets. "
                "Name an ASGI app; for Django, set ASGI_APPLICATION."
            )
        return self._wait(self._server.websocket(wanted))

    def openapi(self) -> Message | None:
        return schemas.document_of(self._app)

    def stop(self) -> None:
        if self._server:
            self._wait(self._server.stop())

    def tool(self, reference: str, arguments: Message, settings: str | None) -> Any:
        self._prepare()
        if settings:
            loading.load(settings, self._wait)
        return tools.call(reference, arguments, self._wait)

    def pytest(self, arguments: list[str]) -> int | None:
        return testing.run_pytest(arguments, self._channel, self._sources)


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
            channel.send(kind="reply", value=getattr(operations, message.pop("op"))(**message))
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
