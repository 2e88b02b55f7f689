from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...corpus_gen.pages.records import Example
from ..command import Command, Context, argument, option
from ..paging import Omitted, PagedInput
from ..teaching import ask, first_page, heading_of, notes_on
from ..terminal import describe_omitted, markdown, plain, styled

if TYPE_CHECKING:
    from ...corpus_gen.search.library import Library

_SHOWN = 3


class ExampleInput(PagedInput, kw_only=True):
    task: Annotated[str, argument("What the code should do.")]
    package: Annotated[str, option("Only from this package's docs.")] = ""


class ExampleResult(Record):
    examples: list[Example]
    omitted: Omitted | None = None
    notes: list[str] = []


def run(wanted: ExampleInput, context: Context) -> ExampleResult:
    """Find Python examples that typecheck against the installed versions."""
    return ask(context, lambda library: answer(wanted, library, context.budget))


def answer(wanted: ExampleInput, library: "Library", budget: int | None) -> ExampleResult:
    if not wanted.task.strip():
        raise NifraError("The task is empty.", "Say what the code should do: upload a file.")
    found = library.examples(wanted.task, wanted.package)
    return ExampleResult(
        *first_page(found, wanted, _SHOWN, budget), notes_on(library, found, _SHOWN)
    )


def render(result: ExampleResult, wanted: ExampleInput, context: Context) -> Iterator[str]:
    for example in result.examples:
        yield from heading_of(example, example.line)
        if versions := ", ".join(map(" ".join, example.checked_with.items())):
            yield styled(f"Typechecked with {versions}", "quiet")
        yield from [plain(example.about)] if example.about else []
        for name, code in (example.files | {example.file: example.code}).items():
            fence = "````" if "```" in code else "```"
            yield markdown(plain(f"{f'`{name}`:' if name else ''}\n{fence}python\n{code}{fence}\n"))
    if not result.examples:
        yield "No example of that typechecks here. `nifra docs` searches all of the text."
    yield from describe_omitted(result.omitted)
    yield from (styled(note, "quiet") for note in result.notes)


COMMAND = Command(ExampleInput, run, render, holds=lambda result: bool(result.examples))
