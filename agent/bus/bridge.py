"""The component that stands for one MCP server. Its arguments are the server's command, or URL."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from hashlib import sha256
from typing import Any

import anyio
import msgspec
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types

from .component import Component
from .service import Served
from .wire import UNREADABLE, BusError, ToolSpec

_CALL_SECONDS = 300
_LONGEST_NAME = 64


def name_for(server: str, tool: str) -> str:
    """One that had to be changed ends in a hash, so that it stays apart from the others."""
    wanted = f"mcp_{server}_{tool}"
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", wanted)
    if name == wanted and len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 7]}_{sha256(wanted.encode()).hexdigest()[:6]}"


def _served(client: Client, component: Component, tool: types.Tool) -> Served:
    async def run(given: msgspec.Raw) -> object:
        try:
            arguments = msgspec.json.decode(given, type=dict[str, Any])
        except UNREADABLE as error:
            raise BusError("bad-arguments", f"The arguments are wrong: {error}.") from None
        try:
            answer = await client.call_tool(tool.name, arguments)
        except MCPError as error:
            code = "crashed" if error.code == types.CONNECTION_CLOSED else "tool-failed"
            if code == "crashed":
                component.fail("The connection to the MCP server is closed.")
            raise BusError(code, f"The MCP server gave no answer: {error}") from None
        parts = (p.text if p.type == "text" else f"[{p.type} is left out]" for p in answer.content)
        if answer.is_error:
            raise BusError("tool-failed", "\n".join(parts))
        structured = answer.structured_content
        return "\n".join(parts) if structured is None else structured

    is_read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    name, about = name_for(component.hello.name, tool.name), tool.description or ""
    return Served(ToolSpec(name, about, tool.input_schema, _CALL_SECONDS, not is_read_only), run)


@asynccontextmanager
async def _watched(command: list[str], component: Component) -> AsyncGenerator[Any]:
    """The bridge ends with its server, so that core restarts both."""
    server = StdioServerParameters(command=command[0], args=command[1:], env={**os.environ})
    forward, read = anyio.create_memory_object_stream[Any]()
    async with stdio_client(server) as (messages, write), anyio.create_task_group() as tasks:

        async def pass_on() -> None:
            with forward:
                async for message in messages:
                    await forward.send(message)
            component.fail("The MCP server has ended.")

        tasks.start_soon(pass_on)
        yield read, write
        tasks.cancel_scope.cancel()


async def _bridge(component: Component, command: list[str]) -> str:
    is_url = re.match(r"https?://", command[0])
    async with Client(command[0] if is_url else _watched(command, component)) as client:
        pages = [await client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=cursor))
        tools = (tool for page in pages for tool in page.tools)
        return await component.serve([_served(client, component, t) for t in tools])


def main() -> None:
    try:
        sys.exit(asyncio.run(_bridge(Component(), sys.argv[1:])) or None)
    except* Exception as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]  # pyright: ignore[reportUnknownMemberType, reportUnknownVariableType]
        print(f"The MCP server cannot be used: {error}", file=sys.stderr)
    sys.exit(1)


if __name__ == "__main__":
    main()
