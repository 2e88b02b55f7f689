"""An app that stays loaded between calls, until something that it was built from changes."""

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path

from ..core.lifetime import Cancellation
from .app import RunningApp
from .launch import Launch
from .sources import Sources

_LISTING_SECONDS = 5


class WarmApp:
    """Kept in a `Session`, one for each project."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._turn = threading.Lock()
        self._app: RunningApp | None = None
        self._sources: Sources | None = None
        self._named = ""

    @contextmanager
    def borrowed(
        self, named: str, plan: Callable[[], Launch], cancellation: Cancellation
    ) -> Generator[RunningApp]:
        """The app has no `origin` if it is new, and the borrower then starts it."""
        while not self._turn.acquire(timeout=0.05):
            cancellation.check()
        try:
            app, sources = self._app, self._sources
            is_usable = app and app.worker.is_alive and named == self._named
            if is_new := not (is_usable and sources) or sources.have_changed():
                self._drop()
                sources = self._sources = Sources(self._root)  # before anything is read
                launch = plan()
                sources.add([*launch.env_files, *launch.interpreter.site_packages])
                app, self._named = RunningApp(launch), named
            assert app and sources
            self._app, app.worker.cancellation = app, cancellation
            try:
                yield app
                if is_new and app.origin and app.worker.is_alive:
                    sources.add(app.worker.ask("sources_elsewhere", _LISTING_SECONDS).value or ())
            finally:
                app.worker.cancellation = Cancellation()
                if app.is_busy or not (app.origin and app.worker.is_alive):
                    self._drop()
        finally:
            self._turn.release()

    def close(self) -> None:
        if self._turn.acquire(blocking=False):
            self._drop()
            self._turn.release()
        elif app := self._app:
            app.worker.kill()

    def _drop(self) -> None:
        app, self._app = self._app, None
        if app:
            app.close()
