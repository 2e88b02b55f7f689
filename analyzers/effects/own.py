"""The effects that a project names itself, under `[capabilities.effects]`."""

import sys
from collections.abc import Iterator, Mapping

from ...core.errors import NifraError
from ..evaluation.classes import member_names
from ..evaluation.machine import Machine
from ..evaluation.values import Class, External, Module, Object, Value, undecorated
from ..python import nodes as n
from ..python.modules import TOP
from .index import Index, function_in


class OwnEffects:
    def __init__(self, m: Machine, index: Index, declared: Mapping[str, tuple[str, ...]]) -> None:
        self._m, self._index = m, index
        self.of_function: dict[n.FunctionDef, list[str]] = {}
        self._of_library: list[tuple[list[str], str]] = []
        for effect, names in declared.items():
            for name in names:
                self._declare(effect, name)

    def _declare(self, effect: str, name: str) -> None:
        m, dotted = self._m, name.replace("()", "")
        is_name = all(part.isidentifier() for part in dotted.replace(":", ".", 1).split("."))
        value = undecorated(m.read(m.later(lambda: m.resolve(dotted, TOP)))) if is_name else None
        value = value.maker if isinstance(value, Object) else value
        nodes = [*self._functions_in(value)]
        for node in nodes:
            self.of_function.setdefault(node, []).append(effect)
        parts = value.name.replace("()", "").split(".") if isinstance(value, External) else []
        if parts and (parts[0] in self._index.imported or parts[0] in sys.stdlib_module_names):
            self._of_library.append((parts, effect))
        elif not nodes:
            raise NifraError(
                f"`{name}`, given for `{effect}` under [capabilities.effects], names nothing.",
                "Give the dotted name of one of the project's functions or classes,"
                " or of a call into a library that the project imports.",
            )

    def _functions_in(self, value: Value) -> Iterator[n.FunctionDef]:
        m = self._m
        if isinstance(value, Module):
            yield from (s for s in m.codebase.facts[value.path].body if type(s) is n.FunctionDef)
        elif isinstance(value, Class):
            methods = (self._index.method(value, name) for name in member_names(m, value))
            yield from (f.node for f in methods if f and f.node.name != "__init__")
        elif function := function_in(m, value):
            yield function.node

    def of_call(self, name: str) -> tuple[str, ...]:
        """A library's name stands for all under it, by whichever module it is imported."""
        if not self._of_library:
            return ()
        called = name.replace("()", "").split(".")
        return tuple(
            effect
            for parts, effect in self._of_library
            if parts[0] == called[0] and _has_in_order(called, parts)
        )


def _has_in_order(whole: list[str], parts: list[str]) -> bool:
    rest = iter(whole)
    return all(part in rest for part in parts)
