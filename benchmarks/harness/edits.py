"""One-file edits that no cache can have seen before."""

import ast
from collections.abc import Callable
from itertools import count
from pathlib import Path

Edits = dict[str, Callable[[Path], None]]  # by name; each takes the app's folder

HARMLESS = b"%d"
TYPE_ERROR = b"len(%d)"

_serial = count(1)


def first_definition(path: Path) -> int | None:
    """The line on which the file's first function or class starts, decorators included."""
    try:
        module = ast.parse(path.read_bytes())
    except SyntaxError:
        return None
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return min(part.lineno for part in (node, *node.decorator_list))
    return None


def edit_handler(path: Path, name: str, value: bytes = HARMLESS) -> None:
    """Adds a statement to a function that requests reach, so no finding can be reused."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    module = ast.parse(path.read_bytes())
    handler = next(n for n in ast.walk(module) if isinstance(n, functions) and n.name == name)
    last = handler.body[-1]
    lines = path.read_bytes().splitlines(keepends=True)
    lines.insert(last.lineno - 1, b" " * last.col_offset + b"_ = %s\n" % (value % next(_serial)))
    path.write_bytes(b"".join(lines))


def add_function(path: Path, value: bytes = HARMLESS) -> None:
    """Adds a new function above all the others, which moves every one of them."""
    line = first_definition(path)
    assert line is not None
    number = next(_serial)
    lines = path.read_bytes().splitlines(keepends=True)
    lines.insert(line - 1, b"def added_%d():\n    return %s\n\n\n" % (number, value % number))
    path.write_bytes(b"".join(lines))
