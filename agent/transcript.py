"""What a session's past events add up to."""

from collections.abc import Iterable

from . import protocol as p

_LONGEST = 20_000


def transcript_of(events: Iterable[p.AnyEvent]) -> str:
    """The end of what the user and the agent said, in the turns that are over."""
    text = finished = ""
    for event in events:
        if isinstance(event, p.TurnStarted):
            text += f"\n\nUser: {event.message}\n\nAgent: "
        elif isinstance(event, p.MessageDelta):
            text += event.text
        elif isinstance(event, p.TurnCompleted):
            text = finished = text[-_LONGEST:]
    return finished.strip()


def endings_for(events: Iterable[p.AnyEvent]) -> list[p.AnyEvent]:
    """For the approvals and the tool calls that are still open, the latest first."""
    endings: dict[str, p.AnyEvent] = {}
    for event in events:
        if isinstance(event, p.ApprovalRequired):
            endings[event.approval_id] = p.ApprovalResolved(event.approval_id, False, "closed")
        elif isinstance(event, p.ToolStarted):
            endings[event.call_id] = p.ToolCompleted(event.call_id, False, "It did not finish.")
        elif isinstance(event, p.ApprovalResolved):
            del endings[event.approval_id]
        elif isinstance(event, p.ToolCompleted):
            del endings[event.call_id]
    return [*reversed(endings.values())]
