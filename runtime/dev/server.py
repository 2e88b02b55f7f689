"""The dev server as a whole: its sockets, the app, the watch on the files, and the feed's port."""

import asyncio
import errno
import os
import secrets
import socket
from collections.abc import AsyncGenerator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

import msgspec
import watchfiles

from ...core.cache import STATE_FOLDER
from ...core.errors import NifraError
from ..child.dev.asgi import answer, decoded, encoded
from ..child.dev.policy import is_loopback
from . import access
from .access import ADDRESS_FILE, LOOPBACK, NONCE, PROOF, Address
from .feed import Feed
from .intake import Entry, Intake
from .journal import Journal, is_locked, write_privately
from .life import AppLife, Plan
from .reports import Reports
from .serving import Serving, Tasks

_USUAL_PORTS = range(8000, 8020)
_BACKLOG = 2048  # connections wait there during a reload
_CHECK_MILLISECONDS = 2000  # for what no watched folder holds


@asynccontextmanager
async def dev_server(
    plan: Plan,
    port: int | None,
    show: Callable[[Entry], None] = lambda _: None,
    say: Callable[[str], None] = lambda _: None,
    *,
    is_private: bool = False,
) -> AsyncGenerator[Address]:
    """A private one leaves nothing on disk, and no tool finds it."""
    root, target = plan.workspace.root, plan.target()
    async with AsyncExitStack() as stack:
        if not is_private:
            _refuse_a_second(root)
        public, own = stack.enter_context(_listen(port)), stack.enter_context(_listen(0))
        feed = Feed() if is_private else stack.enter_context(closing(_journal(root))).feed
        inner = stack.enter_context(_listen(0)) if plan.frontend else public
        port, feed_port = (int(sock.getsockname()[1]) for sock in (public, own))
        url = f"http://{LOOPBACK}:{port}"
        address = Address(os.getpid(), url, port, feed_port, secrets.token_urlsafe(32))

        access.note_sudden_end(feed)
        intake = Intake(feed, root, show)
        reports = Reports(intake, root, port)
        life = AppLife(plan, target, inner, intake, reports.add, say)
        stack.push_async_callback(life.close)
        await life.refresh()
        tasks = Tasks()
        stack.push_async_callback(tasks.cancel)
        tasks.start(reports.run(life))
        tasks.start(_watch(life))
        stack.push_async_callback(Serving(_FeedApp(address, root, feed, life, reports), own).stop)
        if plan.frontend:
            from .proxy import Proxy

            proxy = Proxy(inner.getsockname()[1], plan.frontend, intake, reports, life.drain)
            stack.push_async_callback(proxy.close)
            stack.push_async_callback(Serving(proxy, public, sockets=True).stop)
        if not is_private:
            path = root / STATE_FOLDER / ADDRESS_FILE
            write_privately(path, msgspec.json.format(msgspec.json.encode(address)) + b"\n")
            stack.callback(path.unlink, missing_ok=True)
        yield address


def _refuse_a_second(root: Path) -> None:
    if is_locked(root):
        other = access.stored_address(root)
        where = f", at {other.url} (process {other.pid})" if other else ""
        raise NifraError(
            f"`nifra dev` is running for this project already{where}.", "Use it, or stop it first."
        )


def _journal(root: Path) -> Journal:
    try:
        journal = Journal(root, asyncio.get_running_loop().call_soon)
        (root / STATE_FOLDER / ADDRESS_FILE).unlink(missing_ok=True)  # of one that was killed
        return journal
    except OSError as error:
        _refuse_a_second(root)
        raise NifraError(
            f"{STATE_FOLDER}/ cannot be written: {error.strerror}.",
            "The feed is kept there: make it a folder that you may write.",
        ) from None


def _listen(port: int | None) -> socket.socket:
    problem = ""
    for number in _USUAL_PORTS if port is None else [port]:
        try:
            sock = socket.create_server((LOOPBACK, number), backlog=_BACKLOG)
        except OSError as error:
            problem = f"Port {number} cannot be used: {os.strerror(error.errno or errno.EINVAL)}."
        else:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return sock
    raise NifraError(problem, "Choose another with --port; 0 takes any that is free.")


async def _watch(life: AppLife) -> None:
    """Folder by folder, which keeps node_modules and environments out of the system's watch."""
    while True:
        folders = life.revision.folders
        batches = watchfiles.awatch(  # pyright: ignore[reportUnknownMemberType]
            *folders,
            watch_filter=None,
            recursive=False,
            debounce=300,
            rust_timeout=_CHECK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            async for _ in batches:
                await life.refresh()
                if life.revision.folders != folders:
                    break
        except (OSError, RuntimeError, ValueError):  # a folder has gone, or there are too many
            await asyncio.sleep(_CHECK_MILLISECONDS / 4000)
        await life.refresh()


class _FeedApp:
    def __init__(
        self, address: Address, root: Path, feed: Feed, life: AppLife, reports: Reports
    ) -> None:
        self._address = address
        self._root = root
        self._feed = feed
        self._life = life
        self._reports = reports

    async def __call__(self, scope: Any, _: Any, send: Any) -> None:
        headers = dict(decoded(scope["headers"]))
        theirs, ours = (
            access.proof_of(self._address, self._root, role, headers.get(NONCE, ""))
            for role in ("tool", "server")
        )
        is_local = is_loopback(headers.get("host", "")) and "origin" not in headers
        if not (is_local and access.is_proof(headers.get(PROOF, ""), theirs)):
            await answer(send, 403)
            return
        start = {"status": 200, "headers": encoded([(PROOF, ours)])}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": b"\n", "more_body": True})
        # Whoever has just saved a file is asking about that code, not the earlier.
        await self._life.refresh()
        with suppress(TimeoutError):
            async with asyncio.timeout(access.SETTLE_SECONDS):
                self._life.drain()
                await self._life.settled.wait()
                await self._reports.done()
        await send({"type": "http.response.body", "body": self._feed.as_log()})
