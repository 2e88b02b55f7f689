"""Exceptions and stuck stacks as data, with their frames in the project's own source."""

from __future__ import annotations

import asyncio
import linecache
import os
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from types import FrameType, ModuleType
from typing import Any

from .channel import Message

_MOST_FRAMES = 8
_MOST_CAUSES = 3
_HERE = os.path.dirname(__file__)


class Unusable(Exception):
    """nifra cannot do what was asked with this project; the message says what to change."""


class Sources:
    def __init__(self, root: str) -> None:
        self._root = os.path.join(root, "")

    def own(self, file: str) -> str | None:
        """The path from the project's root; None for a library's file."""
        path = os.path.abspath(file)
        if file.startswith("<") or not path.startswith(self._root) or path.startswith(_HERE):
            return None
        inner = path[len(self._root) :]
        return None if _is_installed(f"/{inner}") else inner

    def imported_from_elsewhere(self) -> list[str]:
        """Source that is neither the project's nor installed, such as a workspace's library."""
        # Not `getattr`, which would wake lazy modules.
        modules = [m for m in [*sys.modules.values()] if type(m) is ModuleType]
        files = {str(vars(module).get("__file__")) for module in modules}
        ours = (self._root, _HERE)
        return [f for f in files if f[0] == "/" and not (f.startswith(ours) or _is_installed(f))]

    def frames(self, places: Iterable[tuple[str, int, str]]) -> list[Message]:
        """Innermost last."""
        own = [place for place in places if self.own(place[0])][-_MOST_FRAMES:]
        return [
            {
                "file": self.own(file),
                "line": line,
                "function": function,
                "code": linecache.getline(file, line).strip(),
            }
            for file, line, function in own
        ]

    def describe(self, error: BaseException, causes: int = _MOST_CAUSES) -> Message:
        if isinstance(error, Unusable):
            return {"name": "NifraError", "message": str(error)}
        error = innermost(error)
        places = _places(traceback.walk_tb(error.__traceback__))
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno or 1, "<module>"))
        found: Message = {"name": type(error).__name__, "frames": self.frames(places)}
        try:
            found["message"] = str(error)
        except Exception:
            found["message"] = "(its text cannot be read)"
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        if cause and causes and innermost(cause) is not error:
            found["cause"] = self.describe(cause, causes - 1)
        return found

    def stuck(self, interrupted: FrameType | None) -> list[Message]:
        """Where the project's code waits: in this thread, another one, or a suspended task."""
        others = [*sys._current_frames().values()]  # pyright: ignore[reportPrivateUsage]
        stacks = [[*traceback.walk_stack(top)][::-1] for top in (interrupted, *others) if top]
        with suppress(RuntimeError):  # no loop is running
            # The newest task first: the oldest is the lifespan, which always waits.
            tasks = sorted(asyncio.all_tasks(), key=lambda t: (len(t.get_name()), t.get_name()))
            stacks += [_awaited(task.get_coro()) for task in reversed(tasks)]
        for stack in stacks:
            if own := self.frames(_places(stack)):
                return own
        return []


def innermost(error: BaseException) -> BaseException:
    """What a task group wrapped."""
    while type(error).__name__.endswith("ExceptionGroup"):
        error = getattr(error, "exceptions")[0]  # noqa: B009
    return error


def _is_installed(path: str) -> bool:
    return "site-packages/" in path or "/lib/python3" in path


def _places(stack: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int, str]]:
    return [(frame.f_code.co_filename, line or 1, frame.f_code.co_name) for frame, line in stack]


def _awaited(coroutine: Any) -> list[tuple[FrameType, int]]:
    stack: list[tuple[FrameType, int]] = []
    while frame := getattr(coroutine, "cr_frame", None):
        stack.append((frame, frame.f_lineno))
        coroutine = coroutine.cr_await
    return stack
