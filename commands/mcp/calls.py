"""Blocking work beside the protocol's loop: with progress, and ended by cancellation."""

import asyncio
import gc
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from ...core.lifetime import Cancellation, Session
from ..command import Context

T = TypeVar("T")
Report = Callable[[float, float | None, str | None], Awaitable[None]]

_TICK_SECONDS = 0.1
_HEARTBEAT_SECONDS = 2
_GRACE_SECONDS = 1.5  # clients wait about 2 s before they kill a server
_OBJECTS_WORTH_COLLECTING = 20_000


class Calls:
    def __init__(self, root: Path, env_files: tuple[Path, ...]) -> None:
        self.root = root
        self._env_files = env_files
        self._session = Session()
        self._running: set[Future[Any]] = set()

    async def run(self, work: Callable[[Context], T], report: Report) -> T:
        cancellation = Cancellation()
        latest = "Working"

        def progress(activity: str, done: int, total: int) -> None:
            nonlocal latest
            cancellation.check()
            latest = f"{activity} {done}/{total}" if total else activity

        context = Context(
            self.root,
            progress,
            session=self._session,
            cancellation=cancellation,
            env_files=self._env_files,
        )
        outcome = asyncio.wrap_future(self._start(lambda: work(context)))
        outcome.add_done_callback(_collect_soon)
        steps, said, said_at = count(1), latest, time.monotonic()
        try:
            while not (await asyncio.wait([outcome], timeout=_TICK_SECONDS))[0]:
                if latest != said or time.monotonic() - said_at > _HEARTBEAT_SECONDS:
                    said, said_at = latest, time.monotonic()
                    # The number must only grow, and no call knows its phases beforehand.
                    await report(next(steps), None, said)
        except BaseException:
            cancellation.cancel()
            raise
        return outcome.result()

    def _start(self, work: Callable[[], T]) -> Future[T]:
        """A pool's threads would keep the process until the last of them is done."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            except BaseException as error:  # as they are, these would stop the loop
                future.set_exception(RuntimeError(repr(error)))
            finally:
                self._running.discard(future)

        self._running.add(future)
        threading.Thread(target=run, daemon=True).start()
        return future

    def close(self) -> None:
        wait([*self._running], _GRACE_SECONDS)  # so that a fix is not stopped between two files
        self._session.close()


def _collect_soon(outcome: asyncio.Future[Any]) -> None:
    """The collector is off: left to itself, it walks a call's model before the answer is out."""
    outcome.exception()  # nobody else asks for that of a cancelled call

    def collect() -> None:
        if gc.get_count()[0] > _OBJECTS_WORTH_COLLECTING:
            gc.collect()

    outcome.get_loop().call_later(0.02, collect)
