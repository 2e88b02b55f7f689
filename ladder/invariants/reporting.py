"""Findings as failures: redacted, bounded, and the same on each run."""

import json
import re
import shlex
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from ...core.config import Invariants
from ...core.redaction import Redactor
from ...core.secret_patterns import Span, is_credential_name
from ...runtime.transcript import excerpt, redacted_frames
from .credentials import every_set_of_headers
from .encoding import headers_of, target_of
from .executor import Exchange
from .judge import Finding
from .quotes import Quote, abridged
from .records import Failure, Sent
from .replays import with_sources
from .trees import at, changed, nodes

_LONGEST_MESSAGE = 400
_LONGEST_REPLAY = 4000
_LONGEST_PART = 1000
_MOST_FRAMES = 3
_MOST_BEFORE = 8
_SHORTEST_ID = 6
_BY_CHANCE = re.compile(
    r"0x[0-9a-f]{6,}|\b[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}\b"  # an address, a UUID
    r"|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{12,}\b|\d\d:\d\d:\d\d\.\d+"  # a token, the clock
    r"|(?<=datetime\()\d{4}(, \d+){6}"
)
# SQLAlchemy adds the statement and its values, Postgres the row, and FastAPI a place.
_APPENDIX = re.compile(r'\n(\[SQL: |DETAIL: +Failing row|\s+File ")')


class ConfigRedactor(Redactor):
    """The project's, which also knows the configured credentials."""

    def __init__(self, project: Redactor, config: Invariants) -> None:
        pairs = (pair for some in every_set_of_headers(config) for pair in some.items())
        headers = (value for name, value in pairs if name.lower() not in ("accept", "host"))
        examples = (
            str(value)
            for place, value in nodes(config.examples)
            if is_credential_name(str(place[-1]))
        )
        parts = (p for v in headers for p in (v, *re.findall(r"(?<=[ =])[^ ;]+(?=;|$)", v)))
        super().__init__(secret for secret in (*parts, *examples) if len(secret) > 3)
        self._project = project

    def spans(self, text: str) -> Iterator[Span]:
        return chain(super().spans(text), self._project.spans(text))


class Reporter:
    def __init__(self, redactor: Redactor, command: list[str], rerun: list[str]) -> None:
        """`rerun` are the options that repeat the whole run."""
        self._redactor = redactor
        self._command = command
        self._rerun = rerun

    def failure(self, finding: Finding, *, is_alone: bool) -> Failure:
        """`is_alone` says that every call of the exchange's life leads up to it."""
        last, invariant = finding.exchange, finding.key[1]
        steps = last.life[: last.index + 1] if is_alone else [last]
        calls = json.dumps(
            [abridged(msgspec.to_builtins(e.call)) for e in steps], separators=(",", ":")
        )
        is_usable = (
            is_alone and len(calls) < _LONGEST_REPLAY and self._redactor.code(calls) == calls
        )
        is_of_write = invariant in ("created-is-readable", "deleted-is-gone")
        blamed = last.life[last.index - 1] if is_of_write else last
        frames = finding.problem.frames[-_MOST_FRAMES:] if finding.problem else []
        return Failure(
            route=blamed.operation.label,
            invariant=invariant,
            message=excerpt(
                _APPENDIX.split(finding.message, maxsplit=1)[0],
                _LONGEST_MESSAGE,
                lambda text: _steady(self._redactor.text(text), last),
            ),
            status=last.status or None,
            request=self._shown(last),
            before=[*map(self._shown, steps[:-1][-_MOST_BEFORE:])],
            frames=redacted_frames(frames, self._redactor),
            replay=shlex.join(
                [*self._command, *(["--replay", calls] if is_usable else self._rerun)]
            ),
        )

    def _shown(self, exchange: Exchange) -> Sent:
        """Of quotations only numbers are filled in: text may be secret, or new on each run."""
        given = exchange.call.input
        for place, value in nodes(given):
            quote, filled = Quote.parse(value), at(exchange.sent, place)
            if quote and not quote.is_example and type(filled) is int and abs(filled) < 10**5:
                given = changed(given, place, filled)
        given = abridged(given)
        text = json.dumps(body := given.get("body"))
        shown: Any = self._bounded(text)
        return Sent(
            exchange.operation.method,
            self._bounded(target_of(exchange.operation, given)),
            {name: self._bounded(value) for name, value in headers_of(given).items()},
            body if shown == text else shown,
            exchange.call.anonymous,
        )

    def _bounded(self, text: str) -> str:
        return excerpt(text, _LONGEST_PART, self._redactor.code)


def _steady(message: str, exchange: Exchange) -> str:
    """Without what the app makes up anew on each run."""
    for step in with_sources([exchange]):
        for place, value in nodes(step.call.input):
            if Quote.parse(value) and len(filled := str(at(step.sent, place))) >= _SHORTEST_ID:
                message = message.replace(filled, value)
    return re.sub(r"\s*\n\s*", " ", _BY_CHANCE.sub("...", message)).rstrip()
