"""The files of a project's bus, under .nifra/agent/bus, and whether its core is alive."""

from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from ...core.atomic import write_atomically
from ...core.system import require_posix
from ..storage import agent_folder, explained
from .wire import Address


class Running(Address, kw_only=True):
    """What `address.json` holds."""

    is_daemon: bool


class Place:
    def __init__(self, root: Path) -> None:
        require_posix("The bus")
        self.root = root
        self.folder = agent_folder(root) / "bus"
        self.address = self.folder / "address.json"
        self.results = self.folder / "results"
        self.unpacked = self.folder / "run"
        self.log = self.folder / "core.log"
        with explained(self.folder):
            for folder in (self.folder, self.results):
                folder.mkdir(mode=0o700, exist_ok=True)

    def core_lock(self) -> BaseFileLock:
        """Core holds it, and the system lets go of it however core ends."""
        return FileLock(self.folder / "core.lock", thread_local=False)

    def door(self) -> BaseFileLock:
        """Held to look for core or to start it, so that one who looks is not taken for core."""
        return FileLock(self.folder / "door.lock")

    def is_held(self) -> bool:
        """With the door held."""
        try:
            with self.core_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    def running(self) -> Running | None:
        with self.door():
            return self.published() if self.is_held() else None

    def published(self) -> Running | None:
        try:
            return msgspec.json.decode(self.address.read_bytes(), type=Running)
        except (OSError, msgspec.DecodeError):
            return None


def write_privately(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)
    path.touch(mode=0o600)
    write_atomically(path, data, durable=False)
