"""A WSGI app whose requests are watched."""

from __future__ import annotations

import io
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from .page import Headers, Page, page_for, readable_encodings
from .policy import REPORT_PATH, verdict_on_report
from .ties import CURRENT
from .watcher import Watcher, length_of_fields


def serve_watched(app: Any, watcher: Watcher, environ: Any, start: Any) -> Iterator[bytes]:
    headers = {
        name.removeprefix("HTTP_").replace("_", "-").lower(): value
        for name, value in environ.items()
        if name.startswith(("HTTP_", "CONTENT_"))
    }
    method, path = environ["REQUEST_METHOD"], environ.get("PATH_INFO", "")
    if path == REPORT_PATH:
        status = verdict_on_report(method, headers)
        if status == 204:
            watcher.pass_on(environ["wsgi.input"].read(int(headers["content-length"])))
        start(f"{status} {HTTPStatus(status).phrase}", [("Content-Length", "0")])
        return
    if encodings := readable_encodings(headers):
        environ["HTTP_ACCEPT_ENCODING"] = encodings
    path, query = quote(path, "/:@!$&'()*+,;=", "latin-1", "replace"), environ.get("QUERY_STRING")
    response = _Response(watcher, method, f"{path}?{query}" if query else path, headers, start)
    CURRENT.set(response.served)
    try:
        if length := length_of_fields(headers):
            body = environ["wsgi.input"].read(length)
            environ["wsgi.input"] = io.BytesIO(body)
            watcher.note_body(response.served, body)
        chunks = app(environ, response.start)
        try:
            for chunk in chunks:
                yield from response.passed(chunk, is_last=False)
            yield from response.passed(b"", is_last=True)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
    except (Exception, SystemExit) as error:
        if environ.get("werkzeug.socket") and isinstance(error, ConnectionError) and not error.args:
            raise  # how flask-sock tells the server that a socket is over
        watcher.report(error)
        if response.has_left:
            raise ConnectionAbortedError from None  # on which each server hangs up in silence
        text = HTTPStatus(500).phrase
        sized = [("Content-Type", "text/plain"), ("Content-Length", str(len(text)))]
        response.start(f"500 {text}", sized)
        yield from response.passed(text.encode(), is_last=True)
    finally:
        watcher.close(response.served)
        response.served.handled, response.served.reported = None, []
        CURRENT.set(None)


class _Response:
    def __init__(
        self, watcher: Watcher, method: str, target: str, headers: dict[str, str], start: Any
    ) -> None:
        self.served = watcher.open(method, target, headers)
        self.has_left = False
        self._watcher = watcher
        self._method = method
        self._start = start
        self._status = ""
        self._is_over = False
        self._headers: Headers = []
        self._page: Page | None = None
        self._missing = float("inf")

    def start(self, status: str, headers: Headers, raised: Any = None) -> Any:
        if raised:
            self._watcher.report(raised[1])
            if self.has_left:
                raise raised[1]
        number = int(status[:3])
        self._status, self._headers = status, self._watcher.respond(self.served, number, headers)
        self._page = page_for(self.served, self._method, number, self._headers)
        if self._page:
            self._watcher.remember_page(self.served)
        lengths = (text for name, text in headers if name.lower() == "content-length")
        self._missing = next((int(text) for text in lengths if text.isdecimal()), float("inf"))
        return self._write

    def passed(self, chunk: bytes, *, is_last: bool) -> Iterator[bytes]:
        """What may leave now."""
        if self._is_over or not self._status:
            return
        self._missing -= len(chunk)
        if is_last or self._missing <= 0:
            self._is_over = True
            self._watcher.close(self.served)
        if page := self._page:
            chunk = page.feed(chunk, is_last=self._is_over)
            if not page.is_decided:
                return
        if not self.has_left:
            self.has_left = True
            self._write_out = self._start(self._status, page.headers if page else self._headers)
        yield chunk

    def _write(self, data: bytes) -> None:
        for chunk in self.passed(data, is_last=False):
            self._write_out(chunk)
