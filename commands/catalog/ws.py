from base64 import b64decode
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ...core.redaction import Redactor
from ...runtime.records import Request
from ..command import Command, Context, argument, option
from ..running import Answer, RequestInput, answer_of, body_of, describe_answer, fitted, visit
from ..terminal import plain

_ACCEPTED = 101
_LONGEST_MESSAGE = 20_000


class WsInput(RequestInput, kw_only=True):
    path: Annotated[str, argument("Path and query.")]
    send: Annotated[list[str], option("Text messages. May be repeated.")] = []
    subprotocol: Annotated[list[str], option("One to offer. May be repeated.")] = []


class WsResult(Answer, kw_only=True):
    messages: list[Any]
    subprotocol: str | None = None
    close_code: int | None = None  # only where the app closed it
    close_reason: str | None = None
    body: Any = None  # of a refusal


def run(wanted: WsInput, context: Context) -> WsResult:
    """Open a WebSocket to the app, send messages, and give what comes back until it is quiet."""
    request = Request(path=wanted.path, headers=wanted.all_headers())
    with visit(wanted, context, sockets=True) as there:
        response, outcome = there.send(
            request, op="websocket", send=wanted.send, subprotocols=wanted.subprotocol
        )
    redactor = there.redactor
    session: dict[str, Any] = outcome.value if response else {}
    result = WsResult(
        messages=[_shown(message, redactor) for message in session.get("messages", ())],
        subprotocol=redactor.value(session.get("subprotocol")),
        close_code=session.get("closeCode"),
        close_reason=redactor.value(session.get("closeReason") or None),
        body=body_of(response, redactor) or None,
        **answer_of(response, outcome, redactor, context.budget),
    )
    result.ok &= result.status == _ACCEPTED
    return fitted(result, "messages", context.budget)


def _shown(message: dict[str, str], redactor: Redactor) -> Any:
    from ...runtime.transcript import excerpt
    from ...runtime.wire import MOST_BODY_BYTES, parsed_json

    if "data" in message:
        return f"({len(b64decode(message['data']))} bytes)"
    text = message["text"]
    if len(text) >= MOST_BODY_BYTES:
        return "(a text of 1 MB or more)"
    value = parsed_json(text) if text.lstrip().startswith(("{", "[")) else text
    if isinstance(value, str):
        return excerpt(text, _LONGEST_MESSAGE, redactor.text)
    return redactor.value(value)


def render(result: WsResult, wanted: WsInput, context: Context) -> Iterator[str]:
    lines = [m if isinstance(m, str) else msgspec.json.encode(m).decode() for m in result.messages]
    yield from describe_answer(result, "\n".join(f"< {line}" for line in lines) or result.body)
    if result.close_code:
        yield plain(f"The app closed it with {result.close_code}. {result.close_reason or ''}")


COMMAND = Command(WsInput, run, render, lambda result: result.ok, runs_project=True)
