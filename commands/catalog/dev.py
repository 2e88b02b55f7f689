import gc
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

import click

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...runtime.dev.records import ErrorEntry, LogEntry, Trace
from ..command import Command, Context, Input, option
from ..feed import describe_error, describe_log, describe_request
from ..terminal import styled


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
    import asyncio

    from ...runtime.dev.life import Plan
    from ...runtime.dev.server import dev_server

    frontend = _origin_of(wanted.frontend) if wanted.frontend else None
    plan = Plan(context.workspace, wanted.app, context.env_files, frontend)

    def show(entry: ErrorEntry | LogEntry | Trace) -> None:
        if isinstance(entry, ErrorEntry):
            _echo("\n".join(describe_error(entry)))
        elif isinstance(entry, LogEntry):
            _echo(describe_log(entry))
        elif not (frontend and entry.status == 404 and entry.route is None):  # it is asked next
            _echo(describe_request(entry))

    async def serve() -> str:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with dev_server(plan, wanted.port, show, _say) as address:
            _say(f"Serving at {address.url}. Ctrl-C stops.")
            await stopped.wait()
        return address.url

    gc.enable()  # the command line switches it off, for commands that end soon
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


def _say(text: str) -> None:
    _echo(styled(text, "heading"))


def _echo(text: str) -> None:
    with suppress(OSError):  # the feed goes on without a terminal
        click.echo(text, err=True, color=False if os.environ.get("NO_COLOR") else None)


def render(result: DevResult, wanted: DevInput, context: Context) -> Iterator[str]:
    yield "Stopped. `nifra errors` and `nifra logs` still read what it saw."


COMMAND = Command(DevInput, run, render, runs_project=True, tool=False)
