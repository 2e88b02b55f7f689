"""Listing a folder as git would."""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import rignore

NEVER_SOURCE = frozenset({"node_modules", "site-packages", "__pycache__", "__pypackages__"})


def unignored(
    root: Path,
    exclude: Iterable[str],
    is_skipped: Callable[[Path], bool],
    *,
    hidden: bool = False,
    depth: int | None = None,
) -> Iterator[Path]:
    """The files and folders that neither git nor `exclude` leaves out.

    The walker's own filter is not used: it prints any error in it, even Ctrl-C, and goes on.
    """
    _require_plain_ignores((root, *root.parents))
    in_repository = any((folder / ".git").exists() for folder in (root, *root.parents))
    walker = rignore.walk(
        root,
        max_depth=depth,
        ignore_hidden=not hidden,
        require_git=in_repository,
        read_parents_ignores=in_repository,
        read_ignore_files=False,
        overrides=[f"!{pattern}" for pattern in (*exclude, *NEVER_SOURCE, ".git")],
    )
    skipped = ""  # the prefix of what lies in a skipped folder, while the walk is in one
    while True:
        try:
            entry = next(walker, None)
        except ValueError:  # its name is not UTF-8
            continue
        except OSError:
            if skipped:
                continue
            raise
        if entry is None:
            return
        # The walker opens a folder's .gitignore before it gives that folder.
        _require_plain_ignores(_folders_in(entry, hidden))
        if not (skipped and str(entry).startswith(skipped)):
            skipped = f"{entry}{os.sep}" if entry != root and is_skipped(entry) else ""
            if not skipped:
                yield entry


def _require_plain_ignores(folders: Iterable[Path | str]) -> None:
    """Raises OSError where the walker would wait for ever, or read until memory runs out."""
    for folder in folders:
        if _has_endless_ignore(folder):
            path = os.path.join(folder, ".gitignore")
            raise OSError(errno.EINVAL, "This is a pipe or a device, not a file", path)


def _has_endless_ignore(folder: Path | str) -> bool:
    try:
        status = os.stat(f"{folder}/.gitignore")
    except OSError:
        return False
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        return False
    return not os.path.samestat(status, os.stat(os.devnull))


def _folders_in(entry: Path, hidden: bool) -> list[str]:
    try:
        with os.scandir(entry) as inside:
            return [
                found.path
                for found in inside
                if found.is_dir(follow_symlinks=False) and (hidden or found.name[0] != ".")
            ]
    except OSError:
        return []
