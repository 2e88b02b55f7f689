"""What the commands that set a project up have in common."""

import os
import shutil
import sysconfig
from pathlib import Path
from typing import Literal

from ..core.atomic import write_atomically
from ..core.diagnostics import Record
from ..core.errors import NifraError
from ..core.reading import read_bounded
from ..core.system import PROGRAM_SUFFIX
from ..core.workspace import repository_of

_PROGRAM = f"nifra{PROGRAM_SUFFIX}"


class FileChange(Record):
    file: str
    change: Literal["created", "extended", "updated", "unchanged"]


def own_program(folder: Path) -> str:
    """How to start this very nifra from `folder`. The name on PyPI is a stranger's.

    As portable as it can be, while it still works in a shell with no environment activated.
    """
    script = Path(sysconfig.get_path("scripts"), _PROGRAM)
    if not script.exists():  # after `pip install --user`
        script = Path(
            sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user")), _PROGRAM
        )
    if script.is_relative_to(repository_of(folder)):
        return Path(os.path.relpath(script, folder)).as_posix()
    found = shutil.which("nifra")
    is_linked = found and os.path.islink(found) and Path(found).resolve() == script.resolve()
    return "nifra" if is_linked else script.as_posix()


def read_text(path: Path) -> str:
    try:
        return read_bounded(path).decode() if path.exists() else ""
    except (OSError, ValueError) as error:
        raise NifraError(
            f"{path.name} cannot be read: {error}", "Make it readable, and save it as UTF-8."
        ) from None


def write_change(root: Path, path: Path, old: str, new: str) -> FileChange:
    name = Path(os.path.relpath(path, root)).as_posix()
    if new == old:
        return FileChange(name, "unchanged")
    change = "extended" if path.exists() else "created"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, new.encode())
    except OSError as error:
        raise NifraError(
            f"{name} cannot be written: {error.strerror}.",
            "Make its folder writable, and check the free space.",
        ) from None
    return FileChange(name, change)


def describe_change(entry: FileChange) -> str:
    is_new = entry.change != "unchanged"
    return f"{entry.change.capitalize()} {entry.file}." if is_new else f"{entry.file} is set up."
