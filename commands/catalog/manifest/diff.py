from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ....core.diagnostics import Record
from ....core.errors import NifraError
from ....ladder.manifest.changes import Change, changes_between
from ....ladder.manifest.document import FILE, Manifest, committed_manifest, unedited
from ...command import Command, Context, argument, cli_option
from ...paging import Omitted, PagedInput, page
from ...terminal import counted, describe_omitted, plain, styled
from ._current import current


class DiffInput(PagedInput, kw_only=True):
    base: Annotated[str | None, argument("A manifest file or git revision.")] = None
    to: Annotated[str | None, cli_option("Another file or revision, in place of the app.")] = None


class Diff(Record):
    ok: bool
    breaking: int
    compatible: int
    reasons: list[str]  # why the app's side may be incomplete
    changes: list[Change]
    omitted: Omitted | None = None


def run(wanted: DiffInput, context: Context) -> Diff:
    """List the breaking and compatible API changes since a manifest, by default the app's."""
    root = context.workspace.root
    old = _named(wanted.base, root) if wanted.base else committed_manifest(root)
    new, problems = (_named(wanted.to, root), []) if wanted.to else current(context)[:2]
    changes = changes_between(old, new)
    breaking = sum(change.breaking for change in changes)
    shown = page(changes, wanted, context.budget)
    return Diff(not (breaking or problems), breaking, len(changes) - breaking, problems, *shown)


def _named(name: str, root: Path) -> Manifest:
    from ....core.git import commit_of, contents_at

    if name.endswith(".json"):
        try:
            data = (root / name).read_bytes()
        except (OSError, ValueError) as error:
            raise NifraError(
                f"{name} cannot be read: {error}", "Give a path from the project's folder."
            ) from None
        return unedited(FILE.decode(data, name), name)
    data = contents_at(root, commit_of(root, name), [FILE.name]).get(FILE.name)
    if data is None:
        raise NifraError(
            f"`{name}` has no {FILE.name}.",
            "Name a later revision; `nifra prove --since` compares the sources instead.",
        )
    source = f"{FILE.name} at {name}"
    return unedited(FILE.decode(data, source), source)


def render(result: Diff, wanted: DiffInput, context: Context) -> Iterator[str]:
    yield from map(plain, result.reasons)
    for change in result.changes:
        kind = styled("breaking  ", "error") if change.breaking else "compatible"
        yield f"{kind}  {styled(change.route, 'heading')}: {plain(change.message)}"
    yield from describe_omitted(result.omitted)
    counts = f"{counted(result.breaking, 'breaking change')}, {result.compatible} compatible."
    yield styled(counts, "good" if result.ok else "error")


COMMAND = Command(DiffInput, run, render, lambda result: result.ok, runs_project=True)
