"""The files of a git repository at one commit. Nothing is checked out, so nothing of it runs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import NifraError
from ...core.files import NEVER_SOURCE, is_test_file
from ...core.git import commit_of, contents_at
from ...core.processes import run
from ...core.scratch import scratch_folder
from ..environment import filtered_environment
from .wire import BusError

FETCH_SECONDS = 120
_MOST_BYTES = 5_000_000
_MOST_FILES = 500
_HOST = r"[A-Za-z0-9][\w.-]*"
_URL = re.compile(
    rf"((https://|ssh://(\w[\w.-]*@)?){_HOST}(:\d+)?/|\w[\w.-]*@{_HOST}:(?![:-])|file:///)[^\x00-\x1f]+",
    re.ASCII,
)
_FOR_GIT = ("SSH_AUTH_SOCK", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")
_SETTINGS = (f"core.hooksPath={os.devnull}", "transfer.fsckObjects=true", "maintenance.auto=false")
# A stub would be checked in place of the code; the others would be imported without being shown.
_UNSEEN = (".pyi", ".pyc", ".pyo", ".pyd", ".so", ".dylib", ".pth", ".zip", ".egg", ".whl")
_SKIPPED = NEVER_SOURCE | {"conda-meta", "pyvenv.cfg", "activate"}  # pyright would skip the folder


def require_pinned(url: str, commit: str) -> None:
    if not _URL.fullmatch(url):
        raise BusError(
            "bad-arguments",
            "The URL is not https://, ssh://, file:/// or user@host:path, or it holds a password.",
        )
    if not re.fullmatch(r"[0-9a-f]{40}", commit):
        raise BusError(
            "bad-arguments", "Give all 40 digits of a commit. A branch or a tag can move."
        )


def files_at(url: str, commit: str) -> dict[str, bytes]:
    """Without tests and hidden files, which are then neither stored nor run."""
    require_pinned(url, commit)
    with scratch_folder("plugin") as folder:
        _git(folder, "init", "--quiet", "--template=")
        _git(folder, "fetch", "--quiet", "--depth=1", "--no-recurse-submodules", "--", url, commit)
        try:
            if commit_of(folder, commit) != commit:
                raise BusError("bad-plugin", f"{commit} is a tag. Give the commit itself.")
            listing = _git(folder, "ls-tree", "-r", "-l", "-z", commit)
            sizes = dict(_entries(listing))
            if len(sizes) > _MOST_FILES or sum(sizes.values()) > _MOST_BYTES:
                limits = f"{_MOST_FILES} files and {_MOST_BYTES // 1_000_000} MB"
                raise BusError("too-large", f"A plugin may have at most {limits}.")
            return contents_at(folder, commit, [*sizes])
        except NifraError as error:
            raise BusError("bad-plugin", error.cause) from None


def _entries(listing: bytes) -> Iterator[tuple[str, int]]:
    for entry in filter(None, listing.decode(errors="replace").split("\0")):
        facts, _, path = entry.partition("\t")
        mode, _, _, size = facts.split()
        if is_test_file(path) or any(p[:1] == "." or p in _SKIPPED for p in path.split("/")):
            continue
        if not mode.startswith("100"):
            raise BusError("bad-plugin", f"`{path}` is a link or a submodule, and not a file.")
        if path.lower().endswith(_UNSEEN):
            raise BusError("bad-plugin", f"`{path}` is a stub or is compiled. Ship only source.")
        yield path, int(size)


def _git(folder: Path, *arguments: str) -> bytes:
    environment = filtered_environment(_FOR_GIT)
    environment |= {"GIT_ALLOW_PROTOCOL": "https:ssh:file", "GIT_TERMINAL_PROMPT": "0"}
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    try:
        done = run(command, seconds=FETCH_SECONDS, cwd=folder, env=environment)
    except OSError as error:
        raise BusError("bad-plugin", f"git cannot be started: {error}. Install it.") from None
    if done.status != 0:
        said = done.stderr.decode(errors="replace").strip()[:1000] or "It took too long."
        raise BusError("bad-plugin", f"git could not fetch that commit: {said}")
    return done.stdout
