"""Writes that either happen whole or not at all."""

import errno
import os
import re
import stat
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .system.files import AS_IT_IS, copy_access, give_name, open_unnamed

_LONGEST_STEM = 50
_ABANDONED_AFTER_SECONDS = 10


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace the file's content, keeping its mode, its owner and any link that points at it."""
    write_together({path: data}, durable=durable)


def write_together(contents: Mapping[Path, bytes], *, durable: bool = True) -> None:
    """No file is replaced until all are written, so a full disk leaves them all as they were."""
    with ExitStack() as stack:
        drafts = [stack.enter_context(_draft(*entry, durable)) for entry in contents.items()]
        for put_in_place in drafts:
            put_in_place()


@contextmanager
def _draft(path: Path, data: bytes, durable: bool) -> Generator[Callable[[], None]]:
    """Where it can, it has no name while it is written, so that a kill leaves no litter."""
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    stem = f".{name[:_LONGEST_STEM]}."
    scratch = os.path.join(folder, f"{stem}{os.urandom(6).hex()}.tmp")
    if durable:
        _remove_abandoned(folder, stem)
    old = _status_of(target)
    unnamed = open_unnamed(folder)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | AS_IT_IS
    try:
        with open(os.open(scratch, flags, 0o666) if unnamed is None else unnamed, "wb") as file:
            if old:
                copy_access(old, file.fileno())
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())

            def put_in_place() -> None:
                if unnamed is not None:
                    give_name(unnamed, scratch)
                file.close()  # Windows renames no open file
                os.replace(scratch, target)

            yield put_in_place
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def _remove_abandoned(folder: str, stem: str) -> None:
    """Drafts of this file, by a nifra that was killed between naming one and renaming it."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(stem) and re.fullmatch(r"[0-9a-f]{12}\.tmp", name[len(stem) :]):
                path = os.path.join(folder, name)
                if time.time() - os.stat(path).st_mtime > _ABANDONED_AFTER_SECONDS:
                    os.unlink(path)


def _status_of(target: str) -> os.stat_result | None:
    try:
        status = os.stat(target)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):  # such as a device, which a rename would destroy
        raise OSError(errno.EINVAL, "It is not a regular file")
    return status
