"""The declarations of all that a project has installed, in either language."""

import threading
from collections.abc import Generator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...core.recursion import deep_recursion
from ..packages import Package, Packages
from ..store import Store
from .npm.library import NpmLibrary
from .python.library import PythonLibrary
from .records import Declaration


class _Libraries(NamedTuple):
    """They remember all that they work out, which holds while `packages` is as it was."""

    packages: Packages
    python: PythonLibrary
    npm: NpmLibrary


_TURN = threading.RLock()
_WARM: dict[Path, _Libraries] = {}


class Environment:
    """A `Source` for `look_up`. Make a new one for each question, as with `Packages`."""

    def __init__(self, packages: Packages, store: Store) -> None:
        self._packages, self._store = packages, store
        self._notes: list[str] = []

    @cached_property
    def _current(self) -> _Libraries:
        packages, store = self._packages, self._store
        known = _WARM.get(store.root) if store.lasts else None
        if known and known.packages.is_same_as(packages):
            return known
        return _Libraries(packages, PythonLibrary(packages, store), NpmLibrary(packages, store))

    @contextmanager
    def _libraries(self) -> Generator[tuple[PythonLibrary, NpmLibrary]]:
        """One caller at a time. Work that is cut short may be half done, and is not kept."""
        while not _TURN.acquire(timeout=0.05):
            self._store.progress("Waiting for another lookup", 0, 0)
        try:
            _, python, npm = self._current
            _WARM.pop(self._store.root, None)
            python.begin(self._store, self._notes)
            npm.begin(self._store)
            with deep_recursion():
                yield python, npm
            if self._store.lasts:
                _WARM[self._store.root] = self._current
        finally:
            _TURN.release()

    def public(self, package: Package) -> list[Declaration]:
        """All that the package offers, with whole docstrings, in a fixed order.

        As JSON, this is a types corpus: `BuiltDeclarations` answers from it.
        """
        with self._libraries() as (python, npm):
            return (python if package.ecosystem == "python" else npm).public(package)

    def at(self, module: str, name: str) -> list[Declaration]:
        with self._libraries() as (python, npm):
            return python.at(module, name) + npm.at(module, name)

    def anywhere(self, name: str) -> list[Declaration]:
        with self._libraries() as (python, npm):
            found = python.anywhere(name)
            # The project names its npm packages, but most Python ones are only dependencies' own.
            used = [each for each in found if python.is_used(each)]
            return used + npm.anywhere(name) + [each for each in found if not python.is_used(each)]

    def names(self, module: str) -> list[str]:
        with self._libraries() as (python, npm):
            return python.names(module) + npm.names(module)

    def notes(self) -> list[str]:
        return [*dict.fromkeys(self._notes)]
