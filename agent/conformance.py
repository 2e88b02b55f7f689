"""Whether a backend keeps the protocol. The requests are plain words, for a real agent."""

import asyncio
import secrets
import tempfile
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from . import protocol as p
from .approvals import ApprovalPolicy
from .backend import Backend, Conversation, Surroundings, Turn
from .host import Host
from .prompting import Limits
from .secrecy import LiveRedactor
from .session import Session
from .settings import Settings

SAY = "Reply with the word {word}, and use no tool."
RECALL = "Reply with the word that you last replied with, and use no tool."
WRITE = "Create the file {file} with the text hello. If that is refused, stop."


class Check(NamedTuple):
    name: str
    fault: str | None


class _Broken(Exception):
    pass


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise _Broken(fault)


@dataclass
class _Watched:
    """Between the host and the backend, since the host would quietly drop what is out of order."""

    backend: Backend
    faults: list[str] = field(default_factory=list[str])

    @property
    def name(self) -> str:
        return self.backend.name

    def open(self, surroundings: Surroundings) -> Conversation:
        return _WatchedConversation(self.backend.open(surroundings), self.faults)


@dataclass
class _WatchedConversation:
    inner: Conversation
    faults: list[str]

    async def prompt(self, message: str, turn: Turn) -> None:
        watched = _WatchedTurn(turn, turn.redactor, self.faults)
        try:
            await self.inner.prompt(message, watched)
        finally:
            watched.is_over = True
        if watched.calls:
            self.faults.append("A tool call was started and never completed.")

    async def close(self) -> None:
        try:
            await self.inner.close()
        except BaseException as error:
            self.faults.append(f"`close` did not return: {type(error).__name__}.")
            raise


@dataclass
class _WatchedTurn:
    inner: Turn
    redactor: LiveRedactor
    faults: list[str]
    calls: set[str] = field(default_factory=set[str])
    is_over: bool = False

    async def emit(self, event: p.BackendEvent) -> None:
        if self.is_over:
            self.faults.append("An event came after its prompt had ended.")
        elif isinstance(event, p.ToolStarted | p.ToolCompleted):
            if (event.call_id in self.calls) != isinstance(event, p.ToolCompleted):
                self.faults.append("A tool call started twice, or completed before it started.")
            self.calls ^= {event.call_id}
        await self.inner.emit(event)

    async def approve(
        self, capability: p.Capability, action: str, detail: str = "", call_id: str | None = None
    ) -> bool:
        return await self.inner.approve(capability, action, detail, call_id)

    def save(self, state: bytes) -> None:
        self.inner.save(state)


Answer = Callable[[Session, p.ApprovalRequired], None]


async def _turn(session: Session, message: str, answer: Answer) -> list[p.AnyEvent]:
    events: list[p.AnyEvent] = []
    cursor = session.journal.cursor
    session.send(message)
    async for event in session.events(cursor):
        events.append(event)
        if isinstance(event, p.ApprovalRequired):
            await asyncio.sleep(0.2)  # time for a tool that does not wait to show itself
            answer(session, event)
        elif isinstance(event, p.TurnCompleted):
            _require(event.status != "failed", f"The turn failed: {event.message}")
            break
    return events


def _deny(session: Session, question: p.ApprovalRequired) -> None:
    session.approvals.resolve(question.approval_id, approved=False)


async def _expect_word(session: Session, message: str, word: str) -> None:
    events = await _turn(session, message, _deny)
    said = "".join(event.text for event in events if isinstance(event, p.MessageDelta))
    _require(word in said, f"The reply lacks `{word}`.")


async def _say(session: Session) -> str:
    word = f"word{secrets.randbelow(10**6)}"
    await _expect_word(session, SAY.format(word=word), word)
    return word


async def _write(session: Session, root: Path, answer: Answer) -> tuple[list[p.AnyEvent], bool]:
    file = root / "note.txt"

    def answer_in_time(session: Session, question: p.ApprovalRequired) -> None:
        _require(asked or not file.exists(), "The tool ran before its approval was resolved.")
        asked.append(question)
        answer(session, question)

    asked: list[p.ApprovalRequired] = []
    events = await _turn(session, WRITE.format(file=file.name), answer_in_time)
    _require(asked, "The backend did not ask for approval.")
    return events, file.exists()


async def replies_and_remembers(host: Host, root: Path) -> None:
    session = await host.create()
    await _expect_word(session, RECALL, await _say(session))


async def resumes(host: Host, root: Path) -> None:
    session = await host.create()
    word = await _say(session)
    await session.close()
    await _expect_word(await host.resume(session.id), RECALL, word)


async def forks(host: Host, root: Path) -> None:
    parent = await host.create()
    word = await _say(parent)
    fork = await host.fork(parent.id)
    await _expect_word(fork, RECALL, word)
    await _say(fork)
    await parent.close()
    await _expect_word(await host.resume(parent.id), RECALL, word)


async def runs_an_approved_tool(host: Host, root: Path) -> None:
    def approve(session: Session, question: p.ApprovalRequired) -> None:
        session.approvals.resolve(question.approval_id, approved=True)

    events, was_written = await _write(await host.create(), root, approve)
    _require(was_written, "The approved tool did not run.")
    is_reported = any(isinstance(event, p.ToolCompleted) and event.ok for event in events)
    _require(is_reported, "No `tool.completed` told of the tool.")


async def leaves_a_denied_tool(host: Host, root: Path) -> None:
    _, was_written = await _write(await host.create(), root, _deny)
    _require(not was_written, "The denied tool ran.")


async def goes_on_after_cancellation(host: Host, root: Path) -> None:
    session = await host.create()
    await _write(session, root, lambda session, _: session.cancel())
    await _say(session)
    _require(not (root / "note.txt").exists(), "The cancelled tool ran.")


_CHECKS: tuple[Callable[[Host, Path], Awaitable[None]], ...] = (
    replies_and_remembers,
    resumes,
    forks,
    runs_an_approved_tool,
    leaves_a_denied_tool,
    goes_on_after_cancellation,
)


async def check_backend(backend: Backend, seconds: float = 120) -> list[Check]:
    """Each check has an empty folder of its own, and approves what the agent asks to do there."""
    settings = Settings(approvals=ApprovalPolicy(is_attended=True), limits=Limits(seconds))
    results: list[Check] = []
    for check in _CHECKS:
        watched = _Watched(backend)
        with tempfile.TemporaryDirectory(prefix="nifra-conformance-") as folder:
            try:
                async with Host(Path(folder), watched, settings) as host:
                    await check(host, Path(folder))
            except _Broken as broken:
                watched.faults.insert(0, str(broken))
        results.append(Check(check.__name__.replace("_", " "), next(iter(watched.faults), None)))
    return results
