"""One prompt to a backend, contained: a crash, a hang or a flood fails it, and nothing else."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from ..core.errors import NifraError
from . import protocol as p
from .approvals import Approvals
from .backend import BackendError, Conversation
from .journal import Journal
from .secrecy import LONGEST_TEXT, LiveRedactor, encodable, shown
from .storage import new_id
from .streaming import StreamRedactor

GRACE_SECONDS = 3
_LONGEST_NAME = 500
_PAUSE_SECONDS = 1  # after which held text is shown


@dataclass(frozen=True)
class Limits:
    """For each prompt. Time that is spent waiting for an approval does not count."""

    seconds: float = 1800
    events: int = 100_000
    characters: int = 20_000_000


class Prompting:
    """The host's side of `Turn`."""

    def __init__(
        self,
        journal: Journal,
        approvals: Approvals,
        redactor: LiveRedactor,
        limits: Limits,
        save: Callable[[bytes], None],
    ) -> None:
        self.redactor = redactor
        self._journal = journal
        self._approvals = approvals
        self._limits = limits
        self._save = save
        self._events = self._characters = 0
        self._calls: dict[str, p.Id] = {}
        self._text = StreamRedactor(redactor)
        self._speaking: type[p.MessageDelta | p.ThoughtDelta] = p.MessageDelta
        self._pause: asyncio.TimerHandle | None = None
        self._stopped: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._is_over = False

    async def run(self, conversation: Conversation, message: str) -> None:
        """Raises BackendError."""
        self.redactor.refresh()
        work = asyncio.ensure_future(conversation.prompt(message, self))
        work.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            await self._watch(work)
        finally:
            self._is_over = True
            work.cancel()
            self._approvals.refuse_all("cancelled")
            self.redactor.refresh()
            self._flush()
            for call in self._calls.values():
                self._journal.add(p.ToolCompleted(call, ok=False, output="It did not finish."))
            await asyncio.wait([work], timeout=GRACE_SECONDS)

    async def _watch(self, work: asyncio.Future[None]) -> None:
        left = self._limits.seconds
        while left > 0 and not work.done() and not self._stopped.done():
            started = time.monotonic()
            await asyncio.wait(
                [work, self._stopped], timeout=min(left, 0.25), return_when=asyncio.FIRST_COMPLETED
            )
            left -= 0 if self._approvals.pending else time.monotonic() - started
        if self._stopped.done():
            raise self._stopped.result()
        if not work.done():
            raise BackendError(
                f"The backend did not finish in {self._limits.seconds:g} s."
                " Ask for less at a time, or raise --max-seconds.",
                "backend-timeout",
            )
        error = BackendError("The backend gave up.") if work.cancelled() else work.exception()
        if isinstance(error, BackendError | NifraError):
            raise error
        if error:
            raise BackendError(f"The backend crashed: {type(error).__name__}: {error}")

    async def emit(self, event: p.BackendEvent) -> None:
        match event:
            case p.MessageDelta() | p.ThoughtDelta() if self._admits(event.text):
                self._say(type(event), event.text)
            case p.ToolStarted() if event.call_id not in self._calls:
                if self._admits(event.name, event.input):
                    call = self._calls[event.call_id] = new_id("k")
                    name = shown(event.name, self.redactor, _LONGEST_NAME)
                    given = shown(event.input, self.redactor)
                    self._add(replace(event, call_id=call, name=name, input=given))
            case p.ToolCompleted() if event.call_id in self._calls:
                if self._admits(event.output):
                    self.redactor.refresh()
                    output = shown(self.redactor.text(event.output), self.redactor)
                    self._add(replace(event, call_id=self._calls.pop(event.call_id), output=output))
            case p.UsageReported() if self._admits():
                self._add(event)
            case _:  # out of order, or not a backend's to send
                self._admits()
        await asyncio.sleep(0)  # a backend that never waits must not starve the host

    async def approve(
        self, capability: p.Capability, action: str, detail: str = "", call_id: str | None = None
    ) -> bool:
        if not self._admits(action, detail):
            await asyncio.sleep(0)
            return False
        self._flush()
        call = self._calls.get(call_id or "")
        is_approved = await self._approvals.ask(capability, action, detail, call)
        await asyncio.sleep(0)
        return is_approved and not self._is_over

    def save(self, state: bytes) -> None:
        self._save(state)

    def _admits(self, *texts: str) -> bool:
        self._events += 1
        self._characters += sum(map(len, texts))
        is_flood = self._events > self._limits.events or self._characters > self._limits.characters
        if is_flood:
            cause = (
                f"The backend sent more than {self._limits.events:,} events or"
                f" {self._limits.characters:,} characters for one prompt. Ask for less at a time."
            )
            self._stop(BackendError(cause, "backend-flooded"))
        return not (is_flood or self._is_over)

    def _add(self, event: p.AnyEvent) -> None:
        self._flush()
        self._journal.add(event)

    def _say(self, kind: type[p.MessageDelta | p.ThoughtDelta], text: str) -> None:
        if kind is not self._speaking:
            self._flush()
            self._speaking = kind
        self._show(self._text.add(encodable(text)))
        if self._text.held:
            self._pause = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._on_pause)

    def _on_pause(self) -> None:
        try:
            self._flush()
        except NifraError as error:
            self._stop(error)

    def _stop(self, error: Exception) -> None:
        if not self._stopped.done():
            self._stopped.set_result(error)

    def _flush(self) -> None:
        self._show(self._text.flush())

    def _show(self, text: str) -> None:
        if self._pause:
            self._pause.cancel()
        for start in range(0, len(text), LONGEST_TEXT):
            self._journal.add(self._speaking(text[start : start + LONGEST_TEXT]))
