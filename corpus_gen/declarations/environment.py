"""The declarations of all that a project has installed, in either language."""

import threading
from collections.abc import Generator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from ...core.recursion import deep_recursion
from ..packages import Package, Packages
from ..store import Store
from .npm.library import NpmLibrary
from .python.library import PythonLibrary
from .records import Declaration

_TURN = threading.RLock()
_WARM: dict[Path, PythonLibrary] = {}


class Environment:
    """A `Source` for `look_up`. Make a new one for each question, as with `Packages`."""

    def __init__(self, packages: Packages, store: Store) -> None:
        self._packages, self._store = packages, store
        self._npm = NpmLibrary(packages, store)
        self._notes: list[str] = []

    @cached_property
    def _library(self) -> PythonLibrary:
        known = _WARM.get(self._store.root) if self._store.is_enabled else None
        if known and known.is_current(self._packages):
            return known
        return PythonLibrary(self._packages, self._store)

    @contextmanager
    def _python(self) -> Generator[PythonLibrary]:
        """One caller at a time. Work that is cut short may be half done, and is not kept."""
        while not _TURN.acquire(timeout=0.05):
            self._store.progress("Waiting for another lookup", 0, 0)
        try:
            library = self._library
            _WARM.pop(self._store.root, None)
            library.begin(self._store, self._notes)
            with deep_recursion():
                yield library
            if self._store.is_enabled:
                _WARM[self._store.root] = library
        finally:
            _TURN.release()

    def public(self, package: Package) -> list[Declaration]:
        """All that the package offers, with whole docstrings, in a fixed order.

        As JSON, this is a types corpus: `BuiltDeclarations` answers from it.
        """
        with self._python() as python:
            return (python if package.ecosystem == "python" else self._npm).public(package)

    def at(self, module: str, name: str) -> list[Declaration]:
        with self._python() as python:
            return python.at(module, name) or self._npm.at(module, name)

    def anywhere(self, name: str) -> list[Declaration]:
        with self._python() as python:
            found, in_npm = python.anywhere(name), self._npm.anywhere(name)
            # The project names its npm packages, but most Python ones are only dependencies' own.
            used = [each for each in found if python.is_used(each)]
            return used + in_npm + [each for each in found if not python.is_used(each)]

    def names(self, module: str) -> list[str]:
        with self._python() as python:
            return python.names(module) + self._npm.names(module)

    def notes(self) -> list[str]:
        return [*dict.fromkeys(self._notes)]
