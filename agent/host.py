"""The host: it opens a project's sessions with one backend, and closes all that they started."""

import asyncio
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ..core.errors import NifraError
from . import protocol as p
from .backend import Backend
from .bus.link import BusLink
from .checkpoints import Checkpoints
from .environment import filtered_environment
from .journal import Journal
from .secrecy import LiveRedactor
from .session import Session, SessionBusy
from .settings import Resources, Settings
from .storage import agent_folder, explained
from .store import Store
from .toolkit import Toolkit
from .verification.weakening import GATE_FILES


class Host:
    def __init__(
        self, root: Path, backend: Backend | None = None, settings: Settings | None = None
    ) -> None:
        """With no backend, sessions can be read and restored, and run no turn."""
        root, settings = root.resolve(), settings or Settings()
        self.store = Store(root)
        self.sessions: dict[str, Session] = {}
        toolkit = Toolkit(root, filtered_environment(settings.pass_env), settings.env_files)
        checkpoints = Checkpoints(root, (*GATE_FILES, "conftest.py"))
        bus = BusLink(root, settings.pass_env)
        redactor = LiveRedactor(root, settings.env_files)
        self._shared = Resources(
            root, backend, settings, self.store, checkpoints, toolkit, bus, redactor
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def create(self) -> Session:
        backend = self._shared.backend
        session = await self._open(self.store.create(backend.name if backend else "").id)
        session.journal.add(p.SessionStarted(session.record.backend))
        return session

    async def resume(self, wanted: str) -> Session:
        """By its id, or `last`."""
        known = self._with_this_backend(wanted)
        if known in self.sessions:
            return self.sessions[known]
        session = await self._open(known)
        session.journal.add(p.SessionResumed())
        return session

    async def fork(self, wanted: str) -> Session:
        """The conversation is copied. The files are shared: both sessions work in the project."""
        known = self._with_this_backend(wanted)
        held = self.sessions.get(known)
        parent = held or await self._open(known)
        try:
            parent.require_idle()
            record = self.store.fork(parent.record)
        finally:
            if not held:
                await parent.close()
        session = await self._open(record.id)
        session.journal.add(p.SessionStarted(record.backend, known))
        return session

    def journal_of(self, session: p.Id) -> Journal:
        """That of a session which is not open is closed, so that following it ends."""
        if held := self.sessions.get(session):
            return held.journal
        journal = Journal(self.store, session)
        journal.close()
        return journal

    async def close(self) -> None:
        try:
            await asyncio.gather(*(session.close() for session in [*self.sessions.values()]))
        finally:
            await asyncio.gather(self._shared.toolkit.close(), self._shared.bus.close())
            self._shared.checkpoints.close()
            self.store.close()

    def _with_this_backend(self, wanted: str) -> p.Id:
        record = self.store.find(wanted)
        if self._shared.backend and record.backend != self._shared.backend.name:
            raise NifraError(
                f"Session {record.id} belongs to the backend `{record.backend}`.",
                f"Go on with --backend {record.backend}, or start a new session.",
            )
        return record.id

    async def _open(self, known: p.Id) -> Session:
        """The system lets go of the lock when its holder dies, so a lock is never stale."""
        path = agent_folder(self._shared.root) / f"{known}.lock"
        lock = FileLock(path, blocking=False, thread_local=False)
        with explained(path):
            try:
                lock.acquire()
            except Timeout:
                remedy = "End that one first, or start a new session."
                raise SessionBusy(f"Session {known} is open in another nifra.", remedy) from None

        def release() -> None:
            del self.sessions[known]
            lock.release()

        session = self.sessions[known] = Session(self._shared, self.store.find(known), release)
        try:
            await session.recover()
        except BaseException:
            await session.close()
            raise
        return session
