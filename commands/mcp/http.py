"""The teaching tools over stateless streamable HTTP. Only built corpora are read: no project."""

import asyncio
import gc
import ipaddress
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...core.errors import NifraError
from ...corpus_gen.published import FOLDER, Published, load
from ..catalog import docs, example, learn
from ..catalog import types as declarations
from ..command import Context, refusal
from ..listening import listening
from ..paging import clipped
from .schemas import input_from
from .tools import MOST_CHARACTERS, catalog_tools

MOST_REQUEST_BYTES = 16_384
BODY_SECONDS = 10
_MOST_CONNECTIONS = 256
_ROOM = MOST_CHARACTERS // 2  # a tool answers twice: as text and as structured content
_BUDGET = _ROOM - 900
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_ONLY_FOR_A_PROJECT = ("dir", "noCache")

_TOOLS: dict[str, tuple[Any, Callable[[Any, Published], msgspec.Struct]]] = {
    "nifra_docs": (docs.DocsInput, lambda wanted, of: docs.answer(wanted, of.library, _BUDGET)),
    "nifra_example": (
        example.ExampleInput,
        lambda wanted, of: example.answer(wanted, of.library, _BUDGET),
    ),
    "nifra_learn": (learn.LearnInput, lambda wanted, _: learn.run(wanted, Context())),
    "nifra_types": (
        declarations.TypesInput,
        lambda wanted, of: declarations.answer(of.declarations, wanted, _BUDGET),
    ),
}
_DESCRIPTIONS = {
    "nifra_docs": "Search the docs of {}, by section.",
    "nifra_example": "Find Python examples that typechecked at the release of {}.",
    "nifra_learn": "The steps from installing nifra to L4.",
    "nifra_types": "The exact declaration and import of a public name in {}.",
}


def serve_http(
    root: Path,
    corpus: Sequence[Path],
    allow_host: Sequence[str],
    allow_origin: Sequence[str],
    host: str = "127.0.0.1",
    port: int = 8765,
) -> None:
    """Until it is interrupted. The loopback hosts and origins are always admitted."""
    if not allow_host and not _is_loopback(host):
        raise NifraError(
            f"`{host}` is not a loopback address, and no --allow-host is given.",
            "Say which name clients will use: --allow-host mcp.example.com.",
        )
    shown = f"[{host}]" if ":" in host else host
    hosts = [*allow_host, shown] if _is_loopback(host) else allow_host
    app = application(load(corpus or [root / FOLDER]), hosts, allow_origin)
    with listening(host, port) as listener:
        print(f"Serving on http://{shown}:{listener.getsockname()[1]}/mcp", file=sys.stderr)
        gc.freeze()  # so that no collection walks the corpora
        gc.enable()
        config = uvicorn.Config(
            app,
            log_level="warning",
            ws="none",
            server_header=False,
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def application(published: Published, hosts: Sequence[str], origins: Sequence[str]) -> ASGIApp:
    served = ", ".join(f"{each.name} {each.version}" for each in published.library.contents())
    tools = [_for_corpora(tool, served) for tool in catalog_tools() if tool.name in _TOOLS]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        return _result(call, published)

    server: Server[Any] = Server(
        "nifra-docs",
        version=version("nifra-toolkit"),
        instructions=f"The answers describe {served}, and no project.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    local = [name for host in _LOOPBACK for name in (host, f"{host}:*")]
    security = TransportSecuritySettings(
        allowed_hosts=[*local, *hosts, *(f"{host}:*" for host in hosts)],
        allowed_origins=[*(f"http://{name}" for name in local), *origins],
    )
    return _with_deadline(
        server.streamable_http_app(
            json_response=True,
            stateless_http=True,
            max_request_body_size=MOST_REQUEST_BYTES,
            transport_security=security,
        )
    )


def _for_corpora(tool: types.Tool, served: str) -> types.Tool:
    given = tool.input_schema["properties"]
    kept = {name: part for name, part in given.items() if name not in _ONLY_FOR_A_PROJECT}
    schema = tool.input_schema | {"properties": kept}
    description = _DESCRIPTIONS[tool.name].format(served)
    return tool.model_copy(update={"input_schema": schema, "description": description})


def _result(call: types.CallToolRequestParams, published: Published) -> types.CallToolResult:
    """Unlike on stdio, no `limit` makes an answer longer than the usual bound."""
    try:
        if call.name not in _TOOLS:
            raise NifraError(
                f"There is no tool `{call.name[:100]}` here.",
                f"The tools are {', '.join(_TOOLS)}. `nifra mcp` in a project has the others.",
            )
        shape, answer = _TOOLS[call.name]
        result = answer(input_from(shape, call.arguments or {}, ()), published)
        data, is_error = msgspec.to_builtins(result), False
    except NifraError as error:
        data, is_error = refusal(error), True
    data = clipped(data, _ROOM)
    text = types.TextContent(type="text", text=msgspec.json.encode(data).decode())
    return types.CallToolResult(content=[text], structured_content=data, is_error=is_error)


def _with_deadline(app: ASGIApp) -> ASGIApp:
    """A body that never ends would hold one of the connections for good."""

    async def bounded(scope: Scope, receive: Receive, send: Send) -> None:
        is_answering = False

        async def noted(message: Message) -> None:
            nonlocal is_answering
            is_answering = True
            await send(message)

        try:
            async with asyncio.timeout(BODY_SECONDS if scope["type"] == "http" else None):
                await app(scope, receive, noted)
        except TimeoutError:
            if not is_answering:
                await Response("Too slow", 408, {"Connection": "close"})(scope, receive, send)

    return bounded
