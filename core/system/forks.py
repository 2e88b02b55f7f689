"""Forked copies of this process, as workers."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def forked(run: Callable[[int], bytes], tasks: int, workers: int) -> Iterator[tuple[int, bytes]]:
    """The results that the workers deliver: none where there is no fork, or in a worker."""
    is_worker = multiprocessing.current_process().daemon
    if is_worker or "fork" not in multiprocessing.get_all_start_methods():
        return
    context = multiprocessing.get_context("fork")
    waiting = iter(range(tasks))
    assigned: dict[Connection, list[int]] = {}
    processes: list[BaseProcess] = []

    def assign(pipe: Connection) -> None:
        if (task := next(waiting, None)) is not None:
            assigned[pipe].append(task)
            pipe.send(task)

    try:
        for _ in range(workers):
            ours, theirs = context.Pipe()
            assigned[ours] = []
            process = context.Process(target=_work, args=(run, theirs), daemon=True)
            process.start()
            processes.append(process)
            theirs.close()
        for pipe in [*assigned] * 2:  # one task in hand and one queued, so that no worker idles
            assign(pipe)
        while busy := [pipe for pipe, queue in assigned.items() if queue]:
            for pipe in cast("list[Connection]", wait(busy)):
                result = pipe.recv_bytes()
                assign(pipe)
                yield assigned[pipe].pop(0), result
    except (OSError, EOFError):
        return
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join()
        for pipe in assigned:
            pipe.close()


def _work(run: Callable[[int], bytes], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _let_go_of_all_but(pipe.fileno())
    with suppress(Exception):
        while True:
            pipe.send_bytes(run(pipe.recv()))


def _let_go_of_all_but(kept: int) -> None:
    """Whoever is at the other end of a pipe, such as an MCP client, must see the parent close it.

    The descriptors stay open on the null device, since inherited objects still own their numbers.
    """
    null = os.open(os.devnull, os.O_RDWR)
    try:
        held = [*map(int, os.listdir("/dev/fd"))]
    except OSError:
        held = range(256)
    for descriptor in {*held} - {2, kept, null}:
        with suppress(OSError):
            os.dup2(null, descriptor)
