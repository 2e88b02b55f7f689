"""Which of the installed packages a project has to do with."""

import re
from collections import Counter
from functools import cached_property

import msgspec

from ..analyzers.dependencies.installed import requirements_of
from ..core.environment import normalised
from ..core.files import digest_of
from ..core.stamps import stamp_of
from .packages import Package, Packages
from .store import Store

_FRAMEWORKS = ("django", "fastapi", "flask", "litestar", "starlette")
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) (\w+)", re.M)
_MANIFEST = re.compile(r"(.*/)?(pyproject\.toml|requirements[^/]*\.txt)|requirements/.*\.txt")
_WORD = re.compile(r"[\w-]+")
# Bytes of source, of which about three million are read in a second.
LARGE_PACKAGE = 300_000
LARGE_REST = 6_000_000


class _Outline(msgspec.Struct, array_like=True):
    tops: set[str]
    requires: set[str]
    size: int


class _Uses(msgspec.Struct, array_like=True):
    imports: dict[str, int]
    declared: set[str]


def names_in_text(text: str) -> set[str]:
    return {*_WORD.findall(normalised(text.replace(".", " ")))}


class Relevance:
    def __init__(self, packages: Packages, store: Store) -> None:
        self._packages, self._store = packages, store

    @cached_property
    def framework(self) -> str:
        """The one that the project imports most: others are often installed beside it."""
        imports = self._uses.imports
        return max(filter(imports.get, _FRAMEWORKS), key=imports.__getitem__, default="")

    def is_imported(self, package: Package) -> bool:
        outline = self._outlines.get(package.location)
        return outline is not None and not outline.tops.isdisjoint(self._uses.imports)

    def companions(self, package: Package) -> bytes:
        """What a package offers depends on which of its extras are installed."""
        outline = self._outlines.get(package.location)
        return digest_of(sorted(outline.requires)) if outline else b""

    @cached_property
    def remote(self) -> dict[Package, set[str]]:
        """Unused packages that are slow to read, each with the names that it goes by.

        There are none where reading them takes little time, or where nothing is used yet.
        """
        outlines = {each: self._outlines[each.location] for each in self._packages.installed}
        used = {
            each
            for each in outlines
            if self.is_imported(each) or normalised(each.name) in self._uses.declared
        }
        needed = {name for each in used for name in outlines[each].requires}
        rest = [p for p in outlines if p not in used and normalised(p.name) not in needed]
        large = {normalised(p.name): p for p in rest if outlines[p].size > LARGE_PACKAGE}
        if not used or sum(outlines[each].size for each in large.values()) < LARGE_REST:
            return {}
        return {
            each: {*map(normalised, (each.name, *outlines[each].tops))}
            for each in rest
            # To read a plugin is to read the package that it builds on.
            if large.keys() & {normalised(each.name), *outlines[each].requires}
        }

    @cached_property
    def _uses(self) -> _Uses:
        project = self._packages.project

        def read() -> _Uses:
            sources = (project.text(file) for file in project.files if file.endswith(".py"))
            imports = Counter(name for text in sources for name in _IMPORTED.findall(text))
            manifests = map(project.text, filter(_MANIFEST.fullmatch, project.files))
            return _Uses(dict(imports), names_in_text(" ".join(manifests)))

        return self._store.index("uses", project, _Uses, read)

    @cached_property
    def _outlines(self) -> dict[str, _Outline]:
        installed = self._packages.installed
        present = {normalised(each.name) for each in installed}

        def outline(package: Package) -> _Outline:
            files = package.modules if package.origin == "installed" else {}
            size = sum(stamp_of(package.files[f])[1] for f in files if f.endswith((".py", ".pyi")))
            return _Outline(package.tops, requirements_of(package.location) & present, size)

        return self._store.memo(
            "outlines",
            [self._packages.environment_key, [ascii(each.location) for each in installed]],
            dict[str, _Outline],
            lambda: {each.location: outline(each) for each in installed},
        )
