"""One-file edits that no cache can have seen before."""

import ast
from itertools import count
from pathlib import Path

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


def add_function(path: Path) -> None:
    """Adds a new function above all the others, which moves every one of them."""
    line = first_definition(path)
    assert line is not None
    number = next(_serial)
    lines = path.read_bytes().splitlines(keepends=True)
    lines.insert(line - 1, b"def added_%d(value):\n    return value + %d\n\n\n" % (number, number))
    path.write_bytes(b"".join(lines))
