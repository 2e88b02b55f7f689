"""The project's files at a moment, stored by content. Nothing of git's is written."""

import hashlib
import os
import sqlite3
import stat
import threading
import time
import zlib
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from ..core.cache import STATE_FOLDER
from ..core.errors import NifraError
from ..core.files import NEVER_SOURCE, is_environment, unignored
from ..core.git import tracked_but_ignored
from .protocol import Id
from .secrecy import encodable, is_secret_file
from .storage import explained, new_id, open_database

MAX_FILE_BYTES = 20_000_000
_SETTLED_NANOSECONDS = 2 * 10**9  # a coarse clock may give two quick writes the same time
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS checkpoints (
    id TEXT PRIMARY KEY, tree TEXT NOT NULL, rest TEXT NOT NULL
);
"""


class Entry(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    mode: int
    is_kept: bool = True  # not if it is too large, unreadable or secret; the digest is then a stamp
    is_ignored: bool = False


Tree = dict[str, Entry | None]
"""By `stored_name`. None says that the file is known not to be there."""


class Change(msgspec.Struct):
    """A turn or a restore, between two checkpoints."""

    before: Id
    after: Id | None = None
    doubtful: list[str] = []
    """Files that changed after a killed host was last heard of, and so perhaps by a person."""


class Rest(msgspec.Struct):
    """What else was there, by `stored_name`. It is not the agent's, if it comes into view later."""

    ignored: set[str] = set()
    """The topmost files and folders that were left out."""
    empty_folders: set[str] = set()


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
        """`always` names files that count, in any folder, even where git ignores them."""
        self.root = root
        self._always = always
        self._known: dict[str, tuple[object, Entry]] = {}
        self._lock = threading.Lock()
        self._database = open_database(root, "checkpoints", _SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    def begin(self, also: Iterable[str] = ()) -> Id:
        """A checkpoint before a change."""
        with suppress(NifraError):  # there may be no repository, or no git
            also = [*also, *map(stored_name, tracked_but_ignored(self.root))]
        return self.take(*self._scan(also))

    def scan(self, also: Iterable[str] = ()) -> Tree:
        """The files that git does not ignore, and those of `also`, with their contents stored."""
        return self._scan(also)[0]

    def take(self, tree: Tree, rest: Rest | None = None) -> Id:
        parts = (msgspec.json.encode(p, order="deterministic") for p in (tree, rest or Rest()))
        checkpoint = new_id("c")
        with self._open() as database:
            row = checkpoint, *(_keep(database, part) for part in parts)
            database.execute("INSERT INTO checkpoints VALUES (?, ?, ?)", row)
        return checkpoint

    def tree(self, checkpoint: str) -> Tree:
        digest = self._one("SELECT tree FROM checkpoints WHERE id = ?", checkpoint)
        return msgspec.json.decode(self._blob(digest), type=Tree)

    def rest(self, checkpoint: str) -> Rest:
        digest = self._one("SELECT rest FROM checkpoints WHERE id = ?", checkpoint)
        return msgspec.json.decode(self._blob(digest), type=Rest)

    def content(self, entry: Entry | None) -> bytes | None:
        return self._blob(entry.digest) if entry and entry.is_kept else None

    def _scan(self, also: Iterable[str]) -> tuple[Tree, Rest]:
        tree: Tree = {}
        with self._open() as database:
            seen, ignored, empty = _survey(self.root)
            wanted = {path for path in ignored if path.rpartition("/")[2] in self._always}
            for path in seen.union(map(file_name, also), wanted):
                is_seen = path in seen
                if not is_seen and is_behind_link(self.root / path):
                    continue
                if entry := self._entry(database, path):
                    hidden = not is_seen and msgspec.structs.replace(entry, is_ignored=True)
                    tree[stored_name(path)] = hidden or entry
        return tree, Rest({*map(stored_name, ignored)}, {*map(stored_name, empty)})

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
        if is_link or (status.st_size <= MAX_FILE_BYTES and not is_secret_file(Path(path).name)):
            with suppress(OSError):
                data = os.fsencode(os.readlink(file)) if is_link else Path(file).read_bytes()
                entry = Entry(_keep(database, data), status.st_mode)
        if time.time_ns() - status.st_ctime_ns > _SETTLED_NANOSECONDS:
            self._known[path] = stamp, entry
        return entry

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


def is_behind_link(path: Path) -> bool:
    return Path(os.path.realpath(path.parent)) != path.parent


def _survey(root: Path) -> tuple[set[str], set[str], set[str]]:
    """The files in view, the topmost paths that are not, and the empty folders."""

    def is_foreign(path: Path) -> bool:
        is_state = path.name in (".git", STATE_FOLDER) or path.name in NEVER_SOURCE
        return is_state or (os.path.isdir(path) and is_environment(path))

    start = len(str(root).rstrip(os.sep)) + 1
    found = unignored(root, (), is_foreign, hidden=True)
    walked = {str(path)[start:].replace(os.sep, "/") for path in found}
    seen, ignored, empty, folders = set[str](), set[str](), set[str](), [""]
    while folders:
        folder = folders.pop()
        if not (entries := [*_listed(root / folder)]):
            empty.add(folder)
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            # The walker passes over a path that is not UTF-8.
            if path not in walked and (encodable(path) == path or is_foreign(Path(entry))):
                ignored.add(path)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(path)
            else:
                seen.add(path)
    return seen, ignored, empty


def _listed(folder: Path) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        yield from entries


def _keep(database: sqlite3.Connection, data: bytes) -> str:
    digest = hashlib.sha256(data).hexdigest()[:32]
    if not database.execute("SELECT 1 FROM blobs WHERE digest = ?", [digest]).fetchone():
        row = digest, zlib.compress(data, 1)
        database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?)", row)
    return digest
