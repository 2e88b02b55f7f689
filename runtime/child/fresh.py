"""A fresh app for each trial, at the cost of a fork and the app's own import.

The first process imports the framework alone, and then only waits. Each fork of it answers the
operation that asked for one, and goes on as the child.
"""

from __future__ import annotations

import gc
import os
import resource
import signal
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from .channel import Channel

if TYPE_CHECKING:
    from .main import Operations

_AGAIN = 199
_MOST_DATA_BYTES = 4 * 2**30


def begin(operations: Operations, modules: list[str]) -> None:
    for name in modules:
        with suppress(Exception):
            import_module(name)
    with suppress(ValueError, OSError):  # `[0] * n` must not take the machine down
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_DATA_BYTES, _MOST_DATA_BYTES))
    gc.freeze()  # or each fork would walk, and so copy, all that was imported
    say_where = signal.getsignal(signal.SIGUSR2)
    while pid := _fork(operations.channel):
        signal.signal(signal.SIGUSR2, lambda number, _, pid=pid: os.kill(pid, number))
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status != _AGAIN:
            if status < 0:
                os.kill(os.getpid(), -status)
            os._exit(status)
    signal.signal(signal.SIGUSR2, say_where)


def again(_: Operations) -> NoReturn:
    os._exit(_AGAIN)


def _fork(channel: Channel) -> int:
    """An ordinary fork gives up the channel; this one takes it back."""
    copies = {pipe: os.dup(pipe) for pipe in channel._pipes}  # pyright: ignore[reportPrivateUsage]
    pid = os.fork()
    for pipe, copy in copies.items():
        os.dup2(copy, pipe, inheritable=False)
        os.close(copy)
    channel.is_forked = False
    return pid
