"""Waiting for a condition, never for a fixed time."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import anyio.to_thread
import psutil


def until(holds: Callable[[], Any], seconds: float = 60) -> Any:
    """Gives what `holds` gave."""
    deadline = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.02)
    return found


async def eventually(holds: Callable[[], Any], seconds: float = 20) -> Any:
    """`until`, while the event loop goes on."""
    return await anyio.to_thread.run_sync(until, holds, seconds)


def is_gone(process: psutil.Process | int) -> bool:
    try:
        found = psutil.Process(process) if isinstance(process, int) else process
        return not found.is_running() or found.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def are_gone(processes: Iterable[psutil.Process | int]) -> bool:
    return all(map(is_gone, processes))
