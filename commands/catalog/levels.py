from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ...core.atomic import write_atomically
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...ladder.levels import LEVELS, Rung, achieved_by, not_asked
from ..climbing import Seed, climb, describe_rung
from ..command import Command, Context, Input, cli_option, option
from ..terminal import plain, styled


class LevelsInput(Input):
    min: Annotated[
        int | None, option("Fail below this level, and run none above it.", ge=0, le=LEVELS[-1])
    ] = None
    seed: Seed = 0
    lints_only: Annotated[bool, cli_option("Leave out the type check; L0 then fails.")] = False
    html: Annotated[Path | None, cli_option("Also write the report as one page.")] = None


class Levels(Record):
    ok: bool
    achieved: int
    levels: list[Rung]


def run(wanted: LevelsInput, context: Context) -> Levels:
    """Run the five levels of checks, L0 to L4, and say what the app lacks for the next."""
    top = LEVELS[-1] if wanted.min is None else wanted.min
    ascent = climb(context, LEVELS[: top + 1], wanted.seed)
    ascent.lints_only = wanted.lints_only
    rungs = [*ascent.rungs(), *map(not_asked, LEVELS[top + 1 :])]
    if wanted.html:
        _write_page(wanted.html, rungs, context)
    achieved = achieved_by(rungs)
    return Levels(achieved >= (wanted.min or 0), achieved, rungs)


def _write_page(path: Path, rungs: list[Rung], context: Context) -> None:
    from ...ladder.page import page_of

    with context.analysis() as analysis:
        text = page_of(analysis, rungs)
    try:
        write_atomically(path, text.encode(errors="replace"))
    except OSError as error:
        raise NifraError(
            f"{path} cannot be written: {error.strerror}.", "Name a file in a writable folder."
        ) from None


def render(result: Levels, wanted: LevelsInput, context: Context) -> Iterator[str]:
    for rung in result.levels:
        if wanted.min is None or rung.level <= wanted.min:
            yield from describe_rung(rung)
    held = f"The app holds L{result.achieved}" if result.achieved >= 0 else "No level holds"
    short = "" if result.ok or wanted.min is None else f"; L{wanted.min} is required"
    unseen = any(rung.ok and rung.unchecked for rung in result.levels)
    held += ", but for what is not checked" * unseen
    yield styled(f"\n{held}{short}.", "good" if result.ok else "error")
    if wanted.html:
        yield plain(f"Wrote {wanted.html}.")


COMMAND = Command(LevelsInput, run, render, lambda result: result.ok, runs_project=True)
