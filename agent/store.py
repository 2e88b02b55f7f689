"""Sessions and their events, stored as they happen."""

import sqlite3
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from ..core.errors import NifraError
from .checkpoints import Change, Tree
from .protocol import AnyEvent, Id, decode_event
from .storage import agent_folder, explained, new_id, open_database
from .summaries import SessionSummary

_SCHEMA = """
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, record BLOB NOT NULL, state BLOB);
CREATE TABLE IF NOT EXISTS events (
    session TEXT NOT NULL, seq INTEGER NOT NULL, event BLOB NOT NULL, UNIQUE (session, seq)
);
"""
_PAGE = 500


class SessionRecord(msgspec.Struct, rename="camel"):
    id: Id
    backend: str
    created_at: float
    updated_at: float
    title: str = ""
    turns: int = 0
    forked_from: Id | None = None
    has_borrowed_state: bool = False
    changes: list[Change] = []
    running_turn: Id | None = None
    """Set in a session that nobody holds only if its host was killed."""
    unapproved: Tree = {}
    """What the files were, by which a turn weakened a gate. Later turns are judged by this."""
    notice: str = ""
    """For the agent, with the next message."""

    @property
    def summary(self) -> SessionSummary:
        return SessionSummary(
            self.id, self.backend, self.updated_at, self.turns, self.title, self.forked_from
        )


class Store:
    """It is used on the event loop: a statement waits for no disk, and a thread would let an
    event be stored after the tool that it approves, or out of order.
    """

    def __init__(self, root: Path) -> None:
        self._database = open_database(root, "sessions", _SCHEMA)
        self._folder = agent_folder(root)

    def close(self) -> None:
        self._database.close()

    def create(self, backend: str) -> SessionRecord:
        record = SessionRecord(new_id("s"), backend, time.time(), time.time())
        self._write("INSERT INTO sessions VALUES (?, ?, NULL)", record.id, _encode(record))
        return record

    def fork(self, parent: SessionRecord) -> SessionRecord:
        """A session that has the parent's past: its events, state and checkpoints."""
        record = msgspec.structs.replace(
            parent, id=new_id("s"), forked_from=parent.id, has_borrowed_state=True
        )
        record.created_at = record.updated_at = time.time()
        copies = (
            (record.id, event.seq, _encode(msgspec.structs.replace(event, session_id=record.id)))
            for event in self.events(parent.id)
        )
        with self._open() as database:
            row = record.id, _encode(record), self.state(parent.id)
            database.execute("INSERT INTO sessions VALUES (?, ?, ?)", row)
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", copies)
        return record

    def sessions(self) -> list[SessionRecord]:
        """The one last used comes first."""
        rows = self._rows("SELECT record FROM sessions")
        records = [msgspec.json.decode(row, type=SessionRecord) for (row,) in rows]
        return sorted(records, key=lambda record: -record.updated_at)

    def find(self, session: str) -> SessionRecord:
        """By its id, or `last`."""
        for record in self.sessions():
            if session in (record.id, "last"):
                return record
        raise NifraError(
            f"This project has no session `{session[:100]}`.", "`nifra agent sessions` lists them."
        )

    def update(self, record: SessionRecord, *events: AnyEvent) -> None:
        """With the events that tell of the update, so that a kill cannot part the two."""
        record.updated_at = time.time()
        with self._open() as database:
            row = _encode(record), record.id
            database.execute("UPDATE sessions SET record = ? WHERE id = ?", row)
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", map(_row, events))

    def state(self, session: str) -> bytes | None:
        query = "SELECT state FROM sessions WHERE id = ?"
        return self._rows(query, session)[0][0]

    def save_state(self, session: str, state: bytes) -> None:
        self._write("UPDATE sessions SET state = ? WHERE id = ?", state, session)

    def append(self, event: AnyEvent) -> None:
        self._write("INSERT INTO events VALUES (?, ?, ?)", *_row(event))

    def last_seq(self, session: str) -> int:
        query = "SELECT max(seq) FROM events WHERE session = ?"
        return self._rows(query, session)[0][0] or 0

    def events(self, session: str, after: int = 0) -> Iterator[AnyEvent]:
        """A page at a time, so that a slow reader holds neither memory nor the database."""
        query = "SELECT seq, event FROM events WHERE session = ? AND seq > ? ORDER BY seq LIMIT ?"
        while rows := self._rows(query, session, after, _PAGE):
            after = rows[-1][0]
            yield from (decode_event(event) for _, event in rows)

    def _write(self, statement: str, *values: object) -> None:
        with self._open() as database:
            database.execute(statement, values)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with explained(self._folder):
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _open(self) -> Generator[sqlite3.Connection]:
        with explained(self._folder), self._database:
            yield self._database


_encode = msgspec.json.encode


def _row(event: AnyEvent) -> tuple[str, int, bytes]:
    return event.session_id, event.seq, _encode(event)
