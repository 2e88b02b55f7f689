"""pytest, with a plugin that sends each outcome as it comes."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .channel import Channel, Message
from .problems import Sources


def run_pytest(arguments: list[str], channel: Channel, sources: Sources) -> int | None:
    """Its exit status; None where it is not installed."""
    if find_spec("pytest") is None:
        return None
    pytest = import_module("pytest")
    sys.dont_write_bytecode = True  # its own cache misses an edit within the same second
    return int(pytest.main(arguments, plugins=[_Reporter(channel, sources)]))


class _Reporter:
    def __init__(self, channel: Channel, sources: Sources) -> None:
        self._channel = channel
        self._sources = sources
        self._folder = self._root = os.getcwd()
        self._raised: dict[str, Message] = {}

    def pytest_sessionstart(self, session: Any) -> None:
        self._root = str(session.config.rootdir)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._send(nodeid, "started")

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        if call.excinfo:
            self._raised[item.nodeid] = self._sources.describe(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        raised = self._raised.pop(report.nodeid, None)
        if report.failed:
            self._failed(report, "failed" if report.when == "call" else "errors", raised)
        elif report.skipped or report.when == "call":
            expected = {"skipped": "xfailed", "passed": "xpassed"}[report.outcome]
            self._send(report.nodeid, expected if hasattr(report, "wasxfail") else report.outcome)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._failed(report, "errors", self._raised.pop(report.nodeid, None))
        elif report.skipped:
            self._send(report.nodeid, "skipped")

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            wrapped = error.__cause__ if type(error).__name__ == "CollectError" else None
            self._raised[report.nodeid] = self._sources.describe(wrapped or error)

    def _failed(self, report: Any, outcome: str, raised: Message | None) -> None:
        """Nothing was raised here for a strict xfail, or for a test that xdist ran elsewhere."""
        crash = getattr(report.longrepr, "reprcrash", None)
        frames: list[Message] = raised["frames"] if raised else []
        if not frames:
            file, line, _ = report.location
            places = [(os.path.join(self._root, file), (line or 0) + 1, "")]
            places += [(os.path.join(self._folder, crash.path), crash.lineno, "")] if crash else []
            frames = self._sources.frames(places)
        if raised and report.when == "collect":
            message = f"{raised['name']}: {raised['message']}"
        else:
            message = crash.message if crash else report.longreprtext
        output = report.capstdout + report.capstderr + report.caplog
        details = {"phase": report.when, "message": message, "frames": frames, "output": output}
        self._send(report.nodeid, outcome, **details)

    def _send(self, nodeid: str, outcome: str, **details: Any) -> None:
        """The id starts at the project's root, so that it can be given back to `nifra test`."""
        file, marks, rest = nodeid.partition("::")
        name = (self._sources.own(os.path.join(self._root, file)) or file) + marks + rest
        self._channel.send(kind="event", value={"test": name, "outcome": outcome, **details})
