"""The apps of a repository, and which of them a name or a folder means. Nothing is analysed."""

import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .config import CONFIG_FILE, PYPROJECT
from .errors import NifraError
from .files import read_source
from .ignoring import unignored
from .suggest import did_you_mean
from .workspace import has_config, owner_of

_DEEPEST_APP = 4
_MOST_NAMED = 40
_SIGN_OF_AN_APP = re.compile(
    rb"(?im)^\[+tool\.nifra\b"
    rb"|(^|[\"'])(fastapi|starlette|flask|quart|django|litestar)(?=[\s\"'\[<>=~!;]|$)"
)


def discover_apps(root: Path) -> dict[str, Path]:
    """By name: the folder's own, or its path where two share one. Hidden folders are left out."""
    folders = [root, *_folders_under(root)]
    found = [*dict.fromkeys(_owner(folder, root) for folder in folders if _is_app(folder, root))]
    if not found and not has_config(root):
        found = [folder for folder in folders if has_config(folder)]
    uses = Counter(folder.name for folder in found)
    return {
        f.name if uses[f.name] == 1 or f == root else f.relative_to(root).as_posix(): f
        for f in found
    }


def choose_project(root: Path, named: str | None) -> Path:
    """The project of an app's name or of a path under `root`; without either, the only one."""
    if not named:
        return _only_project(root)
    try:
        path = (root / named).resolve()
        exists = path.exists()
    except (OSError, ValueError, RuntimeError):
        path, exists = root, False
    if not path.is_relative_to(root):
        raise NifraError(
            f"`{named}` is outside {root}.", "Name a folder under it, or start a server there."
        )
    if exists and (project := _enclosing(path, root)) != root:
        return project
    apps = discover_apps(root)
    if named in apps or exists:
        return apps.get(named, root)
    hint = did_you_mean(named, apps)
    raise NifraError(f"There is no app or folder `{named}` under {root}.", hint + _choices(apps))


def _only_project(root: Path) -> Path:
    apps = {} if _is_app(root, root) else discover_apps(root)
    if len(apps) > 1:
        raise NifraError(f"{root} holds {len(apps)} apps.", _choices(apps))
    return next(iter(apps.values()), root)


def _choices(apps: dict[str, Path]) -> str:
    names = "".join(f"{name}, " for name in [*apps][:_MOST_NAMED])
    return f'Give `dir`: {names}a folder under the root, or "." for all of it as one project.'


def _up_to(path: Path, root: Path) -> list[Path]:
    return [folder for folder in (path, *path.parents) if folder.is_relative_to(root)]


def _enclosing(path: Path, root: Path) -> Path:
    """A worktree is a project of its own, even without a config."""
    for folder in _up_to(path, root):
        if has_config(folder) or _is_app(folder, root) or os.path.exists(folder / ".git"):
            return _owner(folder, root)
        if os.path.isfile(folder / ".env") and not _is_app(root, root):
            return folder  # in a repository of bare folders, the only sign of an app
    return root


def _owner(folder: Path, root: Path) -> Path:
    return owner if (owner := owner_of(folder)).is_relative_to(root) else folder


def _is_app(folder: Path, root: Path) -> bool:
    if _is_configured_app(folder):
        return True
    looks_so = os.path.isfile(folder / "manage.py") or any(
        _tells_of_an_app(folder / name) for name in ("requirements.txt", "Pipfile", "setup.py")
    )
    # Below a configured app, such files belong to that app.
    return looks_so and not any(map(_is_configured_app, _up_to(folder, root)))


def _is_configured_app(folder: Path) -> bool:
    return os.path.isfile(folder / CONFIG_FILE) or _tells_of_an_app(folder / PYPROJECT)


def _tells_of_an_app(file: Path) -> bool:
    """By its text, so that an app with a broken config is still found."""
    text = read_source(str(file), file.name).data.removeprefix(b"\xef\xbb\xbf")
    return _SIGN_OF_AN_APP.search(text) is not None


def _folders_under(root: Path) -> list[Path]:
    def is_skipped(path: Path) -> bool:
        return not os.path.isdir(path) or os.path.islink(path)

    found: list[Path] = []
    with suppress(OSError, ValueError):  # what cannot be listed can still be named
        found += unignored(root, (), is_skipped, depth=_DEEPEST_APP)
    return sorted(folder for folder in found if folder != root)
