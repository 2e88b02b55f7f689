"""Reading a file that could be anything: a named pipe, a link to a device, or gigabytes."""

import errno
import os
import stat
from pathlib import Path

MAX_SETTINGS_BYTES = 1_000_000


def read_bounded(path: Path | str, most_bytes: int = MAX_SETTINGS_BYTES) -> bytes:
    """Raises OSError, with the cause as its `strerror`."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is not a regular file")
    if status.st_size > most_bytes:
        raise OSError(errno.EFBIG, f"It is larger than the limit of {most_bytes // 1_000_000} MB")
    with open(path, "rb", buffering=0) as file:
        return file.read()


def decode_marked(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that PowerShell writes, without any byte-order mark."""
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors)
