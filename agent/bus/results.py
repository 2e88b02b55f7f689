"""What a caller is shown: a redacted result, or the path of a file where that is long."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from ...core.reading import read_bounded
from ...core.redaction import Redactor
from .wire import UNREADABLE, BusError, Reply, ResultFile, encode

LONGEST_INLINE = 24_000
MOST_BYTES = 20_000_000
_LONGEST_ERROR = 8000
_PREVIEW = 1000
_MOST_FILES = 200
_MOST_KEPT_BYTES = 200_000_000


def require_fileable(size: int) -> None:
    if size > MOST_BYTES:
        raise BusError("too-large", f"The result has {size:,} bytes. The limit is {MOST_BYTES:,}.")


def file_away(result: object, folder: Path) -> ResultFile:
    """The result is redacted already. Nobody knows the file's name until it is whole."""
    data = encode(result)
    path = folder / f"{os.urandom(8).hex()}.json"
    path.touch(mode=0o600)
    path.write_bytes(data)
    _prune(folder)
    return ResultFile(str(path), len(data), data[:_PREVIEW].decode(errors="ignore"))


def read_filed(path: str, folder: Path) -> bytes:
    """Only a file of the folder, whatever path a component or a model names."""
    try:
        found = folder / Path(path).name
        if found.is_symlink():
            raise OSError("It is a link")
        return read_bounded(found, 2 * MOST_BYTES)  # a mask may be longer than its secret
    except (OSError, ValueError):
        gone = "It is too large, too old, on another machine, or no result."
        raise BusError("no-file", f"`{path[:200]}` cannot be read. {gone}") from None


def is_long(reply: Reply) -> bool:
    return bool(reply.file) or len(encode(reply.result)) > LONGEST_INLINE


def filed(reply: Reply, folder: Path, redactor: Redactor) -> Reply:
    """A file that a component wrote is replaced, since only the caller knows every secret."""
    result = reply.result
    if reply.file:
        try:
            result = msgspec.json.decode(read_filed(reply.file.path, folder))
        except UNREADABLE as error:
            raise BusError("bad-envelope", f"The result's file is not JSON: {error}.") from None
        finally:
            with suppress(OSError, ValueError):
                (folder / Path(reply.file.path).name).unlink()
    return Reply(1, reply.id, "result", file=file_away(redactor.value(result), folder))


def redacted_error(error: BusError, redactor: Redactor) -> BusError:
    return BusError(redactor.text(error.code)[:100], redactor.text(str(error))[:_LONGEST_ERROR])


def _prune(folder: Path) -> None:
    with suppress(OSError):  # another process may be at it too
        newest = sorted(os.scandir(folder), key=lambda entry: -entry.stat().st_mtime_ns)
        size = 0
        for number, entry in enumerate(newest):
            size += entry.stat().st_size
            if number >= _MOST_FILES or size > _MOST_KEPT_BYTES:
                os.unlink(entry)
