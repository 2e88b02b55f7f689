"""The arguments of one call."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...core.diagnostics import Place
from ...core.entity import Entity
from .values import MISSING, Value

if TYPE_CHECKING:
    from .machine import Machine


class Arguments(Entity):
    machine: Machine
    place: Place
    positional: list[Value] = []
    named: dict[str, Value] = {}
    open: bool = False  # something unknown was unpacked into them

    def raw(self, position: int | None, name: str = "", default: Value = None) -> Value:
        """The argument as it was passed, perhaps not yet computed."""
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.named.get(name, default)

    def get(self, position: int | None, name: str = "", default: Value = None) -> Value:
        return self.machine.read(self.raw(position, name, default))

    def has(self, name: str) -> bool:
        return self.named.get(name, MISSING) is not MISSING

    def replaced(self, *positional: Value, **named: Value) -> Arguments:
        """Other arguments, for a call made on this call's behalf."""
        return Arguments(self.machine, self.place, [*positional], named)

    def prefixed(self, positional: list[Value], named: dict[str, Value] | None = None) -> Arguments:
        merged = {**named, **self.named} if named else self.named
        return Arguments(self.machine, self.place, positional + self.positional, merged, self.open)

    def values(self) -> list[Value]:
        return [*self.positional, *self.named.values()]
