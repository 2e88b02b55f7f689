"""Whether importing a module would work, with all that it imports in turn."""

import mmap
from collections.abc import Callable, Iterator
from contextlib import suppress

from .demands import demanded_by
from .facts import Need, When
from .modules import Modules, Unit, is_for_windows


class Loader:
    def __init__(self, modules: Modules, holds: Callable[[Unit, When], bool | None]) -> None:
        self._modules = modules
        self._holds = holds
        self._failures: dict[str, str] = {}
        self._edges: dict[str, tuple[str, list[str]]] = {}

    def failure(self, module: str) -> str:
        """Why the import would fail. What cannot be told is taken to work."""
        if module not in self._failures:
            self._failures[module] = ""  # for a `try` that imports the module being asked about
            self._failures[module] = self._search(module)
        return self._failures[module]

    def _search(self, start: str) -> str:
        reached, seen = [start], {start}
        for module in reached:
            if module != start and module in self._failures:
                problem, needed = self._failures[module], []
            else:
                if module not in self._edges:
                    self._edges[module] = self._read(module)
                problem, needed = self._edges[module]
            if problem:
                return problem
            reached += (each for each in needed if each not in seen)
            seen.update(needed)
        for module in reached:
            self._failures.setdefault(module, "")
        return ""

    def _read(self, module: str) -> tuple[str, list[str]]:
        """What is wrong with the module itself, and what it imports."""
        modules = self._modules
        parent = module.rpartition(".")[0]
        if modules.is_standard(module):
            return "", []
        if not modules.provider(module):
            # A package may put anything into `sys.modules`, but a mere folder cannot.
            has_code = parent and (modules.unit(parent, stub=False) or not modules.provider(parent))
            is_made = has_code or (parent and modules.compiled_file(parent))
            return ("", [parent]) if is_made else (f"`{module}` is not installed", [])
        if module.endswith(".templates") and not modules.unit(module, stub=False):
            return f"`{module}` is a folder of files to copy", []
        needed = dict.fromkeys([parent] if parent else [])
        for need in self.sure_needs(module):
            if need.problem:
                return need.problem, []
            paths = (need.module, *(f"{need.module}.{name}" for name in need.names))
            if foreign := next(filter(is_for_windows, paths), None):
                return f"`{foreign}` is only on Windows", []
            imported = [*self.imported(need)]
            if need.call and imported:
                imported += demanded_by(need.call, modules.source(imported[-1]))
            needed.update(dict.fromkeys(imported))
        return "", [*needed]

    def sure_needs(self, module: str) -> Iterator[Need]:
        for need in self._modules.needs(module):
            unit = self._modules.unit(module, stub=False) if need.when else None
            if unit is None or self._holds(unit, need.when):
                yield need

    def imported(self, need: Need) -> Iterator[str]:
        if not self._modules.is_standard(need.module):
            yield need.module
            inner = (f"{need.module}.{name}" for name in need.names)
            yield from filter(self._modules.provider, inner)

    def may_define(self, module: str, name: str) -> bool:
        """A compiled module holds the names that it defines as text."""
        if path := self._modules.compiled_file(module):
            with (
                suppress(OSError, ValueError),
                open(path, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                # Cython compresses its strings.
                return data.find(name.encode()) >= 0 or data.find(b"_cython_") >= 0
        parent = module.rpartition(".")[0]
        return bool(parent and self._modules.compiled_file(parent)) and self.may_define(
            parent, name
        )
