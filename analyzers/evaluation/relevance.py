"""Which code may register routes. Only that is followed at once; the rest waits until asked for."""

from collections.abc import Iterator

from ...core.files import is_test_file
from ..python import nodes as n
from ..python.codebase import Codebase
from ..python.text import last_name
from .library import LIBRARY

_HELPER_ROUNDS = 3


class Relevance:
    def __init__(self, codebase: Codebase) -> None:
        self._facts = {p: facts for p, facts in codebase.facts.items() if not is_test_file(p)}
        self.searched: set[str] = set()
        packages = self.packages = {
            statement.module.partition(".")[0]
            for facts in self._facts.values()
            for statement in facts.imports
        }
        in_use = [v for v in LIBRARY.vocabularies if not v.packages.isdisjoint(packages)]
        self.constructors = {word for vocabulary in in_use for word in vocabulary.apps}
        self.app_words = self._with_helpers(self.constructors)
        self.words = self._with_helpers(self.constructors.union(*(v.routing for v in in_use)))
        self.files = dict.fromkeys(self.files_using(self.words))
        self.subclass_hooks = any(
            "__init_subclass__" in self._facts[p].functions for p in self.files
        )
        self.import_at_once = codebase.importers_closure(
            {codebase.index.key_of(path) for path in self.files}
        )

    def files_using(self, words: set[str]) -> list[str]:
        self.searched |= words
        return [path for path, facts in self._facts.items() if facts.words.any_of(words)]

    def may_route(self, block: n.Block) -> bool:
        return block.words.any_of(self.words)

    def _with_helpers(self, words: set[str]) -> set[str]:
        """Add the project's own names for these words: its helpers, factories and subclasses."""
        known, fresh = set(words), words
        for _ in range(_HELPER_ROUNDS):
            fresh = {
                word
                for path in self.files_using(fresh)
                for node in top_definitions(self._facts[path].body)
                if _uses(node, fresh)
                for word in (node.name, f"@{node.name}")
            } - known
            known |= fresh
        return known


def top_definitions(body: list[n.Stmt]) -> Iterator[n.FunctionDef | n.ClassDef]:
    for node in body:
        if isinstance(node, n.FunctionDef | n.ClassDef):
            yield node
        elif isinstance(node, n.If | n.Try):
            yield from top_definitions(node.body + node.orelse)


def _uses(node: n.FunctionDef | n.ClassDef, words: set[str]) -> bool:
    """Whether calling it uses one of the words. Calling a class runs only its `__init__`."""
    if isinstance(node, n.FunctionDef):
        return node.words.any_of(words)
    if any(last_name(base) in words for base in node.bases):
        return True
    return node.words.any_of(words) and any(
        isinstance(member, n.FunctionDef) and member.name == "__init__" and _uses(member, words)
        for member in node.body
    )
