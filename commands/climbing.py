"""What `levels` and `prove` share."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Annotated

from ..ladder.levels import Climb, Rung
from .command import Context, option
from .terminal import Tone, plain, styled

Seed = Annotated[int, option("For L4's requests.")]
_TONES: dict[str, Tone] = {"pass": "good", "fail": "error"}


def climb(context: Context, wanted: Collection[int], seed: int) -> Climb:
    return Climb(
        context.workspace,
        wanted,
        seed=seed,
        env_files=context.env_files,
        session=context.session,
        cancellation=context.cancellation,
        progress=context.progress,
    )


def describe_rung(rung: Rung) -> Iterator[str]:
    status = styled(f"{rung.status:<7}", _TONES.get(rung.status, "quiet"))
    yield f"{status}  {styled(f'L{rung.level} {rung.name}', 'heading')}"
    yield from (plain(f"         {reason}") for reason in rung.reasons)
    yield from (f"         {line}" for line in describe_unchecked(rung.unchecked))


def describe_unchecked(notes: list[str]) -> Iterator[str]:
    return (styled(note, "warning") for note in notes)
