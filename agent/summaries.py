"""Sessions and checkpoints, as a list shows them."""

from collections.abc import Iterable

from ..core.diagnostics import Record
from .protocol import AnyEvent, CheckpointRestored, Id, TurnStarted

_LONGEST_TITLE = 80


class SessionSummary(Record):
    id: Id
    backend: str
    updated_at: float
    turns: int
    title: str
    forked_from: Id | None


class CheckpointSummary(Record):
    id: Id
    at: float
    before: str


def title_of(message: str) -> str:
    return " ".join(message[: 10 * _LONGEST_TITLE].split())[:_LONGEST_TITLE]


def checkpoints_in(events: Iterable[AnyEvent]) -> list[CheckpointSummary]:
    found: list[CheckpointSummary] = []
    for event in events:
        if isinstance(event, TurnStarted):
            found.append(CheckpointSummary(event.checkpoint_id, event.at, title_of(event.message)))
        elif isinstance(event, CheckpointRestored):
            found.append(CheckpointSummary(event.undo_checkpoint_id, event.at, "a restore"))
    return found
