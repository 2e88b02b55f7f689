"""What a client may ask of the host. Each method's parameters are its function's."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from functools import cache
from itertools import islice
from typing import Annotated, Any, Literal

import msgspec

from ..core.errors import NifraError
from . import protocol as p
from .host import Host
from .session import Session
from .summaries import checkpoints_in

FEATURES = ("approvals", "checkpoint", "fork", "resume")
Method = Callable[..., Awaitable[object]]
Cursor = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
PageSize = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class UnknownMethod(NifraError):
    pass


async def call(host: Host, name: str, params: dict[str, Any]) -> object:
    """Raises ValidationError for wrong parameters."""
    if name not in _METHODS:
        raise UnknownMethod(f"There is no method `{name[:100]}`.", f"Use {', '.join(_METHODS)}.")
    given = msgspec.convert(params, _parameters_of(_METHODS[name]))
    return await _METHODS[name](host, **msgspec.structs.asdict(given))


@cache
def _parameters_of(method: Method) -> type[msgspec.Struct]:
    fields = [
        (q.name, q.annotation, msgspec.NODEFAULT if q.default is q.empty else q.default)
        for q in [*inspect.signature(method).parameters.values()][1:]
    ]
    return msgspec.defstruct("Parameters", fields, rename="camel", forbid_unknown_fields=True)


def _open(host: Host, session_id: str) -> Session:
    if session_id not in host.sessions:
        raise NifraError(f"Session `{session_id[:100]}` is not open.", "Call session.resume.")
    return host.sessions[session_id]


def _described(session: Session) -> object:
    return {"sessionId": session.id, "cursor": session.journal.cursor, "busy": session.is_busy}


async def _describe(host: Host) -> object:
    return {"v": p.VERSION, "features": FEATURES, "methods": [*_METHODS]}


async def _create(host: Host) -> object:
    return _described(await host.create())


async def _resume(host: Host, session_id: str) -> object:
    return _described(await host.resume(session_id))


async def _fork(host: Host, session_id: str) -> object:
    return _described(await host.fork(session_id))


async def _close(host: Host, session_id: str) -> object:
    await _open(host, session_id).close()
    return {}


async def _sessions(host: Host, offset: Cursor = 0, limit: PageSize = 100) -> object:
    records = host.store.sessions()
    return {"sessions": [r.summary for r in records[offset:][:limit]], "total": len(records)}


async def _events(
    host: Host,
    session_id: str,
    after: Cursor = 0,
    limit: PageSize = 100,
    view: Literal["full", "status"] = "full",
) -> object:
    session = host.store.find(session_id).id
    events = [*islice(host.store.events(session, after), limit)]
    cursor = events[-1].seq if events else after
    return {
        "events": events if view == "full" else [*map(p.without_content, events)],
        "cursor": cursor,
        "more": cursor < host.store.last_seq(session),
    }


async def _send(host: Host, session_id: str, message: str) -> object:
    session = _open(host, session_id)
    cursor = session.journal.cursor
    turn = session.send(message)
    started = asyncio.ensure_future(anext(session.events(cursor)))
    await asyncio.wait([started, turn.outcome], return_when=asyncio.FIRST_COMPLETED)
    started.cancel()
    if turn.outcome.done():
        turn.outcome.result()  # it may not have started
    return {"turnId": turn.id, "cursor": cursor}


async def _cancel(host: Host, session_id: str) -> object:
    _open(host, session_id).cancel()
    return {}


async def _approvals(host: Host, session_id: str) -> object:
    """As they were stored, with their turns and cursors."""
    pending = {question.approval_id for question in _open(host, session_id).approvals.pending}
    events = host.store.events(session_id) if pending else ()
    asked = (event for event in events if isinstance(event, p.ApprovalRequired))
    return {"approvals": [question for question in asked if question.approval_id in pending]}


async def _resolve(host: Host, session_id: str, approval_id: str, approved: bool) -> object:
    _open(host, session_id).approvals.resolve(approval_id, approved=approved)
    return {}


async def _checkpoints(host: Host, session_id: str) -> object:
    return {"checkpoints": checkpoints_in(host.store.events(host.store.find(session_id).id))}


async def _restore(host: Host, session_id: str, checkpoint_id: str, force: bool = False) -> object:
    return await _open(host, session_id).restore(checkpoint_id, force=force)


_METHODS: dict[str, Method] = {
    "host.describe": _describe,
    "session.create": _create,
    "session.resume": _resume,
    "session.fork": _fork,
    "session.close": _close,
    "session.list": _sessions,
    "session.events": _events,
    "turn.send": _send,
    "turn.cancel": _cancel,
    "approval.list": _approvals,
    "approval.resolve": _resolve,
    "checkpoint.list": _checkpoints,
    "checkpoint.restore": _restore,
}
