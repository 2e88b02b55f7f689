import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ...core.errors import NifraError
from ...runtime.records import FailedTest
from ..command import Command, Context, Input, argument, option
from ..paging import Omitted, PagedInput, page, size_of
from ..running import Evidence, Timeout, describe_evidence, describe_frames, evidence_of
from ..terminal import plain, styled

_ALWAYS_COUNTED = ("passed", "failed", "errors", "skipped")


class TestInput(Input, kw_only=True):
    tests: Annotated[list[str], argument("Files, folders or test ids.")] = []
    match: Annotated[str, option("As pytest's -k.")] = ""
    timeout: Timeout = 300


class TestResult(Evidence, kw_only=True):
    runner: str
    counts: dict[str, int]
    failures: list[FailedTest]
    omitted: Omitted | None = None


def run(wanted: TestInput, context: Context) -> TestResult:
    """Run the tests (pytest, Django, unittest): counts, and each failure's place and message."""
    from ...runtime.launch import plan_launch
    from ...runtime.testing import SuiteRun

    workspace = context.workspace
    arguments = [_checked(test, workspace.root) for test in wanted.tests]
    launch = plan_launch(workspace, env_files=context.env_files)
    tests = SuiteRun(launch, context.progress)
    outcome = tests.run(arguments, wanted.match, wanted.timeout, context.cancellation)
    result = TestResult(
        runner=tests.runner,
        counts=dict.fromkeys(_ALWAYS_COUNTED, 0) | tests.counts,
        failures=[],
        **evidence_of(outcome, launch.redactor, context.budget),
    )
    if result.ok:  # the runner's own report would only say the same again
        result.logs = []
    result.ok &= not tests.failures
    room = context.budget and max(1, context.budget - size_of(result))
    result.failures, result.omitted = page(tests.failures, PagedInput(), room)
    if result.omitted:
        result.omitted.hint = "Mend these first, or narrow with `tests` or `match`."
    return result


def _checked(test: str, root: Path) -> str:
    """As a whole path, which pytest cannot take for an option."""
    file, marks, rest = test.partition("::")
    path = os.path.normpath(root / file)
    if not Path(path).is_relative_to(root) or not os.path.exists(path):
        raise NifraError(
            f"The project has no file or folder `{file[:200]}`.",
            "Give a path from the project's root, such as tests/test_a.py::test_b.",
        )
    return path + marks + rest


def render(result: TestResult, wanted: TestInput, context: Context) -> Iterator[str]:
    for failure in result.failures:
        yield styled(failure.test, "error")
        yield from describe_frames(failure.frames)
        yield plain(failure.message)
        yield from [styled(failure.output.rstrip(), "quiet"), ""] if failure.output else [""]
    yield from describe_evidence(result)
    counts = ", ".join(f"{count} {name}" for name, count in result.counts.items() if count)
    runner = "" if result.runner == "pytest" else f", by {result.runner}'s runner"
    yield styled(f"{counts or 'No tests ran'}{runner}.", "good" if result.ok else "error")


COMMAND = Command(TestInput, run, render, lambda result: result.ok, runs_project=True)
