"""The conversation, in a stored form of nifra's own, so that it outlives the library's versions.

A call and its result are one record: wherever the history is cut, no call lacks its result.
"""

import dataclasses
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import msgspec
from pydantic_ai import messages as m

from ....core.redaction import Redactor
from ...backend import BackendError
from ...secrecy import encodable
from ...storage import new_id
from .tools import clipped

Marks = dict[str, Any]
"""What a provider wants to see again, such as the signature of a thought."""

_PART_MARKS = ("id", "signature", "provider_name", "provider_details")
_REPLY_MARKS = (
    *("model_name", "provider_name", "provider_url", "canonical_system"),
    "provider_response_id",
)
_UNFINISHED = "The call was interrupted. It may have done all, some or none of its work."
_DROPPED = "[This result was dropped to save room.]"
_TRIMMED = "[Earlier parts of this conversation were dropped to save room.]"


class Text(msgspec.Struct, tag="text"):
    text: str
    marks: Marks = {}


class Thought(msgspec.Struct, tag="thought"):
    text: str
    marks: Marks = {}


class ToolUse(msgspec.Struct, tag="tool"):
    id: str
    name: str
    arguments: str
    ok: bool = False
    result: str = _UNFINISHED
    marks: Marks = {}


class Request(msgspec.Struct, tag="request"):
    text: str


class Reply(msgspec.Struct, tag="reply"):
    parts: list[Text | Thought | ToolUse]
    at: datetime
    marks: Marks = {}

    @property
    def uses(self) -> list[ToolUse]:
        return [part for part in self.parts if isinstance(part, ToolUse)]


class History(msgspec.Struct):
    version: Literal[1] = 1
    entries: list[Request | Reply] = []
    is_trimmed: bool = False

    def encoded(self) -> bytes:
        return msgspec.json.encode(self)

    def messages(self, instructions: str) -> list[m.ModelMessage]:
        opening: list[m.ModelRequestPart] = [m.SystemPromptPart(instructions)]
        if self.is_trimmed:
            opening.append(m.UserPromptPart(_TRIMMED))
        later = (message for entry in self.entries for message in _messages_of(entry))
        return m.repair_messages([m.ModelRequest(opening), *later])  # it joins adjacent requests

    def trim(self, room: int) -> bool:
        """Whether anything went. It frees a third more, so that the provider's cache lasts."""
        before = len(self.encoded())
        if before <= room:
            return False
        excess = before - room * 2 // 3
        *older, last = self.entries
        for use in (use for entry in older if isinstance(entry, Reply) for use in entry.uses):
            if excess > 0 and len(use.result) > len(_DROPPED):
                excess -= _size(use.result) - _size(_DROPPED)
                use.result = _DROPPED
        task = next(entry for entry in reversed(self.entries) if isinstance(entry, Request))
        self.entries = []
        for entry in older:
            if excess > 0 and entry is not task:
                excess -= _size(entry)
                self.is_trimmed = True
            else:
                self.entries.append(entry)
        self.entries.append(last)
        if excess > 0 and isinstance(last, Reply):
            for use in last.uses:
                use.result = clipped(use.result, max(room // 2 // len(last.uses), 200))
        return len(self.encoded()) < before


def history_from(state: bytes | None) -> History:
    try:
        return msgspec.json.decode(state, type=History) if state else History()
    except msgspec.DecodeError as error:
        raise BackendError(
            f"The session's history cannot be read: {error}. Upgrade nifra, or start a new session."
        ) from None


def arguments_of(call: m.ToolCallPart) -> str:
    """As the model wrote them, even where that is not JSON."""
    return encodable(call.args if isinstance(call.args, str) else call.args_as_json_str())


def reply_from(response: m.ModelResponse, redactor: Redactor) -> Reply:
    parts: list[Text | Thought | ToolUse] = []
    ids: set[str] = set()
    # A provider refuses a thought that was changed, and the `id` of what follows a missing one.
    keeps_thoughts = not any(redactor.spans(response.thinking or ""))
    for part in response.parts:
        marks = _marks_of(part, _PART_MARKS, redactor)
        if not keeps_thoughts:
            marks.pop("id", None)
        match part:
            case m.TextPart() if part.content:
                parts.append(Text(redactor.code(encodable(part.content)), marks))
            case m.ThinkingPart() if keeps_thoughts:
                parts.append(Thought(encodable(part.content), marks))
            case m.ToolCallPart():
                call_id = new_id("k") if part.tool_call_id in ids else part.tool_call_id
                ids.add(call_id)
                name = re.sub(r"[^\w-]", "_", redactor.code(part.tool_name), flags=re.A)[:64]
                arguments = redactor.code(arguments_of(part))
                parts.append(ToolUse(call_id, name or "_", arguments, marks=marks))
            case _:
                pass
    return Reply(parts, response.timestamp, _marks_of(response, _REPLY_MARKS, redactor))


def _marks_of(record: object, names: tuple[str, ...], redactor: Redactor) -> Marks:
    marks = {name: value for name in names if (value := getattr(record, name, None))}
    texts = {name: msgspec.json.encode(value, enc_hook=str) for name, value in marks.items()}
    return {
        n: msgspec.json.decode(t) for n, t in texts.items() if not any(redactor.spans(t.decode()))
    }


def _known(kind: type[Any], marks: Marks) -> Marks:
    """Those that this version of the library has a place for."""
    return {f.name: marks[f.name] for f in dataclasses.fields(kind) if f.name in marks}


def _messages_of(entry: Request | Reply) -> Iterator[m.ModelMessage]:
    if isinstance(entry, Request):
        yield m.ModelRequest.user_text_prompt(entry.text)
        return
    parts = [*map(_part_of, entry.parts)]
    yield m.ModelResponse(parts, timestamp=entry.at, **_known(m.ModelResponse, entry.marks))
    if entry.uses:
        yield m.ModelRequest(
            [
                m.ToolReturnPart(u.name, u.result, u.id, outcome="success" if u.ok else "failed")
                for u in entry.uses
            ]
        )


def _part_of(part: Text | Thought | ToolUse) -> m.ModelResponsePart:
    if isinstance(part, ToolUse):
        marks = _known(m.ToolCallPart, part.marks)
        return m.ToolCallPart(part.name, part.arguments, part.id, **marks)
    kind = m.TextPart if isinstance(part, Text) else m.ThinkingPart
    return kind(part.text, **_known(kind, part.marks))


def _size(value: object) -> int:
    return len(msgspec.json.encode(value))
