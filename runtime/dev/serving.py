"""nifra's own small servers, and tasks that end with their owner."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn

from ..child.channel import Channel
from ..child.dev.watcher import Watcher
from ..child.problems import Sources
from .intake import Intake

App = Callable[[Any, Any, Any], Awaitable[None]]


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


class Serving(uvicorn.Server):
    """From now until `stop`, which closes the socket."""

    def __init__(self, app: App, sock: socket.socket, *, sockets: bool = False) -> None:
        config = uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="auto" if sockets else "none",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._sock = sock
        self._task = asyncio.create_task(self.serve([sock]))

    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # they are for whoever runs the loop

    async def stop(self) -> None:
        self.should_exit = True
        await asyncio.shield(self._task)
        for server in getattr(self, "servers", ()):  # where it was stopped before it had started
            server.close()
        self._sock.close()


class _Direct(Channel):
    def __init__(self, take: Callable[[dict[str, Any]], None]) -> None:
        self._take = take

    def send(self, **message: Any) -> None:
        self._take(message)


def own_watcher(
    prefix: str, intake: Intake, on_report: Callable[[dict[str, Any]], None]
) -> Watcher:
    """For the responses that nifra makes, or fetches from the frontend."""

    def take(message: dict[str, Any]) -> None:
        (on_report if message["kind"] == "browser" else intake.take)(message)

    nowhere = Sources(str(Path(__file__).parent))
    return Watcher(_Direct(take), nowhere, prefix, intake.feed.state.requests + 1)
