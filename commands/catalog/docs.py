from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from ...core.diagnostics import Record
from ...corpus_gen.pages.records import Section
from ..command import Command, Context, argument, option
from ..paging import Omitted, PagedInput, page
from ..teaching import ask, first_page, heading_of, notes_on
from ..terminal import columns, counted, describe_omitted, markdown, plain, styled

if TYPE_CHECKING:
    from ...corpus_gen.search.library import Library

_SHOWN = 5


class DocsInput(PagedInput, kw_only=True):
    query: Annotated[str, argument("A few words, a page's path, or none for the index.")] = ""
    package: Annotated[str, option("Only this package's.")] = ""


class Listing(Record):
    """A package, or one of its pages."""

    package: str
    version: str
    title: str = ""
    source: str = ""
    sections: int = 0
    problem: str = ""


class DocsResult(Record):
    sections: list[Section] | None = None
    index: list[Listing] | None = None
    omitted: Omitted | None = None
    notes: list[str] = []


def run(wanted: DocsInput, context: Context) -> DocsResult:
    """Search the docs of the project, its installed packages and nifra, by section."""
    return ask(context, lambda library: answer(wanted, library, context.budget))


def answer(wanted: DocsInput, library: "Library", budget: int | None) -> DocsResult:
    if wanted.query.strip():
        found = library.sections(wanted.query, wanted.package)
        sections, omitted = first_page(found, wanted, _SHOWN, budget)
        return DocsResult(sections, omitted=omitted, notes=notes_on(library, found, _SHOWN))
    index, omitted = page([*_listings(library, wanted.package)], wanted, budget)
    return DocsResult(index=index, omitted=omitted, notes=notes_on(library, (), _SHOWN))


def _listings(library: "Library", package: str) -> Iterator[Listing]:
    """Pages are listed for nifra, for the project, and for a package that is asked for."""
    for summary in library.contents(package):
        whole = Listing(summary.name, summary.version)
        if summary.sections or summary.problem or package:
            yield replace(whole, sections=summary.sections, problem=summary.problem)
        for source, title in summary.pages.items() if package or summary.is_near else ():
            if package or (source.count("/") < 2 and " " not in source):
                yield replace(whole, title=title, source=source)


def render(result: DocsResult, wanted: DocsInput, context: Context) -> Iterator[str]:
    for section in result.sections or ():
        yield from heading_of(section, section.line)
        text = plain(section.text)
        yield f"{text if section.kind == 'docstring' else markdown(text)}\n"
    if result.sections == []:
        yield "No section matches."
    if result.index:
        yield from columns([_row(listing) for listing in result.index])
        yield styled("Give a few words or a page; --package NAME lists a package's pages.", "quiet")
    yield from describe_omitted(result.omitted)
    yield from (styled(note, "quiet") for note in result.notes)


def _row(listing: Listing) -> tuple[str, str]:
    if listing.source:
        return f"  {listing.source}", listing.title
    size = (
        f"unreadable: {listing.problem}"
        if listing.problem
        else counted(listing.sections, "section")
    )
    return f"{listing.package} {listing.version}", size


COMMAND = Command(DocsInput, run, render)
