"""The project that a command works on: its folder and its config."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .config import CONFIG_FILE, PYPROJECT, Config, load_config
from .errors import NifraError


class Workspace(NamedTuple):
    root: Path
    config: Config


def open_workspace(folder: Path | None = None) -> Workspace:
    root = find_root(folder)
    return Workspace(root, load_config(root))


def find_root(folder: Path | None) -> Path:
    """`folder` itself; or else the nearest folder with a config, or the current one."""
    if folder is None:
        return _nearest_root(Path.cwd())
    if not folder.is_dir():
        raise NifraError(f"{folder} is not a folder.", "Name the project's folder with -C.")
    return folder.resolve()


def repository_of(root: Path) -> Path:
    """The top of the git checkout that holds the project; without one, the project itself."""
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)


def has_config(folder: Path) -> bool:
    return os.path.isfile(folder / CONFIG_FILE) or os.path.isfile(folder / PYPROJECT)


def owner_of(folder: Path) -> Path:
    """A member with no nifra config belongs to the folder above whose config names its app.

    Taken alone, it would be checked without that policy and baseline.
    """
    top = repository_of(folder)
    with suppress(NifraError):  # a broken config is reported where it is used
        for above in (folder, *folder.parents):
            if not above.is_relative_to(top):
                break
            if (config := load_config(above)) != Config() or (above / CONFIG_FILE).exists():
                return above if _holds_app(folder, config.app or "") else folder
    return folder


def _holds_app(folder: Path, reference: str) -> bool:
    module = reference.partition(":")[0].replace(".", "/")
    return bool(module) and any(
        os.path.isfile(folder / start / f"{module}{end}")
        for start in ("", "src")
        for end in (".py", "/__init__.py")
    )


def _nearest_root(start: Path) -> Path:
    for folder in (start, *start.parents):
        if has_config(folder):
            return owner_of(folder)
        if (folder / ".git").exists():
            break  # a config above the repository belongs to another project
    return start
