"""One open session: it runs a turn at a time, and can go back to before any of them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from ..core.errors import NifraError
from ..core.redaction import Redactor
from ..core.suggest import first_few
from . import protocol as p
from .approvals import Approvals
from .backend import BackendError, Conversation, Surroundings
from .checkpoints import Change, file_name
from .journal import Journal
from .prompting import GRACE_SECONDS, Prompting
from .restoring import carry_out, changed_after, plan_restore
from .secrecy import encodable, shown
from .settings import Resources
from .storage import StoreFailed, new_id
from .store import SessionRecord
from .summaries import title_of
from .transcript import endings_for, transcript_of
from .verification.integrity import Integrity
from .verification.repair import RepairLoop

MAX_MESSAGE = 1_000_000
T = TypeVar("T")


class SessionBusy(NifraError):
    pass


class RunningTurn(NamedTuple):
    id: p.Id
    outcome: asyncio.Future[p.TurnCompleted]
    """It raises NifraError only where the project or the store cannot be used."""


class Session:
    """Made by `Host`."""

    def __init__(self, shared: Resources, record: SessionRecord, release: Callable[[], None]):
        self.id = record.id
        self.record = record
        self.journal = Journal(shared.store, record.id)
        self.approvals = Approvals(shared.settings.approvals, self.journal.add, shared.redactor)
        self._shared = shared
        self._release = release
        self._conversation: Conversation | None = None
        self._running: asyncio.Task[object] | None = None
        self._cancelled = asyncio.Event()
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._running and not self._running.done())

    def events(self, after: int = 0) -> AsyncIterator[p.AnyEvent]:
        return self.journal.follow(after)

    def send(self, message: str) -> RunningTurn:
        """The turn goes on whether or not anybody waits for it."""
        self.require_idle()
        require_message(message)
        turn = new_id("t")
        self._cancelled.clear()
        return RunningTurn(turn, self._occupy(self._turn(turn, encodable(message))))

    async def run(self, message: str) -> p.TurnCompleted:
        return await self.send(message).outcome

    def cancel(self) -> None:
        self._cancelled.set()
        self.approvals.refuse_all("cancelled")

    async def restore(self, checkpoint: str, *, force: bool = False) -> p.CheckpointRestored:
        self.require_idle()
        return await self._occupy(self._restore(checkpoint, force))

    async def recover(self) -> None:
        """Ends what a killed host left unfinished."""
        await self._occupy(self._recover())

    async def close(self) -> None:
        await asyncio.shield(self._start_closing())

    def require_idle(self) -> None:
        if self._closing:
            raise SessionBusy("The session is closed.", "Resume it.")
        if self.is_busy:
            raise SessionBusy("The session is in a turn.", "Wait for its end, or cancel it.")

    def _occupy(self, work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
        running = self._running = asyncio.create_task(work)
        return asyncio.shield(running)

    def _start_closing(self) -> asyncio.Task[None]:
        async def close() -> None:
            try:
                if self._running:
                    await asyncio.wait([self._running])
                await self._drop_conversation()
            finally:
                self.journal.close()
                self._release()

        if not self._closing:
            self._closing = asyncio.create_task(close())
            self._cancelled.set()
            with suppress(StoreFailed):
                self.approvals.refuse_all("closed")
        return self._closing

    async def _recover(self) -> None:
        store, record = self._shared.store, self.record
        if record.changes and not (change := record.changes[-1]).after:
            last = store.events(self.id, self.journal.cursor - 1)
            heard = max([record.updated_at, *(event.at for event in last)])
            integrity = await asyncio.to_thread(self._integrity, change.before)
            await asyncio.to_thread(self._end_change, integrity)
            change.doubtful = await asyncio.to_thread(
                changed_after, self._shared.checkpoints, change, heard
            )
            store.update(record)
        if record.running_turn:
            self.journal.turn = record.running_turn
            record.notice = "Your last turn was interrupted, perhaps in the middle of an edit."
            self._complete(p.TurnCompleted("interrupted"))

    async def _turn(self, turn: p.Id, message: str) -> p.TurnCompleted:
        redactor, record = self._shared.redactor, self.record
        redactor.refresh()
        checkpoint = await asyncio.to_thread(self._shared.checkpoints.begin, record.unapproved)
        record.changes.append(Change(checkpoint))
        record.turns += 1
        record.running_turn = self.journal.turn = turn
        told = shown(message, redactor, MAX_MESSAGE)
        record.title = record.title or title_of(told)
        cursor = self.journal.cursor
        try:
            self.journal.add(p.TurnStarted(told, checkpoint), record)
            outcome = await self._see_through(message, checkpoint)
            self._complete(outcome)
            return outcome
        except Exception as error:
            # The record may be ahead of the store. Closing ends the streams, and a resume mends it.
            self._start_closing()
            with suppress(StoreFailed):
                if self.journal.cursor > cursor:
                    self._complete(_failure(error, redactor))
            raise

    async def _see_through(self, message: str, checkpoint: p.Id) -> p.TurnCompleted:
        integrity = await asyncio.to_thread(self._integrity, checkpoint)
        work = asyncio.create_task(self._work(message, integrity))
        cancelled = asyncio.create_task(self._cancelled.wait())
        try:
            await asyncio.wait([work, cancelled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            cancelled.cancel()
        await asyncio.wait([work])
        outcome = _outcome_of(work, self._shared.redactor)
        if outcome.status == "cancelled" or outcome.error not in (None, "gate-failed"):
            await self._drop_conversation()
        await asyncio.to_thread(self._end_change, integrity)
        return outcome

    async def _work(self, message: str, integrity: Integrity) -> None:
        shared, settings = self._shared, self._shared.settings
        notice, self.record.notice = self.record.notice, ""
        if settings.gates:  # while the agent thinks, so that the first gate is as quick as the next
            shared.toolkit.warm(
                with_types=any(g.name in ("check", "levels") for g in settings.gates)
            )
        await self._prompt(f"[{notice}]\n\n{message}" if notice else message)
        if settings.gates:
            loop = RepairLoop(shared, integrity, self.approvals, self.journal)
            if failing := await loop.run(self._prompt):
                raise BackendError(f"These gates fail: {', '.join(failing)}.", "gate-failed")

    async def _prompt(self, message: str) -> None:
        shared = self._shared
        if not shared.backend:
            raise BackendError("The host has no backend. Give it one.")
        self._conversation = self._conversation or shared.backend.open(
            Surroundings(
                shared.root,
                shared.toolkit,
                shared.toolkit.environment,
                shared.store.state(self.id),
                self.record.has_borrowed_state,
                lambda: transcript_of(shared.store.events(self.id)),
                shared.bus,
            )
        )
        redactor, limits = shared.redactor, shared.settings.limits
        prompting = Prompting(self.journal, self.approvals, redactor, limits, self._save_state)
        await prompting.run(self._conversation, message)

    def _save_state(self, state: bytes) -> None:
        self._shared.store.save_state(self.id, state)
        if self.record.has_borrowed_state:
            self.record.has_borrowed_state = False
            self._shared.store.update(self.record)

    async def _drop_conversation(self) -> None:
        conversation, self._conversation = self._conversation, None
        if conversation:
            with suppress(Exception):
                await asyncio.wait_for(conversation.close(), 2 * GRACE_SECONDS)

    def _complete(self, outcome: p.TurnCompleted) -> None:
        if outcome.status == "interrupted" or outcome.error == "host-failed":
            for ending in endings_for(self._shared.store.events(self.id)):
                self.journal.add(ending)
        self.record.running_turn = None
        self.journal.add(outcome, self.record)
        self.journal.turn = None

    def _integrity(self, checkpoint: p.Id) -> Integrity:
        """An earlier turn's unapproved change still counts, unless a person has edited it since."""
        checkpoints = self._shared.checkpoints
        reference = checkpoints.tree(checkpoint)
        if self.record.unapproved and (last := self.record.changes[-2].after):
            left = checkpoints.tree(last)
            unapproved = self.record.unapproved.items()
            reference |= {n: entry for n, entry in unapproved if reference.get(n) == left.get(n)}
        return Integrity(checkpoints, reference)

    def _end_change(self, integrity: Integrity) -> None:
        integrity.inspect()
        self.record.changes[-1].after = self._shared.checkpoints.take(integrity.now)
        if self._shared.settings.gates or self.record.unapproved:
            self.record.unapproved = integrity.unapproved

    async def _restore(self, checkpoint: str, force: bool) -> p.CheckpointRestored:
        checkpoints, record = self._shared.checkpoints, self.record
        if checkpoint == "last" and record.changes:
            checkpoint = record.changes[-1].before
        plan = await asyncio.to_thread(
            plan_restore, checkpoints, record.changes, checkpoint, force=force
        )
        change = Change(await asyncio.to_thread(checkpoints.begin, plan.wanted))
        record.changes.append(change)
        # First, so that half a restore can be undone too.
        self._shared.store.update(record)  # nifra: ignore[NF-R005]
        try:
            await asyncio.to_thread(carry_out, checkpoints, plan)
        except OSError as error:
            remedy = f"Mend that and restore again, or go back with checkpoint {change.before}."
            raise NifraError(f"The restore stopped: {error}.", remedy) from None
        finally:
            before = await asyncio.to_thread(checkpoints.tree, change.before)
            after = await asyncio.to_thread(checkpoints.scan, {*before, *plan.wanted})
            change.after = await asyncio.to_thread(checkpoints.take, after)
            self._shared.store.update(record)  # nifra: ignore[NF-R005]
        files, skipped = (
            sorted(encodable(file_name(n)) for n in names) for names in (plan.wanted, plan.skipped)
        )
        if files:
            record.notice = f"The user put these files back as they were: {first_few(files)}."
        event = p.CheckpointRestored(p.Id(checkpoint), change.before, tuple(files), tuple(skipped))
        self.journal.add(event, record)  # nifra: ignore[NF-R005]
        return event


def require_message(message: str) -> None:
    if not message.strip() or len(message) > MAX_MESSAGE:
        raise NifraError(
            f"The message is empty, or longer than {MAX_MESSAGE:,} characters.",
            "Say what the agent is to do, and name a file rather than pasting it.",
        )


def _outcome_of(work: asyncio.Task[None], redactor: Redactor) -> p.TurnCompleted:
    if work.cancelled():
        return p.TurnCompleted("cancelled")
    error = work.exception()
    return _failure(error, redactor) if error else p.TurnCompleted("completed")


def _failure(error: BaseException, redactor: Redactor) -> p.TurnCompleted:
    if isinstance(error, BackendError):
        return p.TurnCompleted("failed", error.code, shown(str(error), redactor))
    if isinstance(error, NifraError):
        code = "host-failed" if isinstance(error, StoreFailed) else "backend-failed"
        return p.TurnCompleted("failed", code, shown(error.as_reason, redactor))
    message = f"nifra failed: {type(error).__name__}: {error}"
    return p.TurnCompleted("failed", "host-failed", shown(message, redactor))
