"""The commands that start the bus, stop it, and say how it is."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from ...commands.command import Command, Context, Input, argument, option
from ...commands.terminal import columns, counted, plain
from ...core.errors import NifraError
from ..bus.wire import CORE, ComponentStatus
from .bus_access import Answer, PassEnv, describe_error, holds, on_bus, place_from

if TYPE_CHECKING:
    from ..bus.client import Client


class BusStatus(Answer, kw_only=True, omit_defaults=False):
    running: bool = False
    pid: int | None = None
    urls: list[str] = []
    prefix: str = ""
    components: list[ComponentStatus] = []


class UpInput(Input):
    nats_url: Annotated[
        str | None, option("Join this server, or several with commas. Or set NIFRA_NATS_URL.")
    ] = None
    prefix: Annotated[
        str | None, option("On that server, share calls with the buses of this prefix.")
    ] = None
    pass_env: PassEnv = []


def up(wanted: UpInput, context: Context) -> BusStatus:
    """Start the project's bus in the background, with its stored components.

    It returns once the bus is serving.
    """
    from ..bus.launch import Options, launch

    options = Options(True, tuple(wanted.pass_env))
    options.nats_url = wanted.nats_url or options.nats_url
    options.prefix = wanted.prefix or options.prefix
    launched = launch(place_from(context), options)
    if not launched.running.is_daemon:
        raise NifraError(
            "The bus is running for a `nifra agent`, and ends with it.",
            "Use it as it is, or run `nifra bus down` first.",
        )
    if not launched.is_new and wanted != UpInput():
        remedy = "Run `nifra bus down` first, or leave the options out."
        raise NifraError("The bus is running, so these options cannot take effect.", remedy)

    async def settled(client: "Client") -> BusStatus:
        await client.ask(CORE, "ready", {})
        return await _status(client)

    return on_bus(context, BusStatus, settled, launched.running)


def status(_: Input, context: Context) -> BusStatus:
    """Say whether the bus runs, and how each component is.

    It exits with 1 if the bus is down, or has given up on a component.
    """
    if not (running := place_from(context).running()):
        return BusStatus(ok=False)
    found = on_bus(context, BusStatus, _status, running)
    found.ok &= all(component.state != "failed" for component in found.components)
    return found


async def _status(client: "Client") -> BusStatus:
    s = await client.status()
    return BusStatus(
        ok=True, running=True, pid=s.pid, urls=s.urls, prefix=s.prefix, components=s.components
    )


def down(_: Input, context: Context) -> BusStatus:
    """Let running calls finish, and stop the bus. Its components come back with it."""
    from ..bus.launch import stop

    stop(place_from(context))
    return BusStatus(ok=True)


def _render_status(result: BusStatus, *_: object) -> Iterator[str]:
    yield from describe_error(result)
    if result.running:
        prefix = f", under {result.prefix}" if result.prefix else ""
        yield plain(f"The bus is serving at {', '.join(result.urls)}{prefix} (pid {result.pid}).")
    elif not result.error:
        yield "The bus is not running."
    yield from columns(
        [
            (
                c.name,
                c.state,
                counted(len(c.tools), "tool"),
                counted(c.restarts, "restart"),
                c.reason,
            )
            for c in result.components
        ]
    )


class LogsInput(Input):
    name: Annotated[str, argument("A component's name.")]


class Logs(Answer, kw_only=True):
    text: str = ""


def logs(wanted: LogsInput, context: Context) -> Logs:
    """Show the end of what a component has printed."""

    async def ask(client: "Client") -> Logs:
        return Logs(ok=True, text=(await client.ask(CORE, "logs", {"name": wanted.name})).result)

    return on_bus(context, Logs, ask)


def _render_logs(result: Logs, *_: object) -> list[str]:
    return [*describe_error(result)] or [plain(result.text.rstrip("\n"))]


COMMANDS: dict[str, Command[Any, Any]] = {
    "up": Command(UpInput, up, _render_status, holds),
    "down": Command(Input, down, _render_status, holds),
    "status": Command(Input, status, _render_status, holds),
    "logs": Command(LogsInput, logs, _render_logs, holds),
}
