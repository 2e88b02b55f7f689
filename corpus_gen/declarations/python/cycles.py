"""Modules that load only after another one, because of a circular import."""

from collections.abc import Iterator

from .facts import Need
from .loading import Loader
from .modules import Modules


class Cycles:
    """It follows a package's imports of itself, in the order in which Python runs them."""

    def __init__(self, modules: Modules, loader: Loader) -> None:
        self._modules, self._loader = modules, loader
        self._walks: dict[str, tuple[frozenset[str], str]] = {"": (frozenset(), "")}
        self._steps: dict[str, list[tuple[Need, str]]] = {}

    def failure(self, module: str) -> str:
        """Why it cannot be the first import. A package's top is taken to work."""
        return self._walk(module)[1] if "." in module else ""

    def _walk(self, start: str) -> tuple[frozenset[str], str]:
        """With all that is loaded afterwards."""
        if start in self._walks:
            return self._walks[start]
        before = self._walk(start.rpartition(".")[0])[0]
        loaded, problem = {start}, ""
        for own, first in () if start in before else self._imports(start):
            waiting = [first]
            for module in waiting:
                if module not in loaded and module not in before:
                    loaded.add(module)
                    for need, other in self._imports(module):
                        waiting.append(other)
                        if need.module == other == start and self._is_late(need, own.line):
                            problem = f"it is in a circular import; import `{module}` first"
        is_package = self._modules.is_package(start)
        walk = self._walks[start] = (before | loaded if is_package else before), problem
        return walk

    def _imports(self, module: str) -> list[tuple[Need, str]]:
        if module not in self._steps:
            top = f"{module.partition('.')[0]}."
            self._steps[module] = [
                (need, step)
                for need in self._loader.sure_needs(module)
                if f"{need.module}.".startswith(top)
                for other in self._loader.imported(need)
                for step in _with_parents(other)
            ]
        return self._steps[module]

    def _is_late(self, need: Need, line: int) -> bool:
        """Whether a name that it asks for is bound only below the line."""
        unit = self._modules.unit(need.module, stub=False)
        if not unit or unit.facts.stars or unit.facts.lazy or unit.facts.is_dynamic:
            return False
        return any(
            bound[0].line > line and not self._modules.provider(f"{need.module}.{name}")
            for name in need.names
            if (bound := unit.facts.bindings.get(name))
        )


def _with_parents(module: str) -> Iterator[str]:
    while module:
        yield module
        module = module.rpartition(".")[0]
