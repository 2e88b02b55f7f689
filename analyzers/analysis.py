"""The model of a whole project. Each part is built when it is first asked for."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from ..core.cache import Cache
from ..core.config import PYPROJECT, parse_toml, table_at
from ..core.diagnostics import Suppression
from ..core.errors import NifraError
from ..core.files import SCRIPT_SUFFIXES, Snapshot, take_snapshot
from ..core.progress import Progress, silent
from ..core.recursion import deep_recursion
from ..core.workspace import Workspace

if TYPE_CHECKING:
    from .evaluation.machine import Machine
    from .flow.focus import Focus
    from .frontend.model import Frontend
    from .python.codebase import Codebase
    from .python.nodes import FileFacts
    from .routes.records import TableRecord
    from .routes.table import RouteTable

T = TypeVar("T")

_TURN = threading.RLock()


@contextmanager
def _alone(progress: Progress) -> Generator[None]:
    """One analysis at a time: it forks, and changes settings that all threads share."""
    while not _TURN.acquire(timeout=0.05):
        progress("Waiting for another analysis", 0, 0)
    # The model is many small objects that all stay alive: collecting would only cost time.
    collects = gc.isenabled()
    gc.disable()
    try:
        with deep_recursion():
            yield
    finally:
        if collects:
            gc.enable()
        _TURN.release()


@contextmanager
def open_analysis(
    workspace: Workspace, *, use_cache: bool = True, progress: Progress = silent
) -> Generator[Analysis]:
    with _alone(progress):
        snapshot = take_snapshot(workspace)
        if not snapshot.ending_in(".py", *SCRIPT_SUFFIXES):
            raise NifraError(
                f"There are no source files in {workspace.root}.",
                "Run nifra in the project's folder or name it with -C;"
                " check .gitignore and `exclude`.",
            )
        yield Analysis(workspace, snapshot, Cache(workspace.root, enabled=use_cache), progress)


class Analysis:
    """Its imports are inside the properties, so that an answer from the cache pays for none."""

    def __init__(
        self, workspace: Workspace, snapshot: Snapshot, cache: Cache, progress: Progress
    ) -> None:
        self.workspace = workspace
        self.snapshot = snapshot
        self.cache = cache
        self.progress = progress
        self.focus: Focus | None = None
        """What the built-in rules need to follow again after an edit, if not everything."""
        self._earlier: dict[bytes, msgspec.Raw] = {}
        self._parts: dict[object, Any] = {}

    def memo(self, name: str, shape: type[T], compute: Callable[[], T], also: object = None) -> T:
        """`compute()`, or its cached result if nothing that the model is built from has changed."""
        key = (self.snapshot.digest, self.settings_key, also)
        return self.cache.memo(name, key, shape, compute)

    @property
    def settings_key(self) -> object:
        """What the model depends on beside the files."""
        return self.workspace.config, self.workspace.root.name, self._old_fastapi

    def part(self, build: Callable[[Analysis], T]) -> T:
        """A further part of the model, such as the frontend's facts: built once, then shared."""
        if build not in self._parts:
            self._parts[build] = build(self)
        return self._parts[build]

    def built(self, build: Callable[[Analysis], T]) -> T | None:
        return self._parts.get(build)

    def start_over(self) -> None:
        """Forget the model, and the focus."""
        self.focus = None
        self._parts.clear()
        for name in ("codebase", "frontend", "machine", "table"):
            vars(self).pop(name, None)

    @property
    def suppressions(self) -> dict[str, list[Suppression]]:
        python = {path: f.suppressions for path, f in self.codebase.facts.items() if f.suppressions}
        return python | self.frontend.notes.suppressions

    @cached_property
    def frontend(self) -> Frontend:
        from .frontend.model import Frontend

        return Frontend(self)

    @cached_property
    def _old_fastapi(self) -> bool:
        from .versions import fastapi_copies_routes

        return fastapi_copies_routes(self.workspace, self.snapshot)

    @cached_property
    def codebase(self) -> Codebase:
        from .fact_store import load_facts
        from .python.codebase import Codebase
        from .python.modules import ModuleIndex
        from .python.nodes import FileFacts
        from .python.words import forget_questions

        forget_questions()
        files = self.snapshot.ending_in(".py")
        facts = load_facts("python", files, FileFacts, self.cache, self.progress, self._earlier)
        return Codebase(
            self.snapshot, facts, ModuleIndex(self.snapshot.files, self.workspace.root.name)
        )

    def earlier_facts(self, digest: bytes) -> FileFacts | None:
        """Of a Python file's content before an edit, if the cache still has them."""
        from .python.nodes import FileFacts

        raw = self._earlier.get(digest) if self.codebase.facts else None
        return None if raw is None else msgspec.msgpack.decode(raw, type=FileFacts)

    @cached_property
    def machine(self) -> Machine:
        from .evaluation.machine import Machine
        from .routes import frameworks  # noqa: F401  # pyright: ignore[reportUnusedImport]

        return Machine(self.codebase)

    @cached_property
    def table_record(self) -> TableRecord:
        from .routes.records import TableRecord

        def describe() -> TableRecord:
            from .routes.describe import describe_table

            return describe_table(self.table)

        return self.memo("routes", TableRecord, describe)

    @cached_property
    def table(self) -> RouteTable:
        from .routes.table import RouteTable

        machine = self.machine
        self.progress("Following the set-up code", 0, 0)
        return RouteTable(machine, self.workspace.config.app or self._entrypoint, self._old_fastapi)

    @property
    def _entrypoint(self) -> str | None:
        """What `fastapi run` would serve, if that is a module of this project."""
        pyproject = self.snapshot.files.get(PYPROJECT)
        try:
            named = table_at(parse_toml(pyproject.data), "tool", "fastapi") if pyproject else {}
        except ValueError:
            return None
        reference = str(named.get("entrypoint", ""))
        return reference if self.codebase.index.resolve(reference.partition(":")[0]) else None
