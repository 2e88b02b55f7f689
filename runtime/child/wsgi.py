"""A request to a WSGI app, as a server would make it."""

from __future__ import annotations

import io
import signal
import sys
from base64 import b64decode
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import unquote

from .capture import Capture
from .channel import Message
from .response import Response


class _TimeIsUp(BaseException):
    pass


def request(app: Any, wanted: Message, capture: Capture) -> Message:
    response = Response(wanted)

    def start(status: str, headers: Any, raised: Any = None) -> Callable[[bytes], bool]:
        if raised:
            capture.report(raised[1])
        response.start(int(status[:3]), [*headers])
        return response.add

    try:
        chunks = app(_environ(wanted), start)
        try:
            _read(chunks, response)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
    except Exception as error:
        capture.report(error)
    response.status = response.status or 500
    capture.answered(response.status)
    return response.message()


def _read(chunks: Iterable[bytes], response: Response) -> None:
    """A timer ends a stream that blocks. A thread could not, and the app may need the main one."""

    def interrupt(*_: object) -> None:
        if response.status:
            raise _TimeIsUp

    earlier = signal.signal(signal.SIGALRM, interrupt)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, response.seconds, response.seconds)
            all(map(response.add, chunks))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except _TimeIsUp:
        response.cut = "time"
    finally:
        signal.signal(signal.SIGALRM, earlier)


def _environ(wanted: Message) -> dict[str, Any]:
    environ: dict[str, Any] = {
        "REQUEST_METHOD": wanted["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(wanted["path"], "latin-1"),
        "QUERY_STRING": wanted["query"],
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "443" if wanted["scheme"] == "https" else "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "REMOTE_ADDR": "127.0.0.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": wanted["scheme"],
        "wsgi.input": io.BytesIO(b64decode(wanted["body"])),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": False,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }
    for name, value in wanted["headers"]:
        key = name.upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        environ[key] = value.encode().decode("latin-1")
    return environ
