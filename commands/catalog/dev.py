import gc
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Annotated
from urllib.parse import urlsplit

import click

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.system import require_posix
from ...core.system.signals import stop_signals
from ...runtime.dev.records import ErrorEntry, LogEntry, Trace
from ..command import Command, Context, Input, option
from ..feed import describe_error, describe_log, describe_request
from ..terminal import styled

_MOST_UNSHOWN = 2000


class DevInput(Input, kw_only=True):
    port: Annotated[
        int | None, option("By default the first free one from 8000; 0 for any.", ge=0, le=65535)
    ] = None
    frontend: Annotated[str, option("The URL of a local dev server, such as Vite's.")] = ""
    app: Annotated[str, option("module:name, among several.")] = ""


class DevResult(Record):
    ok: bool
    url: str


def run(wanted: DevInput, context: Context) -> DevResult:
    """Serve the app on loopback, reload it on change, and keep a feed of what happens.

    `nifra errors`, `logs`, `inspect` and `explain` read the feed, also after a crash.
    """
    require_posix("Serving the app")
    import asyncio

    from ...runtime.dev.life import Plan
    from ...runtime.dev.server import dev_server

    frontend = _origin_of(wanted.frontend) if wanted.frontend else None
    plan = Plan(context.workspace, wanted.app, context.env_files, frontend)

    terminal = _Terminal()

    def say(text: str) -> None:
        terminal.echo(styled(text, "heading"))

    def show(entry: ErrorEntry | LogEntry | Trace) -> None:
        if isinstance(entry, ErrorEntry):
            terminal.echo("\n".join(describe_error(entry)))
        elif isinstance(entry, LogEntry):
            terminal.echo(describe_log(entry))
        elif not (frontend and entry.status == 404 and entry.route is None):  # it is asked next
            terminal.echo(describe_request(entry))

    async def serve() -> str:
        stopped = asyncio.Event()
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with dev_server(plan, wanted.port, show, say) as address:
            say(f"Serving at {address.url}. Ctrl-C stops.")
            await stopped.wait()
        return address.url

    gc.enable()  # the command line switches it off, for commands that end soon
    with closing(terminal):
        return DevResult(True, asyncio.run(serve()))


def _origin_of(url: str) -> str:
    from ...runtime.child.dev.policy import is_loopback

    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme == "http" and is_loopback(parts.netloc) and parts.port != 0:
            return f"http://{parts.netloc}"
    raise NifraError(
        f"`{url[:200]}` is no dev server on this machine.",
        "Give one such as http://localhost:5173.",
    )


class _Terminal:
    """Standard error, from a thread: the app and the feed go on when nobody reads it."""

    def __init__(self) -> None:
        self._lines = queue.Queue[str | None](_MOST_UNSHOWN)
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def echo(self, line: str | None) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(line)

    def close(self) -> None:
        self.echo(None)
        self._thread.join(1)

    def _write(self) -> None:
        has_colour = os.isatty(2) and not os.environ.get("NO_COLOR")
        with suppress(OSError), open(2, "wb", buffering=0, closefd=False) as stream:
            for line in iter(self._lines.get, None):
                text = line if has_colour else click.unstyle(line)
                stream.write(f"{text}\n".encode(errors="replace"))


def render(result: DevResult, wanted: DevInput, context: Context) -> Iterator[str]:
    yield "Stopped. `nifra errors` and `nifra logs` still read what it saw."


COMMAND = Command(DevInput, run, render, runs_project=True, tool=False)
