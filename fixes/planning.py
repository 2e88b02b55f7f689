"""Turning codemods into edits, and remembering them from one run to the next."""

import msgspec

from ..core.cache import Cache
from ..core.diagnostics import Edit, Fix
from ..core.files import Snapshot, digest_of
from .codemod import Codemod

FAILED = "The mechanical fix failed"


class Planner:
    """An edit to one file leaves the edits for the others in the cache."""

    def __init__(self, snapshot: Snapshot, cache: Cache, store: str, key: object) -> None:
        self._snapshot, self._cache, self._store, self._key = snapshot, cache, store, key
        self._stored: dict[bytes, list[Edit]] | None = None
        self._used: dict[bytes, list[Edit]] = {}

    def fix(self, description: str, codemod: Codemod) -> Fix:
        if self._stored is None:
            self._stored = self._cache.read(self._store, self._key, dict[bytes, list[Edit]]) or {}
        try:
            key = digest_of([type(codemod).__module__, codemod, codemod.depends_on(self._snapshot)])
            if key not in self._used:
                is_known = key in self._stored
                edits = self._stored[key] if is_known else codemod.edits(self._snapshot)
                self._used[key] = edits if is_known else _checked(edits)
            edits = self._used[key]
            return Fix(description, edits, codemod.is_safe) if edits else Fix(description)
        except Exception as error:  # the finding stands, and so do all the others
            return Fix(f"{description} ({FAILED}: {describe_error(error)})")

    def save(self) -> None:
        if self._stored is not None and self._used.keys() != self._stored.keys():
            self._cache.write(self._store, self._key, self._used)


def _checked(edits: list[Edit] | None) -> list[Edit]:
    return msgspec.convert(msgspec.to_builtins(edits or []), list[Edit])


def describe_error(error: BaseException) -> str:
    return ": ".join(filter(None, [type(error).__name__, str(error).partition("\n")[0][:200]]))
