"""What the commands of `nifra bus` share: reaching the bus, asking the person, and refusals."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Annotated, TypeVar

import click

from ...commands.command import Context, option
from ...commands.terminal import plain, styled
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.workspace import find_root
from ..bus.wire import BusError, Fault

if TYPE_CHECKING:
    from ..bus.client import Client
    from ..bus.place import Place, Running

Yes = Annotated[bool, option("Approve without being asked.")]
PassEnv = Annotated[list[str], option("A variable of the bus's environment to pass on.")]


class Answer(Record, kw_only=True):
    ok: bool
    error: Fault | None = None


A = TypeVar("A", bound=Answer)


def place_from(context: Context) -> "Place":
    from ..bus.place import Place

    return Place(find_root(context.folder))


def on_bus(
    context: Context,
    shape: type[A],
    work: "Callable[[Client], Awaitable[A]]",
    found: "Running | None" = None,
) -> A:
    """An error of the bus is an answer that does not hold."""
    import asyncio

    from ..bus.client import Client

    place = place_from(context)
    if not (running := found or place.running()):
        raise NifraError("This project's bus is not running.", "Start it with `nifra bus up`.")

    async def run() -> A:
        client = await Client.join(place, running)
        try:
            return await work(client)
        finally:
            await client.close()

    try:
        return asyncio.run(run())
    except BusError as error:
        return shape(ok=False, error=Fault(error.code, str(error)))


async def require_approval(action: str, detail: str, *, yes: bool) -> None:
    from ..bus.threads import in_thread

    if yes:
        return
    click.echo(styled(f"Approval needed: {action}", "warning"), err=True)
    click.echo("\n".join(f"  | {plain(line)}" for line in detail.split("\n")), err=True)
    if not sys.stdin.isatty():
        raise BusError("not-approved", "Nobody is there to ask. --yes approves it.")
    click.echo("Allow it? [y/N] ", nl=False, err=True)
    # Unbuffered, so that a Ctrl-C need not wait for a lock that the thread holds.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        if (await in_thread(keyboard.readline)).strip().lower() not in (b"y", b"yes"):
            raise BusError("not-approved", "It was not approved, and nothing was run.")


def describe_error(answer: Answer) -> Iterator[str]:
    if answer.error:
        yield f"{styled(f'{answer.error.code}:', 'error')} {plain(answer.error.message)}"


def holds(answer: Answer) -> bool:
    return answer.ok
