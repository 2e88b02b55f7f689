"""Writes that either happen whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace the file's content, keeping its mode and any link that points at it."""
    target = path.resolve()
    scratch = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            with suppress(FileNotFoundError):
                scratch.chmod(target.stat().st_mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
