"""The files whose type errors an edit can change.

Most modules of an app import most others in the end, so imports alone would name nearly all. A
change is followed by name instead, and only through names that pyright has asked a module for.
"""

import os
import re
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple
from unicodedata import normalize

import msgspec

from ...core.files import SourceFile
from .interface import WORD, Outline, Read, changed_names, outline_of

_WILDCARD = re.compile(r"import[\s\\]*\*")
_NOT_TEXT = "?"


class Module(msgspec.Struct, rename="camel"):
    """Written by observe.cjs, for the project's files and all that import them."""

    imported_by: list[str]
    asked: frozenset[str] | None  # by other modules, found or not; None when all were listed
    runs_to_its_end: bool


_UNKNOWN = Module([], None, runs_to_its_end=False)


class Reach(NamedTuple):
    stale: set[str]
    reshaped: set[str]  # stale, while some of their importers may not be


class Outlines:
    """Made when first needed, and kept while a file is the same."""

    def __init__(self) -> None:
        self._outlines: dict[tuple[str, bytes], Outline | None] = {}
        self._words: dict[tuple[str, bytes], frozenset[str]] = {}

    def of(self, file: SourceFile) -> Outline | None:
        if (key := (file.path, file.digest)) not in self._outlines:
            self._outlines[key] = outline_of(file)
        return self._outlines[key]

    def may_take(self, file: SourceFile, names: Set[str]) -> bool:
        """Told without parsing."""
        return self.may_name(file, {"*", *names})

    def may_name(self, file: SourceFile, names: Set[str]) -> bool:
        """A wildcard does not count: it reaches a submodule only through a name in `__all__`."""
        if (key := (file.path, file.digest)) not in self._words:
            text = normalize("NFKC", "\n".join(file.lines()))
            wildcard = ["*"] if _WILDCARD.search(text) else []
            words = [_NOT_TEXT] if file.data and not text else WORD.findall(text)
            self._words[key] = frozenset([*words, *wildcard])
        return _NOT_TEXT in self._words[key] or not self._words[key].isdisjoint(names)

    def keep_only(self, files: Iterable[SourceFile]) -> None:
        current = {(file.path, file.digest) for file in files}
        for kept in (self._outlines, self._words):
            for key in kept.keys() - current:
                del kept[key]


def reach_of(
    edited: Mapping[str, SourceFile | None],
    sources: Mapping[str, SourceFile],
    modules: Mapping[str, Module],
    outlines: Outlines,
) -> Reach:
    """`edited` holds the contents that pyright last saw, where those are known."""
    reach = Reach({*edited}, set())
    covered: set[str] = set()  # stale, as are all their importers
    followed: dict[str, set[str]] = {}
    pending: list[tuple[str, set[str] | None]] = [
        (path, changed_names(before and outlines.of(before), outlines.of(sources[path])))
        for path, before in edited.items()
    ]
    while pending:
        path, names = pending.pop()
        module = modules.get(path, _UNKNOWN)
        if path in covered:
            continue
        # Past a call that never returns, names are gone without any of them being touched.
        is_whole = not module.runs_to_its_end or (names and module.asked is None)
        if names is None or is_whole:
            covered |= {path, *importers_of([path], modules)}
            continue
        reach.reshaped.add(path)
        if not (
            wanted := names.intersection(module.asked or ()) - followed.setdefault(path, set())
        ):
            continue
        followed[path] |= wanted
        reads = {(source, name) for source in ("", *_last_words(path)) for name in wanted}
        for importer in importers_of([path], modules) - covered:
            file = sources.get(importer)
            if file is None or outlines.may_take(file, wanted):
                outline = file and outlines.of(file)
                if not outline or outline.has_wildcard or not reads.isdisjoint(outline.reads):
                    reach.stale.add(importer)
                    pending.append((importer, outline and _passed_on(outline, reads, wanted)))
    return Reach(reach.stale | covered, reach.reshaped - covered)


def cut_off(reshaped: Iterable[str], modules: Mapping[str, Module]) -> set[str]:
    """The importers of those that, now that they are checked, turn out to stop before their end."""
    stopping = (path for path in reshaped if not modules.get(path, _UNKNOWN).runs_to_its_end)
    return importers_of(stopping, modules)


def renames_others(moved: Iterable[str]) -> bool:
    """`__init__.py` decides the name of each module below it."""
    return any(os.path.basename(path).startswith("__") for path in moved)


def _passed_on(outline: Outline, reads: Set[Read], names: Set[str]) -> set[str] | None:
    touched = [part for part in outline.parts if not reads.isdisjoint(part.reads)]
    return outline.names_after(touched, names if outline.has_wildcard else frozenset())


def importers_of(paths: Iterable[str], modules: Mapping[str, Module]) -> set[str]:
    """Direct or not: `import a` may be followed by `a.b.name`."""
    found: set[str] = set()
    pending = [*paths]
    while pending:
        new = {*modules.get(pending.pop(), _UNKNOWN).imported_by} - found
        found |= new
        pending += new
    return found


def _last_words(path: str) -> tuple[str, ...]:
    """Of the names by which it can be imported."""
    folder, name = os.path.split(path.removesuffix(".py"))
    return (os.path.basename(folder), name) if name == "__init__" else (name,)
