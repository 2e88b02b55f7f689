"""The database behind a project's library: opened, kept open for a session, and mended."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

import msgspec

from ..core.cache import STATE_FOLDER, state_folder
from ..core.errors import NifraError
from ..core.lifetime import Cancellation, Session
from ..core.progress import Progress
from ..core.stamps import stamp_of
from ..core.workspace import Workspace
from .installed import InstalledLibrary
from .packages import Packages
from .pages.sources import is_nifra
from .search.index import Index
from .search.library import Library

T = TypeVar("T")

_FILE = f"{STATE_FOLDER}/cache/corpus-search.sqlite"
_PRAGMAS = "PRAGMA trusted_schema = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;"
_WAIT_SECONDS = 120


class _Open(NamedTuple):
    connection: sqlite3.Connection
    library: InstalledLibrary
    state: object


class _Idle(dict[str, _Open]):
    """By file. A call takes its library out, so no two threads share a connection."""

    def close(self) -> None:
        while self:
            self.popitem()[1].connection.close()


def ask_installed(
    workspace: Workspace,
    question: Callable[[Library], T],
    progress: Progress,
    cancellation: Cancellation,
    session: Session | None,
) -> T:
    """A damaged database is made again, and one that cannot be written is kept in memory."""
    packages = Packages(workspace)
    keys = packages.environment_key, [each.key for each in packages.all() if not is_nifra(each)]

    def ask(database: str, idle: _Idle) -> T:
        kept = idle.pop(database, None)
        if kept and kept.state != (keys, stamp_of(database)):
            kept.connection.close()
            kept = None
        connection = kept.connection if kept else _connect(database)
        try:
            if kept:
                library = kept.library
                library.attend(progress, cancellation)
            else:
                connection.executescript(_PRAGMAS)
                library = InstalledLibrary(Index(connection), packages, progress, cancellation)
            answer = question(library)
        except BaseException:
            connection.close()
            raise
        used = _Open(connection, library, (keys, stamp_of(database)))
        if idle.setdefault(database, used) is not used:
            connection.close()
        return answer

    with closing(_Idle()) as own:
        idle, file = session.keep(_Idle, _Idle) if session else own, workspace.root / _FILE
        with suppress(OSError, sqlite3.Error):
            if not file.exists():
                (state_folder(workspace.root) / "cache").mkdir(exist_ok=True, mode=0o700)
            with suppress(sqlite3.Error, msgspec.DecodeError):
                if not file.is_symlink():
                    return ask(str(file), idle)
            file.unlink(missing_ok=True)
            return ask(str(file), idle)
        try:
            return ask(":memory:", idle)
        except sqlite3.OperationalError as error:
            raise NifraError(
                f"The search index cannot be made: {error}",
                "Install nifra with a Python whose sqlite3 module has FTS5.",
            ) from None


def _connect(database: str) -> sqlite3.Connection:
    return sqlite3.connect(database, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
