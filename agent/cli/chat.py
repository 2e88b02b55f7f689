"""A conversation on the command line: one turn, or a chat."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import click

from ...commands.entry import INTERRUPTED
from ...commands.execution import refuse
from ...commands.terminal import styled
from ...core.errors import NifraError
from .. import protocol as p
from ..approvals import StaleApproval
from ..host import Host
from ..session import Session
from ..summaries import checkpoints_in
from .display import Display, print_line
from .sessions import Checkpoints, render_checkpoints, render_restore

if TYPE_CHECKING:
    from .keyboard import Keyboard

_HELP = """\
/checkpoints           list the checkpoints
/restore [ID] [force]  put back the files, by default to before the last turn
/fork                  go on in a copy of this session
/quit                  or Ctrl-D. Ctrl-C cancels a turn"""


class Wish(NamedTuple):
    message: str | None  # None for a chat
    resume: str | None
    fork: str | None
    as_json: bool
    is_at_terminal: bool


def converse(open_host: Callable[[], Host], wish: Wish) -> int:
    """The exit status."""

    async def run() -> int:
        async with open_host() as host:
            return await _Chat(host, wish).run()

    return asyncio.run(run())


class _Chat:
    def __init__(self, host: Host, wish: Wish) -> None:
        self._host = host
        self._wish = wish
        self._show = print_line if wish.as_json else Display().show
        self._session: Session

    @cached_property
    def _keyboard(self) -> "Keyboard":
        from .keyboard import Keyboard

        return Keyboard()

    async def run(self) -> int:
        host, wish = self._host, self._wish
        cursor = (
            host.store.last_seq(host.store.find(known).id)
            if (known := wish.resume or wish.fork)
            else 0
        )
        if wish.resume:
            self._session = await host.resume(wish.resume)
        else:
            self._session = await (host.fork(wish.fork) if wish.fork else host.create())
        if wish.as_json:
            for event in host.store.events(self._session.id, cursor):
                print_line(event)
        else:
            hint = "" if wish.message else " /help lists the commands."
            click.echo(styled(f"Session {self._session.id}.{hint}", "quiet"), err=True)
        loop = asyncio.get_running_loop()

        def cancel_turn(*_: object) -> None:
            loop.call_soon_threadsafe(self._session.cancel)

        signal.signal(signal.SIGINT, cancel_turn)
        if wish.message is not None:
            status = (await self._turn(wish.message)).status
            return {"completed": 0, "cancelled": INTERRUPTED}.get(status, 1)
        return await self._chat()

    async def _chat(self) -> int:
        """It too ends with 1 where the last turn left a gate failing."""
        status = 0
        while (line := await self._keyboard.message()) not in (None, "/quit", "/exit"):
            try:
                if line and line.split()[0].removeprefix("/").isalpha() and line[0] == "/":
                    click.echo("\n".join(await self._command(*line.split())))
                elif line:
                    status = int((await self._turn(line)).status == "failed")
            except NifraError as error:
                refuse(error, as_json=False)
        return status

    async def _command(self, name: str, *words: str) -> list[str]:
        if name == "/checkpoints":
            found = checkpoints_in(self._host.store.events(self._session.id))
            return render_checkpoints(Checkpoints(found))
        if name == "/restore":
            ids = [word for word in words if word.lstrip("-") != "force"]
            restoring = self._session.restore([*ids, "last"][0], force=len(ids) < len(words))
            return [*render_restore(await restoring)]
        if name == "/fork":
            parent, self._session = self._session, await self._host.fork(self._session.id)
            await parent.close()
            return [f"Session {self._session.id}, a copy of {parent.id}."]
        return [_HELP]

    async def _turn(self, message: str) -> p.TurnCompleted:
        cursor = self._session.journal.cursor
        turn = self._session.send(message)
        following = asyncio.create_task(self._follow(cursor))
        try:
            return (await asyncio.gather(turn.outcome, following))[0]
        finally:
            following.cancel()  # or a turn that could not start would show the next one twice

    async def _follow(self, cursor: int) -> None:
        """One question at a time: the events behind it wait in the store."""
        async for event in self._session.events(cursor):
            self._show(event)
            if isinstance(event, p.TurnCompleted):
                return
            if isinstance(event, p.ApprovalRequired) and self._wish.is_at_terminal:
                await self._ask(event)

    async def _ask(self, question: p.ApprovalRequired) -> None:
        approvals = self._session.approvals
        if not (settled := approvals.answer_to(question.approval_id)):
            return
        asking = asyncio.create_task(self._keyboard.approval(question))
        await asyncio.wait([asking, settled], return_when=asyncio.FIRST_COMPLETED)
        if not asking.done():
            asking.cancel()
            await asyncio.wait([asking])
        elif (answer := asking.result()) is None:
            self._session.cancel()
        else:
            with suppress(StaleApproval):
                approvals.resolve(question.approval_id, approved=answer)
