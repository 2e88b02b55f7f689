"""Indexes of one package each: built on first use, and kept on disk and in this process."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from ..core.cache import Cache, code_stamp
from ..core.files import digest_of
from ..core.progress import Progress, silent
from .packages import Package

T = TypeVar("T")

_LOADED: dict[tuple[Path, str], tuple[bytes, Any]] = {}


@cache
def own_stamp() -> bytes:
    return code_stamp(Path(__file__).parent)


class Store:
    """A file is replaced whole and carries its key, so two runs at once can only repeat work."""

    def __init__(
        self, root: Path, *, enabled: bool = True, lasts: bool = True, progress: Progress = silent
    ) -> None:
        """Unless it `lasts`, it shares the files but leaves nothing in the process."""
        self.root = root
        self.progress = progress
        self.lasts = enabled and lasts
        self._cache = Cache(root, enabled=enabled)
        self._loaded = _LOADED if self.lasts else {}

    def index(
        self,
        kind: str,
        package: Package,
        shape: type[T],
        build: Callable[[], T],
        also: object = None,
    ) -> T:
        """`build()`, unless it was kept for this state of the package and for `also`.

        `build` may read only the package's own files; whatever else it depends on goes in `also`.
        The value is shared between callers, who must not change it.
        """

        def announced() -> T:
            self.progress(f"Indexing {package.name}", 0, 0)
            return build()

        place = digest_of(ascii((package.ecosystem, package.name, package.location))).hex()
        return self.memo(f"{kind}-{place}", (package.key, also), shape, announced)

    def memo(self, name: str, key: object, shape: type[T], build: Callable[[], T]) -> T:
        """For what belongs to no one package. `name` is part of a file's name."""
        digest = digest_of([own_stamp(), key])
        loaded = self._loaded.get((self.root, name))
        if loaded is None or loaded[0] != digest:
            value = self._cache.memo(f"corpus-{name}", digest, shape, build)
            loaded = self._loaded[self.root, name] = digest, value
        return loaded[1]
