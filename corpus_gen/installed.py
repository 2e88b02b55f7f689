"""The library of one project: its own pages, those of what it has installed, and nifra's."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from ..analyzers.typecheck.inputs import stamp_of
from ..analyzers.typecheck.programs import find_pyright
from ..core.cache import code_stamp, state_folder
from ..core.errors import NifraError
from ..core.files import digest_of
from ..core.lifetime import Cancellation
from ..core.progress import Progress
from ..core.workspace import Workspace
from .declarations.environment import Environment
from .packages import Package, Packages
from .pages.records import Corpus, Example
from .pages.sources import NIFRA, corpus_of, is_nifra, own_corpus, own_key
from .search.index import Index, Summary, shelf_of
from .search.library import MOST_FOUND, Library, summary_of
from .store import Store

T = TypeVar("T")

_FILE = "corpus-search.sqlite"
_WAIT_SECONDS = 120
_GATING = threading.Lock()  # calls that arrive together share one run of pyright


def ask_installed(
    workspace: Workspace,
    progress: Progress,
    cancellation: Cancellation,
    question: Callable[[Library], T],
) -> T:
    """A database that is damaged is made again, and one that cannot be written is kept in memory."""

    def ask(database: str | Path) -> T:
        connection = sqlite3.connect(database, _WAIT_SECONDS, isolation_level=None)
        with closing(connection):
            connection.execute("PRAGMA trusted_schema = OFF")
            packages = Packages(workspace)
            return question(_Installed(Index(connection), packages, progress, cancellation))

    with suppress(OSError, sqlite3.Error):
        file = state_folder(workspace.root) / "cache" / _FILE
        file.parent.mkdir(exist_ok=True, mode=0o700)
        if not file.is_symlink():
            with suppress(sqlite3.Error, msgspec.DecodeError):
                return ask(file)
        file.unlink(missing_ok=True)
        return ask(file)
    try:
        return ask(":memory:")
    except sqlite3.OperationalError as error:
        raise NifraError(
            f"The search index cannot be made: {error}",
            "Install nifra with a Python whose sqlite3 module has FTS5.",
        ) from None


@cache
def _own_stamp() -> bytes:
    return code_stamp(Path(__file__).parent)


class _Installed(Library):
    """Opening it brings the index up to date. An example is gated when it is first a candidate."""

    def __init__(
        self, index: Index, packages: Packages, progress: Progress, cancellation: Cancellation
    ) -> None:
        super().__init__(index)
        self._packages = packages
        self._store = Store(packages.workspace.root, progress=progress)
        self._cancellation = cancellation
        wanted: dict[str, Package | None] = {NIFRA: None}
        wanted |= {
            ascii((each.ecosystem, each.name, each.location)): each
            for each in packages.all()
            if not is_nifra(each)
        }
        kept = index.shelves()
        for place in kept.keys() - wanted.keys():
            index.remove(place)
        for done, (place, package) in enumerate(wanted.items()):
            key = _own_stamp() + (package.key if package else own_key())
            if place not in kept or kept[place].key != key:
                progress("Reading the documentation of packages", done, len(wanted))
                self._shelve(place, key, package)

    def _shelve(self, place: str, key: bytes, package: Package | None) -> None:
        try:
            corpus = self._corpus_of(package) if package else own_corpus()
        except Exception as error:  # a broken package costs only its own entries
            if package is None:
                raise
            summary, entries = (
                Summary(package.name, package.version, problem=ascii(error)[:200]),
                [],
            )
        else:
            examples = (each.example for each in corpus.snippets if each.may_be_served)
            summary = summary_of(corpus.name, corpus.version, corpus.sections)
            entries = [*corpus.sections, *examples]
        summary.is_near = package is None or package.origin == "project"
        self._index.put(place, key, summary, entries)

    def _corpus_of(self, package: Package) -> Corpus:
        is_python = package.ecosystem == "python"
        return corpus_of(package, self._declarations.public(package) if is_python else [])

    @cached_property
    def _declarations(self) -> Environment:
        return Environment(self._packages, self._store)

    def examples(self, task: str, package: str = "") -> list[Example]:
        found = self._found(Example, task, package)
        if not {*map(shelf_of, found)}.isdisjoint(self._ungated()):
            with _GATING:
                self._gate(self._ungated())
        accepted = self._index.accepted(found)
        for row, versions in accepted.items():
            found[row].checked_with = versions
        return [example for row, example in found.items() if row in accepted][:MOST_FOUND]

    @cached_property
    def _states(self) -> tuple[bytes, bytes]:
        """Of the environment: without, and with, the packages that are being edited."""
        python = [self._packages.project, *self._packages.installed]
        settled = [each.key for each in python if each.origin == "installed"]
        edited = [each.key for each in python if each.origin != "installed"]
        pyright = stamp_of(find_pyright())
        state = digest_of([self._packages.environment_key, pyright, settled])
        return state, digest_of([state, edited])

    def _ungated(self) -> list[int]:
        return [s.id for s in self._index.shelves().values() if s.gated not in self._states]

    def _gate(self, shelves: list[int]) -> None:
        from .gate import Gate

        examples = {
            row: example
            for shelf in shelves
            for row, example in self._index.entries_on(shelf, Example).items()
        }
        self._store.progress(f"Checking {len(examples)} examples with pyright", 0, 0)
        gate = Gate(self._packages, self._cancellation)
        rejections = gate.judge([*examples.values()])
        fickle = {shelf_of(row) for row, each in examples.items() if gate.reaches_edited(each)}
        self._index.accept(
            {shelf: self._states[shelf in fickle] for shelf in shelves},
            {
                row: gate.versions_for(example)
                for (row, example), rejection in zip(examples.items(), rejections, strict=True)
                if rejection is None
            },
        )
