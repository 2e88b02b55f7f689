import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from ....core.diagnostics import Record
from ...command import Command, Context, option
from ...paging import Omitted, PagedInput, page
from ...terminal import counted, describe_omitted, plain, styled


class BuildInput(PagedInput, kw_only=True):
    check: Annotated[bool, option("Write nothing; fail if the files are stale.")] = False
    out: Annotated[Path | None, option("The folder, from the project's; corpus by default.")] = None


class BuildResult(Record):
    ok: bool
    package: str
    version: str
    counts: dict[str, int]
    written: list[str]
    stale: list[str]
    failures: list[Any]
    skipped: list[Any]
    omitted: Omitted | None = None


def run(wanted: BuildInput, context: Context) -> BuildResult:
    """Write this package's types, examples and docs corpora, and its llms.txt.

    It fails when a documented example does not typecheck. A comment in or above an example excuses
    it: `doc-check: skip - REASON`.
    """
    from ....corpus_gen.packages import Packages
    from ....corpus_gen.published import FOLDER
    from ....corpus_gen.release import make_release, outdated, write_files
    from ....corpus_gen.store import Store

    root = context.workspace.root
    store = Store(root, enabled=False, progress=context.progress)
    folder = root / (wanted.out or FOLDER)
    release = make_release(Packages(context.workspace), store, folder, context.cancellation)
    paths = outdated(release)
    if not wanted.check:
        write_files(release, paths)
    names = [Path(os.path.relpath(path, root)).as_posix() for path in paths]
    written, stale = ([], names) if wanted.check else (names, [])
    failures, omitted = page(release.failures, wanted, context.budget)
    ok = not stale and not release.failures
    about = release.package, release.version, release.counts
    return BuildResult(ok, *about, written, stale, failures, release.skipped, omitted)


def render(result: BuildResult, wanted: BuildInput, context: Context) -> Iterator[str]:
    for failure in result.failures:
        place = styled(f"{failure.file}:{failure.line}", "place")
        yield f"{styled('error:', 'error')} the example at {place}: {plain(failure.message)}"
        yield from [f"    {plain(failure.code)}"] if failure.code else []
    yield from describe_omitted(result.omitted)
    if result.failures:
        yield "Mend each one, or put `<!-- doc-check: skip - REASON -->` on the line above it."
    for name in result.stale:
        yield f"{styled('stale:', 'error')} {plain(name)}; run `nifra corpus build`"
    yield from (f"wrote {plain(name)}" for name in result.written)
    counts = result.counts
    yield plain(
        f"{result.package} {result.version}: {counted(counts['types'], 'declaration')},"
        f" {counted(counts['docs'], 'section')}, {counted(counts['examples'], 'example')},"
        f" {len(result.skipped)} skipped."
    )


COMMAND = Command(BuildInput, run, render, lambda result: result.ok, read_only=False, tool=False)
