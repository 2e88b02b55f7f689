"""Imports that nothing declares, and declarations that nothing uses."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from ...core.diagnostics import Place
from ...core.environment import normalised
from ...core.files import is_test_file
from ..analysis import Analysis
from ..python.modules import TOP, parent_of
from ..python.nodes import Import, ImportContext
from .declarations import Declarations
from .formats import Declared, Requirement
from .installed import enclosing_pyproject, is_plugin, requirements_of
from .providers import Providers, package_of, with_what_they_bring
from .tables import NAMESPACES, PROVIDERS, STANDARD, SUPPLIED, USED_WITHOUT_IMPORT

_NOT_NEEDED = int(ImportContext.TYPE_CHECKING | ImportContext.OPTIONAL)
_BUILD_SCRIPTS = ("setup.py", "hatch_build.py", "pdm_build.py", "noxfile.py")
_GENERATED = re.compile(r"_.*|.*_pb2(_grpc)?|local_\w+|\w+_local")  # and so ignored by git


class Undeclared(NamedTuple):
    place: Place
    package: str
    distribution: str
    is_certain: bool  # of the distribution's name
    files: list[str]  # the declarations in which it may belong


class Dependencies:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.declarations = Declarations(
            analysis.snapshot, enclosing_pyproject(analysis.workspace.root)
        )
        self._providers = Providers(analysis.workspace, {found[-1] for found in self._imports})
        self._available = cache(_available)
        self._among = cache(self._providers_among)
        self._name_for = cache(self._providers.name_for)

    def undeclared(self) -> Iterator[Undeclared]:
        for path, governing, statement, package in self._imports:
            if (
                not statement.context & _NOT_NEEDED
                and not any(declared.is_open for declared in governing)
                and not self._among(package, governing)
                and path.rpartition("/")[2] not in _BUILD_SCRIPTS
                and not self._is_own(statement.module, package, path)
            ):
                place = Place(path, statement.line, statement.column)
                main = {r.file for r in governing[0].requirements if r.is_main}
                files = sorted(main) if main and not is_test_file(path) else governing[0].files
                yield Undeclared(place, package, *self._name_for(package), files)

    def unused(self) -> list[Requirement]:
        """What the app is declared to need, and is shown neither to import nor to name."""
        used = {*self._imported}
        everything = [r for d in self.declarations.folders.values() for r in d.requirements]
        installed = self._providers.installed
        for requirement in everything:
            brought = with_what_they_bring([requirement]) - {requirement.name}
            # An extension is not in use just because its framework is.
            if "-" not in requirement.name and brought & used - {r.name for r in everything}:
                used.add(requirement.name)
        for requirement in everything:
            used |= with_what_they_bring([requirement]) - {requirement.name}
            if requirement.name in installed:
                used |= requirements_of(installed[requirement.name]) - {requirement.name}
        candidates = {(r.file, r.name): r for r in everything if r.is_main and r.name not in used}
        return [r for r in candidates.values() if not self._may_be_used_otherwise(r.name)]

    def not_installed(self) -> list[str]:
        """What the app needs and imports, and its environment lacks."""
        folders = self.declarations.folders.values()
        needed = {r.name for declared in folders for r in declared.requirements if r.is_main}
        own = {name for declared in folders for name in declared.own_names}
        return sorted((needed & self._imported) - own - self._providers.installed.keys())

    @cached_property
    def _imported(self) -> set[str]:
        return {name for _, by, _, package in self._imports for name in self._among(package, by)}

    def _may_be_used_otherwise(self, name: str) -> bool:
        folder = self._providers.installed.get(name)
        modules = self._providers.modules(name) | {m for m, by in PROVIDERS.items() if name in by}
        if not modules or any(fnmatchcase(name, pattern) for pattern in USED_WITHOUT_IMPORT):
            return True
        if folder and is_plugin(folder):
            return True
        # As in INSTALLED_APPS, a backend's dotted path, a database URL, or a command in a Makefile.
        words = "|".join(map(re.escape, sorted({name, *modules})))
        named = re.compile(rf"""(["'+]|-m |^\t)({words})\b""".encode(), re.M)
        sources = self._analysis.snapshot.ending_in(".py", "Makefile")
        return any(named.search(f.data) for f in sources if not f.path.endswith("setup.py"))

    @cached_property
    def _imports(self) -> list[tuple[str, tuple[Declared, ...], Import, str]]:
        """The imports that may be of a third party, in the files that declarations govern."""
        codebase = self._analysis.codebase
        own = {part for key in codebase.index.files for part in key.split("/")}
        own -= {name.partition(".")[0] for name in (*PROVIDERS, *NAMESPACES)}
        declared = {r.name for d in self.declarations.folders.values() for r in d.requirements}
        skipped = STANDARD | {name for name in own if normalised(name) not in declared}
        by_file = codebase.facts.items() if self.declarations.folders else ()
        modules = {statement.module for _, facts in by_file for statement in facts.imports}
        foreign = {module for module in modules if module.partition(".")[0] not in skipped}
        owner = cache(package_of)
        found: list[tuple[str, tuple[Declared, ...], Import, str]] = []
        for path, facts in by_file:
            statements = [s for s in facts.imports if s.module in foreign and not s.level]
            governing = (*self.declarations.governing(path),) if statements else ()
            for s in statements if governing else ():
                is_named = s.name not in (None, "*")
                if package := owner(f"{s.module}.{s.name}" if is_named else s.module):
                    found.append((path, governing, s, package))
        return found

    def _providers_among(self, package: str, governing: tuple[Declared, ...]) -> set[str]:
        return self._providers.among(package, self._available(governing))

    def _is_own(self, module: str, package: str, path: str) -> bool:
        top, index = package.partition(".")[0], self._analysis.codebase.index
        if package not in PROVIDERS and top == package:
            workspace = self._analysis.workspace
            return (
                any(top in key.split("/") for key in index.files)
                or top in SUPPLIED
                or top == workspace.root.name
                or _GENERATED.fullmatch(top) is not None
                or any(top in re.split(r"\W", pattern) for pattern in workspace.config.exclude)
            )
        # A well-known name is the project's only where Python would find the project's first.
        importer = index.key_of(path)
        found, head = index.resolve(module, importer), index.resolve(top, importer)
        if found not in index.files or head is None or head == importer:
            return False
        return parent_of(head) in (TOP, "") or not index.is_package(parent_of(head))


def _available(governing: tuple[Declared, ...]) -> set[str]:
    own = {name for declared in governing for name in declared.own_names}
    return own | with_what_they_bring(r for d in governing for r in d.requirements)
