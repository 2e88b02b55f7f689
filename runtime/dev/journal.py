"""The feed on disk, `.nifra/dev-server.log`. Only the server that holds the lock writes it."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from ...core.atomic import write_atomically
from ...core.cache import STATE_FOLDER, state_folder
from ...core.errors import NifraError
from ...core.system.files import AS_IT_IS, NO_LINK, lock, open_private
from .feed import Feed

LOG = "dev-server.log"
MOST_BYTES = 8_000_000
_LOCK = "dev-server.lock"


def write_privately(path: Path, data: bytes) -> None:
    """Owner-only from the first byte, and never through a link."""
    if path.is_symlink():
        path.unlink()
    os.close(open_private(path, os.O_WRONLY))
    write_atomically(path, data, durable=False)


def read_log(root: Path) -> bytes | None:
    try:
        flags = os.O_RDONLY | NO_LINK | AS_IT_IS
        with open(os.open(root / STATE_FOLDER / LOG, flags), "rb") as file:
            return file.read(2 * MOST_BYTES) or b""
    except FileNotFoundError:
        return None
    except OSError as error:
        raise NifraError(
            f"{STATE_FOLDER}/{LOG} cannot be read: {error.strerror}.",
            "It is a plain file that only its owner may read: ask as that user, or remove it.",
        ) from None


def is_locked(root: Path) -> bool:
    """Whether a server runs for this project, answering or not."""
    path = root / STATE_FOLDER / _LOCK
    with suppress(OSError), open(os.open(path, os.O_RDONLY | AS_IT_IS), "rb") as file:
        try:
            lock(file.fileno(), shared=True)
        except BlockingIOError:
            return True
    return False


class Journal:
    """Raises OSError, also while another server has the project."""

    def __init__(self, root: Path, soon: Callable[[Callable[[], None]], object]) -> None:
        self._soon = soon
        folder = state_folder(root)
        self._path = folder / LOG
        self._unwritten: list[bytes] = []
        self._size = 0
        with ExitStack() as stack:
            held = open_private(folder / _LOCK, os.O_RDWR)
            stack.callback(os.close, held)
            try:
                lock(held)
            except BlockingIOError:  # perhaps only by a tool that was looking
                time.sleep(0.2)
                lock(held)
            self.feed = Feed(read_log(root) or b"")
            self._rewrite()
            self._lock = stack.pop_all()
        self.feed.on_line = self._add

    def _add(self, line: bytes) -> None:
        if not self._unwritten:
            self._soon(self.flush)
        self._unwritten.append(line)

    def flush(self) -> None:
        data = b"".join(self._unwritten)
        self._unwritten.clear()
        if not data:
            return
        try:
            if self._size + len(data) > MOST_BYTES:
                self._rewrite()
                return
            with open(os.open(self._path, os.O_WRONLY | os.O_APPEND | NO_LINK), "ab") as log:
                self._size += log.write(data)
        except OSError:  # a full disk must not stop the app; the next flush writes it all again
            self._size = MOST_BYTES

    def close(self) -> None:
        self.flush()
        self._lock.close()

    def _rewrite(self) -> None:
        data = self.feed.as_log()
        write_privately(self._path, data)
        self._size = len(data)
