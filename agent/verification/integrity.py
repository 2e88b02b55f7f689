"""The gate over the gates: a turn that made them ask for less needs a person's approval."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from difflib import unified_diff

from ..checkpoints import Checkpoints, Tree, differing, file_name, stored_name
from ..prompting import encodable
from ..protocol import Finding, GateResult
from .gates import Verdict, failed
from .weakening import Edited, weakenings

Ask = Callable[[str, str], Awaitable[bool]]
"""Given the action and its detail."""


class Integrity:
    """Over one turn, with all of its repair."""

    def __init__(self, checkpoints: Checkpoints, reference: Tree) -> None:
        self._checkpoints = checkpoints
        self._reference = dict(reference)
        self._refused = ""
        self.now: Tree = {}
        self._files: dict[str, Edited] = {}
        self._found: list[Finding] = []

    def inspect(self) -> None:
        """Blocks."""
        now = self.now = self._checkpoints.scan(self._reference)
        self._files = {}
        for name in differing(self._reference, now):
            old, new = self._reference.get(name), now.get(name)
            is_hidden = bool(old and new and new.is_ignored and not old.is_ignored)
            contents = self._checkpoints.content(old), self._checkpoints.content(new)
            self._files[encodable(file_name(name))] = Edited(*contents, is_hidden)
        self._found = weakenings(self._files)

    @property
    def unapproved(self) -> Tree:
        """What the offending files were."""
        return {name: self._reference.get(name) for name in self._names()}

    async def verdict(self, ask: Ask) -> Verdict:
        """On the last inspection. What was refused is not asked again."""
        if self._found:
            detail = await asyncio.to_thread(lambda: "\n".join(self._detail()))
            if detail == self._refused or not await ask("Accept a change to the gates", detail):
                self._refused = detail
                return failed("integrity", self._found)
            self._reference |= {name: self.now.get(name) for name in self._names()}
            self._found = []
        return Verdict(GateResult("integrity", ok=True, findings=0), [])

    def _names(self) -> set[str]:
        return {stored_name(finding.file or "") for finding in self._found}

    def _detail(self) -> Iterator[str]:
        yield from (f"{finding.file}: {finding.message}" for finding in self._found)
        for path in dict.fromkeys(finding.file or "" for finding in self._found):
            texts = ((data or b"").decode(errors="replace") for data in self._files[path][:2])
            old, new = (text.splitlines() for text in texts)
            yield from unified_diff(old, new, path, path, lineterm="")
