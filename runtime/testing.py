"""A run of the project's tests, as counts and failures."""

from collections import Counter
from typing import Any

import msgspec

from ..core.errors import NifraError
from ..core.lifetime import Cancellation
from ..core.progress import Progress
from .launch import Launch
from .records import FailedTest, Frame, Problem
from .runners import Runner, runners_of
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
}
_NO_TESTS = 5  # pytest's exit status
_DJANGO = (
    " To run Django's tests, pytest needs pytest-django and, in its config, DJANGO_SETTINGS_MODULE"
    " and a `python_files` that covers tests.py."
)


class SuiteRun:
    def __init__(self, launch: Launch, progress: Progress) -> None:
        self.counts: Counter[str] = Counter()
        self.failures: list[FailedTest] = []
        self.runner: Runner = "pytest"
        self._runners = runners_of(launch.root)
        self._launch = launch
        self._progress = progress
        self._current = ""

    def run(
        self, tests: list[str], match: str, seconds: float, cancellation: Cancellation
    ) -> Outcome:
        """Its `failure` is what went wrong beside failing tests."""
        outcomes: list[Outcome] = []
        for runner in self._runners.order:
            self.runner = runner
            with Worker(self._launch, cancellation) as worker:
                outcome = self._ask(worker, tests, match, seconds)
            if outcome.failure:
                outcome.failure.message += f" It was in {self._current}." if self._current else ""
                return outcome
            if self.counts or outcome.value not in (None, 0, _NO_TESTS):
                return self._judged(outcome)
            outcomes.append(outcome)
        first = outcomes[0]
        if first.value is None and not (match and outcomes[1:]):
            raise NifraError(
                f"pytest is not installed for {self._launch.interpreter.path}.",
                "Install it there, or name another interpreter with `python` in the config.",
            )
        self.runner = self._runners.order[0]
        needs_plugin = self.runner == "pytest" and self._runners.manage and not match
        first.failure = Problem("NoTests", "No test was found." + _DJANGO * bool(needs_plugin))
        return first

    def _ask(self, worker: Worker, tests: list[str], match: str, seconds: float) -> Outcome:
        if self.runner == "pytest":
            arguments = [*_OPTIONS, *tests, *[f"-k={match}"] * bool(match)]
            return worker.ask("pytest", seconds, self._take, arguments=arguments)
        wanted: dict[str, Any] = {"tests": tests, "match": match}
        if self.runner == "django":
            wanted["manage"] = str(self._runners.manage)
        return worker.ask(f"unit_tests.run_{self.runner}", seconds, self._take, **wanted)

    def _judged(self, outcome: Outcome) -> Outcome:
        status = outcome.value
        if status and not (status in (1, 2) and self.failures):
            if self.runner == "pytest":
                message = _STATUSES.get(status, f"pytest exited with status {status}.")
                outcome.failure = Problem("PytestError", message)
            else:
                outcome.failure = Problem("RunnerError", "The runner failed, though no test did.")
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
