"""The commands that add a component (build, approve, spawn), and the one that removes it."""

import shlex
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ...commands.command import Command, Context, Input, argument, option
from ...commands.terminal import counted, describe_diagnostics, plain
from ...core.diagnostics import Diagnostic
from ...core.errors import NifraError
from ...core.reading import read_bounded
from ..bus.wire import CORE, MOST_COPIES, BusError, Fault
from .bus_access import (
    Answer,
    PassEnv,
    Yes,
    describe_error,
    holds,
    on_bus,
    place_from,
    require_approval,
)

if TYPE_CHECKING:
    from ..bus.client import Client


class Adding(Input, kw_only=True):
    yes: Yes = False
    copies: Annotated[int, option("Processes that share its calls.", ge=1, le=MOST_COPIES)] = 1
    pass_env: PassEnv = []


class Added(Answer, kw_only=True):
    name: str = ""
    digest: str | None = None
    tools: list[str] = []
    diagnostics: list[Diagnostic] = []
    omitted: int = 0


class AddInput(Adding, kw_only=True):
    file: Annotated[
        Path, argument("Python with @tool functions, or a program that speaks the wire.")
    ]
    name: Annotated[str | None, option("The component's name; by default the file's.")] = None
    run: Annotated[str | None, option("Its interpreter, unless it is Python or JavaScript.")] = None


def add(wanted: AddInput, context: Context) -> Added:
    """Check a file, ask for approval, and start it as a component.

    A copy is stored and run, so an edit takes effect only when the file is added again.
    """
    from ..bus.builds import name_from

    try:
        source = read_bounded(wanted.file).decode()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "It is not UTF-8"
        raise NifraError(f"{wanted.file} cannot be read: {cause}.", "Name a text file.") from None
    name, command = wanted.name or name_from(wanted.file.stem), _words(wanted.run or "")
    given = {"name": name, "source": source, "file": wanted.file.name, "command": command}
    added = _added(wanted, context, "build", given)
    for diagnostic in added.diagnostics:
        diagnostic.file = diagnostic.file if diagnostic.file == "." else str(wanted.file)
    return added


class InstallInput(Adding, kw_only=True):
    url: Annotated[str, argument("A git URL.")]
    commit: Annotated[str, argument("All 40 digits.")]
    name: Annotated[str | None, option("The component's name; by default the repository's.")] = None
    entry: Annotated[str | None, option("Its file of tools; component.py by default.")] = None


def install(wanted: InstallInput, context: Context) -> Added:
    """Fetch a plugin at a commit, check it, ask for approval, and start it."""
    given = {"url": wanted.url, "commit": wanted.commit}
    given |= {"name": wanted.name or "", "entry": wanted.entry or ""}
    return _added(wanted, context, "fetch", given)


class McpInput(Adding, kw_only=True):
    name: Annotated[str, argument("Its tools are named mcp_NAME_TOOL.")]
    server: Annotated[str, argument("The command that starts the server, in quotes; or its URL.")]


def mcp(wanted: McpInput, context: Context) -> Added:
    """Ask for approval, and join an MCP server to the bus."""
    given = {"name": wanted.name, "command": _words(wanted.server)}
    return _added(wanted, context, "bridge", given)


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise NifraError(f"The command cannot be read: {error}.", "Mend its quotes.") from None


def _added(wanted: Adding, context: Context, tool: str, given: dict[str, Any]) -> Added:
    async def work(client: "Client") -> Added:
        built = await client.build(tool, approved=tool == "fetch", env=wanted.pass_env, **given)
        added = Added(ok=False, name=built.name, digest=built.digest)
        added.diagnostics, added.omitted = built.diagnostics, built.omitted
        if built.digest:
            await approve_spawn(client, built.digest, yes=wanted.yes)
            spawned = await client.spawn(built.digest, wanted.copies)
            added.ok, added.tools = True, [tool.name for tool in spawned.tools]
        return added

    return on_bus(context, Added, work)


async def approve_spawn(client: "Client", digest: str, *, yes: bool) -> None:
    """What is recorded with this digest was approved before."""
    build = client.store.build(digest)
    is_known = any(one.digest == digest for one in client.store.components())
    action = f"start the component `{build.name}`"
    await require_approval(action, build.described(), yes=yes or is_known)


def _render_added(result: Added, wanted: Adding, context: Context) -> Iterator[str]:
    yield from describe_error(result)
    # A plugin's files are not on disk, and those of the same names here are not its lines.
    folder = Path.cwd() if isinstance(wanted, AddInput) else place_from(context).unpacked
    yield from describe_diagnostics(result.diagnostics, folder)
    if result.omitted:
        yield f"{counted(result.omitted, 'more diagnostic')} will be shown once these are mended."
    if result.ok:
        yield plain(f"`{result.name}` is running, with {', '.join(result.tools)}.")
    elif not result.error:
        yield f"`{result.name}` does not pass the check, and was not started."


class RemoveInput(Input):
    name: Annotated[str, argument("A component's name.")]


def remove(wanted: RemoveInput, context: Context) -> Answer:
    """Stop a component, and forget it. The bus need not be running."""
    from ..bus.store import BusStore, require_person

    async def work(client: "Client") -> Answer:
        await client.ask(CORE, "remove", {"name": wanted.name}, approved=True)
        return Answer(ok=True)

    place = place_from(context)
    with place.door():
        if not place.is_held():
            with closing(BusStore(place.root)) as store:
                try:
                    require_person()
                    store.forget(wanted.name)
                except BusError as error:
                    return Answer(ok=False, error=Fault(error.code, str(error)))
            return Answer(ok=True)
    return on_bus(context, Answer, work)


def _render_removed(result: Answer, wanted: RemoveInput, _: Context) -> list[str]:
    return [*describe_error(result)] or [f"`{wanted.name}` is removed."]


COMMANDS: dict[str, Command[Any, Any]] = {
    "add": Command(AddInput, add, _render_added, holds),
    "install": Command(InstallInput, install, _render_added, holds),
    "mcp": Command(McpInput, mcp, _render_added, holds),
    "remove": Command(RemoveInput, remove, _render_removed, holds),
}
