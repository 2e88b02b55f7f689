"""What a scenario declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

DEADLINE_SECONDS = 900


class BenchmarkError(Exception):
    """A tool did not do its job, so its time would mean nothing."""


@dataclass(frozen=True)
class Target:
    """At most `ratio` times the time of the case named `peer`."""

    peer: str
    ratio: float


def _unverified(_: object) -> None:
    raise BenchmarkError("A case needs `verify`: the time of a wrong answer means nothing.")


@dataclass(frozen=True)
class Case:
    """A command to run in `folder`, or a function to call.

    `verify` gets the command's `CompletedProcess`, or what the function returned.
    """

    name: str
    command: Sequence[str | Path] | Callable[[], Any]
    folder: Path | None = None
    verify: Callable[[Any], None] = _unverified  # after each run, off the clock
    prepare: Callable[[], None] = lambda: None  # before each run, off the clock
    is_peer: bool = False  # a peer gets a column of ratios
    target: Target | None = None
    max_megabytes: int | None = None
    server_pid: int | None = None  # a process that outlasts the run, and whose memory counts
    env: Mapping[str, str] | None = None  # added to this process's
    needs_warm_up: bool = False  # its first run fills a cache, and so never counts
    cell: tuple[str, str] | None = None  # row and column, in a scenario that prints a grid


def expect(holds: object, expectation: str, answer: object) -> None:
    """`require`, for what a function returned."""
    if not holds:
        raise BenchmarkError(f"The answer should {expectation}. It is: {str(answer)[:2000]}")


def require(holds: object, expectation: str, done: CompletedProcess[str]) -> None:
    if not holds:
        command = " ".join(map(str, done.args))
        raise BenchmarkError(
            f"`{command}` should {expectation}. It exited with {done.returncode}:\n"
            f"{done.stdout[-2000:]}\n{done.stderr[-2000:]}"
        )
