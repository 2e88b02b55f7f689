from collections.abc import Iterator

from ....core.diagnostics import Record
from ...climbing import describe_unchecked
from ...command import Command, Context, Input
from ...paging import Omitted, PagedInput, page
from ...terminal import counted, describe_omitted, plain, styled
from ._current import current


class Emitted(Record):
    ok: bool
    file: str
    hash: str
    routes: int
    reasons: list[str]
    omitted: Omitted | None = None
    unchecked: list[str] = []


def run(wanted: Input, context: Context) -> Emitted:
    """Write nifra.manifest.json, if the running router agrees with the source."""
    from ....ladder.manifest.document import FILE, text_of

    manifest, problems, unchecked = current(context)
    if not problems:
        FILE.write(context.workspace.root, text_of(manifest))
    shown = page(problems, PagedInput(), context.budget)
    return Emitted(not problems, FILE.name, manifest.hash, len(manifest.routes), *shown, unchecked)


def render(result: Emitted, wanted: Input, context: Context) -> Iterator[str]:
    yield from map(plain, result.reasons)
    yield from describe_omitted(result.omitted)
    yield from describe_unchecked(result.unchecked)
    if result.ok:
        yield f"Wrote {result.file}: {counted(result.routes, 'route')}. Review it, and commit it."
    else:
        yield styled(f"{result.file} was not written: it would be incomplete.", "error")


COMMAND = Command(Input, run, render, lambda result: result.ok, read_only=False, runs_project=True)
