"""Which names a module offers: those that are meant for others, and that can be imported."""

from .cycles import Cycles
from .facts import is_public_module
from .modules import Unit
from .resolver import Resolver, Target


class Surface:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._modules = resolver.modules
        self._cycles = Cycles(resolver.modules, resolver.loader)
        self._meant: dict[str, frozenset[str]] = {}

    def offered(self, module: str, name: str) -> Target | None:
        """What the name is at run time, whether or not the module's own imports would work."""
        if not is_public_module(module) or not self._modules.provider(module):
            return None
        inner = f"{module}.{name}"
        if name in self.meant(module) or (
            is_public_module(inner) and self._modules.provider(inner)
        ):
            return self._resolver.resolve(module, name, typed=False)
        return None

    def meant(self, module: str) -> frozenset[str]:
        """By its source or by its stub."""
        if module not in self._meant:
            self._meant[module] = frozenset()  # for star imports that lead back here
            units = [*self._resolver.units(module, typed=True)]
            self._meant[module] = frozenset(name for unit in units for name in self._meant_by(unit))
        return self._meant[module]

    def _meant_by(self, unit: Unit) -> set[str]:
        facts = unit.facts
        exported = self._resolver.exported(unit)
        if exported is not None:
            return exported
        names = {name for name, bound in facts.bindings.items() if any(b.is_offered for b in bound)}
        names.update(name for name, hints in facts.lazy.items() if hints)
        for star in facts.stars:
            if not self._modules.is_standard(star.module):
                names |= self.meant(star.module)
        public = {name for name in names if name[0] != "_" or name == "__version__"}
        return public | self._resolver.listed(unit)[0]

    def failure(self, module: str, found: Target) -> str:
        wanted = [module] if found.name else [module, found.module]
        checks = self._resolver.loader.failure, self._cycles.failure
        return next(filter(None, (check(each) for check in checks for each in wanted)), "")

    def is_deprecated(self, module: str) -> bool:
        """It, or a package above it."""
        unit, parent = self._modules.unit(module, stub=False), module.rpartition(".")[0]
        return bool(unit and unit.facts.is_deprecated) or bool(
            parent and self.is_deprecated(parent)
        )
