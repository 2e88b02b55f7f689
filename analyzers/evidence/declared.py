"""Evidence that the project names itself, under `[assurance.evidence]`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..evaluation.classes import mro_of
from ..evaluation.machine import Machine
from ..evaluation.values import (
    MISSING,
    Bound,
    Class,
    External,
    Function,
    Module,
    Object,
    Unknown,
    Value,
    library_key,
    undecorated,
)


class Declared:
    def __init__(self, m: Machine, table: Mapping[str, tuple[str, ...]]) -> None:
        self._m = m
        self._values = {
            name: undecorated(m.read(m.resolve(name, ".")))
            for names in table.values()
            for name in names
        }
        self._named = [(kind, name) for kind, names in table.items() for name in names]

    def __bool__(self) -> bool:
        return bool(self._named)

    @property
    def unknown(self) -> list[str]:
        """The names that are neither in the project nor in a library that it imports."""
        imported = {
            item.module.partition(".")[0]
            for facts in (self._m.codebase.facts.values() if self else ())
            for item in facts.imports
        }
        return [
            name
            for name, value in self._values.items()
            if value is MISSING
            or isinstance(value, Unknown | Module)
            or (isinstance(value, External) and value.name.partition(".")[0] not in imported)
        ]

    def matching(self, target: Value) -> list[tuple[str, str]]:
        """Each kind and name that stands for the target, or for what made it."""
        origins = [*self._origins(target)] if self else []
        return [
            (kind, name)
            for kind, name in self._named
            if any(_is_same(self._values[name], origin) for origin in origins)
        ]

    def _origins(self, value: Value) -> Iterator[Value]:
        value = undecorated(self._m.read(value))
        yield value
        if library_key(value) == "litestar.DefineMiddleware":
            yield from self._origins(value.arguments.raw(0))
        elif isinstance(value, Bound):
            yield from self._origins(value.function)
        elif isinstance(value, Object):
            yield from self._origins(value.maker)
        elif isinstance(value, Class):
            yield from mro_of(self._m, value)
        elif isinstance(value, Function) and value.scope.function:
            yield from self._origins(value.scope.function)


def _is_same(named: Value, origin: Value) -> bool:
    if isinstance(named, External) and isinstance(origin, External):
        return named.key == origin.key and named.owner is origin.owner
    if isinstance(named, Bound):
        named = undecorated(named.function)
    return named is origin
