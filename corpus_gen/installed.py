"""The library of one project: its own pages, those of what it has installed, and nifra's."""

import gc
import re
import threading
from collections import Counter
from functools import cache, cached_property
from pathlib import Path

from ..analyzers.dependencies.installed import normalised, requirements_of
from ..analyzers.typecheck.inputs import stamp_of
from ..analyzers.typecheck.programs import find_pyright
from ..core.cache import code_stamp
from ..core.files import digest_of
from ..core.lifetime import Cancellation
from ..core.progress import Progress
from ..core.redaction import Redactor
from .declarations.environment import Environment
from .packages import Package, Packages
from .pages.records import Corpus, Example
from .pages.sources import NIFRA, NIFRA_FOLDER, corpus_of, is_nifra, own_corpus, own_key
from .search.index import Index, Shelf, Summary, Versions, shelf_of
from .search.library import MOST_FOUND, Library, summary_of
from .store import Store

_FRAMEWORK = re.compile(r"^(?:from|import) (django|fastapi|flask|litestar|starlette)\b", re.M)
_OWN_FRAMEWORK = 1.5
_CANDIDATES = 100
MOST_IN_ONE_RUN = 1_500  # about half a minute, which an MCP client will wait for
_GATING = threading.Lock()  # calls that arrive together share one run of pyright


@cache
def _own_stamp() -> bytes:
    return code_stamp(Path(__file__).parent)


@cache
def _checker_stamp() -> object:
    return stamp_of(find_pyright()), code_stamp(NIFRA_FOLDER / "core", NIFRA_FOLDER / "analyzers")


class _Passing(Store):
    """It shares the indexes on disk, but leaves nothing in the process that outlives it."""

    def __init__(self, root: Path, progress: Progress) -> None:
        super().__init__(root, progress=progress)
        self.is_enabled, self._loaded = False, {}


class InstalledLibrary(Library):
    """Opening it brings the index up to date. An example is gated when it is first a candidate."""

    def __init__(
        self, index: Index, packages: Packages, progress: Progress, cancellation: Cancellation
    ) -> None:
        super().__init__(index)
        self._packages = packages
        self._store = Store(packages.workspace.root, progress=progress)
        self._cancellation = cancellation
        companions = self._store.memo(
            "companions", packages.environment_key, dict[str, bytes], self._companions
        )
        wanted: dict[str, Package | None] = {NIFRA: None}
        wanted |= {
            ascii((each.ecosystem, each.name, each.location)): each
            for each in packages.all()
            if not is_nifra(each)
        }
        kept, passing = index.shelves(), _Passing(packages.workspace.root, progress)
        for place in kept.keys() - wanted.keys():
            index.remove(place)
        for done, (place, package) in enumerate(wanted.items()):
            key = _own_stamp() + (package.key if package else own_key())
            key += companions.get(package.location, b"") if package else b""
            if place not in kept or kept[place].key != key:
                progress("Reading the documentation of packages", done, len(wanted))
                kept[place] = self._shelve(place, key, package, passing)
                gc.collect(0)  # the collector is off, and all declarations together take 500 MB
            if package is None or package.origin == "project":
                self._favoured.add(kept[place].id)

    def attend(self, progress: Progress, cancellation: Cancellation) -> None:
        """To another call, while no package has changed."""
        self._store.progress, self._cancellation = progress, cancellation

    def _companions(self) -> dict[str, bytes]:
        """What a package offers depends on which of its extras are installed."""
        present = {normalised(each.name) for each in self._packages.installed}
        return {
            each.location: digest_of(sorted(requirements_of(each.location) & present))
            for each in self._packages.installed
        }

    def _shelve(self, place: str, key: bytes, package: Package | None, store: Store) -> Shelf:
        try:
            corpus = self._corpus_of(package, store) if package else own_corpus()
        except Exception as error:  # a broken package costs only its own entries
            if package is None:
                raise
            summary = Summary(package.name, package.version, problem=ascii(error)[:200])
            entries = []
        else:
            examples = (each.example for each in corpus.snippets if each.may_be_served)
            summary = summary_of(corpus.name, corpus.version, corpus.sections)
            entries = [*corpus.sections, *examples]
        summary.is_near = package is None or package.origin == "project"
        return self._index.put(place, key, summary, entries)

    def _corpus_of(self, package: Package, store: Store) -> Corpus:
        is_python = package.ecosystem == "python"
        declarations = Environment(self._packages, store).public(package) if is_python else []
        if package.origin == "installed":  # what is published holds none of the project's secrets
            return corpus_of(package, declarations, str)
        return corpus_of(package, declarations, Redactor.for_project(self._store.root).code)

    def examples(self, task: str, package: str = "") -> list[Example]:
        scores = self._ranked(Example, task, package)
        rows = [*scores][:_CANDIDATES]
        if len(verdicts := self._verdicts(rows)) < len(rows):
            with _GATING:
                self._gate(rows)
            verdicts = self._verdicts(rows)
        accepted = [row for row in rows if verdicts.get(row) is not None]
        found = self._index.entries(accepted[:MOST_FOUND], Example)
        for row, example in found.items():
            example.checked_with = verdicts[row] or {}
            if example.kind == "recipe" and example.source.split("/")[-2] == self._framework:
                scores[row] *= _OWN_FRAMEWORK
        return [found[row] for row in sorted(found, key=scores.__getitem__, reverse=True)]

    @cached_property
    def _framework(self) -> str:
        """The one that the project imports most: others are often installed beside it."""
        project = self._packages.project

        def most_imported() -> str:
            sources = (project.text(file) for file in project.files if file.endswith(".py"))
            uses = Counter(name for text in sources for name in _FRAMEWORK.findall(text))
            return max(uses, key=uses.__getitem__, default="")

        return self._store.index("framework", project, str, most_imported)

    def _verdicts(self, rows: list[int]) -> dict[int, Versions | None]:
        """Those that still hold."""
        kept = self._index.verdicts(rows)
        return {row: versions for row, state, versions in kept if state in self._states}

    @cached_property
    def _states(self) -> tuple[bytes, bytes]:
        """Of the environment: without, and with, the packages that are being edited."""
        python = [p for p in (self._packages.project, *self._packages.installed) if not is_nifra(p)]
        settled = [each.key for each in python if each.origin == "installed"]
        edited = [each.key for each in python if each.origin != "installed"]
        state = digest_of([self._packages.environment_key, _checker_stamp(), settled])
        return state, digest_of([state, edited])

    def _gate(self, wanted: list[int]) -> None:
        """Starting pyright costs as much as many examples do, so the others are checked too."""
        from .gate import Gate

        rows = self._index.example_rows()
        pending = {*rows} - self._verdicts(rows).keys()
        needed = pending.intersection(wanted)
        if not needed:
            return
        sizes = Counter(map(shelf_of, rows))
        order = sorted(
            pending,
            key=lambda r: (
                r not in needed,
                shelf_of(r) not in self._favoured,
                sizes[shelf_of(r)],
                r,
            ),
        )
        examples = self._index.entries(order[:MOST_IN_ONE_RUN], Example)
        self._store.progress(f"Checking {len(examples)} examples with pyright", 0, 0)
        gate, states = Gate(self._packages, self._cancellation), self._states
        rejections = gate.judge([*examples.values()])
        verdicts = [
            (row, states[gate.reaches_edited(each)], None if refused else gate.versions_for(each))
            for (row, each), refused in zip(examples.items(), rejections, strict=True)
        ]
        self._index.record(verdicts)
