"""Which file an import means, and which name a file has."""

import sys
from collections.abc import Iterable
from posixpath import basename

from .nodes import Import

_INIT = "/__init__.py"
_ENTRY_FILES = ("manage.py", "main.py", "app.py", "wsgi.py", "asgi.py", "run.py", "server.py")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "requirements.txt", "manage.py")
TOP = "."


def parent_of(key: str) -> str:
    return key.rpartition("/")[0]


class ModuleIndex:
    """A module is known by its key: `./pkg/mod` for pkg/mod.py or pkg/mod/__init__.py.

    A folder with no `__init__.py` is a module too (a namespace package), with no file.
    """

    def __init__(self, paths: Iterable[str], project_name: str) -> None:
        self._paths = {f"{TOP}/{path}" for path in paths}
        self._project_name = project_name
        self.files: dict[str, str] = {}
        self._children: dict[str, set[str]] = {TOP: set()}
        for path in sorted(self._paths):
            if path.endswith(".py"):
                key = child = self.key_of(path[2:])
                self.files[key] = path[2:]  # a package sorts after a module of its name, and wins
                while child != TOP and child not in self._children.get(parent_of(child), ()):
                    self._children.setdefault(parent_of(child), set()).add(child)
                    child = parent_of(child)
        self._shared_roots = self._find_shared_roots()
        names = {key.rpartition("/")[2] for keys in self._children.values() for key in keys}
        self._importable = {project_name} | {
            name
            for name in names
            if name not in sys.stdlib_module_names or self.is_package(f"{TOP}/{name}")
        }
        self._roots: dict[str, list[str]] = {}
        self._resolved: dict[tuple[str, str], str | None] = {}

    @staticmethod
    def key_of(path: str) -> str:
        return f"{TOP}/{path}".removesuffix(_INIT).removesuffix(".py")

    def exists(self, key: str) -> bool:
        return key in self.files or key in self._children

    def is_package(self, key: str) -> bool:
        return key + _INIT in self._paths

    def is_project_package(self, name: str, importer: str) -> bool:
        key = self.resolve(name, importer)
        return key is not None and self.is_package(key)

    def children(self, key: str) -> list[str]:
        return sorted(self._children.get(key, ()))

    def folder_of(self, key: str) -> str:
        path = self.files.get(key)
        return key if path is None else f"{TOP}/{path}".rpartition("/")[0]

    def add_root(self, folder: str) -> None:
        """For set-up code that extends `sys.path`."""
        if folder in self._children and folder not in self._shared_roots:
            self._shared_roots.append(folder)
            self._roots.clear()
            self._resolved.clear()

    def name_of(self, key: str) -> str:
        """The dotted name under which the module is most likely imported."""
        root = parent_of(key) or TOP
        while root != TOP and (self.is_package(root) or not self._starts_imports(root)):
            root = parent_of(root)
        parts = key[len(root) + 1 :].split("/") if key != TOP else []
        if root == TOP and (self.is_package(TOP) and not self._holds(TOP, _PROJECT_FILES)):
            parts.insert(0, self._project_name)
        return ".".join(parts)

    def target_of(self, statement: Import, importer: str) -> str | None:
        """The key of the module that the statement names; none for a library's."""
        if not statement.level:
            return self.resolve(statement.module, importer)
        key = self.folder_of(importer)
        for _ in range(statement.level - 1):
            key = parent_of(key)
        key = f"{key}/{statement.module.replace('.', '/')}" if statement.module else key
        return key if self.exists(key) else None

    def loaded_by(self, statement: Import, importer: str) -> str | None:
        """As `target_of`, but `from package import module` gives the module."""
        target = self.target_of(statement, importer)
        if target and statement.name and self.exists(f"{target}/{statement.name}"):
            return f"{target}/{statement.name}"
        return target

    def resolve(self, dotted: str, importer: str = TOP) -> str | None:
        if dotted.partition(".")[0] not in self._importable:
            return None
        folder = self.folder_of(importer)
        try:
            return self._resolved[folder, dotted]
        except KeyError:
            found = self._resolved[folder, dotted] = self._search(dotted, folder)
            return found

    def _search(self, dotted: str, folder: str) -> str | None:
        top = dotted.partition(".")[0]
        relative = dotted.replace(".", "/")
        candidates = [f"{root}/{relative}" for root in self._roots_for(folder)]
        if top == self._project_name and self.is_package(TOP):
            candidates.append(TOP + relative.removeprefix(top))
        return next((key for key in candidates if key in self.files), None) or next(
            (key for key in candidates if key in self._children), None
        )

    def _roots_for(self, folder: str) -> list[str]:
        """Where imports may start, nearest first, so that each of several services sees its own."""
        if folder not in self._roots:
            above = [folder]
            while above[-1] != TOP:
                above.append(parent_of(above[-1]) or TOP)
            near = [
                root
                for parent in above
                if parent == TOP or not self._in_package(parent)
                for root in (parent, f"{parent}/src")
                if root in self._children
            ]
            scripts = [parent for parent in above if self._holds(parent, _ENTRY_FILES)]
            self._roots[folder] = [*dict.fromkeys([*near, *self._shared_roots, *scripts])]
        return self._roots[folder]

    def _in_package(self, folder: str) -> bool:
        return self.is_package(folder) and not self._holds(folder, _PROJECT_FILES)

    def _find_shared_roots(self) -> list[str]:
        """Workspace members, src folders, and other folders that hold a top-level package."""
        return [
            folder
            for folder in sorted(self._children, key=lambda key: (key.count("/"), key))
            if not self._in_package(folder)
            and not self._below_package(folder)
            and (self._starts_imports(folder) or any(map(self.is_package, self._children[folder])))
        ]

    def _below_package(self, folder: str) -> bool:
        parent = parent_of(folder)
        return parent not in ("", TOP) and (self._in_package(parent) or self._below_package(parent))

    def _starts_imports(self, folder: str) -> bool:
        return basename(folder) == "src" or self._holds(folder, _PROJECT_FILES)

    def _holds(self, folder: str, names: tuple[str, ...]) -> bool:
        return any(f"{folder}/{name}" in self._paths for name in names)
