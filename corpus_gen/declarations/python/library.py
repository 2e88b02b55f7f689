"""The declarations of a project's Python, and of all that its interpreter has."""

import re
from collections.abc import Iterable
from functools import cached_property
from inspect import cleandoc
from typing import NamedTuple

from ...packages import Package, Packages
from ...store import Store
from ..records import Declaration, Signature
from .classes import Classes, with_source
from .facts import is_public_module
from .modules import Modules
from .resolver import Resolver, Target
from .surface import Surface

_LISTED_NAMES = 400
_SUPERSEDED = re.compile(r"\.(v1|_?deprecated|legacy|_?compat)(\.|$)")


class _Offer(NamedTuple):
    package: Package
    module: str
    name: str
    found: Target
    is_deprecated: bool


class PythonLibrary:
    def __init__(self, packages: Packages, store: Store) -> None:
        self._modules = Modules(packages, store)
        self._resolver = Resolver(self._modules)
        self._surface = Surface(self._resolver)
        self._classes = Classes(self._resolver)
        self._offers: dict[tuple[Package, str], list[list[_Offer]]] = {}
        self._notes: list[str] = []

    def begin(self, store: Store, notes: list[str]) -> None:
        """Progress and notes go to the question that is being answered."""
        self._modules.store, self._notes = store, notes

    def is_used(self, found: Declaration) -> bool:
        """Whether it is the project's own, or from a package that the project imports."""
        is_own = found.package == self._modules.packages.project.name
        is_imported = found.path.partition(".")[0] in self._modules.imported_by_project
        return is_own or (is_imported and not _SUPERSEDED.search(found.modules[0]))

    def at(self, module: str, name: str) -> list[Declaration]:
        if not all(part.isidentifier() for part in f"{module}.{name}".lstrip(".").split(".")):
            return []
        if module and self._modules.is_standard(module):
            self._notes.append(f"`{module}` is of the standard library, which is not listed.")
        if not (offer := self._offer(module, name, explain=True)):
            return []
        groups = self._grouped(offer.package, name) if module else []
        others = next((group for group in groups if offer in group), [offer])
        return [self._declaration([offer, *(other for other in others if other != offer)])]

    def anywhere(self, name: str) -> list[Declaration]:
        groups = [group for package in self._modules.all for group in self._grouped(package, name)]
        for package in () if groups else self._modules.all:
            for module in sorted(self._listing(package, name), key=len)[:1]:
                self._offer(module, name, explain=True)
        groups = [group for group in groups if not self._is_harness(group[0])] or groups
        groups.sort(key=lambda group: self._likelihood(group[0]))
        return [*map(self._declaration, groups)]

    def _is_harness(self, offer: _Offer) -> bool:
        """A `testing` package with a suite in it tests the library, and not its users' code."""
        above, testing, _ = f"{offer.module}.{offer.name}.".partition(".testing.")
        is_installed = bool(testing) and offer.package.origin == "installed"
        return is_installed and self._modules.provider(f"{above}.testing.suite") is not None

    def names(self, module: str) -> list[str]:
        return self._inside(module) if module else self._all_names

    @cached_property
    def _all_names(self) -> list[str]:
        lines = "".join(self._modules.index(package).names for package in self._modules.all)
        return [*{line.partition(" ")[0] for line in lines.split("\n")}, *self._modules.tops()]

    def public(self, package: Package) -> list[Declaration]:
        package = next(p for p in self._modules.all if p.location == package.location)
        by_name: dict[str, list[_Offer]] = {}
        for module in filter(is_public_module, self._modules.under(package)):
            wanted = [
                module.rpartition(".")[::2],
                *((module, n) for n in self._surface.meant(module)),
            ]
            for offer in (self._offer(*each) for each in wanted):
                if offer and offer.package is package and not self._is_harness(offer):
                    by_name.setdefault(offer.name, []).append(offer)
        groups = (group for name in sorted(by_name) for group in _by_definition(by_name[name]))
        return [*map(self._declaration, groups)]

    def _offer(self, module: str, name: str, *, explain: bool = False) -> _Offer | None:
        inner = f"{module}.{name}".lstrip(".")
        found = self._surface.offered(module, name) if module else Target(name)
        is_submodule = found == Target(inner)
        package = self._modules.provider(inner if is_submodule else module) if found else None
        if not (found and package) or (is_submodule and not is_public_module(inner)):
            if explain and self._modules.provider(module):
                self._explain(module, self._resolver.loader.failure(module))
                if self._modules.compiled_file(module) and not self._surface.meant(module):
                    self._notes.append(f"`{module}` is compiled, and has no stubs to read.")
            return None
        failure = self._surface.failure(module or name, found)
        if explain:
            self._explain(inner, failure)
        # The project is being written: what it lacks today is said, and does not hide it.
        if failure and package.origin != "project":
            return None
        is_deprecated = self._surface.is_deprecated(inner if is_submodule else module)
        if explain and is_deprecated:
            self._notes.append(f"`{inner}` is deprecated: importing it gives a warning.")
        return _Offer(package, module, name, found, is_deprecated)

    def _explain(self, path: str, failure: str) -> None:
        if failure:
            self._notes.append(f"`{path}` cannot be imported here: {failure}.")

    def _grouped(self, package: Package, name: str) -> list[list[_Offer]]:
        """The package's offers of the name, by definition."""
        index = self._modules.index(package)
        if (package, name) in self._offers:
            return self._offers[package, name]
        if f"\n{name} " not in index.names and not index.gathers_abroad:
            return []
        modules = {*self._listing(package, name), *index.gatherers}
        offers = (self._offer(module, name) for module in modules)
        own = (offer for offer in offers if offer and offer.package is package)
        groups = self._offers[package, name] = _by_definition(own)
        return groups

    def _listing(self, package: Package, name: str) -> list[str]:
        """The modules that may offer the name, other than by a star."""
        names = self._modules.index(package).names
        start = names.find(f"\n{name} ")
        return names[start : names.find("\n", start + 1)].split()[1:] if start >= 0 else []

    def _likelihood(self, offer: _Offer) -> tuple[bool, bool, bool, int, str]:
        made = offer.found.definition
        return (
            offer.package.origin != "project",
            _is_superseded(offer),
            not made or made.kind == "variable",
            offer.module.count("."),
            offer.module,
        )

    def _inside(self, module: str) -> list[str]:
        below = (
            m.rpartition(".") for p in self._modules.owners(module) for m in self._modules.under(p)
        )
        names = {*self._surface.meant(module), *(n for parent, _, n in below if parent == module)}
        return sorted(name for name in names if self._offer(module, name))

    def _declaration(self, offers: list[_Offer]) -> Declaration:
        package, module, name, real, _ = offers[0]
        typed = self._resolver.resolve(module, name, typed=True) if module else None
        found = typed if typed and typed.definition and not _is_disguise(typed, real) else real
        result = Declaration(
            name,
            "variable",
            "python",
            [offer.module for offer in offers],
            f"from {{module}} import {name}" if module else f"import {name}",
            package.name,
            package.version,
            [Signature(f"{name} = ...  # made at run time or compiled, with no declaration")],
        )
        if not found.name:
            self._describe_module(result, found.module)
        elif found.unit and (made := found.definition):
            made = with_source(made, real.definition) if real.definition else made
            result.kind = "function" if made.kind == "property" else made.kind
            result.signatures, result.doc = made.signatures, cleandoc(made.doc)
            if made.name != name:
                alias = Signature(f"# {name} is another name for {made.name}")
                result.signatures = [alias, *made.signatures]
            result.file, result.line = found.unit.facts.file, made.line
            if (home := found.unit.package) is not package:
                python = "Python {}.{}".format(*self._modules.python_version)
                result.defined_in = f"{home.name} {home.version}" if home else python
            if owner := self._classes.class_behind(found, of_variable=True):
                result.members, result.unread_bases = self._classes.members(owner)
        return result

    def _describe_module(self, result: Declaration, module: str) -> None:
        units = [*self._resolver.units(module, typed=True)]
        names = self._inside(module)
        listed = ", ".join(map('"{}"'.format, names[:_LISTED_NAMES]))
        rest = f"  # and {len(names) - _LISTED_NAMES} more" * (len(names) > _LISTED_NAMES)
        result.kind = "module"
        result.signatures = [Signature(f"__all__ = [{listed}]{rest}")]
        result.doc = cleandoc(next((unit.facts.doc for unit in units if unit.facts.doc), ""))
        result.file = units[-1].facts.file if units else module.replace(".", "/")


def _by_definition(offers: Iterable[_Offer]) -> list[list[_Offer]]:
    groups: dict[tuple[str, str], list[_Offer]] = {}
    for offer in sorted({offer.module: offer for offer in offers}.values(), key=_preference):
        groups.setdefault((offer.found.module, offer.found.name), []).append(offer)
    return [*groups.values()]


def _is_disguise(typed: Target, real: Target) -> bool:
    """A package's own class, which checkers are told is a built-in such as `property`."""
    is_class = real.definition is not None and real.definition.kind == "class"
    return typed.module == "builtins" != real.module and is_class


def _is_superseded(offer: _Offer) -> bool:
    return offer.is_deprecated or _SUPERSEDED.search(offer.module) is not None


def _preference(offer: _Offer) -> tuple[bool, bool, int, bool, str]:
    """Its own module or a package above that, the shortest first."""
    is_above = f"{offer.found.module}.".startswith(f"{offer.module}.") or "." not in offer.module
    depth, is_elsewhere = offer.module.count("."), offer.module != offer.found.module
    return offer.is_deprecated, not is_above, depth, is_elsewhere, offer.module
