"""Where a framework's behaviour depends on its version."""

import re

from ..core.environment import installed_version
from ..core.files import Snapshot
from ..core.workspace import Workspace

_FIRST_LIVE_INCLUDE = (0, 137)
_PINNED = re.compile(
    rb'(?im)(?:^|["\'])fastapi(?:\[[^\]\n]*\])?(?: *== *|"\r?\nversion = ")(\d+\.\d+)'
)


def fastapi_copies_routes(workspace: Workspace, snapshot: Snapshot) -> bool:
    """Whether a route that is added to a router after `include_router` is lost.

    The project's own pin decides, else what is installed. With neither, the newest is assumed.
    """
    declarations = snapshot.ending_in(".lock", ".txt", "pyproject.toml")
    pins = (match[1].decode() for file in declarations for match in _PINNED.finditer(file.data))
    version = next(pins, None) or installed_version(workspace, "fastapi")
    numbers = tuple(map(int, re.findall(r"\d+", version or "")[:2]))
    return bool(numbers) and numbers < _FIRST_LIVE_INCLUDE
