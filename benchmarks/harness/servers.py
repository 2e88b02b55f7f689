"""An MCP server held open behind the SDK's real client, for a scenario to call."""

import os
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters, types

from .cases import DEADLINE_SECONDS, BenchmarkError


class Server:
    def __init__(self, portal: BlockingPortal, client: Client, pid: int) -> None:
        self._portal = portal
        self._client = client
        self.pid = pid

    def tools(self) -> list[types.Tool]:
        return self._portal.call(self._client.list_tools).tools

    def result(self, tool: str, /, **arguments: Any) -> types.CallToolResult:
        """Whatever the tool answers, be it an error."""
        return self._portal.call(partial(self._client.call_tool, tool, arguments))

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The structured content, or the text from a server that gives none."""
        result = self.result(tool, **arguments)
        text = "".join(part.text for part in result.content if part.type == "text")
        if result.is_error:
            raise BenchmarkError(f"`{tool}` failed: {text[:2000]}")
        return text if result.structured_content is None else result.structured_content


@contextmanager
def serving(
    command: Sequence[str | Path], folder: Path, env: Mapping[str, str] | None = None
) -> Generator[Server]:
    """`env` is added to this process's environment, which the commands of other cases get too."""
    program, *arguments = map(str, command)
    launch = StdioServerParameters(
        command=program, args=arguments, cwd=folder, env={**os.environ, **(env or {})}
    )
    before = set(psutil.Process().children())
    connecting = Client(launch, read_timeout_seconds=DEADLINE_SECONDS)
    with start_blocking_portal() as portal:
        connection = portal.wrap_async_context_manager(connecting)
        client = connection.__enter__()
        try:
            (process,) = set(psutil.Process().children()) - before
            yield Server(portal, client, process.pid)
        finally:
            connection.__exit__(None, None, None)  # the client would wrap an error in a group
