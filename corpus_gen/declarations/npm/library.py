"""The declarations of the npm packages that a project depends on."""

import re
from functools import cached_property

from msgspec.structs import replace

from ...packages import Package, Packages
from ...store import Store
from ..records import Declaration, Member, Signature
from .facts import ASSIGNED, Link
from .modules import NpmModules, Place, described_name, split_specifier
from .resolver import NpmResolver, Symbol

_TYPES = ("interface", "type")
_WITH_BODY = ("class", "interface", "enum")
_IDENTIFIER = re.compile(r"(?!\d)[\w$]+")
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        "await break case catch class const continue debugger delete do else enum export extends"
        " false finally for function if implements import in instanceof interface let new null"
        " package private protected public return static super switch this throw true try typeof"
        " var void while with yield",
    )
)
_LISTED_NAMES = 400
_MOST_BASES = 100


class NpmLibrary:
    def __init__(self, packages: Packages, store: Store) -> None:
        self._packages = packages
        self._modules = NpmModules(packages, store)
        self._resolver = NpmResolver(self._modules)

    def begin(self, store: Store) -> None:
        """Progress goes to the question that is being answered."""
        self._modules.store = store

    @cached_property
    def _direct(self) -> dict[Package, Package]:
        """Each dependency that is there at run time, and the package that has its declarations."""
        real = (package for package in self._packages.npm if not package.name.startswith("@types/"))
        typed = {package: self._typed(package) for package in real}
        return {package: types for package, types in typed.items() if types}

    def _typed(self, package: Package) -> Package | None:
        if self._modules.index(package).entries:
            return package
        described = (
            p for p in self._packages.npm if p is not package and described_name(p) == package.name
        )
        return next(described, None) or self._modules.typed(package.name, package.location)

    def _entries(self, specifier: str) -> list[tuple[Package, Place]]:
        name, subpath = split_specifier(specifier)
        typed = ((p, self._typed(p)) for p in self._packages.npm if p.name == name)
        places = ((p, self._modules.entry(types, subpath)) for p, types in typed if types)
        return [(package, place) for package, place in places if place]

    def at(self, module: str, name: str) -> list[Declaration]:
        found: list[Declaration] = []
        for package, place in self._entries(module or name):
            if not module:
                whole = self._declaration(package, [""], name, Symbol(place, ""))
                alias = re.sub(r"\W+|^(?=\d)", "_", name.lstrip("@"))
                found.append(replace(whole, statement=f'import * as {alias} from "{name}";'))
            for link in self._links(place, name) if module else ():
                if symbol := self._resolver.follow(*link[1:]):
                    found.append(self._declaration(package, [module], name, symbol, link[0]))
                    break
        return found

    def _links(self, place: Place, name: str) -> list[tuple[str, Place, Link]]:
        """The export of that name, then a default export that is called so."""
        exports = self._resolver.exports(place)
        keys = [name] if name in exports and name not in ("default", ASSIGNED) else []
        keys += ["default"] if self._default_name(place) == name else []
        return [(key, *exports[key]) for key in keys]

    def _default_name(self, place: Place) -> str:
        export = self._resolver.exports(place).get("default")
        symbol = self._resolver.follow(*export) if export else None
        if symbol is None:
            return ""
        if re.fullmatch(r"_?default\w*|[a-z]?", symbol.name):
            first, *rest = re.findall(r"[A-Za-z]+", described_name(place.package)) or ["main"]
            return first + "".join(map(str.title, rest))
        return symbol.name

    def _table(self, package: Package) -> dict[str, list[tuple[str, Place]]]:
        """Each name, with the specifiers that export it, the shortest first."""
        table: dict[str, list[tuple[str, Place]]] = {}
        types = self._typed(package)
        subpaths = self._modules.index(types).entries if types else {}
        for subpath in sorted(subpaths, key=lambda path: (path.count("/"), len(path), path)):
            if types and (place := self._modules.entry(types, subpath)):
                names = {*self._resolver.exports(place), self._default_name(place)} - {"default"}
                for name in filter(_IDENTIFIER.fullmatch, names):
                    table.setdefault(name, []).append((package.name + subpath[1:], place))
        return table

    @cached_property
    def _tables(self) -> dict[Package, dict[str, list[tuple[str, Place]]]]:
        return {package: self._table(package) for package in self._direct}

    def _offered(
        self, package: Package, name: str, places: list[tuple[str, Place]]
    ) -> list[Declaration]:
        groups: dict[object, Declaration] = {}
        for specifier, place in places:
            key, home, link = self._links(place, name)[0]
            if symbol := self._resolver.follow(home, link):
                identity = symbol.place.key(), symbol.name, key
                if identity in groups:
                    groups[identity].modules.append(specifier)
                else:
                    groups[identity] = self._declaration(package, [specifier], name, symbol, key)
        return [*groups.values()]

    def anywhere(self, name: str) -> list[Declaration]:
        tables = self._tables.items()
        found = [
            d
            for package, table in tables
            for d in self._offered(package, name, table.get(name, []))
        ]
        return sorted(found, key=lambda each: split_specifier(each.modules[0])[1] != ".")

    def names(self, module: str) -> list[str]:
        if module:
            return [
                name for _, place in self._entries(module) for name in self._resolver.exports(place)
            ]
        return [name for table in self._tables.values() for name in table]

    def public(self, package: Package) -> list[Declaration]:
        table = self._table(package)
        return [
            found for name in sorted(table) for found in self._offered(package, name, table[name])
        ]

    def _declaration(
        self, package: Package, modules: list[str], name: str, symbol: Symbol, key: str = ""
    ) -> Declaration:
        parts, home = symbol.parts, symbol.place.package
        bodied = next((part for kind in _WITH_BODY for part in parts if part.kind == kind), None)
        others = [part for part in parts if part.kind not in (*_WITH_BODY, "namespace")]
        is_type = symbol.is_type_only or (bool(parts) and not self._has_value(symbol))
        local = f"{name}_" if name in _RESERVED else name
        clause = local if key == "default" else f"{{ {name}{f' as {local}' * (local != name)} }}"
        found = Declaration(
            name,
            (bodied or (others or parts)[0]).kind if parts else "module",
            "typescript",
            modules,
            f'import {"type " * is_type}{clause} from "{{module}}";',
            package.name,
            package.version,
            [Signature(part.head) for part in (*others, *filter(None, [bodied]))],
            next((part.doc for part in parts if part.doc), ""),
            file=symbol.place.file,
            line=parts[0].line if parts else 0,
            defined_in="" if home is package else f"{home.name} {home.version}",
        )
        if parts and symbol.name != name:
            found.signatures.insert(0, Signature(f"// {name} is another name for {symbol.name}"))
        self._inherit(found, symbol)
        inside = self._resolver.inside(symbol)
        if not others and not bodied:
            names = sorted(inside.keys() - {ASSIGNED})
            rest = f" // and {len(names) - _LISTED_NAMES} more" * (len(names) > _LISTED_NAMES)
            found.kind = "module"
            found.signatures.append(
                Signature(f"export {{ {', '.join(names[:_LISTED_NAMES])} }};{rest}")
            )
        for inner, export in inside.items() if symbol.name or key else ():
            member = self._resolver.follow(*export)
            if member and member.parts and not bodied:
                heads = [Signature(part.head) for part in member.parts]
                found.members.append(
                    Member(inner, member.parts[0].kind, heads, member.parts[0].doc)
                )
        return found

    def _has_value(self, symbol: Symbol) -> bool:
        if any(part.kind not in (*_TYPES, "namespace") for part in symbol.parts):
            return True
        scopes = [part.scope for part in symbol.parts if part.scope]
        for scope in scopes:
            inner = [part for parts in scope.declared.values() for part in parts]
            if scope.imports or any(part.kind not in (*_TYPES, "namespace") for part in inner):
                return True
            scopes += (part.scope for part in inner if part.scope)
        return False

    def _inherit(self, found: Declaration, start: Symbol) -> None:
        """Own members, then those of each base. A variable has those of its type."""
        members: dict[str, Member] = {}
        order = [start]
        for symbol in order:
            has_body = any(part.kind in _WITH_BODY for part in symbol.parts)
            own: dict[str, Member] = {}
            for part in symbol.parts:
                for member in part.members:
                    before = own[member.name].signatures if member.name in own else []
                    origin = "" if symbol is start else symbol.name
                    own[member.name] = replace(
                        member, signatures=before + member.signatures, inherited_from=origin
                    )
                for name in () if has_body and part.kind == "variable" else part.bases:
                    base = self._resolver.named(symbol.place, name.partition("<")[0].strip())
                    if not base or all(each.kind == "type" for each in base.parts):
                        found.unread_bases += [name] if name not in found.unread_bases else []
                    elif len(order) < _MOST_BASES and all(base.parts is not s.parts for s in order):
                        order.append(base)
            members |= {name: member for name, member in own.items() if name not in members}
        found.members = [*members.values()]
