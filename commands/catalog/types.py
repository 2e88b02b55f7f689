from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from ...core.diagnostics import Record
from ...corpus_gen.declarations.records import Match
from ..command import Command, Context, NoCache, argument, option
from ..paging import Omitted, PagedInput
from ..terminal import describe_omitted, plain, styled

if TYPE_CHECKING:
    from ...corpus_gen.declarations.records import Source

_MOST_CANDIDATES = 200


class TypesInput(PagedInput, kw_only=True):
    name: Annotated[str, argument("As fastapi.Request, Request.json or zod.object.")]
    package: Annotated[str, option("Only from this package.")] = ""
    docs: Annotated[bool, option("Add the whole documentation.")] = False
    no_cache: NoCache = False


class TypesResult(Record):
    matches: list[Match]
    suggestions: list[str] = []
    notes: list[str] = []
    omitted: Omitted | None = None


def run(wanted: TypesInput, context: Context) -> TypesResult:
    """Show the exact declaration and import of a public name, in the version installed.

    From the project, its Python packages or its npm packages. A bare name lists candidates.
    """
    from ...corpus_gen.declarations.environment import Environment
    from ...corpus_gen.packages import Packages
    from ...corpus_gen.store import Store

    packages = Packages(context.workspace)
    store = Store(context.workspace.root, enabled=not wanted.no_cache, progress=context.progress)
    result = answer(Environment(packages, store), wanted, context.budget)
    if own := [match for match in result.matches if match.package == packages.project.name]:
        from ...core.redaction import Redactor

        redactor = Redactor.for_project(context.workspace.root, context.env_files)
        for match in own:
            match.declaration, match.doc = map(redactor.code, (match.declaration, match.doc))
    return result


def answer(source: "Source", wanted: TypesInput, budget: int | None) -> TypesResult:
    """From a project's environment, or from built corpora."""
    from ...corpus_gen.declarations.lookup import CANDIDATES, ROOM, look_up

    found = look_up(
        source,
        wanted.name,
        package=wanted.package,
        docs=wanted.docs,
        offset=wanted.offset,
        limit=min(wanted.limit or CANDIDATES, _MOST_CANDIDATES),
        room=min(ROOM, budget * 3 // 4) if budget else ROOM * (3 if wanted.docs else 1),
    )
    result = TypesResult(found.matches, found.suggestions, found.notes)
    if hidden := found.total - len(found.matches):
        end = wanted.offset + len(found.matches)
        hint = f"Name the module, or ask for the next with offset {end}."
        result.omitted = Omitted(hidden, hint if end < found.total else "Ask with offset 0.")
    return result


def render(result: TypesResult, wanted: TypesInput, context: Context) -> Iterator[str]:
    for match in result.matches:
        home = f", defined in {match.defined_in}" if match.defined_in else ""
        about = f"{match.kind}, {match.package} {match.version}{home}"
        yield f"{styled(match.path, 'heading')}  {styled(about, 'quiet')}"
        yield styled(match.statement, "place")
        yield from ("", plain(match.doc)) if match.doc else ()
        yield from ("", plain(match.declaration))
        yield from [styled(f"Left out: {match.left_out}", "quiet")] if match.left_out else ()
        yield ""
    yield from describe_omitted(result.omitted)
    if not result.matches and not result.omitted:
        yield plain(f"Nothing installed offers `{wanted.name}`.")
    yield from (styled(note, "warning") for note in result.notes)
    if result.suggestions:
        yield plain(f"Similar names: {', '.join(result.suggestions)}")


COMMAND = Command(TypesInput, run, render, holds=lambda result: bool(result.matches))
