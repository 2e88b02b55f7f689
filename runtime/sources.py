"""The files that an app may be built from, and whether any has changed."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..core.files import is_environment
from ..core.ignoring import NEVER_SOURCE
from ..core.stamps import Stamp, stamp_of

_SOURCE = re.compile(
    r"\.env.*|.*\.(py|so|html?|jinja2?|j2|mako|tmpl|xml|toml|ya?ml|json|ini|cfg|sql|g(raph)?ql|mo|env)",
    re.S,
)


class Sources:
    """Asked at each call, where a watcher would report a moment late.

    Files that git ignores count too: local settings are among them.
    """

    def __init__(self, root: Path, wanted: re.Pattern[str] = _SOURCE) -> None:
        self._wanted = wanted
        self.files: dict[str, Stamp] = {}
        self.folders: dict[str, tuple[Stamp, set[str]]] = {}
        pending = [str(root)]
        while pending:
            stamp = stamp_of(folder := pending.pop())
            files, folders = _listed(folder, self._wanted)
            self.folders[folder] = stamp, {*files, *folders}
            self.add(files)
            pending += folders

    def add(self, paths: Iterable[str | Path]) -> None:
        for path in paths:
            self.files.setdefault(str(path), stamp_of(path))

    def have_changed(self) -> bool:
        for folder, (stamp, members) in self.folders.items():
            if (now := stamp_of(folder)) != stamp:  # also by a database's journal
                files, folders = _listed(folder, self._wanted)
                if {*files, *folders} != members:
                    return True
                self.folders[folder] = now, members
        return any(stamp_of(path) != stamp for path, stamp in self.files.items())


def _listed(folder: str, wanted: re.Pattern[str]) -> tuple[list[str], list[str]]:
    files: list[str] = []
    folders: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                files += [entry.path] if wanted.fullmatch(entry.name) else []
            elif entry.name[0] != "." and entry.name not in NEVER_SOURCE:
                folders += [] if is_environment(Path(entry.path)) else [entry.path]
    return files, folders
