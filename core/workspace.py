"""The project that a command works on: its folder and its config."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .config import CONFIG_FILE, PYPROJECT, Config, load_config, read_toml, table_at
from .errors import NifraError
from .ignoring import unignored

_OWN_FILES = (CONFIG_FILE, "nifra.baseline.json", "capabilities.lock.json", "nifra.manifest.json")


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
    """A member with nothing of nifra's belongs to the folder above whose config names its app.

    Taken alone, it would be checked without that policy and baseline.
    """
    top = repository_of(folder)
    with suppress(NifraError, OSError, ValueError):  # each is reported where the folder is used
        for above in (folder, *folder.parents):
            if not above.is_relative_to(top):
                break
            if _is_set_up(above):
                return above if above != folder and _has_app_in(above, folder) else folder
    return folder


def _is_set_up(folder: Path) -> bool:
    has_file = any(os.path.exists(folder / name) for name in _OWN_FILES)
    return has_file or "nifra" in table_at(read_toml(folder / PYPROJECT), "tool")


def _has_app_in(root: Path, member: Path) -> bool:
    """The project must read the member's module, and no other of that name."""
    config = load_config(root)
    module = (config.app or "").partition(":")[0].replace(".", "/")
    endings = f"/{module}.py", f"/{module}/__init__.py"
    own = {Path(f"{member}{start}{end}") for start in ("", "/src") for end in endings}
    if not (module and any(map(os.path.isfile, own))):
        return False
    files = unignored(root, config.exclude, lambda _: False)
    found = {path for path in files if path.as_posix().endswith(endings)}
    rivals = (path.as_posix().removesuffix(end) for path in found - own for end in endings)
    return bool(found & own) and not any(map(_starts_imports, rivals))


def _starts_imports(folder: str) -> bool:
    return os.path.isdir(folder) and not os.path.exists(f"{folder}/__init__.py")


def _nearest_root(start: Path) -> Path:
    for folder in (start, *start.parents):
        if has_config(folder):
            return owner_of(folder)
        if (folder / ".git").exists():
            break  # a config above the repository belongs to another project
    return start
