"""Which package has a module, and that module's facts."""

import os
import re
import sys
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import msgspec

from ....analyzers.typecheck.programs import find_pyright
from ....core.lenient import text_at
from ....core.stamps import stamp_of
from ...packages import Package, Packages
from ...store import Store
from .facts import ModuleFacts, Need, PackageIndex

_ON_WINDOWS = frozenset({"winreg", "msvcrt", "winsound", "nt", "_winapi", "_overlapped", "_wmi"})
_PARTS_ON_WINDOWS = re.compile(
    r"asyncio\.windows_\w+|distutils\.(msvc9|_msvc)compiler|multiprocessing\.popen_spawn_win32"
    r"|ctypes\.(windll|oledll|WinDLL|OleDLL|WINFUNCTYPE|WinError|HRESULT|\w+_last_error)"
    r"|os\.startfile|[\w.]*six\.moves\.winreg"
)
_ELSEWHERE = frozenset({"fcntl", "grp", "posix", "pwd", "resource", "syslog", "termios"})
_decode_facts = msgspec.msgpack.Decoder(ModuleFacts).decode
_decode_needs = msgspec.msgpack.Decoder(list[Need]).decode


def is_for_windows(path: str) -> bool:
    """A part of a module that exists everywhere, which this platform lacks."""
    return os.name != "nt" and _PARTS_ON_WINDOWS.fullmatch(path) is not None


class Unit(NamedTuple):
    """One file of a module. The standard library's have no package."""

    module: str
    package: Package | None
    facts: ModuleFacts
    is_stub: bool

    def key(self) -> tuple[str, bool]:
        return self.module, self.is_stub


class Modules:
    def __init__(self, packages: Packages, store: Store) -> None:
        self.packages, self.store = packages, store
        self.python_version = packages.python_version
        self.all = [packages.project, *packages.installed]
        self._indexes: dict[Package, PackageIndex] = {}
        self._units: dict[tuple[str, bool], Unit | None] = {}
        self._owners: dict[str, list[Package]] = {}

    def index(self, package: Package) -> PackageIndex:
        def build() -> PackageIndex:
            from .indexing import build_index

            return build_index(package)

        if package not in self._indexes:
            self._indexes[package] = self.store.index("types", package, PackageIndex, build)
        return self._indexes[package]

    @cached_property
    def _installed_tops(self) -> dict[str, list[str]]:
        def build() -> dict[str, list[str]]:
            tops: dict[str, list[str]] = {}
            for package in self.packages.installed:
                for top in package.tops if package.origin == "installed" else ():
                    tops.setdefault(top, []).append(package.location)
            return tops

        return self.store.memo("tops", self.packages.environment_key, dict[str, list[str]], build)

    @cached_property
    def edited(self) -> dict[Package, set[str]]:
        """The top-level names of the project and of the editable installs."""
        return {package: package.tops for package in self.all if package.origin != "installed"}

    def owners(self, module: str) -> list[Package]:
        """Several, for a namespace and for a package with stubs apart."""
        top = module.partition(".")[0]
        if top not in self._owners:
            places = self._installed_tops.get(top, ())
            edited = [package for package, tops in self.edited.items() if top in tops]
            installed = [package for package in self.all if package.location in places]
            if installed or self.is_standard(top):
                # A stray `scripts/redis.py` does not hide the library.
                edited = [p for p in edited if installed and _is_beside(p, top, installed)]
            self._owners[top] = edited + installed
        return self._owners[top]

    @cached_property
    def imported_by_project(self) -> set[str]:
        needs = map(_decode_needs, self.index(self.packages.project).needs.values())
        return {need.module.partition(".")[0] for each in needs for need in each}

    def tops(self) -> list[str]:
        return sorted({*self._installed_tops}.union(*self.edited.values()))

    def is_standard(self, module: str) -> bool:
        top = module.partition(".")[0]
        if top in (_ELSEWHERE if os.name == "nt" else _ON_WINDOWS):
            return False
        first, last = _standard_versions().get(top, (None, None))
        if first is None:
            return top in sys.stdlib_module_names or top == "__main__"
        return first <= self.python_version <= (last or self.python_version)

    def unit(self, module: str, *, stub: bool) -> Unit | None:
        if (module, stub) not in self._units:
            self._units[module, stub] = self._find(module, stub)
        return self._units[module, stub]

    def _find(self, module: str, stub: bool) -> Unit | None:
        if self.is_standard(module):
            return self._standard(module) if stub else None
        owners = self.owners(module)
        if stub:  # as for a type checker, a package of stubs comes first
            owners = sorted(owners, key=lambda package: not self.is_stubs_only(package))
        for package in owners:
            index = self.index(package)
            if (raw := (index.stubs if stub else index.sources).get(module)) is not None:
                return Unit(module, package, _decode_facts(raw), stub)
        return None

    def _standard(self, module: str) -> Unit | None:
        """From the stubs that come with pyright, for bases and re-exports."""
        base = module.replace(".", "/")
        for file in (f"{base}.pyi", f"{base}/__init__.pyi"):
            if any(stamp := stamp_of(path := f"{_typeshed()}/{file}")):

                def build(path: str = path, file: str = file) -> ModuleFacts:
                    from .indexing import read_module

                    return read_module(path, file, module)[0]

                facts = self.store.memo(f"standard-{module}", stamp, ModuleFacts, build)
                return Unit(module, None, facts, True)
        return None

    def is_stubs_only(self, package: Package) -> bool:
        index = self.index(package)
        return not index.sources and not index.compiled

    def provider(self, module: str) -> Package | None:
        """The package whose files make the module importable, be it only as a folder."""
        owners = self.owners(module)
        for package in owners:
            if module in self.index(package).sources or module in self.index(package).compiled:
                return package
        return next((p for p in owners if module in _folders(p)), None)

    def is_package(self, module: str) -> bool:
        package = self.provider(module)
        return package is not None and module in _folders(package)

    def source(self, module: str) -> str:
        unit = self.unit(module, stub=False)
        return unit.package.text(unit.facts.file) if unit and unit.package else ""

    def compiled_file(self, module: str) -> str | None:
        package = self.provider(module)
        file = package and self.index(package).compiled.get(module)
        return package.files[file] if package and file else None

    def needs(self, module: str) -> list[Need]:
        package = self.provider(module)
        raw = package and self.index(package).needs.get(module)
        return _decode_needs(raw) if raw else []

    def under(self, package: Package) -> list[str]:
        return sorted({*package.modules.values(), *_folders(package)})


def _is_beside(package: Package, top: str, installed: list[Package]) -> bool:
    """Whether it has the name at its top, or shares a namespace with the installed ones."""
    at_top = (f"{folder}{top}{end}" for folder in ("", "src/") for end in (".py", "/__init__.py"))
    is_namespace = all(top not in each.modules.values() for each in (package, *installed))
    return is_namespace or any(file in package.files for file in at_top)


@lru_cache(maxsize=512)
def _folders(package: Package) -> frozenset[str]:
    real = (module for file, module in package.modules.items() if not file.endswith(".pyi"))
    return frozenset(module[: dot.start()] for module in real for dot in re.finditer(r"\.", module))


@cache
def _typeshed() -> str:
    return str(find_pyright().parent / "dist/typeshed-fallback/stdlib")


@cache
def _standard_versions() -> dict[str, tuple[tuple[int, int], tuple[int, int] | None]]:
    listed = re.findall(r"(?m)^(\w+): 3\.(\d+)-(?:3\.(\d+))?", text_at(f"{_typeshed()}/VERSIONS"))
    return {top: ((3, int(first)), (3, int(last)) if last else None) for top, first, last in listed}
