"""A run of the project's pytest, as counts and failures."""

from collections import Counter
from typing import Any

import msgspec

from ..core.errors import NifraError
from ..core.lifetime import Cancellation
from ..core.progress import Progress
from .launch import Launch
from .records import FailedTest, Frame, Problem
from .transcript import excerpt, redacted_frames
from .worker import Outcome, Worker

# At a lower verbosity pytest shortens the values in a message, and half a secret is not recognised.
_OPTIONS = ("--verbosity=2", "--tb=line", "--color=no", "-rN", "--continue-on-collection-errors")
_LONGEST_MESSAGE = 1200
_LONGEST_OUTPUT = 400
_LONGEST_NAME = 300
_MOST_FRAMES = 3
_STATUSES = {
    1: "pytest failed, though no test did. A plugin may ask for more, such as coverage.",
    2: "pytest was interrupted.",
    3: "pytest or one of its plugins crashed.",
    4: "pytest refused its arguments, its config or a conftest.py.",
    5: "No test was found.",
}


class PytestRun:
    def __init__(self, launch: Launch, progress: Progress) -> None:
        self.counts: Counter[str] = Counter()
        self.failures: list[FailedTest] = []
        self._launch = launch
        self._progress = progress
        self._current = ""

    def run(self, arguments: list[str], seconds: float, cancellation: Cancellation) -> Outcome:
        """Its `failure` is what went wrong beside failing tests."""
        with Worker(self._launch, cancellation) as worker:
            outcome = worker.ask("pytest", seconds, self._take, arguments=[*_OPTIONS, *arguments])
        status = outcome.value
        if outcome.failure:
            outcome.failure.message += f" It was in {self._current}." if self._current else ""
        elif status is None:
            raise NifraError(
                f"pytest is not installed for {self._launch.interpreter.path}.",
                "Install it there, or name another interpreter with `python` in the config.",
            )
        elif status and not (status in (1, 2) and self.failures):
            message = _STATUSES.get(status, f"pytest exited with status {status}.")
            outcome.failure = Problem("PytestError", message)
        return outcome

    def _take(self, event: dict[str, Any]) -> None:
        if event["outcome"] == "started":
            self._current = event["test"]
            self._progress(f"Running test {self.counts.total() + 1}", 0, 0)
            return
        self.counts[event["outcome"]] += 1
        if "message" in event:
            self.failures.append(self._failure(event))

    def _failure(self, event: dict[str, Any]) -> FailedTest:
        redactor = self._launch.redactor
        frames = msgspec.convert(event["frames"], list[Frame])
        return FailedTest(
            excerpt(event["test"], _LONGEST_NAME, redactor.code),
            event["phase"],
            frames[-1].file if frames else None,
            frames[-1].line if frames else None,
            excerpt(event["message"], _LONGEST_MESSAGE, redactor.text),
            redacted_frames(frames[:-_MOST_FRAMES][:1] + frames[-_MOST_FRAMES:], redactor),
            excerpt(event["output"], _LONGEST_OUTPUT, redactor.text),
        )
