"""`nifra mcp` in a process of its own, behind the SDK's real client."""

import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import psutil
from mcp import Client, StdioServerParameters, types

from .project import NIFRA


class Served:
    def __init__(self, client: Client, process: psutil.Process) -> None:
        self.client = client
        self.process = process

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, text_of(result)
        assert json.loads(text_of(result)) == result.structured_content
        return result.structured_content

    async def refused(self, tool: str, **arguments: Any) -> str:
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, text_of(result)
        return text_of(result)

    async def tools(self) -> dict[str, types.Tool]:
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


def text_of(result: types.CallToolResult) -> str:
    return "".join(part.text for part in result.content)


@asynccontextmanager
async def served(root: Path, *options: str, mode: str = "auto") -> AsyncIterator[Served]:
    """Apps without an environment of their own run in that of the tests."""
    launch = StdioServerParameters(
        command=str(NIFRA),
        args=["mcp", *options],
        cwd=root,
        env={"VIRTUAL_ENV": sys.prefix, "PATH": os.environ["PATH"]},
    )
    before = set(psutil.Process().children())
    async with Client(launch, mode=mode, read_timeout_seconds=120) as client:
        (process,) = set(psutil.Process().children()) - before
        yield Served(client, process)
