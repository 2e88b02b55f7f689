"""A response as it arrives, up to a size and a time."""

from __future__ import annotations

import time
from base64 import b64encode

from .channel import Message


class Response:
    def __init__(self, request: Message) -> None:
        self.status = 0
        self.headers: list[tuple[str, str]] = []
        self.cut = ""
        self.seconds: float = request["streamSeconds"]
        self._most: int = request["maxBytes"]
        self._has_body = request.get("method") != "HEAD"
        self._body = bytearray()
        self._ends = float("inf")

    def start(self, status: int, headers: list[tuple[str, str]]) -> None:
        self.status, self.headers = status, headers
        self._ends = time.monotonic() + self.seconds

    def add(self, data: bytes, *, more: bool = True) -> bool:
        """Whether to go on reading."""
        self._body += data
        if len(self._body) > self._most:
            del self._body[self._most :]
            self.cut = "size"
        elif more and time.monotonic() > self._ends:
            self.cut = "time"
        return not self.cut

    def message(self) -> Message:
        body = b64encode(self._body if self._has_body else b"").decode()
        return {"status": self.status, "headers": self.headers, "body": body, "cut": self.cut}
