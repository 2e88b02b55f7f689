"""The statements of each request. Only their shape is kept: never a parameter or a literal."""

from __future__ import annotations

import functools
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Any

from ..problems import Sources
from .ties import CURRENT

_MOST_SHAPES = 100
_LONGEST = 20_000
_OTHERS = "(other statements)"
_STARTED = "nifra_started"
_VALUE = re.compile(
    r"""("[^"]*"|`[^`]*`|/\*.*?(?:\*/|\Z)|--[^\n]*)"""
    r"|(?<!\w)[Ee]'(?:[^'\\]|\\.|'')*'?|'(?:[^']|'')*'?|(\$\w*\$).*?(?:\2|\Z)"
    r"|(?<![\w$])\d[\w.]*",
    re.S,
)
_LIST = re.compile(r"(?i)\bIN \((?:\?|%s)(?:, ?(?:\?|%s))*\)")


@functools.lru_cache(maxsize=512)
def shape_of(sql: str) -> str:
    bare = _VALUE.sub(lambda found: found[1] or "?", sql)
    return _LIST.sub("IN (...)", " ".join(bare.split()))


class Statements:
    def __init__(self, sources: Sources) -> None:
        self._own = functools.lru_cache(maxsize=4096)(sources.own)
        self._watched: tuple[str, ...] = ()  # libraries that report what they pass to sqlite3

    def watch_sqlite(self) -> None:
        """Before the app is imported. Its trace callback would give the parameters away."""
        with suppress(ImportError):
            sqlite = import_module("sqlite3")
            connect = sqlite.connect

            @functools.cache
            def timed(base: Any) -> type:
                names = ("execute", "executemany", "executescript")
                members: dict[str, Any] = {n: self._timing(getattr(base, n)) for n in names}
                if issubclass(base, sqlite.Connection):

                    def cursor(connection: Any, *factories: Any, **keywords: Any) -> Any:
                        if factories or keywords or base.cursor is not sqlite.Connection.cursor:
                            return base.cursor(connection, *factories, **keywords)
                        return base.cursor(connection, timed(sqlite.Cursor))

                    members["cursor"] = cursor
                return type(base.__name__, (base,), {**members, "__module__": base.__module__})

            @functools.wraps(connect)
            def connect_timed(*arguments: Any, **keywords: Any) -> Any:
                factory = keywords.get("factory", sqlite.Connection)
                if len(arguments) < 6 and isinstance(factory, type):
                    keywords["factory"] = timed(factory)
                return connect(*arguments, **keywords)

            sqlite.connect = sqlite.dbapi2.connect = connect_timed  # pyright: ignore

    def watch_libraries(self) -> None:
        """After the app is imported."""
        if "django.db" in sys.modules:
            cursor = import_module("django.db.backends.utils").CursorWrapper
            for name in ("_execute", "_executemany"):
                setattr(cursor, name, self._timing(getattr(cursor, name), is_driver=False))
            self._watched += ("django.",)
        if sqlalchemy := sys.modules.get("sqlalchemy"):

            def before(connection: Any, _: object, sql: str, *__: object) -> None:
                connection.info[_STARTED] = sql, time.perf_counter()

            def after(connection: Any, *_: object) -> None:
                if connection and (began := connection.info.pop(_STARTED, None)):
                    self._record(*began)

            def failed(context: Any) -> None:
                with suppress(Exception):  # the connection may be past use
                    after(context.connection)

            for name, listener in (
                ("before_cursor_execute", before),
                ("after_cursor_execute", after),
                ("handle_error", failed),
            ):
                sqlalchemy.event.listen(sqlalchemy.engine.Engine, name, listener)
            self._watched += ("sqlalchemy.",)

    def _timing(self, execute: Callable[..., Any], *, is_driver: bool = True) -> Any:
        def timing(owner: Any, sql: Any, *arguments: Any, **keywords: Any) -> Any:
            caller = str(_frame(1).f_globals.get("__name__"))
            # Before Python 3.11, a connection's `execute` goes through its cursor's.
            if is_driver and caller.startswith((*self._watched, __name__)):
                return execute(owner, sql, *arguments, **keywords)
            started = time.perf_counter()
            try:
                return execute(owner, sql, *arguments, **keywords)
            finally:
                self._record(sql, started)

        return timing

    def _record(self, sql: object, started: float) -> None:
        served = CURRENT.get()
        if not served:
            return
        took = (time.perf_counter() - started) * 1000
        shape = shape_of(str(sql)[:_LONGEST])
        if shape not in served.statements:
            shape = shape if len(served.statements) < _MOST_SHAPES else _OTHERS
            first = {"sql": shape, "count": 0, "durationMs": 0, "place": self._place()}
            served.statements.setdefault(shape, first)
        entry = served.statements[shape]
        entry["count"] += 1
        entry["durationMs"] = round(entry["durationMs"] + took, 3)
        served.has_news = True

    def _place(self) -> str | None:
        for frame in _callers():
            if file := self._own(frame.f_code.co_filename):
                return f"{file}:{frame.f_lineno}"
        return None


_frame = sys._getframe  # pyright: ignore[reportPrivateUsage]


def _callers() -> Iterator[FrameType]:
    """SQLAlchemy's asyncio runs a statement in a greenlet, whose parent holds the app's frames."""
    greenlets = sys.modules.get("greenlet")
    parent = greenlets and greenlets.getcurrent().parent
    for frame in (_frame(), getattr(parent, "gr_frame", None)):
        while frame:
            yield frame
            frame = frame.f_back
