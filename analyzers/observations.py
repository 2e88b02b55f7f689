"""What an analysis looked at, and whether an edit changed any of it.

The analysis is deterministic, and sees a Python file in four ways: by its imports, by the words
that it asks about, by the bodies that it opens, and by searches for text. If each gives the same
answer as before, so does the analysis, but for positions in that file.
"""

from __future__ import annotations

import builtins
import re
from collections.abc import Container, Iterator
from typing import Any

import msgspec

from ..core.files import is_test_file
from .python import nodes as n
from .python.codebase import Codebase
from .python.walk import find_all
from .python.words import asked_words

_WHOLE_FILE = ""
_COMPOUND = (n.If, n.For, n.While, n.With)
_POSITIONS = frozenset({"column", "end_line"})


class Observations(msgspec.Struct):
    words: frozenset[str]
    texts: dict[bytes, list[str]]  # each with the files that hold it
    opened: dict[str, frozenset[str]]  # the definitions whose bodies were read, as `.Class.name`
    enumerated: frozenset[str]  # files whose names were listed, or looked up by a computed name

    def __or__(self, other: Observations) -> Observations:
        """With what the other saw, but for its searches."""
        opened = {path: self.opened_in(path) | names for path, names in other.opened.items()}
        words, enumerated = self.words | other.words, self.enumerated | other.enumerated
        return Observations(words, self.texts, self.opened | opened, enumerated)

    def opened_in(self, path: str) -> frozenset[str]:
        return self.opened.get(path, frozenset[str]())


def observations_of(codebase: Codebase, only: Container[object] | None = None) -> Observations:
    """Until now. With `only`, the bodies of other functions do not count."""
    opened = {
        path: frozenset([_WHOLE_FILE, *_opened_within(facts.body, _WHOLE_FILE, only)])
        for path, facts in codebase.facts.items()
        if facts.is_open
    }
    return Observations(
        asked_words(), {**codebase.searches}, opened, frozenset(codebase.enumerated)
    )


def _opened_within(body: list[n.Stmt], outer: str, only: Container[object] | None) -> Iterator[str]:
    for node in body:
        if type(node) is n.FunctionDef or type(node) is n.ClassDef:
            if node.is_open and (only is None or type(node) is n.ClassDef or node in only):
                yield (name := f"{outer}.{node.name}")
                yield from _opened_within(node.body, name, only)
        elif type(node) is n.Try:
            handlers = [statement for handler in node.handlers for statement in handler.body]
            yield from _opened_within(node.body + handlers + node.orelse + node.final, outer, only)
        elif isinstance(node, _COMPOUND):
            yield from _opened_within(node.body + getattr(node, "orelse", []), outer, only)


def looks_the_same(seen: Observations, codebase: Codebase, path: str, old: n.FileFacts) -> bool:
    """Whether the analysis would see the file as it saw `old`, but for positions."""
    new, opened = codebase.facts[path], seen.opened_in(path)
    if not _is_found_alike(seen, codebase, path, old):
        return False
    if is_test_file(path) and not opened:
        return True
    added = new.functions - old.functions
    if added and _any_name_matters(seen, path):
        return False
    comparison = _Comparison(seen.words, opened)
    kept = [node for node in new.body if not _is_unused_addition(node, added, seen, codebase)]
    return (
        old.functions <= new.functions
        and len(new.body) - len(kept) == len(added)
        and comparison.same(old.imports, new.imports)
        and (not opened or comparison.same(old.body, kept))
    )


def edited_functions(
    seen: Observations, codebase: Codebase, path: str, old: n.FileFacts
) -> set[str] | None:
    """The names of those whose bodies or parameters differ, and of those inside them.

    None if what was seen differs too. An edit may bring imports, constants and helpers of its
    own: whether a new import leads to other set-up code is for the caller to find out.
    """
    new, opened = codebase.facts[path], seen.opened_in(path)
    if not _is_found_alike(seen, codebase, path, old):
        return None
    if not opened:
        return set()
    added = {*map(_plainly_bound, new.body)} - {*map(_plainly_bound, old.body), ""}
    if added and (_any_name_matters(seen, path) or not added.isdisjoint(_spelled_in(old.body))):
        return None
    index = codebase.index
    if any(index.exists(f"{index.key_of(path)}/{name}") for name in added):
        return None  # in a package, it hides the module of that name
    comparison = _EditFinder(seen.words, opened)
    kept = [node for node in new.body if _plainly_bound(node) not in added]
    return comparison.edited if comparison.same(old.body, kept) else None


def _is_found_alike(seen: Observations, codebase: Codebase, path: str, old: n.FileFacts) -> bool:
    """By each search for a text or a word."""
    new, data = codebase.facts[path], codebase.snapshot.files[path].data
    if old.problem or new.problem:
        return False
    if any((text in data) != (path in holders) for text, holders in seen.texts.items()):
        return False
    return (is_test_file(path) and path not in seen.opened) or (
        old.words.among(seen.words) == new.words.among(seen.words)
        and old.top_words.among(seen.words) == new.top_words.among(seen.words)
    )


def _any_name_matters(seen: Observations, path: str) -> bool:
    return path in seen.enumerated or any(path in holders for holders in seen.texts.values())


def _is_unused_addition(
    node: n.Stmt, added: frozenset[str], seen: Observations, codebase: Codebase
) -> bool:
    """A new function that nothing names, and that no search by words would find."""
    if not isinstance(node, n.FunctionDef) or _plainly_bound(node) not in added:
        return False
    if hasattr(builtins, node.name) or node.words.among(seen.words):
        return False
    name = node.name.encode()
    return sum(file.data.count(name) for file in codebase.snapshot.files.values()) == 1


def _plainly_bound(node: n.Stmt) -> str:
    """The name that a statement binds, if that is all that it does; else empty."""
    match node:
        case n.Import() if node.name != "*":
            name = node.alias or node.name or node.module.partition(".")[0]
        case n.FunctionDef(decorators=[]):
            name = node.name
        case n.Assign([n.Name(name)]) if not any(find_all(n.Call, [node])):
            pass
        case _:
            name = ""
    return "" if name.startswith("__") else name


def _spelled_in(node: Any) -> Iterator[str]:
    """Every name, and every word of a text, which may be a quoted annotation."""
    kind: type = node.__class__
    if kind is str:
        yield from re.findall(r"\w+", node)
    elif kind is list or kind is tuple:
        for item in node:
            yield from _spelled_in(item)
    elif isinstance(node, n.Node | n.Block):
        yield from _spelled_in([getattr(node, name) for name in node.__struct_fields__])
        yield from _spelled_in(node.body) if isinstance(node, n.Block) else ()


class _Comparison:
    def __init__(self, words: frozenset[str], opened: frozenset[str] | None) -> None:
        """Where `opened` is None, every body counts."""
        self._words = words
        self._opened = opened
        self._within = _WHOLE_FILE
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

    def _was_read(self, node: n.FunctionDef | n.ClassDef) -> bool:
        is_unnamed = node.name == "<lambda>"
        return self._opened is None or is_unnamed or f"{self._within}.{node.name}" in self._opened

    def _same_field(self, old: Any, new: Any, name: str) -> bool:
        if name == "line":  # what shared a line still does, and nothing else
            return (
                self._moved_to.setdefault(old.line, new.line) == new.line
                and self._moved_from.setdefault(new.line, old.line) == old.line
            )
        if name == "encoded":
            return not self._was_read(old) or self._same_body(old, new)
        if name == "words":
            return old.words.among(self._words) == new.words.among(self._words)
        return name in _POSITIONS or self.same(getattr(old, name), getattr(new, name))

    def _same_body(self, old: Any, new: Any) -> bool:
        outer, self._within = self._within, f"{self._within}.{old.name}"
        is_same = old.encoded == new.encoded or self.same(old.body, new.body)
        self._within = outer
        return is_same


class _EditFinder(_Comparison):
    """Lets a function that was not read take other parameters too, and notes each that differs."""

    def __init__(self, words: frozenset[str], opened: frozenset[str]) -> None:
        super().__init__(words, opened)
        self.edited: set[str] = set()

    def _same_field(self, old: Any, new: Any, name: str) -> bool:
        if name != "parameters" or self._was_read(old):
            return super()._same_field(old, new, name)
        whole = _Comparison(self._words, None)
        if not all(whole._same_field(old, new, part) for part in ("parameters", "encoded")):
            self.edited.update(node.name for node in find_all(n.FunctionDef, [old], nested=True))
        return True
