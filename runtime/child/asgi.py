"""The lifespan, requests and WebSocket sessions of an ASGI app, as a server would run them."""

from __future__ import annotations

import asyncio
from base64 import b64decode, b64encode
from typing import Any
from urllib.parse import unquote

from .capture import Capture
from .channel import Message
from .problems import Unusable
from .response import Response

_GRACE_SECONDS = 0.25
_QUIET_SECONDS = 0.5
_MOST_MESSAGES = 200


class _Connection:
    """One call of the app, with the events that wait for it."""

    def __init__(self, app: Any, scope: Message, send: Any, *events: Message) -> None:
        self.inbox: asyncio.Queue[Message] = asyncio.Queue()
        self.error: BaseException | None = None
        self.changed = asyncio.Event()
        for event in events:
            self.inbox.put_nowait(event)
        self.task = asyncio.ensure_future(self._call(app, scope, send))

    async def _call(self, app: Any, scope: Message, send: Any) -> None:
        try:
            await app(scope, self.inbox.get, send)
        except (Exception, SystemExit) as error:
            self.error = error
        finally:
            self.changed.set()

    async def change(self, seconds: float | None = None) -> bool:
        """Whether the app signalled or ended within the time."""
        try:
            await asyncio.wait_for(self.changed.wait(), seconds)
        except asyncio.TimeoutError:  # noqa: UP041 (not the built-in one before 3.11)
            return False
        self.changed.clear()
        return True

    async def ends(self, seconds: float) -> bool:
        if not self.task.done():
            await asyncio.wait([self.task], timeout=seconds)
        return self.task.done()

    async def hang_up(self, event: Message) -> None:
        self.inbox.put_nowait(event)
        if not await self.ends(_GRACE_SECONDS):
            self.task.cancel()
            await self.ends(_GRACE_SECONDS)


class Server:
    def __init__(self, app: Any, capture: Capture) -> None:
        self._app = app
        self._capture = capture
        self._state: dict[str, Any] = {}
        self._failure = ""

    async def start(self) -> None:
        async def send(event: Message) -> None:
            if event["type"].endswith(".failed"):
                self._failure = event.get("message") or "no reason was given"
            self._lifespan.changed.set()

        scope = {"type": "lifespan", "asgi": {"version": "3.0"}, "state": self._state}
        self._lifespan = _Connection(self._app, scope, send, {"type": "lifespan.startup"})
        await self._lifespan_step()

    async def stop(self) -> None:
        if not self._lifespan.task.done():
            self._lifespan.inbox.put_nowait({"type": "lifespan.shutdown"})
            await self._lifespan_step()

    async def _lifespan_step(self) -> None:
        """An app that raises without answering has no lifespan, which the standard allows."""
        await self._lifespan.change()
        if self._failure:
            await self._lifespan.ends(_GRACE_SECONDS)
            raise self._lifespan.error or Unusable(f"The lifespan failed: {self._failure}")

    async def request(self, wanted: Message) -> Message:
        response, complete = Response(wanted), False

        async def send(event: Message) -> None:
            nonlocal complete
            self._capture.note_handled()
            if event["type"] == "http.response.start":
                response.start(event["status"], _headers(event))
                call.changed.set()
            elif event["type"] == "http.response.body":
                more = event.get("more_body", False)
                if response.cut or not response.add(event.get("body", b""), more=more):
                    call.changed.set()
                elif not more:
                    complete = True
                    call.inbox.put_nowait({"type": "http.disconnect"})
                    call.changed.set()
                if more:
                    await asyncio.sleep(0)  # a stream that never waits would keep the loop

        scope = self._scope(wanted, type="http", method=wanted["method"])
        body = {"type": "http.request", "body": b64decode(wanted["body"]), "more_body": False}
        call = _Connection(self._app, scope, send, body)
        await call.change()
        while not (complete or response.cut or call.task.done()):
            if not await call.change(response.seconds):
                response.cut = "time"
        if response.cut:
            await call.hang_up({"type": "http.disconnect"})
        elif not await call.ends(response.seconds):
            response.cut = "background"
        return self._finished(call, response)

    async def websocket(self, wanted: Message) -> Message:
        response, session = Response(wanted), dict[str, Any](messages=[], closeCode=None)
        received: list[Message] = session["messages"]

        async def send(event: Message) -> None:
            kind = event["type"].removeprefix("websocket.")
            if kind == "accept":
                response.start(101, _headers(event))
                session["subprotocol"] = event.get("subprotocol")
                for text in wanted["send"]:
                    call.inbox.put_nowait({"type": "websocket.receive", "text": text})
            elif kind == "close":
                response.status = response.status or 403
                session.update(closeCode=event.get("code", 1000), closeReason=event.get("reason"))
            elif kind == "http.response.start":
                response.start(event["status"], _headers(event))
            elif kind == "http.response.body":
                response.add(event.get("body", b""), more=False)
            elif len(received) >= _MOST_MESSAGES:
                response.cut = "count"
            elif event.get("text") is not None:
                received.append({"text": event["text"][: wanted["maxBytes"]]})
            else:
                received.append({"data": b64encode(event["bytes"][: wanted["maxBytes"]]).decode()})
            call.changed.set()
            await asyncio.sleep(0)

        scope = self._scope(
            wanted,
            type="websocket",
            scheme=wanted["scheme"].replace("http", "ws"),
            subprotocols=wanted["subprotocols"],
            extensions={"websocket.http.response": {}},
        )
        call = _Connection(self._app, scope, send, {"type": "websocket.connect"})
        await call.change()
        clock = asyncio.get_running_loop().time
        ends = clock() + response.seconds
        while not (call.task.done() or response.cut or session["closeCode"]):
            left = ends - clock()
            has_answered = call.inbox.empty() and len(received) >= max(1, len(wanted["send"]))
            if left <= 0:
                response.cut = "time"
            elif not await call.change(min(left, _QUIET_SECONDS)) and has_answered:
                break
        error = call.error
        await call.hang_up({"type": "websocket.disconnect", "code": 1000})
        if "Disconnect" in type(call.error).__name__:  # our own leaving is no fault of the app
            call.error = error
        return {**self._finished(call, response), **session}

    def _finished(self, call: _Connection, response: Response) -> Message:
        if isinstance(call.error, SystemExit):
            raise call.error
        if call.error:
            self._capture.report(call.error)
        elif not response.status:
            self._capture.report(Unusable("The app returned without sending a response."))
        response.status = response.status or 500
        self._capture.answered(response.status)
        return {**response.message(), "busy": not call.task.done()}

    def _scope(self, wanted: Message, **own: Any) -> Message:
        return {
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "scheme": wanted["scheme"],
            "path": unquote(wanted["path"]),
            "raw_path": wanted["path"].encode(),
            "query_string": wanted["query"].encode(),
            "root_path": "",
            "headers": [(name.lower().encode(), text.encode()) for name, text in wanted["headers"]],
            "client": ("127.0.0.1", 50000),
            "server": ("localhost", 443 if wanted["scheme"] == "https" else 80),
            "state": {**self._state},
            **own,
        }


def _headers(event: Message) -> list[tuple[str, str]]:
    pairs: Any = event.get("headers") or ()
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in pairs]
