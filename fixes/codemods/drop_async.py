import ast

from ...core.diagnostics import Edit, Place
from .arguments import add_arguments
from .imports import imported_name
from .source import Source, last_name, require, sole, walk_eagerly

_REGISTRARS = frozenset(
    {"get", "post", "put", "patch", "delete", "head", "options", "trace", "route", "api_route"}
)
_NEEDS_THE_LOOP = frozenset(
    {"create_task", "ensure_future", "get_running_loop", "get_event_loop", "current_task"}
)


def edits(source: Source, place: Place, is_awaited: bool) -> list[Edit]:
    require(not is_awaited)
    function = sole(source.nodes_at(place, ast.AsyncFunctionDef))
    require(not any(_needs_async(node) for part in function.body for node in walk_eagerly(part)))
    # Any other decorator may await what it wraps.
    require(all(last_name(decorator) in _REGISTRARS for decorator in function.decorator_list))
    # A class view's methods must be all async or all sync, and a base class may await them.
    is_method = isinstance(source.parents[function], ast.ClassDef)
    require(function.decorator_list or not is_method)
    require(not any(_is_run_by_hand(node, function.name) for node in source.parents))
    start = source.start(function)
    found = [source.edit(start, source.text.index("def", start))]
    for decorator in function.decorator_list:
        # Litestar runs a plain `def` on the event loop unless it is told not to.
        if isinstance(decorator, ast.Call) and _is_litestar(source, decorator):
            require(all(keyword.arg != "sync_to_thread" for keyword in decorator.keywords))
            found += add_arguments(source, decorator, ["sync_to_thread=True"])
    return found


def _needs_async(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Await | ast.AsyncFor | ast.AsyncWith)
        or (isinstance(node, ast.comprehension) and bool(node.is_async))
        or (isinstance(node, ast.Call) and last_name(node) in _NEEDS_THE_LOOP)
    )


def _is_run_by_hand(node: ast.AST, name: str) -> bool:
    """Such a caller expects a coroutine."""
    match node:
        case ast.Call(ast.Name(called) | ast.Attribute(ast.Name("self"), called)):
            return called == name
        case _:
            return False


def _is_litestar(source: Source, decorator: ast.Call) -> bool:
    return (imported_name(source, decorator.func) or "").startswith("litestar.")
