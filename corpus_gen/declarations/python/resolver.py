"""What a name in a module stands for: at run time, or as a type checker sees it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from .conditions import SOMETHING, UNKNOWN, evaluate, truth
from .exports import hinted_places
from .facts import HOOK, Binding, Definition, When
from .loading import Loader
from .modules import Modules, Unit

_LAST_LINE = 2**62
_LONGEST_CHAIN = 60
_decode = msgspec.msgpack.Decoder(Definition | None).decode


class Target(NamedTuple):
    """A definition in `unit`; else with a `name` one that cannot be read; else the module."""

    module: str
    name: str = ""
    unit: Unit | None = None
    definition: Definition | None = None
    is_sure: bool = True  # that no other branch has set it


def _unsure(found: Target) -> Target:
    return found._replace(is_sure=False) if found.name else found


@dataclass
class _Scope:
    resolver: "Resolver"
    unit: Unit
    is_checking: bool
    line: int

    @property
    def python_version(self) -> tuple[int, int]:
        return self.resolver.modules.python_version

    def value_of(self, name: str) -> Any:
        found = self.resolver.reference(self.unit, name, self.line, typed=self.is_checking)
        if (
            found is None
            or not found.is_sure
            or (found.name and not (found.unit and found.definition))
        ):
            return UNKNOWN
        if not (found.unit and found.definition) or found.definition.kind != "variable":
            return SOMETHING
        if found.unit.is_stub or self.resolver.depth > _LONGEST_CHAIN:
            return UNKNOWN
        self.resolver.depth += 1
        scope = _Scope(self.resolver, found.unit, self.is_checking, found.definition.line)
        try:
            return evaluate(found.definition.value, scope)
        finally:
            self.resolver.depth -= 1

    def loads(self, module: str, name: str) -> bool | None:
        if self.resolver.loader.failure(module):
            return False
        if name in ("", "*"):
            return True
        if found := self.resolver.resolve(module, name, typed=False):
            return bool(found.name) or not self.resolver.loader.failure(found.module)
        source = self.resolver.modules.unit(module, stub=False)
        is_read = source or self.resolver.modules.unit(module, stub=True)
        return not is_read or bool(source and (source.facts.is_dynamic or source.facts.lazy))


class Resolver:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.loader = Loader(modules, self.holds)
        self.depth = 0
        self._resolved: dict[tuple[str, str, bool], Target | None] = {}
        self._active: set[object] = set()
        self._cycles = 0
        self._truths: dict[tuple[tuple[str, bool], str, bool], bool | None] = {}
        self._listed: dict[tuple[str, bool], tuple[set[str], bool]] = {}

    def holds(self, unit: Unit, when: When, typed: bool = False) -> bool | None:
        result: bool | None = True
        for test in when:
            key = unit.key(), test, typed
            if key not in self._truths:
                self._truths[key] = None  # for a test that depends on itself
                scope = _Scope(self, unit, typed or unit.is_stub, _LAST_LINE)
                self._truths[key] = truth(evaluate(test, scope))
            if self._truths[key] is False:
                return False
            result = result and self._truths[key]
        return result

    def exported(self, unit: Unit) -> set[str] | None:
        """`__all__`; None where there is none, or it cannot be read in full."""
        names, is_whole = self.listed(unit)
        return names if is_whole else None

    def listed(self, unit: Unit) -> tuple[set[str], bool]:
        """What is known of `__all__`, and whether that is all of it."""
        if unit.key() in self._listed:
            return self._listed[unit.key()]
        names: set[str] = set()
        self._listed[unit.key()] = names, False  # for a cycle
        is_whole = unit.facts.has_all
        for part in unit.facts.exports:
            if self.holds(unit, part.when) is not False:
                (names.difference_update if part.removes else names.update)(part.names)
                for borrowed in part.borrowed:
                    others = self._borrowed(unit, borrowed)
                    names |= others or set()
                    is_whole &= others is not None
        self._listed[unit.key()] = names, is_whole
        return names, is_whole

    def _borrowed(self, unit: Unit, reference: str) -> set[str] | None:
        if owner := reference.rpartition(".")[0]:
            found = self.reference(unit, owner, typed=False)
            module = found.module if found else f"{unit.module}.{owner}"
        else:
            module = next((b.module for b in unit.facts.bindings.get(reference, ())), "")
        other = next(self.units(module, typed=unit.is_stub), None)
        return self.exported(other) if other else None

    def units(self, module: str, *, typed: bool) -> Iterator[Unit]:
        """A stub stands in at run time only for what has no source."""
        source = self.modules.unit(module, stub=False)
        stub = self.modules.unit(module, stub=True) if typed or not source else None
        return (unit for unit in (stub, source) if unit)

    def resolve(self, module: str, name: str, *, typed: bool) -> Target | None:
        """As `from module import name` does."""
        key = module, name, typed
        if key in self._resolved:
            return self._resolved[key]
        if key in self._active or len(self._active) > _LONGEST_CHAIN:
            self._cycles += 1
            return self._submodule(module, name, typed)
        cycles = self._cycles
        self._active.add(key)
        try:
            found = self._search(module, name, typed)
        finally:
            self._active.remove(key)
        if found or cycles == self._cycles or not self._active:
            self._resolved[key] = found
        return found

    def _search(self, module: str, name: str, typed: bool) -> Target | None:
        units = [*self.units(module, typed=typed)]
        for unit in units:
            if found := self._bound(unit, name, _LAST_LINE, typed) or self._lazy(unit, name, typed):
                return found
        if found := self._submodule(module, name, typed):
            return found
        for unit in units:
            is_open = (
                unit.facts.is_dynamic
                or unit.facts.lazy
                or any(map(self._is_opaque, unit.facts.stars))
            )
            if (
                is_open
                and name in (self.exported(unit) or ())
                and not self._is_ruled_out(unit, name)
            ):
                return Target(module, name)
        return Target(module, name) if not units and self.loader.may_define(module, name) else None

    def _is_opaque(self, star: Binding) -> bool:
        return not any(self.units(star.module, typed=False))

    def _is_ruled_out(self, unit: Unit, name: str) -> bool:
        """Bound in a way that was followed and led nowhere, or served from what cannot load."""
        bindings, lazy = unit.facts.bindings.get(name, []), unit.facts.lazy
        sources = [each.module for each in bindings if each.module] + lazy.get(HOOK, [])
        if any(map(self.loader.failure, sources)):
            return True
        return not lazy and not all("TYPE_CHECKING" in "".join(each.when) for each in bindings)

    def _submodule(self, module: str, name: str, typed: bool) -> Target | None:
        inner = f"{module}.{name}"
        if self.modules.is_standard(inner):
            return Target(inner) if self.modules.unit(inner, stub=True) else None
        is_there = self.modules.provider(inner) or (typed and self.modules.unit(inner, stub=True))
        return Target(inner) if is_there else None

    def _bound(self, unit: Unit, name: str, before: int, typed: bool) -> Target | None:
        """The last binding that runs. One that may not run counts only if another covers for it."""
        bindings = unit.facts.bindings.get(name, [])
        if unit.facts.stars:
            bindings = sorted([*unit.facts.stars, *bindings], key=lambda binding: binding.line)
        doubtful: Target | None = None
        for binding in reversed(bindings):
            is_star = binding.is_offered and binding in unit.facts.stars
            if binding.line >= before or (is_star and not self.star_gives(binding, name, typed)):
                continue
            holds = self.holds(unit, binding.when, typed)
            if holds is False:
                continue
            # `if TYPE_CHECKING or not serve_lazily():` is meant to give the name either way.
            holds = holds or self.holds(unit, binding.when, typed=True) or None
            if is_star:
                found = self._starred(binding, name, typed)
            else:
                found = self._follow(unit, name, binding, typed)
            if found and (holds or doubtful):
                # Of two branches the first, which is seldom the fallback.
                return _unsure(found) if doubtful else found
            if holds and not found and not is_star and not typed:
                return None
            doubtful = doubtful or found
        return _unsure(doubtful) if doubtful and (typed or self._is_promised(unit, name)) else None

    def _is_promised(self, unit: Unit, name: str) -> bool:
        return any(name in self.listed(each)[0] for each in self.units(unit.module, typed=True))

    def _starred(self, star: Binding, name: str, typed: bool) -> Target | None:
        """A star does not import the modules of a package."""
        found = self.resolve(star.module, name, typed=typed)
        if found != Target(f"{star.module}.{name}"):
            return found
        units = self.units(star.module, typed=typed)
        is_there = any(name in u.facts.bindings or name in self.listed(u)[0] for u in units)
        return found if is_there else None

    def star_gives(self, star: Binding, name: str, typed: bool) -> bool:
        unit = next(self.units(star.module, typed=typed), None)
        exported = self.exported(unit) if unit else set[str]()
        if unit is None or exported is not None:
            return name in (exported or ())
        facts = unit.facts
        if unit.is_stub and name in facts.bindings:
            return any(binding.is_offered for binding in facts.bindings[name]) and name[0] != "_"
        return name[0] != "_" and bool(name in facts.bindings or facts.stars or facts.exports)

    def _follow(self, unit: Unit, name: str, binding: Binding, typed: bool) -> Target | None:
        if binding.module:
            if not binding.name:
                return Target(binding.module)
            found = self.resolve(binding.module, binding.name, typed=typed)
            # The module's own import must work, or nothing of it would.
            is_trusted = not typed and not unit.is_stub and self._is_unreadable(binding.module)
            return found or (Target(binding.module, binding.name) if is_trusted else None)
        if not (made := _decode(binding.definition)):
            return None
        if unit.is_stub and not typed and not self._is_real(unit, made):
            return None
        if made.kind != "class" and made.value.replace(".", "").isidentifier():
            other = self.reference(unit, made.value, made.line, typed=typed)
            if other and (
                other.definition.kind != "variable" if other.definition else not other.name
            ):
                return other
        return Target(unit.module, name, unit, made)

    def _is_unreadable(self, module: str) -> bool:
        source = self.modules.unit(module, stub=False)
        return (
            not source or source.facts.is_dynamic or bool(source.facts.lazy or source.facts.stars)
        )

    def _is_real(self, stub: Unit, made: Definition) -> bool:
        if stub.package is None or made.name in (self.exported(stub) or ()):
            return True
        return not made.is_for_checkers and self.loader.may_define(stub.module, made.name)

    def _lazy(self, unit: Unit, name: str, typed: bool) -> Target | None:
        lazy = unit.facts.lazy
        if not lazy or unit.is_stub:
            return None
        imported = [
            hint.partition(":")[0] for hint in lazy.get(name, ()) if hint.endswith(f":{name}")
        ]
        if (
            not typed
            and imported
            and all(each in lazy[HOOK] and self.loader.failure(each) for each in imported)
        ):
            return None
        stub = self.modules.unit(unit.module, stub=True)
        is_offered = any(b.is_offered and b.module for b in unit.facts.bindings.get(name, ()))
        is_listed = name in (self.exported(unit) or ()) or name in lazy
        is_tabled = len(lazy) > 1 or unit.facts.has_all
        if not typed and (is_listed or (is_offered and not is_tabled) or (stub and not is_tabled)):
            found = self.resolve(unit.module, name, typed=True)
            # What fills `globals()` with a stub's functions sets its variables later, if ever.
            made = found and found.unit is stub and found.definition
            is_unset = made and made.kind == "variable" and HOOK not in unit.facts.bindings
            if found and (is_listed or not is_unset) and not self.loader.failure(found.module):
                return found
        for module, inner in hinted_places(unit.module, name, lazy.get(name, [])):
            if self.modules.is_standard(module) or (module, inner) == (unit.module, name):
                continue
            found = self.resolve(module, inner, typed=typed)
            if found and (typed or not self.loader.failure(module)):
                return found
        return None

    def reference(
        self, unit: Unit, dotted: str, before: int = _LAST_LINE, *, typed: bool
    ) -> Target | None:
        """What a dotted name means on a line of the unit."""
        first, *rest = dotted.split(".")
        key = unit.key(), dotted, before, typed
        if key in self._active or len(self._active) > _LONGEST_CHAIN:
            return None
        self._active.add(key)
        try:
            found = self._bound(unit, first, _LAST_LINE if unit.is_stub else before, typed)
        finally:
            self._active.remove(key)
        if typed and found and not found.name and self.loader.failure(found.module):
            # The checker's module is not installed, and a fallback stands in for it.
            found = self.reference(unit, first, before, typed=False) or found
        if not found and typed and first not in unit.facts.bindings:
            found = self.resolve("builtins", first, typed=True)
        for name in rest:
            if found is None or found.name:
                inner = found.definition.members if found and found.definition else []
                nested = (m for _, m in inner if m.name == name and m.kind == "class")
                made = next(nested, None)
                found = found._replace(name=name, definition=made) if found and made else None
            else:
                found = self.resolve(found.module, name, typed=typed)
        return found
