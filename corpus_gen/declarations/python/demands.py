"""What a function insists on, for a module that calls it while loading to check for an extra."""

import ast
import warnings
from collections.abc import Iterator

from .blocks import fallback_of


def demanded_by(function: str, text: str) -> list[str]:
    """The modules without which the function of that name, called with no argument, raises."""
    if "ImportError" not in text and "ModuleNotFoundError" not in text:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    found = [node for node in nodes if type(node) is ast.FunctionDef and node.name == function]
    return [*_demands(found[0])] if len(found) == 1 else []


def _demands(function: ast.FunctionDef) -> Iterator[str]:
    given = function.args
    defaults = [
        *zip(reversed(given.args), reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    true = {each.arg for each, value in defaults if type(value) is ast.Constant and value.value}

    def raises(node: ast.stmt) -> bool:
        if type(node) is ast.If and type(node.test) is ast.Name and node.test.id in true:
            return any(map(raises, node.body))
        return type(node) is ast.Raise

    for node in function.body:
        if type(node) is ast.Try and (way := fallback_of(node)) and any(map(raises, way.body)):
            for inner in node.body:
                if type(inner) is ast.Import:
                    yield from (alias.name for alias in inner.names)
                elif type(inner) is ast.ImportFrom and inner.module and not inner.level:
                    yield inner.module
