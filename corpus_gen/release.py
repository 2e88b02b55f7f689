"""A package's corpora and its llms.txt, as the bytes that belong in its repository."""

import os
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from ..core.atomic import write_atomically
from ..core.diagnostics import Record
from ..core.errors import NifraError
from ..core.lifetime import Cancellation
from ..core.redaction import Redactor
from ..core.walks import with_texts
from . import published
from .declarations.environment import Environment
from .declarations.records import Declaration
from .gate import Gate
from .llms import MARK, llms_text
from .packages import Packages
from .pages.records import Example, Snippet
from .pages.sources import corpus_of, is_own_checkout, own_corpus
from .store import Store

LLMS = "llms.txt"


class Remark(Record):
    """About one example."""

    file: str
    line: int
    message: str
    code: str = ""


class Release(NamedTuple):
    package: str
    version: str
    files: dict[Path, bytes]
    counts: dict[str, int]
    failures: list[Remark]
    skipped: list[Remark]


def make_release(
    packages: Packages, store: Store, folder: Path, cancellation: Cancellation
) -> Release:
    project, root = packages.project, packages.workspace.root
    types = Environment(packages, store).public(project)
    redactor = Redactor()  # by shape alone, since .env files differ between computers
    corpus = own_corpus() if is_own_checkout(project) else corpus_of(project, types, redactor.code)
    store.progress("Checking the examples with pyright", 0, 0)
    examples, failures, skipped = _judged(corpus.snippets, Gate(packages, cancellation))
    # Without lines, a corpus changes only when what it says does.
    parts = {
        "types": [_published(each, redactor) for each in types],
        "examples": [replace(each, line=0) for each in examples],
        "docs": [replace(each, line=0) for each in corpus.sections],
    }
    files = {
        folder / f"{part}.json": published.encode(project.name, project.version, entries)
        for part, entries in parts.items()
    }
    place = Path(os.path.relpath(folder, root)).as_posix()
    files[root / LLMS] = llms_text(project, corpus.sections, examples, place).encode()
    counts = {part: len(entries) for part, entries in parts.items()}
    return Release(project.name, project.version, files, counts, failures, skipped)


def _published(declaration: Declaration, redactor: Redactor) -> Declaration:
    plain = msgspec.to_builtins(replace(declaration, line=0))
    return msgspec.convert(with_texts(plain, redactor.code), Declaration)


def _judged(
    snippets: list[Snippet], gate: Gate
) -> tuple[list[Example], list[Remark], list[Remark]]:
    def remark(snippet: Snippet, message: str, code: str = "") -> Remark:
        return Remark(snippet.example.source, snippet.example.line, message, code)

    skipped = [remark(each, each.skip) for each in snippets if each.skip]
    failures = [
        remark(each, "Its skip marker gives no reason.") for each in snippets if each.skip == ""
    ]
    held = [each for each in snippets if each.skip is None]
    examples: list[Example] = []
    for snippet, rejection in zip(held, gate.judge([each.example for each in held]), strict=True):
        if rejection:
            failures.append(remark(snippet, *rejection))
        elif snippet.may_be_served:
            versions = gate.versions_for(snippet.example)
            examples.append(replace(snippet.example, checked_with=versions))
    return examples, sorted(failures, key=lambda each: (each.file, each.line)), skipped


def outdated(release: Release) -> list[Path]:
    """git may have changed a file's line ends."""
    return [path for path, data in release.files.items() if _content(path) != data]


def write_files(release: Release, paths: list[Path]) -> None:
    for path in paths:
        content = _content(path)
        if path.is_symlink() or (content and not (published.is_corpus(content) or MARK in content)):
            raise NifraError(
                f"{path} is a link, or is not from `nifra corpus build`. Nothing was written.",
                "Move it away, and build again.",
            )
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, release.files[path])
    except OSError as error:
        raise NifraError(
            f"The corpora cannot be written: {error}", "Choose a writable folder with --out."
        ) from None


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes().replace(b"\r\n", b"\n")
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise NifraError(f"{path} cannot be read: {error}", "Move it away.") from None
