"""`--frontend`: the app and a frontend's dev server behind one origin.

The app has every path that it routes, and the frontend the rest.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import httpx2

from ..child.dev.asgi import answer, decoded, encoded, serve_watched, target_of
from ..child.dev.policy import REPORT_PATH
from ..child.dev.watcher import REQUEST_ID, UNROUTED
from ..records import Problem
from .access import LOOPBACK
from .intake import OF_THE_FRONTEND, Intake
from .records import Change
from .reports import Reports
from .serving import own_watcher
from .tunnel import RETURNED, HotUpdates, tunnel

_OF_ONE_HOP = frozenset(
    {"connection", "keep-alive", "transfer-encoding", "upgrade", "te", "expect", UNROUTED}
)
_TOOLING = re.compile(r"/(@(vite|fs|id|react-refresh)|node_modules/|__vite|__open-in-editor)")
_ASSETS = ("script", "style", "image", "font", "worker", "sharedworker", "serviceworker")
_UNREACHABLE = "FrontendUnreachable"


class Proxy:
    def __init__(
        self, port: int, frontend: str, intake: Intake, reports: Reports, drain: Callable[[], None]
    ) -> None:
        self._app, self._frontend = f"http://{LOOPBACK}:{port}", frontend
        self._intake = intake
        self._reports = reports
        self._drain = drain
        self._watcher = own_watcher(OF_THE_FRONTEND, intake, reports.add)
        self._updates = HotUpdates(intake, reports)
        # A transport alone keeps no cookies, follows no redirect, and asks no proxy.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx2.AsyncHTTPTransport(limits=limits, trust_env=False)
        self._was_unreachable = False

    async def close(self) -> None:
        await self._transport.aclose()

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "websocket":
            servers = urlsplit(self._app), urlsplit(self._frontend)
            return await tunnel(scope, receive, send, *servers, self._updates)
        headers = dict(decoded(scope["headers"]))
        if scope["path"] == REPORT_PATH:
            return await serve_watched(None, self._watcher, scope, receive, send)
        is_asset = headers.get("sec-fetch-dest") in _ASSETS or _TOOLING.match(scope["path"])
        is_read = scope["method"] in ("GET", "HEAD") and not _has_body(headers)
        is_read &= RETURNED not in headers
        if is_read and is_asset and (found := await self._from_frontend(scope, wants_page=False)):
            return await self._relay_frontend(found, scope, receive, send)
        try:
            own = await self._open(self._app, scope, _body(receive) if _has_body(headers) else None)
        except (httpx2.TransportError, httpx2.InvalidURL):
            gone = partial(_bad_gateway, "The app ended before it answered.")
            return await serve_watched(gone, self._watcher, scope, receive, send)
        if is_read and not is_asset and UNROUTED in own.headers:
            wants_page = _may_be_a_page(scope["path"], headers)
            found = await self._from_frontend(scope, wants_page=wants_page)
            if found or (self._was_unreachable and wants_page and own.status_code == 404):
                await own.aclose()
                self._drain()
                self._forget(own.headers[REQUEST_ID])
                return await self._relay_frontend(found, scope, receive, send)
        return await _relay(own, scope, receive, send)

    async def _from_frontend(self, scope: Any, *, wants_page: bool) -> httpx2.Response | None:
        """It answers nearly any path with its index page, which is of no use to a `fetch`."""
        try:
            response = await self._open(self._frontend, scope, None)
        except (httpx2.TransportError, httpx2.InvalidURL):
            self._was_unreachable = True
            return None
        if self._was_unreachable:
            self._was_unreachable = False
            self._intake.feed.clear(lambda error: error.diagnostic.name == _UNREACHABLE)
        is_wanted = response.status_code != 404 and (wants_page or not _is_page(response))
        if is_wanted or REQUEST_ID in response.headers:
            return response
        await response.aclose()
        return None

    async def _open(
        self, origin: str, scope: Any, body: AsyncIterator[bytes] | None
    ) -> httpx2.Response:
        pairs = [pair for pair in decoded(scope["headers"]) if pair[0] not in _OF_ONE_HOP]
        if origin == self._frontend:  # the script can go only into a page that we can read
            pairs = [*(pair for pair in pairs if pair[0] != "accept-encoding"), (RETURNED, "1")]
        target = {"target": target_of(scope).encode("latin-1")}
        request = httpx2.Request(
            scope["method"], origin, headers=encoded(pairs), content=body, extensions=target
        )
        return await self._transport.handle_async_request(request)

    async def _relay_frontend(
        self, response: httpx2.Response | None, scope: Any, receive: Any, send: Any
    ) -> None:
        if response and REQUEST_ID in response.headers:  # the app's, by way of the frontend
            await _relay(response, scope, receive, send)
            return
        request = ""

        async def noting(event: Any) -> None:
            nonlocal request
            if event["type"] == "http.response.start":
                request = dict(decoded(event["headers"]))[REQUEST_ID]
                if response and response.status_code < 400 and not _is_page(response):
                    self._forget(request)  # a page's hundreds of modules would crowd out the rest
            await send(event)

        text = f"Nothing answers at {self._frontend}."
        app = partial(_relay, response) if response else partial(_bad_gateway, text)
        await serve_watched(app, self._watcher, scope, receive, noting)
        if not response:
            self._intake.error("process", Problem(_UNREACHABLE, text), request, "frontend")
        elif response.status_code == 500:
            self._reports.add_failed_module(scope["path"])

    def _forget(self, request: str) -> None:
        self._intake.feed.record(Change(removed=request))


def _has_body(headers: dict[str, str]) -> bool:
    return "transfer-encoding" in headers or headers.get("content-length", "0") != "0"


def _is_page(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").startswith("text/html")


def _may_be_a_page(path: str, headers: dict[str, str]) -> bool:
    accepted = headers.get("accept", "*/*")
    is_indifferent = accepted == "*/*" and "sec-fetch-dest" not in headers  # such as curl
    return "text/html" in accepted or (is_indifferent and not f"{path}/".startswith("/api/"))


async def _body(receive: Any) -> AsyncIterator[bytes]:
    event: Any = {"more_body": True}
    while event.get("more_body"):
        event = await receive()
        if event["type"] == "http.disconnect":
            raise httpx2.WriteError("The client has left.")
        yield event.get("body", b"")


async def _bad_gateway(text: str, _: Any, __: Any, send: Any) -> None:
    await answer(send, 502, text)


async def _relay(response: httpx2.Response, _: Any, receive: Any, send: Any) -> None:
    async def copy() -> None:
        pairs = [(name.lower(), value) for name, value in decoded(response.headers.raw)]
        headers = encoded([pair for pair in pairs if pair[0] not in _OF_ONE_HOP])
        start = {"status": response.status_code, "headers": headers}
        await send({"type": "http.response.start", **start})
        with suppress(httpx2.TransportError):  # our client then sees a broken response too
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body", "body": b""})

    async def until_the_client_leaves() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass

    tasks = [asyncio.create_task(work) for work in (copy(), until_the_client_leaves())]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await response.aclose()
