"""Threads for plain functions, so that none of them holds up another call.

An executor would make the 33rd call wait, keep a stuck one from exiting, and cost more than NATS.
"""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from .wire import BusError

T = TypeVar("T")
_Jobs = SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]]]

MOST_THREADS = 1000
_idle: list[_Jobs] = []


def in_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    try:
        jobs = _idle.pop()
    except IndexError:
        if threading.active_count() > MOST_THREADS:
            raise BusError("busy", f"{MOST_THREADS} calls are running. Try later.") from None
        jobs = _Jobs()
        threading.Thread(target=_work_on, args=[jobs], daemon=True).start()
    done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
    jobs.put((work, done))
    return done


def _work_on(jobs: _Jobs) -> None:
    while True:
        work, done = jobs.get()
        try:
            outcome = done.set_result, work()
        except StopIteration:  # a future cannot hold it
            outcome = done.set_exception, RuntimeError("StopIteration was raised")
        except BaseException as error:
            outcome = done.set_exception, error
        _idle.append(jobs)
        with suppress(RuntimeError):  # the loop has ended
            done.get_loop().call_soon_threadsafe(_settle, done, *outcome)
        del work, done, outcome


def _settle(done: asyncio.Future[Any], settle: Callable[[Any], None], value: object) -> None:
    if not done.done():
        settle(value)
