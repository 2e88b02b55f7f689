"""Whether any file awaits a function. It reads bytes, since it is asked on every run."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from ...core.diagnostics import Place
from ...core.files import Snapshot

_AWAITED = re.compile(rb"await\s+([\w.]+)\(")
_DEFINED = re.compile(r"def\s+(\w+)")


def is_awaited(snapshot: Snapshot, function: Place) -> bool:
    defined = _DEFINED.search(snapshot.files[function.file].lines()[function.line - 1])
    if defined is None:
        return False
    path = PurePosixPath(function.file)
    module = path.parent.name if path.stem == "__init__" else path.stem
    return not _awaited(snapshot).isdisjoint({(defined[1],), (module, defined[1])})


@lru_cache(maxsize=1)
def _awaited(snapshot: Snapshot) -> set[tuple[str, ...]]:
    found = {name for file in snapshot.ending_in(".py") for name in _AWAITED.findall(file.data)}
    return {tuple(name.decode().split(".")[-2:]) for name in found}
