"""What the project's environment holds, read from its metadata. Nothing is imported."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ...core.config import PYPROJECT
from ...core.environment import find_interpreter, folders_above
from ...core.errors import NifraError
from ...core.files import read_source
from ...core.workspace import Workspace, repository_of

_MODULE_FILE = re.compile(r"^([\w/]+)(?:\.[\w-]+)?\.(?:py|so|pyd),", re.M)


def normalised(name: str) -> str:
    return name.replace("_", "-").replace(".", "-").lower()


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
    top = package.partition(".")[0]
    return folder is not None and top in (_text(folder, "top_level.txt") or _text(folder, "RECORD"))


def modules_of(folder: str) -> set[str]:
    """The outermost modules and regular packages: `google.cloud.storage`, never `google`."""
    files = set(_MODULE_FILE.findall(_text(folder, "RECORD")))
    modules: set[str] = set()
    for file in files:
        parts = file.split("/")
        depths = range(1, len(parts))
        depth = next((n for n in depths if "/".join([*parts[:n], "__init__"]) in files), None)
        modules.add(".".join(parts[:depth]))
    modules = {module for module in modules if not module.startswith("__editable__")}
    return modules or set(_text(folder, "top_level.txt").split())


def is_plugin(folder: str) -> bool:
    """Whether it has a command or another entry point, and so may be used without an import."""
    return bool(_text(folder, "entry_points.txt").strip())


def requirements_of(folder: str) -> set[str]:
    """What it needs, or can use through one of its extras."""
    names = re.findall(r"^Requires-Dist: *([\w.-]+)", _text(folder, "METADATA"), re.M)
    return {*map(normalised, names)}


def _text(folder: str, name: str) -> str:
    try:
        return Path(folder, name).read_text("utf-8", "replace")
    except OSError:
        return ""
