"""What the commands that search the corpora have in common."""

from collections.abc import Callable, Iterator, Sized
from textwrap import shorten
from typing import TYPE_CHECKING, TypeVar

from ..corpus_gen.pages.records import Entry
from .command import Context
from .paging import Omitted, PagedInput, page
from .terminal import styled

if TYPE_CHECKING:
    from ..corpus_gen.search.library import Library

T = TypeVar("T")
_LONGEST_NOTE = 400


def ask(context: Context, question: "Callable[[Library], T]") -> T:
    from ..corpus_gen.asking import ask_installed

    return ask_installed(
        context.workspace, question, context.progress, context.cancellation, context.session
    )


def first_page(
    found: list[T], wanted: PagedInput, usual: int, budget: int | None
) -> tuple[list[T], Omitted | None]:
    """Unless a limit is given, the `usual` few, or as many of them as the budget allows."""
    fitting = len(page(found, wanted, budget)[0])
    limit = wanted.limit or max(1, min(usual, fitting))
    return page(found, PagedInput(limit=limit, offset=wanted.offset), None)


def notes_on(library: "Library", found: Sized, usual: int) -> list[str]:
    """Where more may be, when little was found."""
    if len(found) >= usual or not (unread := library.unread()):
        return []
    names = shorten(", ".join(unread), _LONGEST_NOTE, placeholder=" …")
    return [f"Docstrings of unused packages are searched once a query names them: {names}."]


def heading_of(entry: Entry, line: int) -> Iterator[str]:
    yield styled(entry.title, "heading")
    place = f"{entry.source}:{line}" if line else entry.source
    yield styled(f"{entry.package} {entry.version}, {place}", "place")
