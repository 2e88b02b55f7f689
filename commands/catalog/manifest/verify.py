from collections.abc import Iterator

from ....core.diagnostics import Record
from ....core.errors import NifraError
from ...command import Command, Context
from ...paging import Omitted, PagedInput, page
from ...terminal import describe_omitted, plain, styled
from ._current import current


class Verified(Record):
    ok: bool
    reasons: list[str]
    omitted: Omitted | None = None


def run(wanted: PagedInput, context: Context) -> Verified:
    """Hold nifra.manifest.json against the source and the running router."""
    from ....ladder.manifest.document import committed_manifest
    from ....ladder.manifest.verify import faults_of

    root = context.workspace.root
    try:
        faults = faults_of(committed_manifest(root), current(context))
    except NifraError as error:
        faults = [error.as_reason]
    return Verified(not faults, *page(faults, wanted, context.budget))


def render(result: Verified, wanted: PagedInput, context: Context) -> Iterator[str]:
    yield from map(plain, result.reasons)
    yield from describe_omitted(result.omitted)
    if result.ok:
        yield styled("The manifest is that of the running app.", "good")


COMMAND = Command(PagedInput, run, render, lambda result: result.ok, runs_project=True)
