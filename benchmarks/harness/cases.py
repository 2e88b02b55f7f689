"""What a scenario declares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess


class BenchmarkError(Exception):
    """A tool did not do its job, so its time would mean nothing."""


@dataclass(frozen=True)
class Target:
    """At most `ratio` times the time of the case named `peer`."""

    peer: str
    ratio: float


@dataclass(frozen=True)
class Case:
    name: str
    command: Sequence[str | Path]
    folder: Path
    verify: Callable[[CompletedProcess[str]], None]  # after each run, off the clock
    prepare: Callable[[], None] = lambda: None  # before each run, off the clock
    is_peer: bool = False  # a peer gets a column of ratios
    target: Target | None = None
    max_megabytes: int | None = None


def require(holds: object, expectation: str, done: CompletedProcess[str]) -> None:
    if not holds:
        command = " ".join(map(str, done.args))
        raise BenchmarkError(
            f"`{command}` should {expectation}. It exited with {done.returncode}:\n"
            f"{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
        )
