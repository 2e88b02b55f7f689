"""nifra's own tools, in one warm `nifra mcp` that the gates and the native backend share."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp import Client, types

CALL_SECONDS = 1800
_START_SECONDS = 120


class ToolFailed(Exception):
    """The tool gave no answer. The message says why."""


class ServerDied(ToolFailed):
    """Before the call, or in it. The next call starts another."""


class Toolkit:
    """Starts with its first call, and again after it has died. It ends when its stdin closes."""

    def __init__(
        self, root: Path, environment: Mapping[str, str], env_files: Sequence[Path] = ()
    ) -> None:
        files = [f"--env-file={file}" for file in env_files]
        # -P: a folder of the project named `nifra` must not stand in for the gates.
        self.command = [sys.executable, "-P", "-m", "nifra.commands", "mcp", f"-C{root}", *files]
        self.environment = dict(environment)
        self._keeper: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Client]
        self._warming: asyncio.Task[object] | None = None

    def warm(self, *, with_types: bool) -> None:
        """Runs a first check in the background, once."""
        if not self._warming:
            self._warming = asyncio.create_task(
                self.call("nifra_check", {"lintsOnly": not with_types})
            )
            self._warming.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def tools(self) -> "list[types.Tool]":
        with suppress(ServerDied):
            return await self._listed()
        return await self._listed()

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What the command's `--json` prints."""
        async with self._asking(tool) as client:
            result = await client.call_tool(tool, dict(arguments or {}), CALL_SECONDS)
        if result.is_error:
            raise ToolFailed("".join(part.text for part in result.content if part.type == "text"))
        return result.structured_content

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self._disconnect()

    async def _listed(self) -> "list[types.Tool]":
        async with self._asking("nifra mcp") as client:
            return (await client.list_tools()).tools

    @asynccontextmanager
    async def _asking(self, name: str) -> "AsyncGenerator[Client]":
        from mcp import MCPError, types

        try:
            yield await self._connected()
        except MCPError as error:
            has_died = error.code == types.CONNECTION_CLOSED
            if has_died:
                await self._disconnect()
            kind = ServerDied if has_died else ToolFailed
            raise kind(f"`{name}` gave no answer: {error}") from None

    async def _disconnect(self) -> None:
        keeper, self._keeper = self._keeper, None
        if keeper:
            keeper.cancel()
            await asyncio.wait([keeper])

    async def _connected(self) -> "Client":
        if not self._keeper or self._keeper.done():
            self._client = asyncio.get_running_loop().create_future()
            self._keeper = asyncio.create_task(self._keep(self._client))
        return await asyncio.shield(self._client)

    async def _keep(self, connected: "asyncio.Future[Client]") -> None:
        """The SDK's client must be entered and left by one task."""
        from mcp import Client, StdioServerParameters, stdio_client

        program, *arguments = self.command
        launch = StdioServerParameters(command=program, args=arguments, env=self.environment)
        try:
            with suppress(Exception), open(os.devnull, "w") as quiet:
                transport = stdio_client(launch, quiet)
                async with Client(transport, read_timeout_seconds=_START_SECONDS) as client:
                    connected.set_result(client)
                    await asyncio.Future()
        finally:
            if not connected.done():
                connected.set_exception(ToolFailed("`nifra mcp` did not start. Run it to see why."))
                connected.exception()  # nobody may be waiting any more
