import ast
import re
from functools import lru_cache

from ...core.diagnostics import Edit, Place
from . import imports
from .arguments import is_spread
from .source import Source, require, sole

_LOCK = re.compile(r"lock|mutex|semaphore|condition", re.I)


def edits(source: Source, place: Place) -> list[Edit]:
    call = sole([c for c in source.nodes_at(place, ast.Call) if _can_await(source, c)])
    # Other tasks would run while the lock is held, and the first to want it would stop the loop.
    blocks = (outer for outer in source.ancestors(call) if isinstance(outer, ast.With))
    require(not any(_LOCK.search(source.code(i.context_expr)) for w in blocks for i in w.items))
    sleep, added = imports.use(source, "asyncio", "sleep")
    return [*added, *_drop_import(source, call), source.replace(call.func, f"await {sleep}")]


def _can_await(source: Source, call: ast.AST) -> bool:
    return (
        isinstance(call, ast.Call)
        and imports.imported_name(source, call.func) == "time.sleep"
        and len(call.args) == 1
        and not is_spread(call)
        and isinstance(source.parents[call], ast.Expr)
        and source.start(call) == source.start(call.func)
        and isinstance(source.scope_of(call), ast.AsyncFunctionDef)
    )


def _drop_import(source: Source, call: ast.Call) -> list[Edit]:
    name = next(node.id for node in ast.walk(call.func) if isinstance(node, ast.Name))
    return _edits_to_import(source, name)


@lru_cache(maxsize=2)
def _edits_to_import(source: Source, name: str) -> list[Edit]:
    alias, *others = source.bindings[name]
    if others or not isinstance(alias, ast.alias) or source.path.endswith("__init__.py"):
        return []
    uses = [node for node in source.parents if isinstance(node, ast.Name) and node.id == name]
    if len(uses) == 1:
        return imports.remove(source, alias)
    callers = (
        next(outer for outer in source.ancestors(use) if not isinstance(outer, ast.Attribute))
        for use in uses
    )
    if all(_can_await(source, caller) for caller in callers):
        # Touching the import makes these fixes overlap: they go in turn, and the last removes it.
        return [source.replace(alias, source.code(alias))]
    return []
