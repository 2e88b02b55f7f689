"""The host over HTTP on loopback: JSON-RPC 2.0 for commands, and server-sent events."""

import asyncio
import hmac
import secrets
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Literal

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..commands.listening import listening
from ..core.errors import NifraError
from . import protocol as p
from .approvals import StaleApproval
from .cli.display import print_line
from .host import Host
from .rpc_methods import UnknownMethod, call
from .session import SessionBusy

MOST_REQUEST_BYTES = 4_200_000
_BODY_SECONDS = 10
_MOST_CONNECTIONS = 256
_LOOPBACK = "127.0.0.1"
_REASONS: dict[type[Exception], tuple[int, str]] = {
    UnknownMethod: (-32601, "unknown-method"),
    StaleApproval: (-32000, "stale-approval"),
    SessionBusy: (-32000, "session-busy"),
}


class _Call(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    method: str
    params: dict[str, Any] = {}
    id: str | int | msgspec.UnsetType | None = msgspec.UNSET


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, host: Host) -> None:
        super().__init__(config)
        self._host = host

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Sessions close first, so that their streams tell how the turns ended, and then end."""
        await asyncio.gather(*(session.close() for session in [*self._host.sessions.values()]))
        await super().shutdown(sockets)


def serve(open_host: Callable[[], Host], port: int) -> None:
    """Until a signal. The token goes to stdout alone: the agent could read a file or a variable."""

    async def run() -> None:
        token = secrets.token_urlsafe(32)
        with listening(_LOOPBACK, port) as listener:
            async with open_host() as host:
                config = uvicorn.Config(
                    application(host, token),
                    log_level="critical",
                    ws="none",
                    server_header=False,
                    limit_concurrency=_MOST_CONNECTIONS,
                    timeout_graceful_shutdown=1,
                )
                url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
                print_line({"v": p.VERSION, "url": url, "token": token})
                await _Server(config, host).serve([listener])

    asyncio.run(run())


def application(host: Host, token: str) -> ASGIApp:
    async def command(request: Request) -> Response:
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > MOST_REQUEST_BYTES:
                        return _plain(413, f"A request has at most {MOST_REQUEST_BYTES:,} bytes.")
        except (TimeoutError, ClientDisconnect):
            return _plain(408, "The request's body did not arrive.")
        answer = await _answer(host, body)
        return (
            Response(msgspec.json.encode(answer), media_type="application/json")
            if answer
            else Response(status_code=204)
        )

    async def events(request: Request) -> Response:
        cursor = request.headers.get("last-event-id") or request.query_params.get("after", "0")
        view = request.query_params.get("view", "full")
        if not (cursor.isdecimal() and len(cursor) < 19 and view in ("full", "status")):
            return _plain(400, "`after` is an event's `seq`, and `view` is `full` or `status`.")
        try:
            session = host.store.find(request.path_params["session"]).id
        except NifraError as error:
            return _plain(404, str(error))
        frames = _frames(host, session, int(cursor), has_content=view == "full")
        return StreamingResponse(frames, 200, {"Cache-Control": "no-store"}, "text/event-stream")

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncGenerator[None]:
        yield
        await host.close()  # uvicorn then raises the signal again, which may end the process

    routes = [Route("/rpc", command, methods=["POST"]), Route("/sessions/{session}/events", events)]
    return Starlette(routes=routes, middleware=[Middleware(_guarded, token)], lifespan=lifespan)


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """No page can send this header to another origin, so it also stops CSRF and DNS rebinding."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        given: bytes = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] == "lifespan" or hmac.compare_digest(given, f"Bearer {token}".encode()):
            await app(scope, receive, send)
        else:
            refusal = _plain(401, "Send `Authorization: Bearer` with the token that was printed.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            await refusal(scope, receive, send)

    return guard


def _plain(status: int, text: str) -> Response:
    return Response(text, status, {"Connection": "close"}, "text/plain")


async def _answer(host: Host, body: bytearray) -> dict[str, Any] | None:
    def failure(code: int, reason: str, message: str) -> dict[str, Any]:
        return {"error": {"code": code, "message": message[:1000], "data": {"reason": reason}}}

    try:
        wanted = msgspec.json.decode(body, type=_Call)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        code = -32600 if isinstance(error, msgspec.ValidationError) else -32700
        return {"jsonrpc": "2.0", "id": None, **failure(code, "bad-request", str(error))}
    try:
        outcome = {"result": await call(host, wanted.method, wanted.params)}
    except msgspec.ValidationError as error:
        outcome = failure(-32602, "bad-params", str(error))
    except NifraError as error:
        outcome = failure(*_REASONS.get(type(error), (-32000, "refused")), error.as_reason)
    return None if wanted.id is msgspec.UNSET else {"jsonrpc": "2.0", "id": wanted.id, **outcome}


async def _frames(
    host: Host, session: p.Id, after: int, *, has_content: bool
) -> AsyncIterator[bytes]:
    """An open session is followed until it closes. A client that leaves stops nothing."""

    def frame(event: p.AnyEvent) -> bytes:
        data = msgspec.json.encode(event if has_content else p.without_content(event))
        return b"id: %d\ndata: %s\n\n" % (event.seq, data)

    async for event in host.journal_of(session).follow(after):  # nifra: ignore[NF-R005]
        yield frame(event)
