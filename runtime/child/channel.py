"""The protocol: one JSON object a line, on two pipes that the app knows nothing of."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from typing import Any

Message = dict[str, Any]

_encode = json.JSONEncoder(default=str, ensure_ascii=False).encode


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._pipes = incoming, outgoing
        self._lock = threading.RLock()
        self.is_forked = False
        for pipe in self._pipes:
            os.set_inheritable(pipe, False)
        os.register_at_fork(after_in_child=self._leave)

    def __iter__(self) -> Iterator[Message]:
        with open(self._pipes[0], "rb", closefd=False) as lines:
            yield from map(json.loads, lines)

    def send(self, **message: Any) -> None:
        if self.is_forked:
            return
        data = memoryview(f"{_encode(message)}\n".encode(errors="replace"))
        with self._lock:
            while data:
                data = data[os.write(self._pipes[1], data) :]

    def _leave(self) -> None:
        """A fork of the app must neither answer for it nor keep its pipes open."""
        self.is_forked = True
        nowhere = os.open(os.devnull, os.O_RDWR)
        for pipe in self._pipes:
            os.dup2(nowhere, pipe, inheritable=False)
        os.close(nowhere)
