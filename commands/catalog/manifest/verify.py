from collections.abc import Iterator

from ....core.diagnostics import Record
from ....core.errors import NifraError
from ...climbing import describe_unchecked
from ...command import Command, Context
from ...paging import Omitted, PagedInput, page
from ...terminal import describe_omitted, plain, styled
from ._current import current


class Verified(Record):
    ok: bool
    reasons: list[str]
    omitted: Omitted | None = None
    unchecked: list[str] = []


def run(wanted: PagedInput, context: Context) -> Verified:
    """Compare nifra.manifest.json with the source and the running app."""
    from ....ladder.manifest.document import committed_manifest
    from ....ladder.manifest.verify import faults_of

    root = context.workspace.root
    try:
        committed, now = committed_manifest(root), current(context)
        faults, unchecked = faults_of(committed, now), now.unchecked
    except NifraError as error:
        faults, unchecked = [error.as_reason], list[str]()
    return Verified(not faults, *page(faults, wanted, context.budget), unchecked)


def render(result: Verified, wanted: PagedInput, context: Context) -> Iterator[str]:
    yield from map(plain, result.reasons)
    yield from describe_omitted(result.omitted)
    yield from describe_unchecked(result.unchecked)
    if result.ok:
        yield styled("The manifest is that of the running app.", "good")


COMMAND = Command(PagedInput, run, render, lambda result: result.ok, runs_project=True)
