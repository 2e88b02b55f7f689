"""String constants that a file imports and then formats."""

import ast
import re
from contextlib import suppress
from functools import lru_cache

from ...analyzers.python.modules import ModuleIndex
from ...analyzers.python.nodes import Import, ImportContext
from ...core.files import Snapshot
from .source import parsed

# It is asked on every run, so only a file that formats a constant is parsed.
_FORMATTED = re.compile(rb"\b([A-Z][A-Z0-9_]*)\s*(?:\.format\(|%\s)")


@lru_cache(maxsize=1)
def imported_templates(snapshot: Snapshot, path: str) -> dict[str, str]:
    file = snapshot.files[path]
    found: dict[str, str] = {}
    for name in {name.decode() for name in _FORMATTED.findall(file.data)}:
        source = parsed(file)
        alias, *others = source.bindings.get(name, [source.tree])
        statement = source.parents.get(alias)
        if others or not (isinstance(alias, ast.alias) and isinstance(statement, ast.ImportFrom)):
            continue
        index = ModuleIndex(snapshot.files, "")
        key = index.target_of(
            Import(
                statement.module or "", statement.level, alias.name, None, ImportContext.TOP, 1, 1
            ),
            index.key_of(path),
        )
        with suppress(SyntaxError, ValueError):  # that file has a finding of its own
            if key in index.files:
                home = parsed(snapshot.files[index.files[key]])
                if text := home.constant(home.bindings.get(alias.name, []), home.tree):
                    found[name] = text
    return found
