"""Putting mended files on the disk, or showing them as a diff."""

import difflib
import io
import os
from collections.abc import Iterator
from pathlib import Path

from ..core.atomic import write_together
from ..core.files import Snapshot, read_source
from .loop import Outcome, files_of
from .rewriting import decode


def obstacle(root: Path, path: str) -> str | None:
    """Why the file may not be written."""
    target = Path(os.path.realpath(root / path))
    if not target.is_relative_to(root.resolve()):
        return f"{path} is a link to a file outside the project"
    if target.exists() and not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
        return f"{path} is read-only"
    return None


def changed_files(before: Snapshot, after: Snapshot) -> list[str]:
    return [path for path, file in after.files.items() if file.digest != before.files[path].digest]


def save(root: Path, before: Snapshot, outcome: Outcome) -> dict[str, str]:
    """Write what changed. Returns the files that were left alone, each with the reason."""
    left_alone: dict[str, str] = {}
    for group in _written_together(changed_files(before, outcome.snapshot), outcome):
        problems = (_problem(root, path, before, outcome.snapshot) for path in group)
        problem = next(filter(None, problems), None)
        try:
            if problem is None:
                write_together({root / path: outcome.snapshot.files[path].data for path in group})
        except OSError as error:
            cause = (error.strerror or "it failed").lower()
            problem = f"{' and '.join(group)} cannot be written: {cause}"
        if problem:
            left_alone |= dict.fromkeys(group, problem)
    return left_alone


def _problem(root: Path, path: str, before: Snapshot, after: Snapshot) -> str | None:
    # It may already be mended, under another name that links to it.
    expected = before.files[path].digest, after.files[path].digest
    if read_source(str(root / path), path).digest not in expected:
        return f"{path} changed since it was read"
    return obstacle(root, path)


def _written_together(paths: list[str], outcome: Outcome) -> list[list[str]]:
    """Half of a fix that spans files would be worse than none of it."""
    groups = [{path} for path in paths]
    for files in (files for files in map(files_of, outcome.applied) if len(files) > 1):
        joined = {path for group in groups if group & files for path in group}
        groups = [joined, *(group for group in groups if not group & files)]
    return [sorted(group) for group in groups]


def unified_diff(before: Snapshot, after: Snapshot) -> str:
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for path in changed_files(before, after)
        for line in difflib.unified_diff(
            [*_lines(before.files[path].data)], [*_lines(after.files[path].data)],
            f"a/{path}", f"b/{path}",
        )
    )  # fmt: skip


def _lines(data: bytes) -> Iterator[str]:
    """As `patch` counts them: only a line feed ends one."""
    return io.StringIO(decode(data)[0], newline="\n")
