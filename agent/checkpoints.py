"""The project's files at a moment, stored by content. git is never run, so it is never touched."""

import hashlib
import os
import sqlite3
import stat
import threading
import time
import zlib
from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from ..core.atomic import write_atomically
from ..core.cache import STATE_FOLDER
from ..core.errors import NifraError
from ..core.files import NEVER_SOURCE, is_environment, unignored
from .protocol import Id
from .storage import explained, new_id, open_database

MAX_FILE_BYTES = 20_000_000
_SETTLED_NANOSECONDS = 2 * 10**9  # a coarse clock may give two quick writes the same time
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS checkpoints (id TEXT PRIMARY KEY, tree TEXT NOT NULL);
"""


class Entry(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    mode: int
    is_kept: bool = True  # not where it is too large or unreadable; the digest is then its stamp
    is_ignored: bool = False


Tree = dict[str, Entry | None]
"""By `stored_name`. None says that the file is known not to be there."""


class Change(msgspec.Struct):
    """A turn or a restore, between two checkpoints."""

    before: Id
    after: Id | None = None


def differing(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def stored_name(path: str) -> str:
    """JSON cannot hold a name that is not UTF-8."""
    return quote(os.fsencode(path))


def file_name(stored: str) -> str:
    return unquote(stored, errors="surrogateescape")


class Checkpoints:
    """Its methods block, and may be called from any thread."""

    def __init__(self, root: Path, always: Collection[str] = ()) -> None:
        """`always` names files that count even where git ignores them."""
        self.root = root
        self._always = always
        self._known: dict[str, tuple[object, Entry]] = {}
        self._lock = threading.Lock()
        self._database = open_database(root, "checkpoints", _SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def scan(self, also: Iterable[str] = ()) -> Tree:
        """The files that git does not ignore, and those of `also`, with their contents stored."""
        tree: Tree = {}
        with self._open() as database:
            seen = self._paths()
            for path in seen.union(map(file_name, also), self._always):
                if entry := self._entry(database, path):
                    ignored = path not in seen and msgspec.structs.replace(entry, is_ignored=True)
                    tree[stored_name(path)] = ignored or entry
        return tree

    def take(self, tree: Tree) -> Id:
        listing = msgspec.json.encode(tree, order="deterministic")
        checkpoint = new_id("c")
        with self._open() as database:
            row = checkpoint, _keep(database, listing)
            database.execute("INSERT INTO checkpoints VALUES (?, ?)", row)
        return checkpoint

    def tree(self, checkpoint: str) -> Tree:
        return msgspec.json.decode(self._blob(self._tree_digest(checkpoint)), type=Tree)

    def content(self, entry: Entry | None) -> bytes | None:
        return self._blob(entry.digest) if entry and entry.is_kept else None

    def write(self, wanted: Tree) -> None:
        """Removals come first, since a folder may stand where a file was."""
        for name, entry in sorted(wanted.items(), key=lambda item: item[1] is not None):
            path = self.root / file_name(name)
            if not path.parent.resolve().is_relative_to(self.root):
                raise NifraError(f"{path.parent} leads out of the project.", "Remove that link.")
            data = self.content(entry)
            if entry is None or data is None:
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    os.removedirs(path.parent)  # it stops at the root, which holds .nifra
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink() or stat.S_ISLNK(entry.mode):
                path.unlink(missing_ok=True)
            if stat.S_ISLNK(entry.mode):
                path.symlink_to(os.fsdecode(data))
            else:
                write_atomically(path, data)
                path.chmod(stat.S_IMODE(entry.mode))

    def _paths(self) -> set[str]:
        def is_foreign(path: Path) -> bool:
            is_state = path.name in (".git", STATE_FOLDER) or path.name in NEVER_SOURCE
            return is_state or (os.path.isdir(path) and is_environment(path))

        start = len(str(self.root).rstrip(os.sep)) + 1
        walked = unignored(self.root, (), is_foreign, hidden=True)
        return {str(path)[start:].replace(os.sep, "/") for path in walked}

    def _entry(self, database: sqlite3.Connection, path: str) -> Entry | None:
        file = os.path.join(self.root, path)
        try:
            status = os.lstat(file)
        except OSError:
            return None
        is_link = stat.S_ISLNK(status.st_mode)
        if not (is_link or stat.S_ISREG(status.st_mode)):
            return None
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        known = self._known.get(path)
        if known and known[0] == stamp:
            return known[1]
        entry = Entry(repr(stamp[:2]), status.st_mode, is_kept=False)
        if status.st_size <= MAX_FILE_BYTES:
            with suppress(OSError):
                data = os.fsencode(os.readlink(file)) if is_link else Path(file).read_bytes()
                entry = Entry(_keep(database, data), status.st_mode)
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS:
            self._known[path] = stamp, entry
        return entry

    def _tree_digest(self, checkpoint: str) -> str:
        return self._one("SELECT tree FROM checkpoints WHERE id = ?", checkpoint)

    def _blob(self, digest: str) -> bytes:
        return zlib.decompress(self._one("SELECT data FROM blobs WHERE digest = ?", digest))

    def _one(self, query: str, key: str) -> Any:
        with self._open() as database:
            row = database.execute(query, [key]).fetchone()
        if not row:
            raise NifraError(
                "A checkpoint is missing from .nifra/agent/checkpoints.sqlite.",
                "Put that file back, or start a new session.",
            )
        return row[0]

    @contextmanager
    def _open(self) -> Generator[sqlite3.Connection]:
        with self._lock, explained(self.root):
            try:
                with self._database:
                    yield self._database
            except BaseException:
                self._known.clear()  # their contents were rolled back
                raise


def _keep(database: sqlite3.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()[:32]
    if not database.execute("SELECT 1 FROM blobs WHERE digest = ?", [digest]).fetchone():
        row = digest, zlib.compress(data, 1)
        database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", row)
    return digest
