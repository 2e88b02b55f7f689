"""A WebSocket through the proxy: the app's own, or the one for the frontend's hot updates."""

import asyncio
import re
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult

import msgspec
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from ..child.dev.asgi import decoded, encoded, target_of
from ..child.dev.watcher import REQUEST_ID
from .intake import Intake
from .reports import Reports, is_failed_build
from .tracebacks import Position, without_colour

# On what goes to the frontend, whose own proxy may send it back here.
RETURNED = "x-nifra-returned"

_OF_THE_HANDSHAKE = re.compile(r"host|connection|upgrade|sec-websocket-.*")
_HOT_PATH = re.compile(r"[/_-]hmr$|^/sockjs-node|^/_nuxt/")
_PLACE = re.compile(r"(?<![\w./-])([\w./-]+):(\d{1,9}):(\d{1,9})")
_PATIENT_SECONDS = 30
_HASTY_SECONDS = 1  # Vite never answers a handshake that is not its own


class _Place(msgspec.Struct):
    file: str = ""
    line: int = 1
    column: int = 0


class _Failure(msgspec.Struct):
    message: str
    id: str = ""
    loc: _Place | None = None


class _Update(msgspec.Struct):
    type: str
    err: _Failure | None = None


class HotUpdates:
    """Vite tells the page when a module does not compile, and when one does again."""

    def __init__(self, intake: Intake, reports: Reports) -> None:
        self._feed = intake.feed
        self._reports = reports

    def overhear(self, text: str) -> None:
        with suppress(msgspec.DecodeError):
            update = msgspec.json.decode(text, type=_Update)
            if failure := update.err:
                message = without_colour(failure.message)
                self._reports.add_failed_build(message, _position_of(failure, message))
            elif update.type in ("update", "full-reload"):
                self._feed.clear(is_failed_build)


def _position_of(failure: _Failure, message: str) -> Position | None:
    if place := failure.loc:
        return Position(place.file or failure.id, place.line, place.column + 1, "")
    found = _PLACE.search(message[:2000])
    return found and Position(failure.id or found[1], int(found[2]), int(found[3]), "")


async def tunnel(
    scope: Any, receive: Any, send: Any, app: SplitResult, frontend: SplitResult, hot: HotUpdates
) -> None:
    await receive()  # the wish to connect
    is_hot = _HOT_PATH.search(scope["path"]) or {"vite-hmr", "vite-ping"} & {*scope["subprotocols"]}
    attempts = [(app, _PATIENT_SECONDS), (frontend, _HASTY_SECONDS)]
    if RETURNED in dict(decoded(scope["headers"])):
        attempts = attempts[:1]
    elif is_hot:
        attempts = [(frontend, _PATIENT_SECONDS)]
    for server, seconds in attempts:
        if upstream := await _connect(scope, server, seconds):
            break
    else:
        return await send({"type": "websocket.close"})
    answered = upstream.response.headers.raw_items() if upstream.response else ()
    kept = [(n.lower(), value) for n, value in answered if n.lower() in (REQUEST_ID, "set-cookie")]
    accept = {"subprotocol": upstream.subprotocol, "headers": encoded(kept)}
    await send({"type": "websocket.accept", **accept})

    async def upwards() -> None:
        with suppress(ConnectionClosed):
            while (event := await receive())["type"] == "websocket.receive":
                await upstream.send(event["bytes"] if event.get("text") is None else event["text"])
            await upstream.close(_sendable(event.get("code")))

    uploading = asyncio.create_task(upwards())
    try:
        with suppress(ConnectionClosed):
            async for data in upstream:
                if is_hot and isinstance(data, str):
                    hot.overhear(data)
                key = "text" if isinstance(data, str) else "bytes"
                await send({"type": "websocket.send", key: data})
        ending = {"code": _sendable(upstream.close_code), "reason": upstream.close_reason or ""}
        await send({"type": "websocket.close", **ending})
    except (OSError, RuntimeError):
        pass  # the client has left
    finally:
        uploading.cancel()
        await upstream.close()


async def _connect(scope: Any, server: SplitResult, seconds: float) -> ClientConnection | None:
    """With the client's own Host and Origin, which the server may want to check."""
    headers = [*decoded(scope["headers"]), (RETURNED, "1")]
    with suppress(OSError, WebSocketException, ValueError):
        return await _Direct(
            f"ws://{dict(headers).get('host', server.netloc)}{target_of(scope)}",
            host=server.hostname,
            port=server.port or 80,
            proxy=None,
            subprotocols=scope["subprotocols"] or None,
            additional_headers=[h for h in headers if not _OF_THE_HANDSHAKE.fullmatch(h[0])],
            user_agent_header=None,
            compression=None,
            max_size=None,
            ping_interval=None,
            open_timeout=seconds,
        )
    return None


class _Direct(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        return exc


def _sendable(code: int | None) -> int:
    """1005 and 1006 only describe an ending, and may not be sent."""
    return {None: 1000, 1005: 1000, 1006: 1011}.get(code, code or 1000)
