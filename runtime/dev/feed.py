"""The feed: errors, logs and traces, each kind within its own bounds, oldest first."""

import re
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Generic, TypeVar

import msgspec
import xxhash

from .records import Category, Change, Diagnosis, ErrorEntry, LogEntry, Source, State, Trace

E = TypeVar("E", ErrorEntry, LogEntry, Trace)

_MOST_ERRORS_OF_A_TRACE = 20
_VARYING = re.compile(r"0x[\da-f]+|[\da-f]{8}(?:-?[\da-f]{4}){4}[\da-f]{8}|\d+")
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Change).decode


class Ring(Generic[E]):
    def __init__(self, most: int, most_bytes: int) -> None:
        self._entries: OrderedDict[object, tuple[E, bytes]] = OrderedDict()
        self._most = most
        self._room = most_bytes

    def __iter__(self) -> Iterator[E]:
        return (entry for entry, _ in [*self._entries.values()])

    def get(self, key: object) -> E | None:
        return self._entries[key][0] if key in self._entries else None

    def lines(self) -> Iterator[bytes]:
        return (line for _, line in self._entries.values())

    def put(self, key: object, entry: E, line: bytes) -> int:
        """Gives the `seq` of the last entry that had to go, or 0."""
        self._room += len(self._entries[key][1]) if key in self._entries else 0
        self._entries[key] = entry, line
        self._room -= len(line)
        forgotten = 0
        while self._room < 0 or len(self._entries) > self._most:
            oldest, its_line = self._entries.popitem(last=False)[1]
            self._room += len(its_line)
            forgotten = oldest.seq
        return forgotten

    def remove(self, key: object) -> None:
        if key in self._entries:
            self._room += len(self._entries.pop(key)[1])


class Feed:
    def __init__(self, log: bytes = b"") -> None:
        """A line that was cut short is skipped."""
        self.errors = Ring[ErrorEntry](200, 1_000_000)
        self.logs = Ring[LogEntry](5000, 1_500_000)
        self.traces = Ring[Trace](1000, 1_000_000)
        self.state = State()
        self.on_line: Callable[[bytes], None] = lambda _: None
        for line in log.splitlines():
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                self._apply(_decode(line), line + b"\n")

    def as_log(self) -> bytes:
        rings = (self.errors, self.logs, self.traces)
        lines = [line for ring in rings for line in ring.lines()]
        return b"".join([*lines, _encode(Change(state=self.state)), b"\n"])

    def next_seq(self) -> int:
        self.state.cursor += 1
        return self.state.cursor

    def record(self, change: Change) -> None:
        line = _encode(change) + b"\n"
        self._apply(change, line)
        self.on_line(line)

    def save_state(self) -> None:
        self.record(Change(state=self.state))

    def add_error(
        self,
        category: Category,
        source: Source,
        diagnosis: Diagnosis,
        request: str | None = None,
        page: str | None = None,
    ) -> ErrorEntry:
        place = [(frame.file, frame.function, frame.code) for frame in diagnosis.frames[-1:]]
        message = _VARYING.sub("", diagnosis.message) if place else _without_ids(diagnosis.message)
        key = f"e_{xxhash.xxh32_hexdigest(_encode([category, diagnosis.name, message, place]))}"
        earlier = self.errors.get(key)
        entry = ErrorEntry(
            id=key,
            seq=self.next_seq(),
            time=now(),
            category=category,
            source=source,
            page=page,
            request_id=request,
            count=earlier.count + 1 if earlier else 1,
            stale=False,
            diagnostic=diagnosis,
        )
        self.record(Change(error=entry))
        self.link(request, key)
        return entry

    def link(self, request: str | None, error: str) -> None:
        trace = self.traces.get(request)
        if trace and error not in trace.errors and len(trace.errors) < _MOST_ERRORS_OF_A_TRACE:
            trace.errors.append(error)
            trace.seq = self.next_seq()
            self.record(Change(trace=trace))

    def outdate(self, is_spared: Callable[[ErrorEntry], bool] = lambda _: False) -> None:
        for error in self.errors:
            if not (error.stale or is_spared(error)):
                self.record(Change(error=msgspec.structs.replace(error, stale=True)))

    def clear(self, is_over: Callable[[ErrorEntry], bool]) -> None:
        for error in filter(is_over, self.errors):
            self.record(Change(removed=error.id))

    def _apply(self, change: Change, line: bytes) -> None:
        state, forgotten = self.state, 0
        if log := change.log:
            forgotten = self.logs.put(log.seq, log, line)
        elif trace := change.trace:
            forgotten = self.traces.put(trace.request_id, trace, line)
            if (number := trace.request_id[1:]).isdecimal() and len(number) < 18:
                state.requests = max(state.requests, int(number))
        elif error := change.error:
            if (earlier := self.errors.get(error.id)) and earlier.seq != error.seq:
                self.errors.remove(error.id)  # it moves to the end
            forgotten = self.errors.put(error.id, error, line)
        elif change.state:
            self.state = change.state
        else:
            self.errors.remove(change.removed)
            self.traces.remove(change.removed)
        if entry := change.log or change.trace or change.error:
            state.cursor = max(state.cursor, entry.seq)
            state.forgotten = max(state.forgotten, forgotten)


def _without_ids(message: str) -> str:
    """With no frame to tell two errors apart, a short number may be all that does."""
    return _VARYING.sub(lambda found: found[0] if len(found[0]) < 4 else "", message)


def now() -> str:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_second(seconds)}.{milliseconds:03}Z"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
