"""What the project's environment holds, read from its metadata. Nothing is imported."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ...core.config import PYPROJECT
from ...core.environment import find_interpreter, folders_above, normalised
from ...core.errors import NifraError
from ...core.files import read_source
from ...core.lenient import text_at
from ...core.workspace import Workspace, repository_of

_MODULE_FILE = re.compile(r"^([\w/]+)(?:\.[\w-]+)?\.(?:py|so|pyd),", re.M)


def installed_folders(workspace: Workspace) -> dict[str, str]:
    """The `.dist-info` folder of each distribution, by its normalised name."""
    found: dict[str, str] = {}
    with suppress(NifraError, OSError, ValueError):
        for folder in find_interpreter(workspace).site_packages:
            for name in os.listdir(folder):
                if name.endswith(".dist-info") and name.isascii():
                    found.setdefault(normalised(name.partition("-")[0]), f"{folder}/{name}")
    return found


def enclosing_pyproject(root: Path) -> bytes:
    """The nearest one above the project in its repository, as a workspace's member has."""
    if repository_of(root) == root:
        return b""
    paths = (folder / PYPROJECT for folder in folders_above(root))
    return next((read_source(str(path), PYPROJECT).data for path in paths if path.exists()), b"")


def mentions(folder: str | None, package: str) -> bool:
    """A quick test before `modules_of`: a large distribution lists thousands of files."""
    listed = folder and (text_at(f"{folder}/top_level.txt") or text_at(f"{folder}/RECORD"))
    return listed is not None and package.partition(".")[0] in listed


def modules_of(folder: str) -> set[str]:
    """The outermost modules and regular packages: `google.cloud.storage`, never `google`."""
    files = set(_MODULE_FILE.findall(text_at(f"{folder}/RECORD")))
    modules: set[str] = set()
    for file in files:
        parts = file.split("/")
        depths = range(1, len(parts))
        depth = next((n for n in depths if "/".join([*parts[:n], "__init__"]) in files), None)
        modules.add(".".join(parts[:depth]))
    modules = {module for module in modules if not module.startswith("__editable__")}
    return modules or set(text_at(f"{folder}/top_level.txt").split())


def is_plugin(folder: str) -> bool:
    """Whether it has a command or another entry point, and so may be used without an import."""
    return bool(text_at(f"{folder}/entry_points.txt").strip())


def requirements_of(folder: str) -> set[str]:
    """What it needs, or can use through one of its extras."""
    names = re.findall(r"^Requires-Dist: *([\w.-]+)", text_at(f"{folder}/METADATA"), re.M)
    return {*map(normalised, names)}
