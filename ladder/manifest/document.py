"""nifra.manifest.json: its shape, its hash and its text."""

import hashlib
from pathlib import Path

import msgspec

from ...analyzers.contracts.model import Contract, Schema
from ...analyzers.openapi_files import MANIFEST
from ...core.committed import CommittedFile
from ...core.diagnostics import Record
from ...core.errors import NifraError

EMIT = "nifra manifest emit"


class Entry(Record, forbid_unknown_fields=True):
    method: str
    path: str
    app: str = ""  # only where the project has several
    conditional: bool = False
    evidence: list[str] = []
    effects: list[str] = []
    contract: Contract = msgspec.field(default_factory=Contract)

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    hash: str
    routes: list[Entry]
    schemas: dict[str, Schema]


FILE = CommittedFile(MANIFEST, 1, Manifest, EMIT)


def sealed(routes: list[Entry], schemas: dict[str, Schema]) -> Manifest:
    """The hash is of the content, so a formatter or other line ends do not disturb it."""
    content = msgspec.json.encode([msgspec.to_builtins(routes), schemas], order="sorted")
    return Manifest(FILE.version, f"sha256:{hashlib.sha256(content).hexdigest()}", routes, schemas)


def text_of(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest, order="deterministic")) + b"\n"


def committed_manifest(root: Path) -> Manifest:
    manifest = FILE.read(root)
    if manifest is None:
        raise NifraError(f"There is no {MANIFEST}.", f"Run `{EMIT}`, and commit the file.")
    return unedited(manifest, MANIFEST)


def unedited(manifest: Manifest, source: str) -> Manifest:
    if manifest.hash != sealed(manifest.routes, manifest.schemas).hash:
        raise NifraError(
            f"{source} was edited or merged: its hash does not match its content.",
            f"Restore it from version control, or run `{EMIT}` and review the result.",
        )
    return manifest
