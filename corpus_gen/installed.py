"""The library of one project: its own pages, those of what it has installed, and nifra's."""

import gc
from collections.abc import Sequence

import msgspec

from ..core.lifetime import Cancellation
from ..core.progress import Progress
from ..core.redaction import Redactor
from .declarations.environment import Environment
from .packages import Package, Packages
from .pages.records import Corpus, Example, Section
from .pages.sources import NIFRA, corpus_of, is_nifra, own_corpus, own_key
from .relevance import Relevance, names_in_text
from .search.index import E, Index, Shelf, Summary
from .search.library import MOST_FOUND, Library, summary_of
from .store import Store, own_stamp
from .verdicts import Verdicts

_NEAR, _IMPORTED = 1.25, 1.2  # for the project and nifra, and for what the project imports
_OWN_FRAMEWORK = 1.5
_FIRST_CANDIDATES, _ALL_CANDIDATES = 30, 100
_ENOUGH = 3
_MOST_WORKERS, _PACKAGES_A_WORKER = 4, 5
_READING = "Reading the documentation of packages"


class _Reading(msgspec.Struct):
    summary: Summary
    sections: list[Section] = []
    examples: list[Example] = []


class InstalledLibrary(Library):
    """Opening it brings the index up to date. An example is gated when it is first a candidate."""

    def __init__(
        self, index: Index, packages: Packages, progress: Progress, cancellation: Cancellation
    ) -> None:
        super().__init__(index)
        self.packages = packages
        self._progress, self._cancellation = progress, cancellation
        self._relevance = Relevance(packages, Store(packages.workspace.root))
        self._verdicts = Verdicts(index, packages)
        self._unread: dict[Package, set[str]] = {}
        wanted = [None, *(each for each in packages.all() if not is_nifra(each))]
        kept = index.shelves()
        for place in kept.keys() - map(_place, wanted):
            index.remove(place)

        def is_stale(package: Package | None) -> bool:
            shelf = kept.get(_place(package))
            return not shelf or shelf.key != self._key(package)

        for package in filter(is_stale, wanted):
            if package and package in self._relevance.remote:
                self._unread[package] = self._relevance.remote[package]
        kept |= self._shelve([*filter(is_stale, wanted)])
        for package in wanted:
            shelf = kept[_place(package)]
            if package is None or package.origin == "project":
                self._favours[shelf.id] = _NEAR
            elif self._relevance.is_imported(package):
                self._favours[shelf.id] = _IMPORTED

    def attend(self, progress: Progress, cancellation: Cancellation) -> None:
        """To another call, while no package has changed."""
        self._progress, self._cancellation = progress, cancellation

    def unread(self) -> list[str]:
        return [package.name for package in self._unread]

    def examples(self, task: str, package: str = "") -> list[Example]:
        scores = self._ranked(Example, task, package)
        rows, context = [*scores], (self._progress, self._cancellation)
        accepted = self._verdicts.accepted(rows[:_FIRST_CANDIDATES], *context)
        if len(accepted) < _ENOUGH:
            accepted = self._verdicts.accepted(rows[:_ALL_CANDIDATES], *context)
        found = self._index.entries([*accepted][:MOST_FOUND], Example)
        for row, example in found.items():
            example.checked_with = accepted[row]
            is_recipe = example.kind == "recipe"
            if is_recipe and example.source.split("/")[-2] == self._relevance.framework:
                scores[row] *= _OWN_FRAMEWORK
        return [found[row] for row in sorted(found, key=scores.__getitem__, reverse=True)]

    def _ranked(self, shape: type[E], query: str, package: str) -> dict[int, float]:
        named = (
            names_in_text(f"{query} {package.replace('.', '-')}") if self._unread else set[str]()
        )
        asked = [each for each, names in self._unread.items() if names & named]
        for each in asked:
            del self._unread[each]
        self._shelve(asked)
        return super()._ranked(shape, query, package)

    def _key(self, package: Package | None) -> bytes:
        if package is None:
            return own_stamp() + own_key()
        part = b"pages only" if package in self._unread else b""
        return own_stamp() + package.key + self._relevance.companions(package) + part

    def _shelve(self, packages: Sequence[Package | None]) -> dict[str, Shelf]:
        """They are read on all cores, while this process writes the index."""
        if not packages:
            return {}
        from ..core.parallel import in_order, map_on_all_cores

        store = Store(self.packages.workspace.root, lasts=False)

        def read(task: int) -> bytes:
            data = msgspec.msgpack.encode(self._reading_of(packages[task], store))
            gc.collect(0)  # the collector is off, and all declarations together take 500 MB
            return data

        shelves: dict[str, Shelf] = {}
        # For a few packages, the cores do more by sharing the files of each.
        workers = min(_MOST_WORKERS, len(packages) // _PACKAGES_A_WORKER)
        self._progress(_READING, 0, len(packages))
        # In order, since the ids of the shelves break ties in a ranking.
        readings = in_order(map_on_all_cores(read, len(packages), workers))
        for package, data in zip(packages, readings, strict=True):
            found = msgspec.msgpack.decode(data, type=_Reading)
            found.summary.is_near = package is None or package.origin == "project"
            place, entries = _place(package), [*found.sections, *found.examples]
            shelves[place] = self._index.put(place, self._key(package), found.summary, entries)
            self._progress(_READING, len(shelves), len(packages))
        return shelves

    def _reading_of(self, package: Package | None, store: Store) -> _Reading:
        try:
            corpus = self._corpus_of(package, store) if package else own_corpus()
        except Exception as error:  # a broken package costs only its own entries
            if package is None:
                raise
            return _Reading(Summary(package.name, package.version, problem=ascii(error)[:200]))
        examples = [each.example for each in corpus.snippets if each.may_be_served]
        summary = summary_of(corpus.name, corpus.version, corpus.sections)
        return _Reading(summary, corpus.sections, examples)

    def _corpus_of(self, package: Package, store: Store) -> Corpus:
        has_docstrings = package.ecosystem == "python" and package not in self._unread
        declarations = Environment(self.packages, store).public(package) if has_docstrings else []
        if package.origin == "installed":  # what is published holds none of the project's secrets
            return corpus_of(package, declarations, str)
        return corpus_of(package, declarations, Redactor.for_project(store.root).code)


def _place(package: Package | None) -> str:
    """Of its shelf. No package stands for nifra's own pages."""
    return ascii((package.ecosystem, package.name, package.location)) if package else NIFRA
