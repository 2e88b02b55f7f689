"""The project's own pyright settings, or else ones that describe its source."""

import os
import posixpath
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...core.config import PYPROJECT, parse_toml, table_at
from ...core.environment import folders_above
from ...core.lenient import plain_json
from ...core.reading import read_bounded

_CONFIG = "pyrightconfig.json"
_MEMBER_MARKS = frozenset({PYPROJECT, "manage.py", "requirements.txt", "setup.py"})
# pyright does not look into a folder that has one of these.
_VENV_MARKS = ("bin/activate", "Scripts/activate", "pyvenv.cfg", "conda-meta")


class Settings(NamedTuple):
    """A settings file, with the few values that nifra needs too, as absolute paths."""

    file: Path
    include: list[Path]
    exclude: list[Path]
    venv: Path | None


class _Values(msgspec.Struct, rename="camel"):
    extends: str | None = None
    include: list[str] | None = None
    exclude: list[str] | None = None
    venv_path: str | None = None
    venv: str | None = None


def own_settings(root: Path, sources: list[str]) -> Settings | None:
    """In the project, in a subfolder that holds all its source, or above it if they cover it."""
    # The sources are sorted, so the first and the last decide what all have in common.
    common = Path(posixpath.commonpath([posixpath.dirname(sources[i]) for i in (0, -1)]))
    for folder in (*reversed(common.parents), common):
        if found := _settings_in(root / folder):
            return found
    for folder in folders_above(root):
        if found := _settings_in(folder):
            return found if _covers(found, root) else None
    return None


def default_settings(
    root: Path, files: Collection[str], sources: list[str], at: Path, search_path: list[str]
) -> bytes:
    """A pyrightconfig.json for the folder `at`, in which each member sees its own code first."""
    up = os.path.relpath(root, at)  # pyright takes only relative paths in these lists
    include, exclude = _selection(root, sources)
    environments = [
        {
            "root": str(root / member),
            "extraPaths": [str(root / path) for path in _import_roots([member, ""], files)],
        }
        for member in sorted({"", *_members(files)}, reverse=True)  # the first match wins
    ]
    return msgspec.json.encode(
        {
            "include": [f"{up}/{path}" for path in include],
            "exclude": [f"{up}/{path}" for path in exclude],
            "stubPath": str(root / "typings"),
            "executionEnvironments": environments,
            "useLibraryCodeForTypes": not has_bare_django(files, search_path),
        }
    )


def has_bare_django(files: Collection[str], search_path: list[str]) -> bool:
    """Django's source misleads pyright about every model; without stubs it is better unknown."""

    def is_installed(name: str) -> bool:
        return any(os.path.isdir(f"{at}/{name}") for at in search_path)

    is_django = any(posixpath.basename(path) == "manage.py" for path in files)
    return is_django and is_installed("django") and not is_installed("django-stubs")


def fallback_roots(root: Path, files: Collection[str]) -> list[str]:
    """Where else the project's packages are. Searched last, so that they shadow nothing."""
    packages = (path.split("/") for path in files if path.endswith("/__init__.py"))
    holders = {parts[0] for parts in packages if len(parts) == 3}
    folders = _members(files) | {name for name in holders if not _is_package(name, files)}
    return [str(root / path) for path in _import_roots(sorted(folders), files)]


def _selection(root: Path, sources: list[str]) -> tuple[list[str], list[str]]:
    """`include` and `exclude`, kept short: pyright tries each pattern for every import."""
    wanted = {""}
    for path in sources:
        while path not in wanted:
            wanted.add(path)
            path = posixpath.dirname(path)
    include, exclude = ["."], ["**/*.pyi", "**/__pycache__"]
    # One pattern for all that is hidden, so that a tool's new cache changes no setting.
    hides = not any("/." in f"/{path}" for path in sources)
    exclude += ["**/.*"] if hides else []
    for folder in sorted(wanted.difference(sources)):
        skipped = any(os.path.exists(root / folder / mark) for mark in _VENV_MARKS)
        for entry in list(os.scandir(root / folder)):
            path = posixpath.join(folder, entry.name)
            if path in wanted:
                if skipped:
                    include.append(path)
            elif (hides and entry.name.startswith(".")) or entry.name == "__pycache__":
                continue
            elif entry.name.endswith(".py") or os.path.isdir(entry):
                exclude.append(path.encode(errors="replace").decode())  # `?` matches the odd byte
    return include, exclude


def _members(files: Collection[str]) -> set[str]:
    marked = {folder for folder, name in map(posixpath.split, files) if name in _MEMBER_MARKS}
    return {folder for folder in marked if folder and not _is_package(folder, files)}


def _import_roots(folders: list[str], files: Collection[str]) -> list[str]:
    roots: list[str] = []
    for folder in dict.fromkeys(folders):
        src = posixpath.join(folder, "src")
        roots += [folder] if _is_package(src, files) else [folder, src]
    return roots


def _is_package(folder: str, files: Collection[str]) -> bool:
    return f"{folder}/__init__.py" in files


def _covers(settings: Settings, root: Path) -> bool:
    from fnmatch import fnmatch

    def holds_root(pattern: Path) -> bool:
        return any(fnmatch(str(folder), str(pattern)) for folder in (root, *root.parents))

    included = any(path.is_relative_to(root) or holds_root(path) for path in settings.include)
    return (included or not settings.include) and not any(map(holds_root, settings.exclude))


def _settings_in(folder: Path) -> Settings | None:
    if os.path.isfile(folder / _CONFIG):
        return _read_settings(folder / _CONFIG)
    try:
        data = read_bounded(folder / PYPROJECT)
        found = b"pyright" in data and "pyright" in table_at(parse_toml(data), "tool")
    except OSError:
        return None
    except ValueError:
        found = True  # pyright will say what is wrong with it
    return _read_settings(folder / PYPROJECT) if found else None


def _read_settings(file: Path) -> Settings:
    chain: dict[Path, _Values] = {}
    link: Path | None = file
    while link and link not in chain:
        chain[link] = values = _values_in(link)
        link = _beside(link, values.extends) if values.extends else None
    include: list[Path] = []
    exclude: list[Path] = []
    venv_path = venv = None
    for link, values in reversed(chain.items()):
        if values.include is not None:
            include = [_beside(link, path) for path in values.include]
        if values.exclude is not None:
            exclude = [_beside(link, path) for path in values.exclude]
        if values.venv_path is not None:
            venv_path = _beside(link, values.venv_path)
        venv = values.venv or venv
    return Settings(file, include, exclude, venv_path / venv if venv_path and venv else None)


def _values_in(file: Path) -> _Values:
    try:
        if file.suffix == ".toml":
            table: dict[str, Any] = table_at(parse_toml(read_bounded(file)), "tool", "pyright")
            return msgspec.convert(table, _Values)
        text = read_bounded(file).decode("utf-8-sig")
        return msgspec.json.decode(plain_json(text), type=_Values)
    except (OSError, ValueError, msgspec.DecodeError):
        return _Values()  # pyright will say what is wrong with it


def _beside(file: Path, path: str) -> Path:
    return Path(os.path.normpath(file.parent / path))
