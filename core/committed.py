"""The versioned JSON files that users commit: the baseline, the lockfile and the manifest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import msgspec

from .atomic import write_atomically
from .errors import NifraError
from .reading import decode_marked, read_bounded

MAX_BYTES = 100_000_000
T = TypeVar("T")


class _Versioned(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


@dataclass(frozen=True)
class CommittedFile(Generic[T]):
    name: str
    version: int
    shape: type[T]
    written_by: str  # the command

    @property
    def remedy(self) -> str:
        return f"Restore it from version control, or delete it and run `{self.written_by}`."

    def read(self, root: Path) -> T | None:
        """None where the project has none."""
        try:
            return self.decode(read_bounded(root / self.name, MAX_BYTES))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise NifraError(
                f"{self.name} cannot be read: {error.strerror}.", self.remedy
            ) from None

    def decode(self, data: bytes, source: str = "") -> T:
        source = source or self.name
        try:
            text = decode_marked(data)
            version = msgspec.json.decode(text, type=_Versioned).version
            if version > self.version:
                raise NewerVersion(
                    f"{source} has version {version}; this nifra reads version {self.version}.",
                    "Upgrade nifra.",
                )
            return msgspec.json.decode(text, type=self.shape)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise NifraError(f"{source} cannot be read: {error}", self.remedy) from None

    def write(self, root: Path, data: bytes) -> None:
        """A damaged file is replaced, but never one that a later nifra wrote."""
        try:
            self.read(root)
        except NewerVersion:
            raise
        except NifraError:
            pass
        try:
            write_atomically(root / self.name, data)
        except OSError as error:
            raise NifraError(
                f"{self.name} cannot be written: {error.strerror}.",
                "Make the project's folder writable, and check the free space.",
            ) from None

    def one_entry_a_line(self, key: str, entries: Iterable[object]) -> bytes:
        """The file's text, in a form in which branches merge."""
        encoded = (msgspec.json.format(msgspec.json.encode(entry), indent=0) for entry in entries)
        rows = b",".join(b"\n    " + entry for entry in encoded)
        return b'{\n  "version": %d,\n  "%s": [%s\n  ]\n}\n' % (self.version, key.encode(), rows)


class NewerVersion(NifraError):
    pass
