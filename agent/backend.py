"""The port behind which an agent works. `conformance` checks an implementation of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .bus.link import BusLink
from .protocol import BackendEvent, Capability, ErrorCode
from .secrecy import LiveRedactor
from .toolkit import Toolkit


class BackendError(Exception):
    """Fails the turn. The message names the cause and the remedy."""

    def __init__(self, message: str, code: ErrorCode = "backend-failed") -> None:
        super().__init__(message)
        self.code: ErrorCode = code


@dataclass(frozen=True)
class Surroundings:
    root: Path
    toolkit: Toolkit
    environment: Mapping[str, str]
    """Filtered: for whatever runs the project's code or the model's commands."""
    state: bytes | None
    """What the last `Turn.save` of this session was given."""
    is_fork: bool
    """Whether that state came from another session, which may go on with it too."""
    transcript: Callable[[], str]
    """The end of what was said so far, for an agent that cannot load its own state."""
    bus: BusLink


class Turn(Protocol):
    """What the host lends to a backend for one prompt. It is useless once the prompt has ended."""

    redactor: LiveRedactor

    async def emit(self, event: BackendEvent) -> None:
        """The host redacts it, and puts an id of its own in place of a `call_id`."""

    async def approve(
        self, capability: Capability, action: str, detail: str = "", call_id: str | None = None
    ) -> bool:
        """Waits for the decision. `detail` is what will be run or written, whole and unmasked."""
        ...

    def save(self, state: bytes) -> None:
        """Stored at once, so that a killed host can resume from it. Redact it first."""


class Conversation(Protocol):
    """After a prompt that fails or is cancelled, the host closes it and opens another."""

    async def prompt(self, message: str, turn: Turn) -> None:
        """Returns when the agent is done. The host stops it by cancelling its task."""

    async def close(self) -> None:
        """Leaves no process behind. It may be called from another task than `prompt`."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    def open(self, surroundings: Surroundings) -> Conversation:
        """Starts nothing: the first prompt does, so that a failure to start fails only a turn."""
        ...
