"""What goes over the bus. docs/bus-wire.md is its specification."""

import os
from itertools import count
from typing import Annotated, Any, Literal

import msgspec

from ...core.errors import NifraError

MAX_MESSAGE = 1_000_000
MOST_SECONDS = 3600
MOST_COPIES = 16
TOOL_NAME = r"\A[a-zA-Z_][a-zA-Z0-9_-]{0,63}\Z"
CORE = "core"
BUILDER = "builder"
EVENTS = ("registered", "exited", "stopped", "gave-up", "removed")
STARTED_BY = "NIFRA_STARTED_BY"
"""Set for components and for the model's commands, neither of which may approve anything."""

_NO_ARGUMENTS = msgspec.Raw(b"{}")
_IDS = map(f"{os.urandom(8).hex()}-{{}}".format, count(1))


class BusError(NifraError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message, "")
        self.code = code

    def __str__(self) -> str:
        return self.cause

    @property
    def as_reason(self) -> str:
        return f"{self.code}: {self.cause}"


class Record(msgspec.Struct, rename="camel"):
    pass


_Id = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class _Identified(msgspec.Struct):
    id: _Id


class Call(msgspec.Struct):
    v: Literal[1]
    id: _Id
    op: Literal["call"]
    svc: str = ""
    tool: str = ""
    args: msgspec.Raw = _NO_ARGUMENTS
    meta: dict[str, Any] = {}


class Event(msgspec.Struct):
    v: Literal[1]
    id: str
    op: Literal["event"]
    svc: str
    args: dict[str, Any] = {}


class Fault(msgspec.Struct):
    code: str
    message: str


class ResultFile(msgspec.Struct):
    path: str
    bytes: int = 0
    preview: str = ""


class Reply(msgspec.Struct, omit_defaults=True):
    v: Literal[1]
    id: str
    op: Literal["result", "error"]
    result: Any = msgspec.UNSET
    file: ResultFile | None = None
    error: Fault | None = None


class ToolSpec(Record):
    name: Annotated[str, msgspec.Meta(pattern=TOOL_NAME)]
    description: str = ""
    schema: dict[str, Any] = msgspec.field(default_factory=lambda: {"type": "object"})
    timeout: Annotated[float, msgspec.Meta(gt=0, le=MOST_SECONDS)] = 60
    needs_approval: bool = False
    hidden: bool = False


class ComponentStatus(Record):
    name: str
    state: Literal["starting", "running", "restarting", "failed"]
    digest: str
    pids: list[int]
    restarts: int
    tools: list[str]
    reason: str = ""  # of the last failure


class Status(Record):
    pid: int
    urls: list[str]
    prefix: str
    components: list[ComponentStatus]


class Address(Record, kw_only=True):
    """Where a project's bus is. The credentials are never in `urls`, which may be shown."""

    urls: list[str]
    user: str | None = None
    password: str | None = None
    token: str | None = None
    prefix: str = ""
    core: str = ""
    """Tells this project's core from others that share its prefix."""

    @property
    def secrets(self) -> list[str]:
        return [secret for secret in (self.password, self.token) if secret]

    def subject(self, svc: str, kind: str = "call") -> str:
        return f"{self.prefix}svc.{svc}.{kind}"


class Hello(Address, kw_only=True):
    """The line that a component reads on its stdin."""

    name: str
    instance: str
    results: str


encode = msgspec.json.Encoder().encode
_CALLS = msgspec.json.Decoder(Call)
_REPLIES = msgspec.json.Decoder(Reply)
UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeError)


def new_call(svc: str, tool: str, args: object, meta: dict[str, Any] | None = None) -> Call:
    try:
        return Call(1, next(_IDS), "call", svc, tool, msgspec.Raw(encode(args)), meta or {})
    except UNREADABLE as error:
        raise BusError("bad-arguments", f"The arguments are not JSON: {error}.") from None


def new_event(svc: str, **args: object) -> Event:
    return Event(1, next(_IDS), "event", svc, args)


def call_from(data: bytes) -> Call:
    require_size(data)
    try:
        return _CALLS.decode(data)
    except UNREADABLE as error:
        raise BusError("bad-envelope", f"The message is not a call: {error}.") from None


def id_in(data: bytes) -> str:
    """Of a message that is no call, where it has one."""
    try:
        return msgspec.json.decode(data, type=_Identified).id
    except UNREADABLE:
        return ""


def reply_from(data: bytes) -> Reply:
    """Raises the error that it holds."""
    try:
        reply = _REPLIES.decode(data)
    except UNREADABLE as error:
        raise BusError("bad-envelope", f"The answer is not a reply: {error}.") from None
    if reply.op == "error":
        fault = reply.error or Fault("tool-failed", "The component gave no reason.")
        raise BusError(fault.code, fault.message)
    if reply.result is msgspec.UNSET and not reply.file:
        reply.result = None
    return reply


def require_size(data: bytes, most: int = MAX_MESSAGE) -> None:
    if len(data) > most:
        raise BusError(
            "too-large",
            f"The message has {len(data):,} bytes, and the limit is {most:,}. Pass a file's path.",
        )
