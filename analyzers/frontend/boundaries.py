"""Imports that lead from the configured frontend paths to the backend's, in either language."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from posixpath import basename, normpath
from typing import Literal

from ...core.config import Boundaries
from ...core.diagnostics import Place
from ..analysis import Analysis
from ..python.modules import parent_of
from ..python.nodes import ImportContext
from .model import Crossing, Edge

Side = Literal["frontend", "backend", None]


def crossings_of(analysis: Analysis) -> list[Crossing]:
    boundaries, frontend = analysis.workspace.config.boundaries, analysis.frontend
    side = cache(partial(_side_of, boundaries))

    def among_scripts() -> list[Crossing]:
        return _crossings(frontend.program.facts, partial(_script_edges, analysis), side)

    found = _crossings(analysis.codebase.facts, partial(_python_edges, analysis), side)
    if frontend.scripts:
        found += frontend.memo("crossings", boundaries, list[Crossing], among_scripts)
    return found


def flaws_of(analysis: Analysis) -> Iterator[str]:
    """What would leave a crossing unseen, with nothing said."""
    from .modules import parse_config

    boundaries, files = analysis.workspace.config.boundaries, analysis.snapshot.files
    for side, entries in (("frontend", boundaries.frontend), ("backend", boundaries.backend)):
        if not entries:
            yield f"`{side}` is not set"
        for entry in entries:
            alone = Boundaries(frontend=(entry,))
            if not any(_side_of(alone, path) for path in files):
                yield f"`{entry}` in `{side}` matches no source file"
    for path, file in files.items():
        is_config = basename(path).startswith(("tsconfig", "jsconfig", "package"))
        if is_config and path.endswith(".json") and parse_config(file.data) is None:
            yield f"{path} is not valid JSON, so its aliases are not followed"


def _side_of(boundaries: Boundaries, path: str) -> Side:
    """Where one side lies inside the other, the longer path decides."""
    sides: dict[Side, tuple[str, ...]] = {
        "backend": boundaries.backend,
        "frontend": boundaries.frontend,
    }
    best: Side = None
    longest = -1
    for side, entries in sides.items():
        for entry in (normpath(entry.replace("\\", "/")) for entry in entries):
            is_under = entry == "." or f"{path}/".startswith(f"{entry}/")
            is_glob = "*" in entry and (fnmatchcase(path, entry) or fnmatchcase(path, f"{entry}/*"))
            if (is_under or is_glob) and len(entry) > longest:
                best, longest = side, len(entry)
    return best


def _crossings(
    paths: Iterable[str], find_edges: Callable[[str], Iterable[Edge]], side: Callable[[str], Side]
) -> list[Crossing]:
    @cache
    def edges_of(path: str) -> list[Edge]:
        return [*find_edges(path)]

    @cache
    def way_on(start: str) -> list[Edge] | None:
        """The shortest chain to the backend. One that re-enters the frontend is reported there."""
        chains: dict[str, list[Edge]] = {start: []}
        pending = deque([start])
        while pending:
            path = pending.popleft()
            if side(path) == "backend":
                return chains[path]
            for edge in edges_of(path) if side(path) is None else ():
                if edge.target not in chains:
                    chains[edge.target] = [*chains[path], edge]
                    pending.append(edge.target)
        return None

    found: dict[Place, Crossing] = {}
    for path in paths:
        for edge in edges_of(path) if side(path) == "frontend" else ():
            if (rest := way_on(edge.target)) is not None:
                found.setdefault(edge.place, [edge, *rest])
    return [*found.values()]


def _script_edges(analysis: Analysis, path: str) -> Iterator[Edge]:
    program = analysis.frontend.program
    for item in program.facts[path].imports if path in program.facts else ():
        target = None if item.is_type_only else program.modules.resolve(item.source, path)
        if target and not (target.endswith(".d.ts") or path.endswith(".d.ts")):
            types = program.facts[target].exported_types if target in program.facts else []
            values = program.facts[target].exports if types else {}
            only_types = all(name in types and name not in values for name, _ in item.names)
            yield Edge(Place(path, *item.start), target, bool(item.names) and only_types)


def _python_edges(analysis: Analysis, path: str) -> Iterator[Edge]:
    codebase = analysis.codebase
    index = codebase.index
    for item, key in codebase.imports_of(path) if path in codebase.facts else ():
        if key and not item.context & ImportContext.TYPE_CHECKING:
            place = Place(path, item.line, item.column)
            yield Edge(place, index.files.get(key, key[2:]))
            # Its packages are run first, unless the importer lies in them too.
            while (key := parent_of(key)) and not f"./{path}".startswith(f"{key}/"):
                if index.is_package(key):
                    yield Edge(place, index.files[key])
