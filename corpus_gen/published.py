"""The files of built corpora, and a library that answers from them alone."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import msgspec

from ..core.errors import NifraError
from .declarations.built import BuiltDeclarations
from .declarations.records import Declaration
from .pages.records import Example, Section
from .search.index import Index
from .search.library import Library, summary_of

T = TypeVar("T")

FOLDER = "corpus"
_FORMAT = 1
_OPENING = b'{"generator":"nifra corpus build",'


class _Header(msgspec.Struct):
    version: int


class _File(_Header, Generic[T], rename="camel"):
    package: str
    package_version: str
    entries: list[T]


class Published(NamedTuple):
    library: Library
    declarations: BuiltDeclarations


def encode(package: str, version: str, entries: Sequence[object]) -> bytes:
    """One entry to a line, for the sake of diffs."""
    head = msgspec.json.encode(_File[object](_FORMAT, package, version, []))
    lines = b",\n".join(msgspec.json.encode(entry, order="deterministic") for entry in entries)
    return b"%s%s\n%s\n]}\n" % (_OPENING, head[1:-2], lines)


def is_corpus(content: bytes) -> bool:
    return _OPENING in content[:200]  # it may follow the mark of a merge conflict


def load(folders: Sequence[Path]) -> Published:
    index = Index(sqlite3.connect(":memory:", isolation_level=None))
    declarations: list[Declaration] = []
    for folder in folders:
        docs = _read(folder / "docs.json", _File[Section])
        if docs.package in index.shelves():
            raise NifraError(
                f"{folder} holds a second corpus of {docs.package}.", "Serve one version of it."
            )
        examples = _read(folder / "examples.json", _File[Example]).entries
        summary = summary_of(docs.package, docs.package_version, docs.entries)
        index.put(docs.package, b"", summary, [*docs.entries, *examples])
        declarations += _read(folder / "types.json", _File[Declaration]).entries
    return Published(Library(index), BuiltDeclarations(declarations))


def _read(path: Path, shape: type[T]) -> T:
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Header).version != _FORMAT:
            raise ValueError("another version of nifra wrote it")
        return msgspec.json.decode(data, type=shape)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise NifraError(
            f"{path} is not a built corpus: {getattr(error, 'strerror', error)}.",
            "Run `nifra corpus build`, or name the folder that it wrote with --corpus.",
        ) from None
