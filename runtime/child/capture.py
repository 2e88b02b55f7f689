"""What the app prints, logs and raises. Each is sent at once, so that it outlives a crash."""

from __future__ import annotations

import functools
import io
import logging
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .channel import Channel
from .problems import Sources, innermost

# Called while a framework turns an exception into a response, whichever handler does it.
_WHILE_HANDLING = (
    ("starlette._exception_handler", "", "_lookup_exception_handler"),
    ("starlette.responses", "Response", "__init__"),
    ("flask", "Flask", "handle_user_exception"),
    ("werkzeug.sansio.response", "Response", "__init__"),
    ("django.http.response", "HttpResponseBase", "__init__"),
    ("litestar.response.base", "ASGIResponse", "__init__"),
)


class Capture:
    def __init__(self, channel: Channel, sources: Sources) -> None:
        self._channel = channel
        self._sources = sources
        self._thread = threading.local()
        self._reported: list[BaseException] = []
        self._handled: BaseException | None = None

    def install(self) -> None:
        """Before the app is imported, so that it holds no other stream."""
        # Kept here too: an app may wrap their buffers anew, which a collected wrapper would close.
        sys.stdout, sys.stderr = self.streams = [
            io.TextIOWrapper(_Stream(fd, self), "utf-8", "backslashreplace", write_through=True)
            for fd in (1, 2)
        ]
        _before(logging.Logger, "callHandlers", self._logged)
        handle = logging.Handler.handle

        def quietly(handler: logging.Handler, record: logging.LogRecord) -> Any:
            """The record is reported already: its console copy is dropped."""
            outer, self._thread.muted = getattr(self._thread, "muted", False), True
            try:
                return handle(handler, record)
            finally:
                self._thread.muted = outer

        def in_thread(raised: threading.ExceptHookArgs) -> None:
            if raised.exc_value and raised.exc_type is not SystemExit:
                self.report(raised.exc_value)

        setattr(logging.Handler, "handle", quietly)  # noqa: B010
        threading.excepthook = in_thread

    def watch_frameworks(self) -> None:
        """After the app is imported."""
        for module, owner, name in _WHILE_HANDLING:
            holder = sys.modules.get(module)
            holder = getattr(holder, owner, None) if owner else holder
            if holder and hasattr(holder, name):
                _before(holder, name, self.note_handled)
        if not logging.root.handlers and logging.root.level == logging.WARNING:
            logging.root.setLevel(logging.INFO)  # nobody chose a level

    def begin(self) -> None:
        self._reported, self._handled = [], None

    def note_handled(self, *_: object) -> None:
        self._handled = sys.exc_info()[1] or self._handled

    def answered(self, status: int) -> None:
        """A 5xx for which nothing was raised or logged is explained by what was caught."""
        if status >= 500 and self._handled and not self._reported:
            self.report(self._handled)

    def report(self, error: BaseException) -> None:
        error = innermost(error)
        if not any(error is known for known in self._reported):
            self._reported.append(error)
            self._channel.send(kind="error", error=self._sources.describe(error))

    def written(self, fd: int, data: bytes) -> None:
        if self._channel.is_forked:
            os.write(fd, data)
        elif not getattr(self._thread, "muted", False):
            self._channel.send(kind="output", fd=fd, text=data.decode(errors="replace"))

    def _logged(self, _: logging.Logger, record: logging.LogRecord) -> None:
        text = f"{record.msg} (its arguments do not fit)"
        with suppress(Exception):
            text = record.getMessage()
        self._channel.send(kind="log", level=record.levelname.lower(), name=record.name, text=text)
        error = record.exc_info[1] if isinstance(record.exc_info, tuple) else None
        if error and record.levelno >= logging.ERROR:
            self.report(error)


class _Stream(io.RawIOBase):
    def __init__(self, fd: int, capture: Capture) -> None:
        self._fd = fd
        self._capture = capture
        self.name = "<stdout>" if fd == 1 else "<stderr>"

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._fd

    def write(self, data: Any) -> int:
        self._capture.written(self._fd, bytes(data))
        return len(data)


def _before(holder: object, name: str, first: Callable[..., None]) -> None:
    original = getattr(holder, name)

    @functools.wraps(original)
    def both(*arguments: Any, **keywords: Any) -> Any:
        first(*arguments)
        return original(*arguments, **keywords)

    setattr(holder, name, both)
