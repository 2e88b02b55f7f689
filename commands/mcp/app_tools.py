"""The functions that apps list under `tools`, as tools."""

from collections.abc import Mapping
from typing import Any

from mcp import types

from ...core.errors import NifraError
from ...core.suggest import nearest
from ..command import Context
from .tools import commands_by_tool


def listed(server: Context) -> list[types.Tool]:
    return []


def call(tool: str, arguments: Mapping[str, Any], server: Context) -> dict[str, Any]:
    best = nearest(tool, commands_by_tool())
    raise NifraError(f"There is no tool `{tool}`.", f"Did you mean `{best}`?")
