"""Which request a piece of code works for. Where that is in doubt, it works for none."""

from __future__ import annotations

import asyncio
import functools
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from ..channel import Message
from ..problems import Sources

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")


class Served:
    """One request."""

    def __init__(self, id: str, headers: dict[str, str]) -> None:
        self.id = id
        self.headers = headers  # names in lower case
        self.started = time.perf_counter()
        self.status = 0
        self.route: str | None = None
        self.handler: Any = None
        self.routing: Any = {}  # gets `path_params` from the router, as an ASGI scope does
        self.told_parameters: object = None
        self.duration: float | None = None  # in milliseconds, once it is answered
        self.handled: BaseException | None = None
        self.reported: list[BaseException] = []
        self.statements: dict[str, Message] = {}
        self.unsent: dict[tuple[int, int], bytes] = {}  # starts of lines, by thread and stream
        self.has_news = True
        self.html = bytearray()  # the start of a page, as the app made it


CURRENT: ContextVar[Served | None] = ContextVar("nifra_request", default=None)


def follow_into_threads(sources: Sources) -> None:
    """Python hands the context on to tasks, but not to threads or to the jobs of a pool."""
    start, take, take_soon = threading.Thread.start, queue.Queue[Any].get, asyncio.Queue[Any].get
    spawned = threading.local()

    def start_tied(thread: threading.Thread) -> None:
        served = CURRENT.get()
        if served and _runs_own_code(thread, sources):  # a library's thread serves anyone
            run = thread.run

            def run_tied() -> None:
                spawned.is_tied = True
                CURRENT.set(served)
                run()

            setattr(thread, "run", run_tied)  # noqa: B010
        start(thread)

    def take_untied(source: Any, *arguments: Any, **keywords: Any) -> Any:
        """A thread that takes jobs from a queue no longer works for the request that began it."""
        is_pool = bool(isinstance(source, queue.LifoQueue))  # of connections, as in urllib3
        if getattr(spawned, "is_tied", False) and not is_pool:
            CURRENT.set(None)
        return take(source, *arguments, **keywords)

    async def take_soon_untied(source: Any) -> Any:
        item = await take_soon(source)
        served = CURRENT.get()
        if served and served.duration is not None:
            CURRENT.set(None)
        return item

    setattr(threading.Thread, "start", start_tied)  # noqa: B010
    setattr(queue.Queue, "get", take_untied)  # noqa: B010
    setattr(asyncio.Queue, "get", take_soon_untied)  # noqa: B010
    _tie_jobs(ThreadPoolExecutor, "submit")


def follow_into_pools() -> None:
    """After the app is imported."""
    if pools := sys.modules.get("multiprocessing.pool"):
        for name in _POOL_METHODS:
            _tie_jobs(pools.ThreadPool, name)


def _tie_jobs(pool: type, name: str) -> None:
    original = getattr(pool, name)

    @functools.wraps(original)
    def submit(self: object, /, *arguments: Any, **keywords: Any) -> Any:
        if arguments and not type(self).__name__.startswith("Interpreter"):  # it pickles its jobs
            arguments = (functools.partial(run_for, CURRENT.get(), arguments[0]), *arguments[1:])
        return original(self, *arguments, **keywords)

    setattr(pool, name, submit)


def run_for(served: Served | None, job: Callable[..., Any], /, *arguments: Any, **keys: Any) -> Any:
    token = CURRENT.set(served)
    try:
        return job(*arguments, **keys)
    finally:
        CURRENT.reset(token)


def _runs_own_code(thread: threading.Thread, sources: Sources) -> bool:
    job = getattr(thread, "_target", None) or getattr(thread, "function", None) or thread.run
    code = getattr(getattr(job, "func", job), "__code__", None)
    return bool(code and sources.own(code.co_filename))
