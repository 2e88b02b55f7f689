"""What a run looked at on disk, and whether all of it is still the same."""

import os
import stat
from collections.abc import Iterable, Set
from pathlib import Path

import msgspec
import xxhash

from ...core.files import Snapshot, SourceFile, digest_of
from ...core.stamps import ABSENT, Stamp, is_settled, stamp_of

_IMPORTABLE = (".py", ".pyi", ".pyd", ".so", ".dylib", ".pth", ".typed", ".zip", ".egg", ".jar")


class Trace(msgspec.Struct):
    """Written by launch.cjs."""

    read: dict[str, bool]  # whether the file could be read
    listed: dict[str, list[str]]  # a name ends in a slash unless it is a plain file
    kinds: dict[str, str]
    complaints: list[str]
    unstable: bool  # the same question had two answers


class Inputs(msgspec.Struct):
    stamps: dict[str, Stamp]
    listings: dict[str, tuple[Stamp | None, bytes]] = {}
    kinds: dict[str, str] = {}

    def unchanged(self) -> bool:
        return (
            all(stamp_of(path) == stamp for path, stamp in self.stamps.items())
            and all(_kind_of(path) == kind for path, kind in self.kinds.items())
            and all(
                stamp_of(path) == stamp or _listing(_names_in(path)) == listing
                for path, (stamp, listing) in self.listings.items()
            )
        )

    def joined(self, later: "Inputs") -> "Inputs":
        """The earlier answer stands, since pyright may still rely on it."""
        return Inputs(
            later.stamps | self.stamps, later.listings | self.listings, later.kinds | self.kinds
        )

    def accept(self, added: Set[str], removed: Set[str]) -> None:
        """These files have come and gone: `unchanged` is to ask only about the rest."""
        for path in added | removed:
            self.stamps.pop(path, None)
            self.kinds.pop(path, None)
        for folder in {*map(os.path.dirname, added | removed)} & self.listings.keys():
            names = _names_in(folder)
            before = {name for name in names if os.path.join(folder, name) not in added}
            before |= {name for at, name in map(os.path.split, removed) if at == folder}
            if _listing(before) == self.listings[folder][1]:
                self.listings[folder] = (None, _listing(names))


def absolute(root: Path, path: str) -> str:
    """A snapshot's path, as a trace has it."""
    return os.path.join(root, path.replace("/", os.sep))


def stamped(paths: Iterable[str], started: int) -> Inputs | None:
    """None when one of the files may have changed since the run started."""
    stamps = {path: stamp_of(path) for path in paths}
    return Inputs(stamps) if all(is_settled(stamp, started) for stamp in stamps.values()) else None


def traced(
    trace: Trace, started: int, root: Path, snapshot: Snapshot, ignored: tuple[str, ...]
) -> Inputs | None:
    """None when the run may have seen something other than what is on disk and in the snapshot."""
    read = {path: worked for path, worked in trace.read.items() if not path.startswith(ignored)}
    inputs = stamped(read, started)
    if inputs is None or trace.unstable:
        return None
    if any(worked and inputs.stamps[path] == ABSENT for path, worked in read.items()):
        return None
    for file in snapshot.files.values():
        path = absolute(root, file.path)
        if read.get(path) and not file.problem:
            if _content_digest(path) != file.digest or stamp_of(path) != inputs.stamps[path]:
                return None
            del inputs.stamps[path]  # the key holds its content, so a mere touch costs nothing
    for path, names in trace.listed.items():
        if not path.startswith(ignored):
            stamp = stamp_of(path)
            trusted = stamp != ABSENT and is_settled(stamp, started)
            inputs.listings[path] = (stamp if trusted else None, _listing(names))
    inputs.kinds = {
        path: kind
        for path, kind in trace.kinds.items()
        if path not in read and not path.startswith(ignored) and not _is_hidden_state(path)
    }
    return inputs


def is_as_read(path: str, file: SourceFile, started: int) -> bool:
    """Whether the disk has held the snapshot's content ever since the run started."""
    return _content_digest(path) == file.digest and is_settled(stamp_of(path), started)


def _content_digest(path: str) -> bytes:
    try:
        return xxhash.xxh3_128_digest(Path(path).read_bytes())
    except OSError:
        return b""


def _kind_of(path: str) -> str:
    try:
        return "folder" if stat.S_ISDIR(os.stat(path).st_mode) else "file"
    except OSError:
        return ""


def _names_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [e.name + ("" if e.is_file(follow_symlinks=False) else "/") for e in entries]
    except OSError:
        return ["/"]  # like no folder that can be listed


def _listing(names: Iterable[str]) -> bytes:
    """Leaves out what cannot affect an import, so that a log file or a cache costs no new run."""
    kept = (n for n in names if n.endswith(("/", *_IMPORTABLE)) and not _is_hidden_state(n))
    return digest_of(sorted(map(os.fsencode, kept)))


def _is_hidden_state(path: str) -> bool:
    name = os.path.basename(path.rstrip("/"))
    return name in (".nifra", "__pycache__") or (name.startswith(".") and name.endswith("_cache"))
