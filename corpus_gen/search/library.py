"""Questions to an index, wherever its corpora came from."""

from ...analyzers.dependencies.installed import normalised
from ...core.errors import NifraError
from ...core.suggest import nearest
from ..pages.records import Example, Section
from ..pages.sources import NIFRA
from .index import E, Index, Summary
from .terms import terms_of

MOST_FOUND = 30
_CANDIDATES = 100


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

    def sections(self, query: str, package: str = "") -> list[Section]:
        """Best first. The source of a page, as `contents` gives it, stands for all its sections."""
        if page := self._page(query.strip(), package):
            return page
        return [*self._found(Section, query, package).values()][:MOST_FOUND]

    def examples(self, task: str, package: str = "") -> list[Example]:
        return [*self._found(Example, task, package).values()][:MOST_FOUND]

    def contents(self, package: str = "") -> list[Summary]:
        summaries = self._index.summaries()
        if package:
            return [summaries[self._shelf(package)]]
        return sorted(summaries.values(), key=lambda each: (not each.is_near, each.name.lower()))

    def _page(self, source: str, package: str) -> list[Section]:
        if not source.endswith((".md", ".mdx", ".markdown", ".rst", "README")) or " " in source:
            return []
        wanted = self._shelf(package) if package else None
        return [
            section
            for shelf, summary in self._index.summaries().items()
            if source in summary.pages and wanted in (None, shelf)
            for section in self._index.entries_on(shelf, Section).values()
            if section.source == source
        ]

    def _found(self, shape: type[E], query: str, package: str) -> dict[int, E]:
        shelf = self._shelf(package) if package else None
        terms = terms_of(query)
        scores = self._index.scores(shape, " OR ".join(terms), shelf, _CANDIDATES) if terms else {}
        return {row: entry for row in scores if (entry := self._index.entry(row, shape))}

    def _shelf(self, package: str) -> int:
        known = {normalised(each.name): at for at, each in self._index.summaries().items()}
        name = normalised(package[:200])
        if shelf := known.get(name) or (name == "nifra" and known.get(NIFRA)):
            return shelf
        best = nearest(name, known, 0.6)
        raise NifraError(
            f"There is no package `{package[:200]}`.",
            f"Did you mean `{best}`?" if best else "`nifra docs` with no query lists them.",
        )
