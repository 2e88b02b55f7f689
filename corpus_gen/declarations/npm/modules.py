"""A package's index, and the module that an import in it names."""

from contextlib import suppress
from functools import lru_cache
from posixpath import dirname, join
from typing import NamedTuple

import msgspec

from ....analyzers.frontend.package_json import star_in
from ....core.config import table_at
from ....core.lenient import json_at
from ...packages import Package, Packages
from ...store import Store
from .entries import declaration_file, entries_of, targets_of
from .facts import NpmIndex, Scope


class Place(NamedTuple):
    """A scope: a file, or a namespace inside `outer`."""

    package: Package
    file: str
    scope: Scope
    outer: "Place | None" = None

    def key(self) -> tuple[Package, str, int]:
        return self.package, self.file, id(self.scope)


def split_specifier(specifier: str) -> tuple[str, str]:
    """`@a/b/c` is `./c` of `@a/b`."""
    parts = specifier.split("/")
    count = 2 if specifier.startswith("@") else 1
    return "/".join(parts[:count]), "/".join([".", *parts[count:]])


def described_name(package: Package) -> str:
    """`@types/a__b` describes `@a/b`."""
    if not package.name.startswith("@types/"):
        return package.name
    name = package.name.removeprefix("@types/")
    return f"@{name.replace('__', '/')}" if "__" in name else name


def build_index(package: Package) -> NpmIndex:
    """Of the files that its entries lead to."""
    from .reading import read_file

    manifest = json_at(f"{package.location}/package.json")
    index = NpmIndex(entries_of(manifest, package.files))
    for alias, value in table_at(manifest, "imports").items():
        index.aliases[alias] = next(targets_of(value), "")
    pending = [*index.entries.values()]
    for file in pending:
        if file in index.files:
            continue
        scopes = {file: Scope()}
        with suppress(RecursionError):
            scopes = read_file(package.text(file), file)
        for name, scope in scopes.items():
            index.files[name] = msgspec.Raw(msgspec.msgpack.encode(scope))
            links = (*scope.imports.values(), *scope.exports.values(), *scope.stars)
            pending += filter(None, {_inside(package, index, file, link.source) for link in links})
    return index


def _inside(package: Package, index: NpmIndex, importer: str, source: str) -> str | None:
    if source.startswith("."):
        return declaration_file(join(dirname(importer), source), package.files)
    for alias, target in index.aliases.items():
        if (middle := star_in(alias, source)) is not None:
            return declaration_file(target.replace("*", middle), package.files)
    return None


@lru_cache(maxsize=8192)
def _decoded(data: bytes) -> Scope:
    return msgspec.msgpack.decode(data, type=Scope)


class NpmModules:
    def __init__(self, packages: Packages, store: Store) -> None:
        self._packages, self.store = packages, store
        self._indexes: dict[Package, NpmIndex] = {}
        self._places: dict[tuple[Package, str], Place] = {}
        self._imported: dict[tuple[Package, str, str], Place | None] = {}

    def index(self, package: Package) -> NpmIndex:
        if package not in self._indexes:
            index = self.store.index("types", package, NpmIndex, lambda: build_index(package))
            self._indexes[package] = index
        return self._indexes[package]

    def typed(self, name: str, folder: str) -> Package | None:
        """The package, or the one under `@types` if it has no declarations of its own."""
        for each in (name, f"@types/{name.lstrip('@').replace('/', '__')}"):
            package = self._packages.npm_package(each, folder)
            if package and self.index(package).entries:
                return package
        return None

    def entry(self, package: Package, subpath: str) -> Place | None:
        index = self.index(package)
        file = index.entries.get(subpath) or index.entries.get(subpath.removesuffix(".js"))
        ambient = f"module:{described_name(package)}{subpath[1:]}"
        place = self._place(package, file)
        is_module = place and (place.scope.exports or place.scope.stars)
        return place if is_module or ambient not in index.files else self._place(package, ambient)

    def imported(self, place: Place, source: str) -> Place | None:
        key = package, file, _ = place.package, place.file, source
        if key not in self._imported:
            if source.startswith((".", "#")):
                found = self._place(package, _inside(package, self.index(package), file, source))
            else:
                name, subpath = split_specifier(source)
                other = package if name == package.name else self.typed(name, package.location)
                found = self.entry(other, subpath) if other else None
            self._imported[key] = found
        return self._imported[key]

    def _place(self, package: Package, file: str | None) -> Place | None:
        if file is None or (raw := self.index(package).files.get(file)) is None:
            return None
        if (package, file) not in self._places:
            self._places[package, file] = Place(package, file, _decoded(bytes(raw)))
        return self._places[package, file]
