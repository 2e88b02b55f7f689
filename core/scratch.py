"""Temporary folders that do not stay behind when nifra is killed."""

import tempfile
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .system import IS_WINDOWS


@contextmanager
def scratch_folder(purpose: str) -> Generator[Path]:
    folder = tempfile.TemporaryDirectory(prefix=f"nifra-{purpose}-", ignore_cleanup_errors=True)
    with ExitStack() as afterwards, folder as name:
        path = Path(name).resolve()
        if not IS_WINDOWS:
            from .system.watchdogs import remove_later

            afterwards.callback(remove_later(str(path)).kill)
        yield path
