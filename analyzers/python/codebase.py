"""The facts of every Python file, and the imports between them."""

from functools import cached_property

from ...core.files import Snapshot
from .modules import ModuleIndex
from .nodes import FileFacts, Import, ImportContext


class Codebase:
    def __init__(self, snapshot: Snapshot, facts: dict[str, FileFacts], index: ModuleIndex) -> None:
        self.snapshot = snapshot
        self.facts = facts
        self.index = index

    def mentioning(self, text: bytes) -> list[str]:
        return [path for path in self.facts if text in self.snapshot.files[path].data]

    @cached_property
    def imports(self) -> dict[str, list[tuple[Import, str | None]]]:
        """For each file, its imports, each with the key of the project module that it loads."""
        index = self.index
        return {
            path: [(statement, index.loaded_by(statement, key)) for statement in facts.imports]
            for path, facts in self.facts.items()
            for key in [index.key_of(path)]
        }

    def importers_closure(self, keys: set[str]) -> set[str]:
        """These modules, and every module whose import runs one of them."""
        skipped = int(ImportContext.IN_FUNCTION | ImportContext.TYPE_CHECKING)
        importers: dict[str | None, set[str]] = {}
        for path, imports in self.imports.items():
            key = self.index.key_of(path)
            for statement, target in imports:
                if target and not statement.context & skipped:
                    importers.setdefault(target, set()).add(key)
        reached, frontier = set(keys), [*keys]
        while frontier:
            new = importers.get(frontier.pop(), set()) - reached
            reached |= new
            frontier += new
        return reached
