"""What outlasts core: builds, the components that were spawned, and approvals not yet used.

An approval is a row that the person's own process writes here. No message on the bus can give one.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ...core.errors import NifraError
from ..storage import agent_folder, explained, open_database
from .builds import Build, digest_of
from .wire import STARTED_BY, BusError, Record, ToolSpec, encode

_SCHEMA = """
CREATE TABLE IF NOT EXISTS builds (digest TEXT PRIMARY KEY, build BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS components (
    name TEXT PRIMARY KEY, digest TEXT NOT NULL, copies INTEGER NOT NULL, tools BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS approvals (sha256 TEXT PRIMARY KEY, expires REAL NOT NULL);
"""
_APPROVAL_SECONDS = 300
_UNUSED_BUILDS = 100


class Spawned(Record):
    name: str
    digest: str
    copies: int
    tools: list[ToolSpec]


class BusStore:
    def __init__(self, root: Path) -> None:
        self._path = agent_folder(root) / "bus.sqlite"
        with suppress(FileNotFoundError):
            # git gives no file this mode, so a store that came with a checkout starts nothing.
            if self._path.stat().st_mode & 0o077:
                raise NifraError(
                    f"{self._path} is open to others, so its approvals may not be yours.",
                    "Delete it. If you know that it is your own, give it mode 600 instead.",
                )
        self._database = open_database(root, "bus", _SCHEMA)

    def close(self) -> None:
        self._database.close()

    def keep_build(self, build: Build) -> str:
        """One that has passed the gate. Returns its digest."""
        encoded = build.encoded()
        self._write("INSERT OR REPLACE INTO builds VALUES (?, ?)", digest_of(encoded), encoded)
        self._write(
            "DELETE FROM builds WHERE rowid <= (SELECT max(rowid) FROM builds) - ?"
            " AND digest NOT IN (SELECT digest FROM components)",
            _UNUSED_BUILDS,
        )
        return digest_of(encoded)

    def build(self, digest: str) -> Build:
        """Only if it is still what the digest says."""
        query = "SELECT CAST(build AS BLOB) FROM builds WHERE digest = ?"
        if not (row := self._database.execute(query, [digest]).fetchone()):
            unknown = f"No build that passed has the digest `{digest[:64]}`. Build it first."
            raise BusError("unknown-build", unknown)
        if digest_of(row[0]) != digest:
            changed = "The stored source is not what was approved. Build and approve it again."
            raise BusError("not-approved", changed)
        return msgspec.json.decode(row[0], type=Build)

    def components(self) -> list[Spawned]:
        query = "SELECT name, digest, copies, tools FROM components ORDER BY name"
        with explained(self._path):
            return [
                Spawned(name, digest, copies, msgspec.json.decode(tools, type=list[ToolSpec]))
                for name, digest, copies, tools in self._database.execute(query)
            ]

    def record(self, spawned: Spawned) -> None:
        row = spawned.name, spawned.digest, spawned.copies, encode(spawned.tools)
        self._write("INSERT OR REPLACE INTO components VALUES (?, ?, ?, ?)", *row)

    def forget(self, name: str) -> None:
        if not self._write("DELETE FROM components WHERE name = ?", name):
            raise unknown_component(name)

    def approve(self, message: bytes) -> None:
        """Of exactly this call, once."""
        require_person()
        self._write("DELETE FROM approvals WHERE expires < ?", time.time())
        expires = time.time() + _APPROVAL_SECONDS
        self._write("INSERT OR REPLACE INTO approvals VALUES (?, ?)", digest_of(message), expires)

    def redeem(self, sha256: str) -> bool:
        statement = "DELETE FROM approvals WHERE sha256 = ? AND expires >= ?"
        return bool(self._write(statement, sha256, time.time()))

    def _write(self, statement: str, *values: object) -> int:
        with explained(self._path), self._database as database:
            return database.execute(statement, values).rowcount


def require_person() -> None:
    if starter := os.environ.get(STARTED_BY):
        raise BusError("not-approved", f"This was started by {starter}. Only a person approves.")


def unknown_component(name: str) -> BusError:
    unknown = f"There is no component `{name[:100]}`. `nifra bus status` lists them."
    return BusError("unknown-component", unknown)
