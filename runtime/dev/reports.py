"""What the script in a page reports, one report after another."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from ..records import Frame, Problem
from .intake import Intake
from .life import AppLife
from .records import Category, ErrorEntry
from .remedies import HYDRATION
from .scripts import Scripts
from .tracebacks import Position, own_frames

_MOST_WAITING = 200
_NO_REASON = "The frontend answered 500 for"
_HYDRATION = re.compile(HYDRATION)
_VUE_SUMMARY = "Hydration completed but contains mismatches."
_LONE_SURROGATE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)")


class _Entry(msgspec.Struct):
    level: Literal["", "debug", "info", "warn", "error"]  # none for an error that was thrown
    text: str
    name: str
    stack: str

    @property
    def category(self) -> Category | None:
        if self.level in ("", "warn", "error") and _HYDRATION.search(self.text):
            return "hydration"
        return None if self.level else "browser"


class _Report(msgspec.Struct):
    request: Annotated[str, msgspec.Meta(pattern=r"\A[rf][0-9]{1,15}\Z")]
    page: str
    entries: Annotated[list[_Entry], msgspec.Meta(max_length=1000)]


class Reports:
    def __init__(self, intake: Intake, root: Path, port: int) -> None:
        self._intake = intake
        self._root = root
        self._port = port
        self._waiting = asyncio.Queue[Callable[[AppLife], Awaitable[None]]](_MOST_WAITING)

    def add(self, message: dict[str, Any]) -> None:
        text = _LONE_SURROGATE.sub(lambda found: "?" if found[1] else found[0], message["text"])
        with suppress(msgspec.DecodeError, RecursionError, asyncio.QueueFull):
            report = msgspec.json.decode(text, type=_Report)
            self._waiting.put_nowait(partial(self._take, report, message["html"]))

    def add_failed_build(self, message: str, position: Position | None) -> None:
        """Of the frontend."""
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait(partial(self._take_failed_build, message, position))

    def add_failed_module(self, path: str) -> None:
        self.add_failed_build(f"{_NO_REASON} {path}.", None)

    async def done(self) -> None:
        await self._waiting.join()

    async def run(self, life: AppLife) -> None:
        while True:
            take = await self._waiting.get()
            try:
                await take(life)
            except Exception as error:  # one report must not end all that follow
                self._intake.log("error", f"A report was lost: {error!r}", "nifra", None)
            finally:
                self._waiting.task_done()

    async def _take_failed_build(
        self, message: str, position: Position | None, life: AppLife
    ) -> None:
        """The reason comes only over a page's socket, before or after the bare 500."""
        await life.refresh()
        feed = self._intake.feed
        if not message.startswith(_NO_REASON):
            feed.clear(lambda error: _NO_REASON in error.diagnostic.message)
        elif any(is_failed_build(error) and not error.stale for error in feed.errors):
            return
        frames = own_frames(filter(None, [position]), self._root, life.revision.files)
        self._intake.error("build", Problem("CompileError", message, frames), source="frontend")

    async def _take(self, report: _Report, html: str, life: AppLife) -> None:
        if any(entry.category for entry in report.entries):
            await life.refresh()  # a hot update may be quicker than our watch
        scripts = Scripts(self._root, life.revision.files, self._port, report.page, html)
        for entry in report.entries:
            await self._record(entry, report, scripts)

    async def _record(self, entry: _Entry, report: _Report, scripts: Scripts) -> None:
        if entry.level:
            self._intake.log(entry.level, entry.text, None, report.request, "browser")
        if not entry.category or self._is_told(entry, report):
            return
        frames = await asyncio.to_thread(_frames_of, entry, scripts)
        problem = Problem(entry.name or "HydrationMismatch", entry.text, frames)
        self._intake.error(entry.category, problem, report.request, "browser", report.page)

    def _is_told(self, entry: _Entry, report: _Report) -> bool:
        """Vue follows its details with a summary. A logged error is reported as itself too."""
        if entry.text == _VUE_SUMMARY:
            errors = self._intake.feed.errors
            return any(e.category == "hydration" and e.request_id == report.request for e in errors)
        thrown = (other.text for other in report.entries if not other.level and other.text)
        return bool(entry.level) and any(text in entry.text for text in thrown)


def is_failed_build(error: ErrorEntry) -> bool:
    return error.category == "build" and error.source == "frontend"


def _frames_of(entry: _Entry, scripts: Scripts) -> list[Frame]:
    named = scripts.components(entry.text) if entry.category == "hydration" else []
    return [*scripts.frames(entry.stack), *named]
