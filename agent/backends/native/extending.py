"""The tools by which the model gains tools, and those that it has gained."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from ...backend import Surroundings
from ...bus import results
from ...bus.catalog import catalog_of, find_tool
from ...bus.place import Place
from ...bus.wire import CORE, ToolSpec, encode
from ...toolkit import ToolFailed
from .tools import Call, Proposal, Tool, count_field, object_schema, text_field

if TYPE_CHECKING:
    from ...bus.builder import Built

_BUS_SECONDS = 720  # to start the bus, or to wait for a component, beside the work itself


async def bus_tools(surroundings: Surroundings) -> list[Tool]:
    catalog = catalog_of(surroundings.bus.components())
    gained = [_offered(spec) for _, spec in catalog.values() if not spec.hidden]
    return [*_BUILDING, *(_MANAGING if catalog else ()), *gained]


def _offered(spec: ToolSpec) -> Tool:
    run, seconds = partial(_use, spec.name), spec.timeout + _BUS_SECONDS
    capability = "execute" if spec.needs_approval else "other"
    return Tool(spec.name, spec.description, spec.schema, capability, run, seconds=seconds)


async def _use(name: str, call: Call) -> str | Proposal:
    bus = call.surroundings.bus
    client = await bus.client()
    # Looked up again: an earlier call of this same step may have replaced it.
    visible = {n: t for n, t in catalog_of(bus.components()).items() if not t.spec.hidden}
    tool = find_tool(name, visible)

    async def carry_out() -> str:
        joined = await bus.client() if tool.spec.needs_approval else client
        reply = await joined.call(tool, call.arguments, approved=tool.spec.needs_approval)
        if file := reply.file:
            where = f"The result has {file.bytes:,} bytes, and is in {file.path}"
            return f"{where}\nresult_read reads it. It starts:\n{file.preview}"
        return (
            reply.result if reply.result and isinstance(reply.result, str) else _json(reply.result)
        )

    if tool.spec.needs_approval:
        return Proposal(name, _json(call.arguments), carry_out)
    return await carry_out()


async def _build(call: Call) -> str:
    client = await call.surroundings.bus.client()
    return _json(_passed(await client.build("build", **call.arguments)))


async def _install(call: Call) -> str | Proposal:
    client = await call.surroundings.bus.client()
    built = _passed(await client.build("fetch", approved=True, **call.arguments))
    return await _spawn(call._replace(arguments={"digest": built.digest}))


def _passed(built: "Built") -> "Built":
    if not built.ok:
        found = (
            f"{d.file}:{d.line}:{d.column}: {d.code} {d.message} Fix: {d.fix.description}"
            for d in built.diagnostics
        )
        more = [f"And {built.omitted} more."] * bool(built.omitted)
        raise ToolFailed("\n".join(["It does not pass `nifra check`.", *found, *more]))
    return built


async def _spawn(call: Call) -> str | Proposal:
    bus, digest = call.surroundings.bus, call.arguments["digest"]
    build = (await bus.client()).store.build(digest)

    async def carry_out() -> str:
        spawned = await (await bus.client()).spawn(digest)
        names = ", ".join(tool.name for tool in spawned.tools if not tool.hidden) or "none"
        return f"`{spawned.name}` is running. Your new tools, from your next step on: {names}."

    verb = "Replace" if any(one.name == build.name for one in bus.components()) else "Start"
    return Proposal(f"{verb} the component `{build.name}`", build.described(), carry_out)


async def _remove(call: Call) -> str:
    await (await call.surroundings.bus.client()).ask(CORE, "remove", call.arguments, approved=True)
    return "It is removed."


async def _status(call: Call) -> str:
    client = await call.surroundings.bus.client()
    if "name" in call.arguments:
        return (await client.ask(CORE, "logs", call.arguments)).result or "It has printed nothing."
    return _json({one.name: [one.state, one.reason] for one in (await client.status()).components})


async def _read_result(call: Call) -> str:
    folder, start = Place(call.surroundings.root).results, int(call.arguments.get("offset", 0))
    data = await asyncio.to_thread(results.read_filed, call.arguments["path"], folder)
    text, end = data.decode(errors="replace"), start + results.LONGEST_INLINE
    rest = f"\n[Of {len(text):,} characters. Go on at offset {end}.]" if end < len(text) else ""
    return (text[start:end] or f"It ends at offset {len(text)}.") + rest


def _json(value: object) -> str:
    return encode(value).decode()


_NAME = text_field("The component's name: a-z, 0-9, _ and -")
_BUILDING = (
    Tool(
        "builder_build",
        "Write yourself new tools, where you will need them again. The source is one Python file:"
        " `from nifra.agent.sdk import tool`, then `@tool` on typed functions with docstrings, or"
        " `@tool(timeout=60, needs_approval=True)`. It runs in the project's root, and cannot"
        " import the project. Nothing runs now: you get diagnostics, or a digest for core_spawn.",
        object_schema({"name": _NAME, "source": text_field("The whole file")}, {}),
        "read",
        _build,
        seconds=_BUS_SECONDS,
    ),
    Tool(
        "core_spawn",
        "Start a build, once the user approves it. It replaces a component of the same name.",
        object_schema({"digest": text_field("From builder_build")}, {"name": _NAME}),
        "extend",
        _spawn,
        seconds=_BUS_SECONDS,
    ),
    Tool(
        "plugin_install",
        "Fetch a component from git, check it and start it, once the user approves.",
        object_schema(
            {"url": text_field("A git URL"), "commit": text_field("All 40 digits")},
            {"name": _NAME, "entry": text_field("Its file of tools; component.py by default")},
        ),
        "extend",
        _install,
        needs_approval=True,
        seconds=_BUS_SECONDS,
    ),
)
_MANAGING = (
    Tool(
        "core_status",
        "The state of each component; or with a name, what that one has printed.",
        object_schema({}, {"name": _NAME}),
        "read",
        _status,
        seconds=_BUS_SECONDS,
    ),
    Tool(
        "core_remove",
        "Stop a component, and forget it.",
        object_schema({"name": _NAME}, {}),
        "extend",
        _remove,
        needs_approval=True,
        seconds=_BUS_SECONDS,
    ),
    Tool(
        "result_read",
        "Read a long result that a component's tool left in a file.",
        object_schema(
            {"path": text_field("As the tool gave it")},
            {"offset": count_field("In characters", minimum=0)},
        ),
        "read",
        _read_result,
    ),
)
