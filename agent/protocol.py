"""What a session says: ordered events, each of which also has a view with no content in it."""

from functools import cache
from typing import Any, Literal, NewType, get_args, get_origin

import msgspec

VERSION = 1

Id = NewType("Id", str)
"""Made by the host, and opaque. In an event, a plain `str` is content."""

Capability = Literal["read", "edit", "execute", "fetch", "other", "extend", "gate"]
"""What an action does. `extend` starts a new tool, and `gate` changes what the gates ask."""

Decision = Literal[
    "approved",
    "allowed",
    "denied",
    "timeout",
    "cancelled",
    "closed",
    "unattended",
    "too-long",
    "masked",
]
GateName = Literal["check", "assure", "test", "levels", "integrity"]
Status = Literal["completed", "failed", "cancelled", "interrupted"]
ErrorCode = Literal[
    "backend-failed",
    "backend-timeout",
    "backend-flooded",
    "budget-spent",
    "gate-failed",
    "host-failed",
]


class _Record(msgspec.Struct, rename="camel", frozen=True):
    pass


class Finding(_Record, frozen=True):
    gate: GateName
    code: str
    message: str
    file: str | None = None
    line: int | None = None
    fix: str | None = None

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)


class GateResult(_Record, frozen=True):
    gate: GateName
    ok: bool
    findings: int


class Event(_Record, frozen=True, kw_only=True):
    """The host fills in these fields. `seq` counts from 1 with no gap, and is the cursor."""

    v: int = VERSION
    session_id: Id = Id("")
    seq: int = 0
    turn_id: Id | None = None
    at: float = 0  # seconds since 1970


class SessionStarted(Event, tag="session.started", frozen=True):
    backend: str
    forked_from: Id | None = None


class SessionResumed(Event, tag="session.resumed", frozen=True):
    pass


class TurnStarted(Event, tag="turn.started", frozen=True):
    message: str
    checkpoint_id: Id


class TurnCompleted(Event, tag="turn.completed", frozen=True):
    """The last event of every turn. It follows the gates and all repair."""

    status: Status
    error: ErrorCode | None = None
    message: str | None = None


class MessageDelta(Event, tag="message.delta", frozen=True):
    text: str


class ThoughtDelta(Event, tag="thought.delta", frozen=True):
    text: str


class ToolStarted(Event, tag="tool.started", frozen=True):
    """The agent asks for a tool. Any approval follows this event."""

    call_id: Id
    capability: Capability
    name: str
    input: str = ""


class ToolCompleted(Event, tag="tool.completed", frozen=True):
    call_id: Id
    ok: bool
    output: str = ""


class UsageReported(Event, tag="usage.reported", frozen=True):
    steps: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class ApprovalRequired(Event, tag="approval.required", frozen=True):
    approval_id: Id
    capability: Capability
    action: str
    detail: str
    call_id: Id | None
    expires_at: float | None


class ApprovalResolved(Event, tag="approval.resolved", frozen=True):
    approval_id: Id
    approved: bool
    decision: Decision


class VerificationCompleted(Event, tag="verification.completed", frozen=True):
    ok: bool
    attempt: int  # the repair prompts so far
    gates: tuple[GateResult, ...]


class RepairRequired(Event, tag="repair.required", frozen=True):
    attempt: int
    max_attempts: int
    findings: tuple[Finding, ...]
    omitted: int


class FixesApplied(Event, tag="fixes.applied", frozen=True):
    count: int
    files: tuple[str, ...]


class RepairStarted(Event, tag="repair.started", frozen=True):
    attempt: int
    prompt: str


class CheckpointRestored(Event, tag="checkpoint.restored", frozen=True):
    checkpoint_id: Id
    undo_checkpoint_id: Id
    files: tuple[str, ...]
    skipped: tuple[str, ...]  # no checkpoint holds them: too large, unreadable or secret


BackendEvent = MessageDelta | ThoughtDelta | ToolStarted | ToolCompleted | UsageReported
AnyEvent = (
    BackendEvent
    | SessionStarted
    | SessionResumed
    | TurnStarted
    | TurnCompleted
    | ApprovalRequired
    | ApprovalResolved
    | VerificationCompleted
    | RepairRequired
    | FixesApplied
    | RepairStarted
    | CheckpointRestored
)

_DECODER: msgspec.json.Decoder[AnyEvent] = msgspec.json.Decoder(AnyEvent)


def decode_event(data: bytes | str) -> AnyEvent:
    return _DECODER.decode(data)


def without_content(record: msgspec.Struct) -> dict[str, Any]:
    """Statuses, counts, ids and error codes. Types decide, so that new text stays out by itself."""
    tag = record.__struct_config__.tag
    view: dict[str, Any] = {"type": tag} if tag else {}
    for field in _structural_fields(type(record)):
        value = getattr(record, field.name)
        is_list = get_origin(field.type) is tuple
        view[field.encode_name] = [*map(without_content, value)] if is_list else value
    return view


@cache
def _structural_fields(kind: type[msgspec.Struct]) -> list[msgspec.structs.FieldInfo]:
    return [f for f in msgspec.structs.fields(kind) if str not in (f.type, *get_args(f.type))]
