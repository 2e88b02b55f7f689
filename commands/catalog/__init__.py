"""Every command: each module here declares one, as `COMMAND`, and is imported only when needed.

A folder is a group, and its docstring is the group's help: db/query.py is `nifra db query`.
"""

import os
from importlib import import_module
from types import ModuleType
from typing import Any

from ..command import Command


def members(group: str = "") -> list[str]:
    """The commands and groups directly in a group, by their last word."""
    names = os.listdir(os.path.join(__path__[0], group))
    return sorted(name.removesuffix(".py").replace("_", "-") for name in names if name[0].isalpha())


def is_group(name: str) -> bool:
    return os.path.isdir(os.path.join(__path__[0], name))


def command_names() -> list[str]:
    """As they are typed: `check`, `db query`."""
    return [
        full
        for name in members()
        for full in ([f"{name} {word}" for word in members(name)] if is_group(name) else [name])
    ]


def load_module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name.replace('-', '_').replace(' ', '.')}")


def load_command(name: str) -> Command[Any, Any]:
    return load_module(name).COMMAND
