"""Every command: each module here declares one, as `COMMAND`, and is imported only when needed."""

import os
from importlib import import_module
from typing import Any

from ..command import Command


def command_names() -> list[str]:
    files = (name for name in os.listdir(__path__[0]) if name.endswith(".py") and name[0] != "_")
    return sorted(name.removesuffix(".py").replace("_", "-") for name in files)


def load_command(name: str) -> Command[Any, Any]:
    return import_module(f"{__name__}.{name.replace('-', '_')}").COMMAND
