"""Results kept under `.nifra/cache`. Whatever is stale, damaged or unwritable is computed again."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
import xxhash

from .atomic import write_atomically
from .files import digest_of
from .reading import read_bounded
from .system.files import changed_at

T = TypeVar("T")

STATE_FOLDER = ".nifra"
_CHECKSUM_BYTES = 16
_LARGEST_ENTRY = 2_000_000_000


def state_folder(root: Path) -> Path:
    """`.nifra/`, created with a .gitignore of its own."""
    folder = root / STATE_FOLDER
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        write_atomically(folder / ".gitignore", b"*\n", durable=False)
    return folder


def code_stamp(*folders: Path) -> bytes:
    """Changes when any Python file under the folders is replaced or edited."""
    stamps: list[tuple[str, int, int]] = []
    for top in folders:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            for name in names:
                if name.endswith(".py"):
                    status = os.stat(f"{folder}/{name}")
                    stamps.append((name, status.st_size, changed_at(status)))
    return digest_of([sys.version, sorted(stamps)])


@cache
def _own_stamp() -> bytes:
    package = Path(__file__).parent.parent
    return code_stamp(*(package / layer for layer in ("core", "analyzers", "fixes", "rules")))


class Cache:
    """One file per name, valid for one key and one build of nifra."""

    def __init__(self, root: Path, *, enabled: bool = True) -> None:
        self._root = root
        self.is_enabled = enabled

    def read(self, name: str, key: object, shape: type[T]) -> T | None:
        if not self.is_enabled:
            return None
        try:
            path = self._root / STATE_FOLDER / "cache" / name
            stored = memoryview(read_bounded(path, _LARGEST_ENTRY))
            payload = stored[_CHECKSUM_BYTES:]
            if bytes(stored[:_CHECKSUM_BYTES]) != _checksum(key, payload):
                return None
            return msgspec.msgpack.decode(payload, type=shape)
        except (OSError, msgspec.DecodeError):
            return None

    def write(self, name: str, key: object, value: object) -> None:
        if not self.is_enabled:
            return
        payload = msgspec.msgpack.encode(value)
        with suppress(OSError):
            folder = state_folder(self._root) / "cache"
            folder.mkdir(exist_ok=True, mode=0o700)
            write_atomically(folder / name, _checksum(key, payload) + payload, durable=False)

    def memo(self, name: str, key: object, shape: type[T], compute: Callable[[], T]) -> T:
        value = self.read(name, key, shape)
        if value is None:
            value = compute()
            self.write(name, key, value)
        return value


def _checksum(key: object, payload: bytes | memoryview) -> bytes:
    return digest_of([_own_stamp(), key, xxhash.xxh3_128_digest(payload)])
