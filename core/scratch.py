"""Temporary folders that do not stay behind when nifra is killed."""

import tempfile
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .cache import state_folder
from .system import IS_WINDOWS


@contextmanager
def scratch_folder(purpose: str, *, near: Path | None = None) -> Generator[Path]:
    """`near` is a project to which a relative path must lead: none does from another drive."""
    is_apart = near and near.drive.lower() != Path(tempfile.gettempdir()).drive.lower()
    folder = tempfile.TemporaryDirectory(
        prefix=f"nifra-{purpose}-",
        dir=state_folder(near) if near and is_apart else None,
        ignore_cleanup_errors=True,
    )
    with ExitStack() as afterwards, folder as name:
        path = Path(name).resolve()
        if not IS_WINDOWS:
            from .system.watchdogs import remove_later

            afterwards.callback(remove_later(str(path)).kill)
        yield path
