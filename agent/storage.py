"""The SQLite files under .nifra/agent, which only their owner may read."""

import secrets
import sqlite3
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..core.cache import state_folder
from ..core.errors import NifraError
from .protocol import Id

FORMAT = 1
_BUSY_SECONDS = 30


class StoreFailed(NifraError):
    pass


def new_id(prefix: str) -> Id:
    return Id(f"{prefix}-{secrets.token_hex(8)}")


def agent_folder(root: Path) -> Path:
    with explained(root):
        folder = state_folder(root) / "agent"
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def open_database(root: Path, name: str, schema: str) -> sqlite3.Connection:
    """`schema` is run each time, so its statements say IF NOT EXISTS."""
    path = agent_folder(root) / f"{name}.sqlite"
    with explained(path):
        path.touch(mode=0o600)
        database = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise NifraError(f"{path} was written by a newer nifra.", "Upgrade nifra.")
            # With a write-ahead log, NORMAL loses nothing to a killed process, and needs no fsync.
            database.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {schema}")
            if not found:
                database.execute(f"PRAGMA user_version={FORMAT}")
        except BaseException:
            database.close()
            raise
    return database


@contextmanager
def explained(path: Path) -> Generator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise StoreFailed(
            f"The agent's store cannot be used at {path}: {error}.",
            "Check the permissions and the free space. Move a damaged file away to start afresh.",
        ) from None
