"""Questions to an index, wherever its corpora came from."""

from ...core.environment import normalised
from ...core.errors import NifraError
from ...core.suggest import NEAR, nearest
from ..pages.records import Example, Section
from ..pages.sources import NIFRA
from .index import E, Index, Summary
from .ranking import ranked

MOST_FOUND = 20
_NAMED = 1.4  # for a package that the query names


def summary_of(name: str, version: str, sections: list[Section]) -> Summary:
    pages: dict[str, str] = {}
    for section in sections:
        if section.kind != "docstring":
            pages.setdefault(section.source, section.title.partition(" > ")[0])
    return Summary(name, version, len(sections), pages)


class Library:
    """Every example in the index is taken to have been checked."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._favours: dict[int, float] = {}

    def sections(self, query: str, package: str = "") -> list[Section]:
        """Best first. The source of a page, as `contents` gives it, stands for all its sections."""
        if page := self._page(query.strip(), package):
            return page
        rows = [*self._ranked(Section, query, package)][:MOST_FOUND]
        return [*self._index.entries(rows, Section).values()]

    def examples(self, task: str, package: str = "") -> list[Example]:
        rows = [*self._ranked(Example, task, package)][:MOST_FOUND]
        return [*self._index.entries(rows, Example).values()]

    def contents(self, package: str = "") -> list[Summary]:
        summaries = self._index.summaries()
        if package:
            return [summaries[self._shelf(package)]]
        return sorted(summaries.values(), key=lambda each: (not each.is_near, each.name.lower()))

    def unread(self) -> list[str]:
        """The packages whose docstrings wait until a question names them."""
        return []

    def _page(self, source: str, package: str) -> list[Section]:
        if not source.endswith((".md", ".mdx", ".markdown", ".rst", "README")):
            return []
        wanted = self._shelf(package) if package else None
        return [
            section
            for shelf, summary in self._index.summaries().items()
            if source in summary.pages and wanted in (None, shelf)
            for section in self._index.entries_on(shelf, Section).values()
            if section.source == source
        ]

    def _ranked(self, shape: type[E], query: str, package: str) -> dict[int, float]:
        shelf = self._shelf(package) if package else None
        named = map(self._shelves.get, normalised(query).split())
        favours = self._favours | {at: _NAMED for at in named if at}
        return ranked(self._index, shape, query, shelf, favours)

    @property
    def _shelves(self) -> dict[str, int]:
        names = self._index.names()
        return {"nifra": names[NIFRA], **names} if NIFRA in names else names

    def _shelf(self, package: str) -> int:
        known, name = self._shelves, normalised(package[:200])
        if shelf := known.get(name):
            return shelf
        best = nearest(name, known, NEAR)
        raise NifraError(
            f"There is no package {package[:200]!r}.",
            f"Did you mean `{best}`?" if best else "`nifra docs` with no query lists them.",
        )
