"""Each command of the catalog as a tool."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import msgspec
from mcp import types

from ...core.apps import choose_project
from ...core.errors import NifraError
from ..catalog import command_names, load_command
from ..command import Command, Context
from ..paging import clipped
from .schemas import input_from, schema_of

MOST_CHARACTERS = 24_800
"""Of one answer. Clients cut or refuse what is much longer."""

_DIR = "dir"
_BESIDE_THE_LIST = 900


@cache
def commands_by_tool() -> dict[str, str]:
    offered = (name for name in command_names() if load_command(name).tool)
    return {f"nifra_{name.replace('-', '_').replace(' ', '_')}": name for name in offered}


@cache
def catalog_tools() -> list[types.Tool]:
    return [_tool(tool, load_command(name)) for tool, name in commands_by_tool().items()]


def hints(*, read_only: bool, runs_project: bool) -> types.ToolAnnotations:
    return types.ToolAnnotations(
        read_only_hint=read_only and not runs_project, open_world_hint=runs_project
    )


def _tool(name: str, command: Command[Any, Any]) -> types.Tool:
    schema = schema_of(command.input)
    if command.needs_project:
        schema["properties"][_DIR] = {"type": "string", "description": "App folder"}
    return types.Tool(
        name=name,
        description=" ".join((inspect.getdoc(command.run) or "").split()),
        input_schema=schema,
        annotations=hints(read_only=command.read_only, runs_project=command.runs_project),
    )


def answer(
    name: str, arguments: Mapping[str, Any], server: Context, room: int, *, strict: bool = True
) -> dict[str, Any]:
    """What `--json` prints, within `room` characters unless the caller gives a limit."""
    command = load_command(name)
    wanted = input_from(command.input, arguments, [_DIR] * command.needs_project, strict=strict)
    context = replace(server, budget=room - _BESIDE_THE_LIST)
    if command.needs_project:
        named = arguments.get(_DIR)
        if not isinstance(named, str | None):
            raise NifraError(f"`{_DIR}` is not a string.", "Give an app's name or folder.")
        assert server.folder
        context.folder = choose_project(server.folder, named)
    result = msgspec.json.decode(msgspec.json.encode(command.run(wanted, context)))
    return result if arguments.get("limit") else clipped(result, room)
