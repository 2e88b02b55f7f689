"""Modes, owners, locks, and files that have no name yet."""

import os
import stat
import sys
from contextlib import suppress

from . import IS_WINDOWS, require_posix

# On Windows, `os.open` would translate line ends; elsewhere, opening a named pipe would wait.
AS_IT_IS = os.O_BINARY if sys.platform == "win32" else os.O_NONBLOCK
NO_LINK = 0 if sys.platform == "win32" else os.O_NOFOLLOW
_DESCRIPTORS = "/proc/self/fd"


def open_private(path: os.PathLike[str], flags: int) -> int:
    """For writing: owner-only from the first byte, and never through a link."""
    require_posix("A file that only its owner can read")
    descriptor = os.open(path, flags | os.O_CREAT | NO_LINK | AS_IT_IS, 0o600)
    try:
        os.fchmod(descriptor, 0o600)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def is_private(status: os.stat_result) -> bool:
    is_ours = not IS_WINDOWS and status.st_uid == os.geteuid()
    return is_ours and stat.S_ISREG(status.st_mode) and not status.st_mode & 0o077


def changed_at(status: os.stat_result) -> int:
    """In nanoseconds. No tool can set ctime back, but on Windows it is the time of creation."""
    return max(status.st_mtime_ns, status.st_ctime_ns) if IS_WINDOWS else status.st_ctime_ns


def lock(descriptor: int, *, shared: bool = False, wait: bool = False) -> None:
    """Until it is closed. Raises BlockingIOError where it would have to wait."""
    require_posix("Locking a file")
    import fcntl

    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)


def copy_access(status: os.stat_result, descriptor: int) -> None:
    """The owner too: root in a container must not take over the files of a mounted checkout."""
    if not IS_WINDOWS:
        for owner in (status.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, owner, status.st_gid)
                break
        with suppress(PermissionError):  # some file systems have no modes
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def open_unnamed(folder: str) -> int | None:
    """A file that vanishes with this process unless it is named. None where there are none."""
    if sys.platform == "linux" and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def give_name(descriptor: int, path: str) -> None:
    # With a `src_dir_fd`, even one that is not used, Python asks the kernel to follow the link.
    os.link(f"{_DESCRIPTORS}/{descriptor}", path, src_dir_fd=descriptor)
