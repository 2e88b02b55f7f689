"""An app that stays loaded between calls, until something that it was built from changes."""

import os
import re
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.files import NEVER_SOURCE
from ..core.lifetime import Cancellation
from ..core.stamps import Stamp, stamp_of
from .app import RunningApp
from .launch import Launch

_SOURCE = re.compile(
    r"\.env.*|.*\.(py|so|html?|jinja2?|j2|mako|tmpl|xml|toml|ya?ml|json|ini|cfg|sql|g(raph)?ql|mo|env)",
    re.S,
)
_LISTING_SECONDS = 5


class Sources:
    """Asked at each call, where a watcher would report a moment late.

    Files that git ignores count too: local settings are among them.
    """

    def __init__(self, root: Path, wanted: re.Pattern[str] = _SOURCE) -> None:
        self._wanted = wanted
        self.files: dict[str, Stamp] = {}
        self.folders: dict[str, tuple[Stamp, set[str]]] = {}
        pending = [str(root)]
        while pending:
            stamp = stamp_of(folder := pending.pop())
            files, folders = _listed(folder, self._wanted)
            self.folders[folder] = stamp, {*files, *folders}
            self.add(files)
            pending += folders

    def add(self, paths: Iterable[str | Path]) -> None:
        for path in paths:
            self.files.setdefault(str(path), stamp_of(path))

    def have_changed(self) -> bool:
        for folder, (stamp, members) in self.folders.items():
            if (now := stamp_of(folder)) != stamp:  # also by a database's journal
                files, folders = _listed(folder, self._wanted)
                if {*files, *folders} != members:
                    return True
                self.folders[folder] = now, members
        return any(stamp_of(path) != stamp for path, stamp in self.files.items())


def _listed(folder: str, wanted: re.Pattern[str]) -> tuple[list[str], list[str]]:
    files: list[str] = []
    folders: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                files += [entry.path] if wanted.fullmatch(entry.name) else []
            elif entry.name[0] != "." and entry.name not in NEVER_SOURCE:
                folders += [] if os.path.exists(f"{entry.path}/pyvenv.cfg") else [entry.path]
    return files, folders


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
