"""What a project can import: itself, the distributions of its interpreter, and its npm packages.

All of it is found by reading files. Make a new `Packages` for each question: it sees the disk as
it is at that moment, and what has not changed since the last one is not read again.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from ..analyzers.frontend.package_json import dependencies_in
from ..core.cache import Cache
from ..core.config import PYPROJECT, table_at
from ..core.environment import Interpreter, find_interpreter, normalised
from ..core.files import digest_of
from ..core.lenient import json_at, text_at, toml_at
from ..core.stamps import Stamp, stamp_of
from ..core.workspace import Workspace
from . import layouts
from .contents import (
    Contents,
    files_under,
    installed_contents,
    names_in,
    recorded_files,
    working_contents,
)

Ecosystem = Literal["python", "npm"]
Origin = Literal["project", "editable", "installed"]

UNVERSIONED = "unversioned"
_NPM_NAME = re.compile(r"(@\w[\w.~-]*/)?\w[\w.~-]*")


class Package:
    def __init__(
        self,
        ecosystem: Ecosystem,
        origin: Origin,
        name: str,
        version: str,
        location: str,
        contents: Callable[[], Contents],
        modules: Callable[[dict[str, str]], dict[str, str]] = lambda _: {},
    ) -> None:
        self.ecosystem: Ecosystem = ecosystem
        self.origin: Origin = origin
        self.name = name
        self.version = version
        self.location = location
        """Its `.dist-info` folder; for the project and an npm package, its own folder."""
        self._read, self._name_modules = contents, modules

    def __repr__(self) -> str:
        return f"<{self.ecosystem} package {self.name} {self.version}>"

    @cached_property
    def _contents(self) -> Contents:
        return self._read()

    @property
    def files(self) -> dict[str, str]:
        """The path of each source, stub, manifest and text file, by its relative name, sorted."""
        return self._contents.files

    @cached_property
    def key(self) -> bytes:
        """Changes with the version or the installation; for what is being edited, with content."""
        return digest_of([self.name, self.version, self._contents.key])

    @cached_property
    def modules(self) -> dict[str, str]:
        """The dotted name of each of `files` that Python can import, or that is a stub for one."""
        return self._name_modules(self.files)

    @cached_property
    def tops(self) -> set[str]:
        """The top-level names that it can be imported by."""
        return {module.partition(".")[0] for module in self.modules.values()}

    def is_unchanged(self) -> bool:
        return self._contents == self._read()

    def text(self, name: str) -> str:
        """One of `files`, with plain line ends; empty when it is missing or cannot be read."""
        return text_at(self.files[name]) if name in self.files else ""

    def readme(self) -> str:
        names = (name for name in self.files if name.partition(".")[0].upper() == "README")
        if self.origin == "installed" and self.ecosystem == "python":
            return _metadata(self.location).partition("\n\n")[2]
        return self.text(next(names, ""))


class Packages:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._root = os.path.realpath(workspace.root)
        self._npm: dict[str, Package] = {}
        self._manifests: dict[str, Stamp] = {}

    @cached_property
    def interpreter(self) -> Interpreter:
        return find_interpreter(self.workspace)

    @cached_property
    def _site(self) -> tuple[list[str], tuple[int, int]]:
        folders = [*map(str, self.interpreter.site_packages)]
        if folders and (named := re.search(r"(\d)\.(\d+)/[^/]*$", folders[0])):
            return folders, (int(named[1]), int(named[2]))
        from ..analyzers.typecheck.search_path import search_path_of

        found = search_path_of(self.interpreter, self.workspace.root, Cache(self.workspace.root))
        folders = folders or [path for path in found.path if path.endswith("-packages")]
        return folders, found.version[:2]

    @property
    def python_version(self) -> tuple[int, int]:
        return self._site[1]

    @cached_property
    def _installations(self) -> list[tuple[str, Stamp]]:
        """An installer writes the list of a distribution's files last."""
        names = ((site, name) for site in self._site[0] for name in names_in(site))
        infos = (f"{site}/{n}" for site, n in names if n.endswith((".dist-info", ".egg-info")))
        records = ((info, stamp_of(f"{info}/RECORD")) for info in infos)
        return [(info, stamp if any(stamp) else stamp_of(info)) for info, stamp in records]

    @cached_property
    def environment_key(self) -> bytes:
        """Changes when any Python distribution is installed, removed or replaced."""
        return digest_of([self.python_version, ascii(self._installations)])

    @cached_property
    def project(self) -> Package:
        return _project(self._root, working_contents(self._root, self.workspace.config.exclude))

    @cached_property
    def installed(self) -> list[Package]:
        """The interpreter's distributions, without the project's own."""
        found: dict[str, Package] = {}
        for info, stamp in self._installations:
            package, source = _distribution(info, stamp)
            if source != self._root:
                current = _editable(package, source, stamp) if source else package
                found.setdefault(normalised(package.name), current)
        if self.project.version != UNVERSIONED:
            found.pop(normalised(self.project.name), None)
        return [*found.values()]

    @cached_property
    def npm(self) -> list[Package]:
        """What the project's package.json files depend on, as far as it is installed."""
        found: dict[str, Package] = {}
        for file, path in self.project.files.items():
            if file.rpartition("/")[2] == "package.json":
                for name in sorted(dependencies_in(json_at(path))):
                    if package := self.npm_package(name, os.path.dirname(path)):
                        found[package.location] = package
        return [*found.values()]

    def all(self) -> list[Package]:
        return [self.project, *self.installed, *self.npm]

    def named(self, name: str) -> Package | None:
        return next((p for p in self.all() if normalised(p.name) == normalised(name)), None)

    def is_same_as(self, newer: "Packages") -> bool:
        """Whether all that was learnt from this view still holds for the newer one."""
        edited = (p for p in (*self.installed, *self._npm.values()) if p.origin == "editable")
        return (
            (self._site, self._installations) == (newer._site, newer._installations)
            and self.project is newer.project
            and all(stamp_of(path) == stamp for path, stamp in self._manifests.items())
            and all(package.is_unchanged() for package in edited)
        )

    def npm_package(self, name: str, importer: str) -> Package | None:
        """What node finds under this name from the folder `importer`."""
        if not _NPM_NAME.fullmatch(name):
            return None
        for folder in (importer, *map(str, Path(importer).parents)):
            manifest = f"{folder}/node_modules/{name}/package.json"
            if any(stamp := self._manifests.setdefault(manifest, stamp_of(manifest))):
                real = os.path.realpath(f"{folder}/node_modules/{name}")
                if real not in self._npm:
                    # A workspace's member or `npm link` is being edited, and is never remembered.
                    make = _npm if "node_modules" in real.split(os.sep) else _npm.__wrapped__
                    self._npm[real] = make(name, real, stamp)
                return self._npm[real]
        return None


def metadata_in(pyproject: dict[str, Any]) -> dict[str, Any]:
    return table_at(pyproject, "tool", "poetry") | table_at(pyproject, "project")


@lru_cache(maxsize=16)
def _project(root: str, contents: Contents) -> Package:
    pyproject = toml_at(f"{root}/{PYPROJECT}")
    declared = metadata_in(pyproject)
    return Package(
        "python",
        "project",
        str(declared.get("name") or os.fsencode(os.path.basename(root)).decode(errors="replace")),
        str(declared.get("version") or UNVERSIONED),
        root,
        lambda: contents,
        lambda files: layouts.project_modules(root, files, pyproject),
    )


@lru_cache(maxsize=4096)
def _distribution(info: str, stamp: Stamp) -> tuple[Package, str | None]:
    """The package, and the folder of its source if the install is editable."""
    site, folder = os.path.split(info)
    name, _, version = folder.rpartition(".")[0].partition("-")
    headers = dict(
        re.findall(r"^(Name|Version): *(\S+)", _metadata(info).partition("\n\n")[0], re.M)
    )
    package = Package(
        "python",
        "installed",
        headers.get("Name", name),
        headers.get("Version", version or UNVERSIONED),
        info,
        lambda: installed_contents(site, recorded_files(info)),
        layouts.installed_modules,
    )
    origin = json_at(f"{info}/direct_url.json")
    if not table_at(origin, "dir_info").get("editable"):
        return package, None
    from urllib.request import url2pathname

    with suppress(ValueError):
        return package, os.path.realpath(url2pathname(urlsplit(str(origin.get("url"))).path))
    return package, None


def _editable(installed: Package, source: str, stamp: Stamp) -> Package:
    def read() -> Contents:
        contents = working_contents(source)
        return Contents(digest_of([contents.key, stamp]), contents.files)

    return Package(
        "python",
        "editable",
        installed.name,
        installed.version,
        installed.location,
        read,
        lambda files: layouts.rooted_modules(files, layouts.editable_roots(installed.location)),
    )


def _metadata(info: str) -> str:
    return text_at(f"{info}/METADATA") or text_at(f"{info}/PKG-INFO") or text_at(info)


@lru_cache(maxsize=4096)
def _npm(name: str, folder: str, stamp: Stamp) -> Package:
    return Package(
        "npm",
        "installed" if "node_modules" in folder.split(os.sep) else "editable",
        name,
        str(json_at(f"{folder}/package.json").get("version") or UNVERSIONED),
        folder,
        lambda: installed_contents(folder, files_under(folder)),
    )
