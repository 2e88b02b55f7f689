"""The runner's capture, with each line and error under the request that it belongs to."""

from __future__ import annotations

import inspect
import io
import itertools
import logging
import re
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any
from uuid import UUID

from ..capture import Capture
from ..channel import Channel
from ..problems import Sources, innermost
from .page import Headers
from .ties import CURRENT, Served, run_for

REQUEST_ID = "x-nifra-request-id"
UNROUTED = "x-nifra-unrouted"  # tells nifra's proxy that the frontend may have this path
UNWATCHED = "x-nifra-unwatched"  # marks nifra's own requests, for source maps

_MAY_BE_SECRET = re.compile(
    r"auth|cookie|key|token|secret|pass|session|jwt|credential|pwd|otp|cv[vc]|code|sig"
)
_HAS_FIELDS = re.compile(r"json|form-urlencoded|form-data")
_LONGEST_BODY = 32_000
_TEMPLATE_ENGINES = ("jinja2", "django.template", "mako", "chameleon")
_PAGE_MAKERS = frozenset(
    {"render", "render_template", "render_template_string", "TemplateResponse", "HTMLResponse"}
)
_CATCH_ALL = re.compile(r"/?(\{\w+:path\}|<path:\w+>|\^?(\(\?P<\w+>|\()?\.[*+]\)?\$?)/?")
_PASSES_ON = re.compile(r"\b(call_next|get_response|app)\((request|scope|environ)\b")  # middleware
_POSITION = re.compile(r":\d{1,9}:\d")
_MOST_REPORTED = 50
_MOST_PAGES = 10
_MOST_UNSENT = 4096


class _Tagging(Channel):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    @property
    def is_forked(self) -> bool:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self._channel.is_forked

    def send(self, **message: Any) -> None:
        served = CURRENT.get()
        if served:
            _tell_parameters(self._channel.send, served)
        self._channel.send(request=served and served.id, thread=threading.get_ident(), **message)


class Watcher(Capture):
    def __init__(self, channel: Channel, sources: Sources, prefix: str, first: int) -> None:
        super().__init__(_Tagging(channel), sources)
        self.send = channel.send
        self.has_frontend = False
        self._ids = map(f"{prefix}{{}}".format, itertools.count(first))
        self._pages: deque[tuple[str, bytearray]] = deque(maxlen=_MOST_PAGES)
        self._unowned: deque[BaseException] = deque(maxlen=4)
        self._streams: dict[int, list[Any]] = {}  # kept, since one that is collected closes

    def install(self) -> None:
        super().install()
        self._streams = {1: [sys.stdout.buffer, sys.stdout], 2: [sys.stderr.buffer, sys.stderr]}

    def _reclaim_streams(self) -> None:
        """An app's own wrapper of the console would bypass us, or flush under another request."""
        for fd, streams in self._streams.items():
            name = "stdout" if fd == 1 else "stderr"
            theirs = getattr(sys, name)
            if theirs is not streams[-1] and type(theirs) is io.TextIOWrapper:
                with suppress(OSError, ValueError):
                    if theirs.fileno() == fd:
                        theirs.flush()
                        ours = io.TextIOWrapper(
                            streams[0], "utf-8", "backslashreplace", write_through=True
                        )
                        streams += theirs, ours
                        setattr(sys, name, ours)

    def open(self, method: str, target: str, headers: dict[str, str]) -> Served:
        self._reclaim_streams()
        served = Served(next(self._ids), headers)
        if UNWATCHED not in headers:
            secrets = {name: text for name, text in headers.items() if _MAY_BE_SECRET.search(name)}
            self.send(kind="begin", request=served.id, method=method, path=target, headers=secrets)
        return served

    def note_body(self, served: Served, body: bytes) -> None:
        text = body.decode(errors="replace")
        if _MAY_BE_SECRET.search(text.lower()):
            self.send(kind="body", request=served.id, text=text)

    def respond(self, served: Served, status: int, headers: Headers) -> Headers:
        """The app's headers, and ours."""
        served.status = status
        cookies = [text.partition(";")[0] for name, text in headers if name.lower() == "set-cookie"]
        if cookies:  # which the page may print
            self.send(kind="fields", request=served.id, values={"cookie": ";".join(cookies)})
        if status >= 500 and served.handled and not served.reported:
            self.report(served.handled)
        added = [(REQUEST_ID, served.id)]
        route = served.route
        if self.has_frontend and (status == 404 if route is None else _CATCH_ALL.fullmatch(route)):
            added.append((UNROUTED, "1"))
        return [pair for pair in headers if pair[0] != REQUEST_ID] + added

    def close(self, served: Served) -> None:
        """Before the last byte leaves, so that whoever has the response can find its trace.

        And again when the app returns, since a background task may have run statements.
        """
        if served.duration is None:
            served.duration = round((time.perf_counter() - served.started) * 1000, 2)
        _tell_parameters(self.send, served)
        while served.unsent:
            (thread, fd), data = served.unsent.popitem()
            text = data.decode(errors="replace")
            self.send(kind="output", request=served.id, thread=thread, fd=fd, text=text)
        if served.has_news and UNWATCHED not in served.headers:
            served.has_news = False
            self.send(
                kind="end",
                request=served.id,
                status=served.status,
                route=served.route,
                duration=served.duration,
                statements=[*served.statements.values()],
                page=_wants_page(served),
            )

    def tell_status(self, served: Served) -> None:
        """A socket or a stream of events may stay open for hours."""
        _tell_parameters(self.send, served)
        self.send(kind="end", request=served.id, status=served.status, route=served.route)

    def remember_page(self, served: Served) -> None:
        self._pages.append((served.id, served.html))

    def pass_on(self, report: bytes) -> None:
        """A browser's report, with its page where a stack may point into it."""
        text = report.decode(errors="replace")
        pages = [*self._pages] if _POSITION.search(text) else []
        html = next((html for id, html in pages if f'"request":"{id}"' in text[:40]), b"")
        self.send(kind="browser", text=text, html=html.decode(errors="replace"))

    def written(self, fd: int, data: bytes) -> None:
        """`print` writes a line in several pieces, and each message costs the request time."""
        served = CURRENT.get()
        if served and not (self._channel.is_forked or getattr(self._thread, "muted", False)):
            writer = threading.get_ident(), fd
            data = served.unsent.pop(writer, b"") + data
            if served.duration is None and b"\n" not in data and len(data) < _MOST_UNSENT:
                served.unsent[writer] = data
                return
        super().written(fd, data)

    def note_handled(self, *_: object) -> None:
        if served := CURRENT.get():
            served.handled = sys.exc_info()[1] or served.handled

    def _logged(self, _: logging.Logger, record: logging.LogRecord) -> None:
        # asyncio tells of a failed task when it is collected, in the midst of any request.
        run_for(None if record.name == "asyncio" else CURRENT.get(), super()._logged, _, record)

    def report(self, error: BaseException) -> None:
        error, served = innermost(error), CURRENT.get()
        reported = served.reported if served else self._unowned
        if len(reported) < _MOST_REPORTED and not any(error is known for known in [*reported]):
            reported.append(error)
            self._channel.send(kind="error", **self.described(error, served))

    def described(self, error: BaseException, served: Served | None = None) -> dict[str, Any]:
        problem = self._sources.describe(error)
        stack = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if frames := problem.get("frames"):
            frames[-1]["column"] = self._column(error)
        at, template = _django_template(stack)
        if template and not any(self._sources.own(f.f_code.co_filename) for f in stack[at:]):
            frames = [*(frames or ()), *self._sources.frames([template])]
        if served and (not frames or _PASSES_ON.search(frames[-1]["code"])):
            frames = [*(frames or ()), *self._sources.frames(_definition_of(served.handler))]
        return {
            "error": {**problem, "frames": frames or []},
            "category": self._category(error, stack, served),
        }

    def _category(self, error: BaseException, stack: list[FrameType], served: Served | None) -> str:
        modules = [type(error).__module__, *(str(f.f_globals.get("__name__")) for f in stack)]
        if not served:
            return "process"
        if any(module.startswith(_TEMPLATE_ENGINES) for module in modules):
            return "ssr"
        is_source = isinstance(error, SyntaxError) and str(error.filename).endswith(".py")
        if is_source or isinstance(error, ImportError):
            return "build"
        own = (frame.f_code for frame in stack if self._sources.own(frame.f_code.co_filename))
        makes_page = any(not _PAGE_MAKERS.isdisjoint(code.co_names) for code in own)
        return "page" if makes_page or _wants_page(served) else "api"

    def _column(self, error: BaseException) -> int | None:
        """In the project's innermost frame, where this Python knows it."""
        if isinstance(error, SyntaxError) and self._sources.own(error.filename or "<>"):
            return error.offset
        column, entry = None, error.__traceback__
        while entry:
            code = entry.tb_frame.f_code
            if self._sources.own(code.co_filename):
                is_known = code.co_filename.endswith(".py") and hasattr(code, "co_positions")
                spans = code.co_positions() if is_known else ()
                span = next(itertools.islice(spans, max(entry.tb_lasti, 0) // 2, None), None)
                column = span[2] + 1 if span and span[2] is not None else None
            entry = entry.tb_next
        return column


def length_of_fields(headers: dict[str, str]) -> int:
    """Of a body that may hold a password, and is short enough to look into. Else 0."""
    length = headers.get("content-length", "")
    is_short = length.isdecimal() and len(length) < 9 and int(length) <= _LONGEST_BODY
    return int(length) if is_short and _HAS_FIELDS.search(headers.get("content-type", "")) else 0


def _tell_parameters(send: Callable[..., None], served: Served) -> None:
    """Ahead of any text that may hold one."""
    found = served.routing.get("path_params")
    if found and found is not served.told_parameters:
        served.told_parameters = found
        named = {n: v for n, v in found.items() if _MAY_BE_SECRET.search(n.lower())}
        if values := {n: str(v) for n, v in named.items() if isinstance(v, (str, int, UUID))}:
            send(kind="fields", request=served.id, values=values)


def _definition_of(handler: Any) -> list[tuple[str, int, str]]:
    """For an error about what it returned, which is raised once it has left the stack."""
    code = getattr(inspect.unwrap(handler), "__code__", None)
    return [(code.co_filename, code.co_firstlineno, code.co_name)] if code else []


def _wants_page(served: Served) -> bool:
    return "text/html" in served.headers.get("accept", "")


def _django_template(stack: list[FrameType]) -> tuple[int, tuple[str, int, str] | None]:
    """Django, unlike Jinja, leaves no frame for the line of the template."""
    for at, frame in reversed([*enumerate(stack)]):
        is_engine = frame.f_globals.get("__name__") == "django.template.base"
        if is_engine and frame.f_code.co_name in ("render_annotated", "parse"):
            owner = frame.f_locals.get("self")
            token = getattr(owner, "token", None) or frame.f_locals.get("token")
            name = getattr(getattr(owner, "origin", None), "name", None)
            if name and token:
                return at, (str(name), token.lineno or 1, "template")
    return 0, None
