"""What a project was at a git revision. Nothing is checked out, and the index is not written."""

import os
import tempfile
from pathlib import Path

from .errors import NifraError
from .processes import Child

_SECONDS = 60


def commit_of(root: Path, revision: str) -> str:
    named = f"{revision}^{{commit}}"
    failure = f"`{revision}` is no git revision here"
    return _git(root, failure, "rev-parse", "--verify", "--end-of-options", named).decode().strip()


def fork_point(root: Path, revision: str) -> str:
    """Where HEAD left the revision, so that what landed there since is not taken for a change."""
    failure = f"`{revision}` and HEAD share no history here"
    return _git(root, failure, "merge-base", commit_of(root, revision), "HEAD").decode().strip()


def changed_since(root: Path, commit: str) -> list[str]:
    """Paths under the project: committed since, edited, deleted or new."""
    failure = "The changes cannot be listed"
    edited = _git(root, failure, "diff", "--name-only", "--no-renames", "--relative", "-z", commit)
    new = _git(root, failure, "ls-files", "--others", "--exclude-standard", "-z")
    return sorted({*map(os.fsdecode, (edited + new).split(b"\0"))} - {""})


def tracked_but_ignored(root: Path) -> list[str]:
    """Paths under the project that were added to git in spite of its rules."""
    listing = "-c", "core.fsmonitor=false", "ls-files", "-ci", "--exclude-standard", "-z"
    return [*map(os.fsdecode, _git(root, "The files cannot be listed", *listing).split(b"\0")[:-1])]


def contents_at(root: Path, commit: str, paths: list[str]) -> dict[str, bytes]:
    """Of those paths that were files then."""
    paths = [path for path in paths if "\n" not in path]
    asked = b"".join(os.fsencode(f"{commit}:./{path}\n") for path in paths)
    answer = _git(root, "The old files cannot be read", "cat-file", "--batch", given=asked)
    contents: dict[str, bytes] = {}
    at = 0
    for path in paths:
        end = answer.index(b"\n", at)
        *_, kind, size = answer[at:end].split(b" ")
        at = end + 1
        if size.isdigit():
            if kind == b"blob":
                contents[path] = answer[at : at + int(size)]
            at += int(size) + 1
    return contents


def _git(root: Path, failure: str, *arguments: str, given: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", "-c", "diff.autoRefreshIndex=false", *arguments]
    try:
        with tempfile.TemporaryFile() as stdin:
            stdin.write(given)
            stdin.seek(0)
            with Child(command, seconds=_SECONDS, cwd=root, stdin=stdin) as child:
                done = child.wait()
    except (OSError, ValueError) as error:
        raise NifraError(f"git cannot be started: {error}.", "Install git.") from None
    if done.status != 0:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise NifraError(
            f"{failure}. {said}".strip(),
            "Run in a git checkout, and name a branch, tag or commit that it has;"
            " a shallow clone needs `git fetch --unshallow`.",
        )
    return done.stdout
