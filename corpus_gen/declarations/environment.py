"""The declarations of all that a project has installed, in either language."""

from ..packages import Package, Packages
from ..store import Store
from .records import Declaration


class Environment:
    """A `Source` for `look_up`. Make a new one for each question, as with `Packages`."""

    def __init__(self, packages: Packages, store: Store) -> None:
        from .npm.library import NpmLibrary
        from .python.library import PythonLibrary

        self._python = PythonLibrary(packages, store)
        self._npm = NpmLibrary(packages, store)

    def public(self, package: Package) -> list[Declaration]:
        """All that the package offers, with whole docstrings, in a fixed order.

        As JSON, this is a types corpus: `BuiltDeclarations` answers from it.
        """
        return (self._python if package.ecosystem == "python" else self._npm).public(package)

    def at(self, module: str, name: str) -> list[Declaration]:
        return self._python.at(module, name) or self._npm.at(module, name)

    def anywhere(self, name: str) -> list[Declaration]:
        return self._python.anywhere(name) + self._npm.anywhere(name)

    def names(self, module: str) -> list[str]:
        return self._python.names(module) + self._npm.names(module)

    def notes(self) -> list[str]:
        return self._python.notes() + self._npm.notes()
