"""The commands that list the tools on the bus, and call one."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from ...commands.command import Command, Context, Input, argument
from ...commands.paging import Omitted, PagedInput, page
from ...commands.terminal import columns, describe_omitted, plain
from ...core.diagnostics import Record
from ..bus.wire import BUILDER, CORE, Reply, ResultFile, encode
from .bus_access import Answer, Yes, describe_error, holds, on_bus, place_from, require_approval
from .bus_components import approve_spawn

if TYPE_CHECKING:
    from ..bus.client import Client

_APPROVED_OWN = ("core.remove", "builder.fetch")


class Catalog(Record):
    tools: list[dict[str, Any]]
    omitted: Omitted | None = None


def catalog(wanted: PagedInput, context: Context) -> Catalog:
    """List the tools of the project's components. The bus need not be running."""
    from ..bus.catalog import listing_of
    from ..bus.store import BusStore

    with closing(BusStore(place_from(context).root)) as store:
        return Catalog(*page(listing_of(store.components()), wanted, None))


def _render_catalog(result: Catalog, *_: object) -> Iterator[str]:
    marks = {"needsApproval": "[needs approval] ", "hidden": "[hidden] "}
    rows = [
        (
            f"{tool['name']}({', '.join(tool['schema'].get('properties', ()))})",
            tool["svc"],
            "".join(mark for key, mark in marks.items() if tool[key])
            + tool["description"].strip().partition("\n")[0][:100],
        )
        for tool in result.tools
    ]
    yield from columns(rows) or ["No tools yet. `nifra bus add FILE` adds some."]
    yield from describe_omitted(result.omitted)


class CallInput(Input):
    tool: Annotated[str, argument("A tool of the catalog, or one such as builder.build.")]
    args: Annotated[dict[str, Any], argument("A JSON object, or @FILE.")] = {}
    yes: Yes = False


class Called(Answer, kw_only=True):
    result: Any = msgspec.UNSET
    file: ResultFile | None = None


def call(wanted: CallInput, context: Context) -> Called:
    """Call a tool, and print its result. A long one is left in a file."""

    async def work(client: "Client") -> Called:
        svc = wanted.tool.partition(".")[0]
        is_own = "." in wanted.tool and svc in (CORE, BUILDER)
        reply = await (_call_own if is_own else _call_listed)(client, wanted)
        is_refused = is_own and svc == BUILDER and not reply.result["ok"]
        return Called(ok=not is_refused, result=reply.result, file=reply.file)

    return on_bus(context, Called, work)


async def _call_listed(client: "Client", wanted: CallInput) -> Reply:
    from ..bus.catalog import catalog_of, find_tool

    tool = find_tool(wanted.tool, catalog_of(client.store.components()))
    if tool.spec.needs_approval:
        await require_approval(wanted.tool, encode(wanted.args).decode(), yes=wanted.yes)
    return await client.call(tool, wanted.args, approved=tool.spec.needs_approval)


async def _call_own(client: "Client", wanted: CallInput) -> Reply:
    svc, _, tool = wanted.tool.partition(".")
    if is_spawn := wanted.tool == "core.spawn":
        await approve_spawn(client, str(wanted.args.get("digest", "")), yes=wanted.yes)
    approved = is_spawn or wanted.tool in _APPROVED_OWN
    return await client.ask(svc, tool, wanted.args, approved=approved)


def _render_called(result: Called, *_: object) -> Iterator[str]:
    yield from describe_error(result)
    if result.file:
        yield plain(f"The result has {result.file.bytes:,} bytes, and is in {result.file.path}")
    elif not result.error:
        yield plain(msgspec.json.format(encode(result.result)).decode())


COMMANDS: dict[str, Command[Any, Any]] = {
    "catalog": Command(PagedInput, catalog, _render_catalog),
    "call": Command(CallInput, call, _render_called, holds),
}
