"""An ASGI app whose requests are watched."""

from __future__ import annotations

from typing import Any

from ..channel import Message
from ..problems import innermost
from .page import Headers, Page, page_for, readable_encodings
from .policy import REPORT_PATH, verdict_on_report
from .routes import note_route
from .ties import CURRENT, Served
from .watcher import Watcher, length_of_fields

_STARTS = {"http.response.start": 0, "websocket.http.response.start": 0, "websocket.accept": 101}


def decoded(headers: Any) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def target_of(scope: Any) -> str:
    path = (scope.get("raw_path") or scope["path"].encode()).decode("latin-1")
    query = scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path


async def answer(send: Any, status: int, body: str = "", kind: str = "text/plain") -> None:
    data = body.encode(errors="replace")
    headers = [("content-type", f"{kind}; charset=utf-8"), ("content-length", str(len(data)))]
    start = {"status": status, "headers": encoded(headers if status != 204 else [])}
    await send({"type": "http.response.start", **start})
    await send({"type": "http.response.body", "body": data})


async def serve_watched(app: Any, watcher: Watcher, scope: Any, receive: Any, send: Any) -> None:
    """For `http` and `websocket` scopes."""
    headers, method = dict(decoded(scope["headers"])), scope.get("method", "WS")
    if scope["path"] == REPORT_PATH and method != "WS":
        return await _take_report(watcher, verdict_on_report(method, headers), receive, send)
    if encodings := readable_encodings(headers):
        others = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        scope["headers"] = [*others, *encoded([("accept-encoding", encodings)])]
    served = watcher.open(method, target_of(scope), headers)
    served.routing = scope
    if length_of_fields(headers):
        receive = _noting_body(watcher, served, receive)
    response = _Response(watcher, served, scope, send)
    token = CURRENT.set(served)
    try:
        await app(scope, receive, response.send)
    except (Exception, SystemExit) as error:
        note_route(served, scope)
        if "Disconnect" not in type(innermost(error)).__name__:  # a client may leave
            watcher.report(error)
        if method == "WS" or served.status:
            raise  # only the server can break the connection off
        await answer(response.send, 500, "Internal Server Error")
    finally:
        watcher.close(served)
        served.handled, served.reported = None, []
        CURRENT.reset(token)


def _noting_body(watcher: Watcher, served: Served, receive: Any) -> Any:
    body = bytearray()

    async def noting() -> Message:
        event = await receive()
        body.extend(event.get("body", b""))
        if event["type"] == "http.request" and not event.get("more_body"):
            watcher.note_body(served, bytes(body))
        return event

    return noting


async def _take_report(watcher: Watcher, status: int, receive: Any, send: Any) -> None:
    if status == 204:
        body, event = b"", {"more_body": True}
        while event.get("more_body"):
            event = await receive()
            body += event.get("body", b"")
        watcher.pass_on(body)
    await answer(send, status)


class _Response:
    def __init__(self, watcher: Watcher, served: Served, scope: Any, send: Any) -> None:
        self._watcher = watcher
        self._served = served
        self._scope = scope
        self._send = send
        self._page: Page | None = None
        self._start: Message | None = None  # of a page, while it is held back

    async def send(self, event: Message) -> None:
        kind, served, page = event["type"], self._served, self._page
        if kind in _STARTS:
            self._watcher.note_handled()
            note_route(served, self._scope)
            status = _STARTS[kind] or event["status"]
            headers = self._watcher.respond(served, status, decoded(event.get("headers") or ()))
            event = {**event, "headers": encoded(headers)}
            if kind == "http.response.start":
                self._page = page_for(served, self._scope["method"], status, headers)
            if self._page:
                self._start = event
                self._watcher.remember_page(served)
                return
            if status == 101 or any("event-stream" in value for _, value in headers):
                self._watcher.tell_status(served)
        elif kind == "http.response.body":
            is_last = not event.get("more_body")
            if is_last:
                self._watcher.close(served)
            if page:
                event = {**event, "body": page.feed(event.get("body", b""), is_last=is_last)}
                if not page.is_decided:
                    return
        elif kind == "websocket.close":
            served.status = served.status or 403
        if page and self._start:
            start, self._start = self._start, None
            await self._send({**start, "headers": encoded(page.headers)})
        await self._send(event)
