"""Declarations that were written down at a release, and need no project or environment."""

from collections.abc import Iterable

from msgspec.structs import replace

from .records import Declaration


class BuiltDeclarations:
    """A `Source` of what `Environment.public` gave."""

    def __init__(self, declarations: Iterable[Declaration]) -> None:
        self._by_name: dict[str, list[Declaration]] = {}
        for declaration in declarations:
            self._by_name.setdefault(declaration.name, []).append(declaration)

    def at(self, module: str, name: str) -> list[Declaration]:
        return [
            replace(found, modules=[*dict.fromkeys([module, *found.modules])])
            for found in self.anywhere(name)
            if module in found.modules
        ]

    def anywhere(self, name: str) -> list[Declaration]:
        return self._by_name.get(name, [])

    def names(self, module: str) -> list[str]:
        return [name for name in self._by_name if not module or self.at(module, name)]

    def notes(self) -> list[str]:
        return []
