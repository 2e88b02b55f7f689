"""`manage.py test` and unittest, with each outcome sent as it comes."""

from __future__ import annotations

import os
import runpy
import sys
import unittest
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .main import Operations

_OUTCOMES = {
    "startTest": "started",
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "xfailed",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}
_WITH_AN_ERROR = ("addFailure", "addError", "addSubTest")


def run_django(operations: Operations, manage: str, tests: list[str], match: str) -> int:
    """Through the project's own script, which chooses the settings and so the runner."""
    folder = os.path.dirname(manage)
    _report_to(operations)
    os.chdir(folder)
    sys.path.insert(0, folder)
    labels = [test if os.path.isdir(test) else _dotted(test) for test in tests]
    sys.argv = [manage, "test", "--noinput", "--buffer", *[f"-k={match}"] * bool(match), *labels]
    try:
        runpy.run_path(manage, run_name="__main__")
    except SystemExit as error:
        return int(bool(error.code))
    return 0


def run_unittest(operations: Operations, tests: list[str], match: str) -> int:
    _report_to(operations)
    root, loader, suite = os.getcwd(), unittest.TestLoader(), unittest.TestSuite()
    loader.testNamePatterns = [f"*{match}*"] if match else None
    for test in tests or [root]:
        if os.path.isdir(test):
            is_package = os.path.exists(os.path.join(test, "__init__.py"))
            suite.addTest(loader.discover(test, top_level_dir=root if is_package else test))
        else:
            suite.addTest(loader.loadTestsFromName(_dotted(test)))
    return int(not unittest.TextTestRunner(buffer=True).run(suite).wasSuccessful())


def _dotted(test: str) -> str:
    file, *names = test.split("::")
    return ".".join([*os.path.relpath(file).removesuffix(".py").split(os.sep), *names])


def _report_to(operations: Operations) -> None:
    """Every runner's result derives from this class, also that of a project's own runner."""

    def observe(hook: str) -> None:
        original = getattr(unittest.TextTestResult, hook)

        def observed(result: Any, test: Any, *details: Any) -> None:
            if hook != "addSubTest" or details[-1]:
                raised = details[-1] if hook in _WITH_AN_ERROR else None
                event = _event(operations, test, _OUTCOMES[hook], raised)
                operations.channel.send(kind="event", value=event)
            original(result, test, *details)

        setattr(unittest.TextTestResult, hook, observed)

    for hook in _OUTCOMES:
        observe(hook)


def _event(operations: Operations, test: Any, outcome: str, raised: Any) -> dict[str, Any]:
    """A test's id is as pytest would give it, so that it can be given back to `nifra test`."""
    sources, cls = operations.sources, test.__class__
    file = sources.own(getattr(sys.modules.get(cls.__module__), "__file__", None) or "<none>")
    name = f"{file}::{cls.__qualname__}::{test.id().rpartition('.')[2]}" if file else test.id()
    if outcome != "failed":
        return {"test": name, "outcome": outcome}
    # unittest has stand-ins of its own for a module that did not load and a fixture that failed.
    phase = {"unittest.loader": "collect", "unittest.suite": "setup"}.get(cls.__module__, "call")
    error = sources.describe(raised[1]) if raised else None
    streams = (getattr(stream, "getvalue", str)() for stream in (sys.stdout, sys.stderr))
    return {
        "test": name.removeprefix("unittest.loader._FailedTest."),
        "outcome": "failed" if phase == "call" else "errors",
        "phase": phase,
        "message": f"{error['name']}: {error['message']}" if error else "It was expected to fail.",
        "frames": error.get("frames", []) if error else [],
        "output": "".join(streams),
    }
