"""The invariants, held against one exchange and the one before it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ...analyzers.contracts.model import Schema, name_in
from ...core.redaction import Redactor
from ...runtime.records import Problem
from .encoding import target_of
from .executor import Exchange
from .quotes import MALFORMED
from .records import Invariant
from .trees import at, members

Key = tuple[str, Invariant, str]
"""The same for every request that shows the same fault."""

_SIGN_IN = re.compile(r"log-?_?in|sign-?_?in|\bauth|oauth|\bsso\b|[?&]next=", re.I)
_LEADS_TO_SIGN_IN = re.compile(r"(log|sign)-?_?(in|out|up)|register|reset", re.I)
_ENOUGH_LOG = 10_000


class Finding(NamedTuple):
    key: Key
    message: str
    exchange: Exchange
    problem: Problem | None = None


def is_turned_away(exchange: Exchange) -> bool:
    """For lack of credentials."""
    is_sent_to_sign_in = 300 <= exchange.status < 400 and _SIGN_IN.search(exchange.location)
    is_own_page = _LEADS_TO_SIGN_IN.search(exchange.operation.path)
    return exchange.status in (401, 403) or bool(is_sent_to_sign_in and not is_own_page)


def got_through(exchange: Exchange) -> bool:
    """Whether the handler did its work, as far as the answer tells."""
    if 300 <= exchange.status < 400 and not is_turned_away(exchange):
        own = urlsplit(target_of(exchange.operation, exchange.sent)).path
        there = urlsplit(exchange.location).path
        return own == there or own.rstrip("/") != there.rstrip("/")
    return exchange.succeeded


class Judge:
    def __init__(self) -> None:
        self._conforming: set[tuple[int, int]] = set()
        self._valid: set[str] = set()

    def findings(self, exchange: Exchange) -> list[Finding]:
        if crash := _crash(exchange):
            return [crash]
        of_input = [] if (call := repr(exchange.call)) in self._valid else [*_of_input(exchange)]
        if exchange.succeeded and not of_input:
            self._valid.add(call)
        return [*self._of_response(exchange), *of_input, *_of_sequence(exchange)]

    def _of_response(self, exchange: Exchange) -> Iterator[Finding]:
        response, operation, schema = exchange.response, exchange.operation, _promised(exchange)
        if not (response and schema) or response.cut or response.status in (204, 205):
            return
        if (seen := (id(schema), hash(response.data))) in self._conforming:
            return
        what = f"The {response.status} response"
        if not _is_json(response.data):
            if operation.samples.kinds(schema) != {"string"}:
                key: Key = operation.listed_as, "response-conforms", ""
                yield Finding(key, f"{what} is not the JSON that its schema describes.", exchange)
            return
        breaches = operation.validators.of_response(schema, json.loads(response.data))
        if not breaches:
            self._conforming.add(seen)
            return
        listed = (f"{f'`{b.where}`' if b.where else 'it'} {b.problem}" for b in breaches[:3])
        more = f"; and {len(breaches) - 3} more" * (len(breaches) > 3)
        key = operation.listed_as, "response-conforms", str(response.status)
        yield Finding(key, f"{what} breaks its schema: {'; '.join(listed)}{more}.", exchange)


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        return False
    return True


def _promised(exchange: Exchange) -> Schema | None:
    status, responses = exchange.status, exchange.operation.contract.responses
    if 300 <= status < 400 or status < 200:
        return None
    schema = responses.get(str(status), responses.get(f"{status // 100}XX"))
    # FastAPI and Litestar add one for their own refusals, whatever else the app answers with.
    is_added = schema and (
        name_in(schema) == "HTTPValidationError"
        or {*schema.get("properties", ())} == {"status_code", "detail", "extra"}
    )
    return None if is_added else schema


def _crash(exchange: Exchange) -> Finding | None:
    outcome, status = exchange.outcome, exchange.status
    problem = outcome.failure or next(iter(outcome.transcript.raised), None)
    if 0 < status < 500:
        logs = outcome.transcript.logs(Redactor(), _ENOUGH_LOG) if problem else []
        if not problem or any(line.level in ("error", "critical") for line in logs):
            return None  # the app caught it, and logged it
    if problem is None:
        site, message = str(status), f"It answered {status}."
    elif problem.name == "TimedOut":
        site, message = problem.name, "It did not answer within `timeout-ms`."
    else:
        # Where a spinning or flooding app is stopped is a matter of chance.
        is_placed = problem.frames and problem.name != "Flooded"
        site = f"{problem.frames[-1].file}:{problem.frames[-1].line}" if is_placed else problem.name
        message = f"{problem.name}: {problem.message}"
    key: Key = exchange.operation.listed_as, "no-server-error", site
    return Finding(key, message, exchange, problem)


def _of_input(exchange: Exchange) -> Iterator[Finding]:
    operation, sent = exchange.operation, exchange.sent
    if exchange.call.anonymous and operation.is_authenticated and exchange.succeeded:
        message = f"It answered {exchange.status} to a caller with no credentials."
        yield Finding((operation.listed_as, "auth-required", ""), message, exchange)
    if not (exchange.succeeded and operation.promised) or exchange.call.anonymous:
        return
    whole = dict[str, Any](query={}, header={}, cookie={}) | sent
    body = operation.contract.body
    if body and sent.get("body") is None and operation.samples.kinds(body.schema) == {"object"}:
        whole["body"] = {}  # frameworks read no body as an empty one
    for breach in operation.validators.of_request(operation.promised, whole):
        value = at(sent, breach.place)
        # In a query or a form, a list is a repeated name: either may stand for the other.
        is_list = isinstance(value, list) or '"array"' in breach.problem
        if operation.is_text(breach.place[0]) and is_list and "the type" in breach.problem:
            continue
        problem = "is no JSON" if value == MALFORMED else breach.problem
        key: Key = operation.listed_as, "invalid-input-refused", breach.where
        message = f"It answered {exchange.status}, though `{breach.where}` {problem}."
        yield Finding(key, message, exchange)


def _of_sequence(exchange: Exchange) -> Iterator[Finding]:
    call = exchange.call
    write = exchange.life[exchange.index - 1]
    if not (call.expect and exchange.index and write.succeeded) or write.status == 202:
        return
    label, reader = write.operation.listed_as, exchange.operation.label
    if call.expect == "present":
        if exchange.status in (404, 410) and write in exchange.sources:
            message = f"It answered {write.status}, but {reader} then answers {exchange.status}."
            yield Finding((label, "created-is-readable", ""), message, exchange)
    elif write.operation.method == "DELETE" and exchange.succeeded and exchange.body:
        paths = (
            [str(value) for _, value in members(e.sent.get("path"))] for e in (write, exchange)
        )
        if next(paths) == next(paths):
            message = f"It answered {write.status}, but {reader} still answers {exchange.status}."
            yield Finding((label, "deleted-is-gone", ""), message, exchange)
