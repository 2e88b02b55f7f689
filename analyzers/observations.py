"""What the whole-app analysis looked at, and whether an edit changed any of it.

The analysis is deterministic, and sees a Python file in four ways: by its imports, by the words
that it asks about, by the bodies that it opens, and by searches for text. If each gives the same
answer as before, so does the analysis, but for positions in that file.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from typing import Any

import msgspec

from ..core.files import is_test_file
from .python import nodes as n
from .python.codebase import Codebase
from .python.words import asked_words

Position = tuple[int, int]
_WHOLE_FILE: Position = (0, 0)
_POSITIONS = frozenset({"column", "end_line"})


class Observations(msgspec.Struct):
    words: frozenset[str]
    texts: dict[bytes, list[str]]  # each with the files that hold it
    opened: dict[str, frozenset[Position]]  # the definitions whose bodies were read
    enumerated: frozenset[str]  # files whose names were listed, or looked up by a computed name


def observations_of(codebase: Codebase) -> Observations:
    opened = {
        path: frozenset([_WHOLE_FILE, *_opened_within(facts.body)])
        for path, facts in codebase.facts.items()
        if facts.is_open
    }
    return Observations(asked_words(), codebase.searches, opened, frozenset(codebase.enumerated))


def _opened_within(body: list[n.Stmt]) -> Iterator[Position]:
    for node in body:
        if isinstance(node, n.FunctionDef | n.ClassDef):
            if node.is_open:
                yield node.line, node.column
                yield from _opened_within(node.body)
        elif isinstance(node, n.Try):
            handlers = [statement for handler in node.handlers for statement in handler.body]
            yield from _opened_within(node.body + handlers + node.orelse + node.final)
        elif isinstance(node, n.If | n.For | n.While | n.With):
            yield from _opened_within(node.body + getattr(node, "orelse", []))


def looks_the_same(seen: Observations, codebase: Codebase, path: str, old: n.FileFacts) -> bool:
    """Whether the analysis would see the file as it saw `old`, but for positions."""
    new, data = codebase.facts[path], codebase.snapshot.files[path].data
    if old.problem or new.problem:
        return False
    if any((text in data) != (path in holders) for text, holders in seen.texts.items()):
        return False
    opened = seen.opened.get(path, frozenset[Position]())
    if is_test_file(path) and not opened:
        return True
    added = new.functions - old.functions
    is_searched = any(path in holders for holders in seen.texts.values())
    if added and (is_searched or path in seen.enumerated):
        return False
    comparison = _Comparison(seen.words, opened)
    kept = [node for node in new.body if not _is_unused_addition(node, added, seen, codebase)]
    return (
        old.functions <= new.functions
        and len(new.body) - len(kept) == len(added)
        and old.words.among(seen.words) == new.words.among(seen.words)
        and old.top_words.among(seen.words) == new.top_words.among(seen.words)
        and comparison.same(old.imports, new.imports)
        and (not opened or comparison.same(old.body, kept))
    )


def _is_unused_addition(
    node: n.Stmt, added: frozenset[str], seen: Observations, codebase: Codebase
) -> bool:
    """A new function that nothing names, and that no search by words would find."""
    if not isinstance(node, n.FunctionDef) or node.name not in added or node.decorators:
        return False
    if node.name.startswith("__") or hasattr(builtins, node.name) or node.words.among(seen.words):
        return False
    name = node.name.encode()
    return sum(file.data.count(name) for file in codebase.snapshot.files.values()) == 1


class _Comparison:
    def __init__(self, words: frozenset[str], opened: frozenset[Position]) -> None:
        self._words = words
        self._opened = opened
        self._moved_to: dict[int, int] = {}
        self._moved_from: dict[int, int] = {}

    def same(self, old: Any, new: Any) -> bool:
        kind: type = old.__class__
        if kind is not new.__class__:
            return False
        if kind is list or kind is tuple:
            return len(old) == len(new) and all(map(self.same, old, new))
        if not isinstance(old, n.Node | n.Block):
            return old == new
        return all(self._same_field(old, new, name) for name in old.__struct_fields__)

    def _same_field(self, old: Any, new: Any, name: str) -> bool:
        if name == "line":  # what shared a line still does, and nothing else
            return (
                self._moved_to.setdefault(old.line, new.line) == new.line
                and self._moved_from.setdefault(new.line, old.line) == old.line
            )
        if name == "encoded":
            was_read = (old.line, old.column) in self._opened or old.name == "<lambda>"
            return not was_read or self.same(old.body, new.body)
        if name == "words":
            return old.words.among(self._words) == new.words.among(self._words)
        return name in _POSITIONS or self.same(getattr(old, name), getattr(new, name))
