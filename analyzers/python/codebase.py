"""The facts of every Python file, and the imports between them."""

from itertools import filterfalse

from ...core.files import Snapshot, is_test_file
from .modules import ModuleIndex
from .nodes import FileFacts, Import, ImportContext


class Codebase:
    def __init__(self, snapshot: Snapshot, facts: dict[str, FileFacts], index: ModuleIndex) -> None:
        self.snapshot = snapshot
        self.facts = facts
        self.index = index
        self.searches: dict[bytes, list[str]] = {}
        self.enumerated: set[str] = set()
        """Files in which any name may matter: their names were listed, or one was missed."""
        self._imports: dict[str, list[tuple[Import, str | None]]] = {}

    def mentioning(self, text: bytes) -> list[str]:
        if text not in self.searches:
            files = self.snapshot.files
            holders = (paths for part, paths in self.searches.items() if part in text)
            candidates = min(holders, key=len, default=self.facts)
            self.searches[text] = [path for path in candidates if text in files[path].data]
        return [*self.searches[text]]

    def imports_of(self, path: str) -> list[tuple[Import, str | None]]:
        """The file's imports, each with the key of the project module that it loads."""
        if path not in self._imports:
            key, loaded_by = self.index.key_of(path), self.index.loaded_by
            self._imports[path] = [
                (item, loaded_by(item, key)) for item in self.facts[path].imports
            ]
        return self._imports[path]

    def importers_closure(self, keys: set[str]) -> set[str]:
        """These modules, and every module whose import runs one of them."""
        skipped = int(ImportContext.IN_FUNCTION | ImportContext.TYPE_CHECKING)
        importers: dict[str, set[str]] = {}
        for path in filterfalse(is_test_file, self.facts):
            key = self.index.key_of(path)
            for statement, target in self.imports_of(path):
                if target and not statement.context & skipped:
                    importers.setdefault(target, set()).add(key)
        reached, frontier = set(keys), [*keys]
        while frontier:
            new = importers.get(frontier.pop(), set()) - reached
            reached |= new
            frontier += new
        return reached
