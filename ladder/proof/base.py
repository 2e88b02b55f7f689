"""The project as it was before the change, built in memory from git."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from ...analyzers.analysis import Analysis
from ...core.cache import Cache
from ...core.config import CONFIG_FILE, PYPROJECT, Config, config_from, parse_toml
from ...core.errors import NifraError
from ...core.files import Snapshot, SourceFile, is_wanted, read_source, source_file
from ...core.git import changed_since, contents_at

T = TypeVar("T")


class Base(NamedTuple):
    analysis: Analysis
    changed: list[str]  # every file that differs, also those that no analysis reads
    old: dict[str, bytes]  # the content of those that existed


class _Apart(Cache):
    """Reads the cache of the present, and keeps its own results under other names."""

    def __init__(self, root: Path, present: Cache) -> None:
        super().__init__(root, enabled=present.is_enabled)
        self._present = present

    def memo(self, name: str, key: object, shape: type[T], compute: Callable[[], T]) -> T:
        unless_present = partial(super().memo, name, key, shape, compute)
        return self._present.memo(f"base-{name}", key, shape, unless_present)

    def write(self, name: str, key: object, value: object) -> None:
        pass


def base_at(commit: str, now: Analysis) -> Base:
    root = now.workspace.root
    listed = changed_since(root, commit)
    old = contents_at(root, commit, [*listed, CONFIG_FILE, PYPROJECT])
    changed = [path for path in listed if not _is_same(old.get(path), root, path)]
    files: dict[str, SourceFile] = {**now.snapshot.files}
    for path in changed:
        was_read = path in files or (is_wanted(path) and not (root / path).exists())
        files.pop(path, None)
        if was_read and path in old:
            files[path] = source_file(path, old[path])
    workspace = now.workspace._replace(config=_config_in(old, now.workspace.config))
    snapshot = Snapshot(dict(sorted(files.items())))
    cache = _Apart(root, now.cache)
    return Base(Analysis(workspace, snapshot, cache, now.progress), changed, old)


def _is_same(old: bytes | None, root: Path, path: str) -> bool:
    """git also lists a file that was only touched, and may hold it with other line ends."""
    new = read_source(str(root / path), path)
    if old is None or new.problem:
        return False
    return old.replace(b"\r\n", b"\n") == new.data.replace(b"\r\n", b"\n")


def _config_in(old: dict[str, bytes], present: Config) -> Config:
    name = CONFIG_FILE if CONFIG_FILE in old else PYPROJECT
    try:
        return config_from(name, parse_toml(old.get(name, b"")))
    except (NifraError, ValueError, RecursionError):  # the change may be the one that mends it
        return present
