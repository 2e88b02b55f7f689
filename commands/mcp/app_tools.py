"""The functions that apps list under `tools`, as tools."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from mcp import types

from ...core.apps import discover_apps
from ...core.errors import NifraError
from ...core.suggest import did_you_mean
from ...core.workspace import Workspace, open_workspace
from ..command import Context
from ..running import evidence_of
from .tools import MOST_CHARACTERS, commands_by_tool, hints

if TYPE_CHECKING:
    from ...runtime.tools import ProjectTool

_SECONDS = 60
_LONGEST_NAME = 60  # clients take 64, and a twin gets a number
_LONGEST_DESCRIPTION = 1000


def listed(server: Context) -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=tool.description[:_LONGEST_DESCRIPTION] or tool.reference,
            input_schema=tool.schema,
            annotations=hints(read_only=False, runs_project=True),
        )
        for name, (_, tool) in _by_name(server).items()
    ]


def call(name: str, arguments: Mapping[str, Any], server: Context) -> dict[str, Any]:
    from ...runtime.tools import check_arguments, plan_call
    from ...runtime.worker import Worker

    known = _by_name(server)
    if name not in known:
        hint = did_you_mean(name, [*commands_by_tool(), *known])
        raise NifraError(f"There is no tool `{name}`.", f"{hint}List the tools to see them all.")
    workspace, tool = known[name]
    if tool.problem:
        raise tool.problem
    check_arguments(tool, arguments)
    launch, settings = plan_call(tool, workspace, server.env_files)
    with Worker(launch, server.cancellation) as worker:
        reference = launch.target.reference
        outcome = worker.ask(
            "tool", _SECONDS, reference=reference, arguments=dict(arguments), settings=settings
        )
    evidence = evidence_of(outcome, launch.redactor, MOST_CHARACTERS // 2)
    answer = evidence | {"result": launch.redactor.value(outcome.value)}
    return msgspec.json.decode(msgspec.json.encode(answer))


def _by_name(server: Context) -> dict[str, tuple[Workspace, ProjectTool]]:
    """Two underscores, which no tool of nifra's has, stand between the app and the function."""
    found: dict[str, tuple[Workspace, ProjectTool]] = {}
    for app, workspace, tool in _declared(server):
        whole = f"{app}__{tool.reference.rpartition(':')[2]}"
        name = plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)[-_LONGEST_NAME:]
        twins = 1
        while name in found:
            name = f"{plain}_{(twins := twins + 1)}"
        found[name] = workspace, tool
    return found


def _declared(server: Context) -> Iterator[tuple[str, Workspace, ProjectTool]]:
    assert server.folder
    for app, folder in discover_apps(server.folder).items():
        with suppress(NifraError):  # a broken config is reported by each call on that app
            workspace = open_workspace(folder)
            if workspace.config.tools:
                from ...runtime.tools import read_tools

                yield from ((app, workspace, tool) for tool in read_tools(workspace))
