"""The gate over the gates: a turn that made them ask for less needs a person's approval."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from difflib import unified_diff
from functools import cache
from pathlib import Path

from ...core.errors import NifraError
from ...core.files import is_foreign_folder, is_test_file, unignored
from ...core.workspace import open_workspace
from ..checkpoints import Checkpoints, Tree, differing, file_name, stored_name
from ..protocol import Finding, GateResult
from ..secrecy import encodable
from .gates import Verdict, failed
from .sources import Edited, text_of
from .weakening import Project, weakenings

Ask = Callable[[str, str], Awaitable[bool]]
"""Given the action and its detail."""


class Integrity:
    """Over one turn, with all of its repair."""

    def __init__(self, checkpoints: Checkpoints, reference: Tree) -> None:
        self._checkpoints = checkpoints
        self._reference = dict(reference)
        self._refused = ""
        self._lock = threading.Lock()  # a cancelled inspection runs on in its thread
        self.now: Tree = {}
        self._files: dict[str, Edited] = {}
        self._found: list[Finding] = []

    def inspect(self) -> None:
        """Blocks."""
        content, root = self._checkpoints.content, self._checkpoints.root
        with self._lock:
            now = self._checkpoints.scan(self._reference)
            files: dict[str, Edited] = {}
            for name in differing(self._reference, now):
                old, new, path = self._reference.get(name), now.get(name), file_name(name)
                # A file that is there but not in the tree is behind a link.
                is_hidden = new.is_ignored if new else os.path.isfile(root / path)
                was_seen = bool(old and not old.is_ignored)
                files[encodable(path)] = Edited(content(old), content(new), was_seen and is_hidden)
            before = Project(self._content_before, _skipping(root))
            self.now, self._files, self._found = now, files, weakenings(files, before)

    @property
    def unapproved(self) -> Tree:
        """What the files were: all that changed, since a finding may rest on several."""
        names = differing(self._reference, self.now) if self._found else ()
        return {name: self._reference.get(name) for name in names}

    async def verdict(self, ask: Ask) -> Verdict:
        """On the last inspection. What was refused is not asked again."""
        if self._found:
            detail = await asyncio.to_thread(lambda: "\n".join(self._detail()))
            if detail == self._refused or not await ask("Accept a change to the gates", detail):
                self._refused = detail
                return failed("integrity", self._found)
            self._reference = dict(self.now)
            self._found = []
        return Verdict(GateResult("integrity", ok=True, findings=0), [])

    def _content_before(self, path: str) -> bytes | None:
        return self._checkpoints.content(self._reference.get(stored_name(path)))

    def _detail(self) -> Iterator[str]:
        yield from (f"{finding.file}: {finding.message}" for finding in self._found)
        for path in dict.fromkeys(finding.file or "" for finding in self._found):
            file = self._files[path]
            old, new = (text_of(data).splitlines() for data in (file.old, file.new))
            yield from unified_diff(old, new, path, path, lineterm="")


def _skipping(root: Path) -> Callable[[str], bool]:
    @cache
    def read_by_the_rules() -> set[Path]:
        exclude: tuple[str, ...] = ()
        with suppress(NifraError):  # the gates report it
            exclude = open_workspace(root).config.exclude
        return {*unignored(root, exclude, lambda path: path.is_dir() and is_foreign_folder(path))}

    def is_skipped(path: str) -> bool:
        file = root / path
        return os.path.isfile(file) and (is_test_file(path) or file not in read_by_the_rules())

    return is_skipped
