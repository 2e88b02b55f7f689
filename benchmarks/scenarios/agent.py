"""What the agent host costs: for each event, and for a gate beside a warm `nifra_check`.

The agent is one that takes no time, so all that is timed is the host's.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from functools import cache
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

from harness.bench import Bench
from harness.cases import Case, Target, expect
from harness.typed_app import TypedApp

from nifra.agent import protocol as p
from nifra.agent.backend import Surroundings, Turn
from nifra.agent.host import Host
from nifra.agent.session import Session
from nifra.agent.settings import Settings
from nifra.agent.verification.gates import parse_gates

from .lints import edits_to_time

BUDGET_SECONDS = 600  # so that one check of the whole app cannot be the only run of a case
EVENTS = 1000
T = TypeVar("T")


class Agent:
    name = "benchmark"

    def __init__(self, work: Callable[[Turn], Awaitable[None]]) -> None:
        self._work = work

    def open(self, surroundings: Surroundings) -> "Agent":
        return self

    async def prompt(self, message: str, turn: Turn) -> None:
        await self._work(turn)

    async def close(self) -> None:
        pass


class Hosted:
    """A session on an event loop of its own, since cases are called from several threads."""

    def __init__(self, bench: Bench, folder: Path, agent: Agent, settings: Settings) -> None:
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        host = Host(folder, agent, settings)
        bench.callback(lambda: self.wait(host.close()))
        self.session: Session = self.wait(host.create())

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def read_until(self, last: type[p.Event]) -> list[p.AnyEvent]:
        """From now on, as a client gets them."""
        events: list[p.AnyEvent] = []
        async for event in self.session.events(self.session.journal.cursor):
            events.append(event)
            if isinstance(event, last | p.TurnCompleted):
                break
        return events


def cases(bench: Bench) -> list[Case]:
    return [*event_cases(bench), *gate_cases(bench)]


def event_cases(bench: Bench) -> list[Case]:
    async def talk(turn: Turn) -> None:
        for number in range(EVENTS // 4):
            call = p.Id(str(number))
            await turn.emit(p.ThoughtDelta("The route may lack its guard.\n"))
            await turn.emit(p.MessageDelta("I will read the router.\n"))
            await turn.emit(p.ToolStarted(call, "read", "read", '{"path": "shop/main.py"}'))
            await turn.emit(p.ToolCompleted(call, True, "app.include_router(users.router)\n" * 60))

    hosted = Hosted(bench, bench.fresh_shop(), Agent(talk), Settings())

    async def turn() -> list[p.AnyEvent]:
        hosted.session.send("go")
        return await hosted.read_until(p.TurnCompleted)

    def verify(events: list[p.AnyEvent]) -> None:
        expect(len(events) == EVENTS + 2, "have every event", events[-1])

    bench.notes.append(
        f"The seconds for {EVENTS:,} events are the milliseconds for one, whose target is under 5"
    )
    name = f"a turn of {EVENTS:,} events, redacted, stored and read"
    return [Case(name, lambda: hosted.wait(turn()), verify=verify, server_pid=os.getpid())]


def gate_cases(bench: Bench) -> list[Case]:
    """The gate is timed from the agent's return to `verification.completed`."""
    served, gated = TypedApp(bench).folder, TypedApp(bench).folder
    edit = edits_to_time(bench, served)["a handler edited"]
    server = bench.serve(served)
    warm_up = cache(lambda: server.call("nifra_check"))
    meeting = asyncio.Barrier(2)  # once when the agent has edited, and once to let it return

    async def work(_: Turn) -> None:
        edit(gated)
        await meeting.wait()
        await meeting.wait()

    hosted = Hosted(bench, gated, Agent(work), Settings(parse_gates("check"), 0))
    outcomes: list[asyncio.Future[p.TurnCompleted]] = []
    reports: list[dict[str, Any]] = []

    async def start_turn() -> None:
        outcomes.append(hosted.session.send("go").outcome)
        await meeting.wait()

    async def gate() -> p.AnyEvent:
        await meeting.wait()
        return (await hosted.read_until(p.VerificationCompleted))[-1]

    def verify(event: p.VerificationCompleted) -> None:
        hosted.wait(asyncio.wait(outcomes))
        found = [result.findings for result in event.gates]
        expect(found == [0, reports[-1]["errors"]], "have the errors of nifra_check", event)

    peer = "nifra_check, a handler edited"
    return [
        Case(
            peer,
            lambda: server.call("nifra_check"),
            verify=reports.append,
            prepare=lambda: warm_up() and edit(served),
            is_peer=True,
            server_pid=server.pid,
            needs_warm_up=True,
        ),
        Case(
            "the gate `check`, a handler edited",
            lambda: hosted.wait(gate()),
            verify=verify,
            prepare=lambda: hosted.wait(start_turn()),
            target=Target(peer, 1),
            server_pid=os.getpid(),
            needs_warm_up=True,
        ),
    ]
