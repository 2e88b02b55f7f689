"""What each export of a module is, through re-exports, imports and namespaces."""

from typing import NamedTuple

from .facts import ASSIGNED, WHOLE, Declared, Link
from .modules import NpmModules, Place

_LONGEST_CHAIN = 60


class Symbol(NamedTuple):
    """The declarations that merge under one name. With no name, the module `place` as a whole."""

    place: Place
    name: str
    is_type_only: bool = False

    @property
    def parts(self) -> list[Declared]:
        return self.place.scope.declared.get(self.name, [])


class NpmResolver:
    def __init__(self, modules: NpmModules) -> None:
        self._modules = modules
        self._exports: dict[object, dict[str, tuple[Place, Link]]] = {}

    def exports(self, place: Place) -> dict[str, tuple[Place, Link]]:
        """Each with the scope in which its link is written."""
        if (key := place.key()) not in self._exports:
            own = {name: (place, link) for name, link in place.scope.exports.items()}
            table = self._exports[key] = dict(own)  # a cycle of stars sees what is known so far
            for star in place.scope.stars:
                other = self._modules.imported(place, star.source)
                for name, (home, link) in [*self.exports(other).items()] if other else ():
                    if name not in ("default", ASSIGNED) and name not in table:
                        table[name] = (
                            home,
                            Link(link.source, link.name, True) if star.is_type_only else link,
                        )
            if ASSIGNED in own and (assigned := self.follow(*own[ASSIGNED])):
                table.setdefault("default", own[ASSIGNED])
                table.update(self.inside(assigned) | table)
        return self._exports[key]

    def inside(self, symbol: Symbol) -> dict[str, tuple[Place, Link]]:
        """The exports of a namespace, or of a module that is used as one."""
        place = symbol.place
        scopes = (
            Place(place.package, place.file, part.scope, place)
            for part in symbol.parts
            if part.scope
        )
        places = scopes if symbol.name else [place]
        return {name: link for each in places for name, link in self.exports(each).items()}

    def follow(self, place: Place, link: Link, depth: int = 0) -> Symbol | None:
        if depth > _LONGEST_CHAIN:
            return None
        if not link.source:
            found = self.named(place, link.name, depth + 1)
        elif not (other := self._modules.imported(place, link.source)):
            return None
        elif link.name == WHOLE and ASSIGNED not in other.scope.exports:
            found = Symbol(other, "")
        else:
            export = self.exports(other).get(ASSIGNED if link.name == WHOLE else link.name)
            found = self.follow(*export, depth + 1) if export else None
        return found._replace(is_type_only=True) if found and link.is_type_only else found

    def named(self, place: Place, dotted: str, depth: int = 0) -> Symbol | None:
        """What a name, such as that of a base, means in the scope."""
        first, *rest = dotted.split(".")
        scope: Place | None = place
        while scope and first not in scope.scope.declared and first not in scope.scope.imports:
            scope = scope.outer
        if scope is None:
            return None
        if first in scope.scope.declared:
            found = Symbol(scope, first)
        else:
            found = self.follow(scope, scope.scope.imports[first], depth + 1)
        for name in rest:
            export = self.inside(found).get(name) if found else None
            found = self.follow(*export, depth + 1) if export else None
        return found
