"""The commands that list sessions and checkpoints, and go back to one."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

from ...commands.command import Command, Context, Input, argument, option
from ...commands.paging import Omitted, PagedInput, page
from ...commands.terminal import columns, counted, describe_omitted, plain
from ...core.diagnostics import Record
from ...core.workspace import find_root
from ..protocol import CheckpointRestored
from ..summaries import CheckpointSummary, SessionSummary, checkpoints_in

SessionName = Annotated[str, argument("A session's id, or `last`.")]


class Sessions(Record):
    sessions: list[SessionSummary]
    omitted: Omitted | None = None


def list_sessions(wanted: PagedInput, context: Context) -> Sessions:
    """List the project's sessions, the one last used first."""
    from ..store import Store

    with closing(Store(find_root(context.folder))) as store:
        return Sessions(*page([record.summary for record in store.sessions()], wanted, None))


def _render_sessions(result: Sessions, *_: object) -> Iterator[str]:
    rows = [
        (s.id, _clock(s.updated_at), s.backend, counted(s.turns, "turn"), s.title)
        for s in result.sessions
    ]
    yield from columns(rows) or ["No sessions yet."]
    yield from describe_omitted(result.omitted)


class CheckpointsInput(Input):
    session: SessionName


class Checkpoints(Record):
    checkpoints: list[CheckpointSummary]


def list_checkpoints(wanted: CheckpointsInput, context: Context) -> Checkpoints:
    """List a session's checkpoints: one before each turn, and one before each restore."""
    from ..store import Store

    with closing(Store(find_root(context.folder))) as store:
        return Checkpoints(checkpoints_in(store.events(store.find(wanted.session).id)))


def render_checkpoints(result: Checkpoints, *_: object) -> list[str]:
    rows = [(c.id, _clock(c.at), f"before: {c.before}") for c in result.checkpoints]
    return columns(rows) or ["No checkpoints yet."]


class RestoreInput(Input):
    session: SessionName
    checkpoint: Annotated[str, argument("A checkpoint's id, or `last`.")]
    force: Annotated[bool, option("Also replace files that were edited since.")] = False


def restore(wanted: RestoreInput, context: Context) -> CheckpointRestored:
    """Put back the files that a session changed since a checkpoint.

    Other files, and all of git, are left alone. A restore can itself be undone.
    """
    import asyncio

    from ..host import Host

    async def run() -> CheckpointRestored:
        async with Host(find_root(context.folder)) as host:
            session = await host.resume(wanted.session)
            return await session.restore(wanted.checkpoint, force=wanted.force)

    return asyncio.run(run())


def render_restore(result: CheckpointRestored, *_: object) -> Iterator[str]:
    yield from (plain(f"restored {file}") for file in result.files)
    yield from (
        plain(f"left {file}: it is too large, unreadable, or holds secrets")
        for file in result.skipped
    )
    undo = f" Checkpoint {result.undo_checkpoint_id} undoes that." if result.files else ""
    yield f"{counted(len(result.files), 'file')} restored.{undo}"


def _clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


SESSIONS = Command(PagedInput, list_sessions, _render_sessions)
CHECKPOINTS = Command(CheckpointsInput, list_checkpoints, render_checkpoints)
RESTORE = Command(RestoreInput, restore, render_restore, holds=lambda result: not result.skipped)
