"""Whether a file has changed, told without reading it."""

import os
from pathlib import Path

from .system.files import changed_at

Stamp = tuple[int, int, int]
"""The time of the last change in nanoseconds, the size, and the inode."""

ABSENT: Stamp = (0, 0, 0)
_SECOND = 1_000_000_000


def stamp_of(path: str | Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ABSENT
    return changed_at(status), status.st_size, status.st_ino % 2**64


def is_settled(stamp: Stamp, started: int) -> bool:
    """Whether the last change was surely before `started`, in nanoseconds."""
    changed = stamp[0]
    coarse = changed % _SECOND == 0  # some file systems count in steps of up to two seconds
    return changed + (2 * _SECOND if coarse else 0) < started
