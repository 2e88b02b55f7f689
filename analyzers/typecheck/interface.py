"""Whether an edit to a module can change what pyright finds in the modules that import it."""

import ast
import re
import warnings
from collections.abc import Iterator

from ...core.files import SourceFile

_Function = ast.FunctionDef | ast.AsyncFunctionDef

# Comments that declare a type, or set how the file's types are inferred.
_DIRECTIVE = re.compile(r"#\s*(?:type|pyright):(?!\s*ignore).*")


def same_interface(before: SourceFile, after: SourceFile) -> bool:
    """True only when they differ in nothing but comments and bodies that no caller can see into."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _interface(before) == _interface(after)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False  # also for syntax that is newer than this Python


def _interface(file: SourceFile) -> object:
    tree, lines = ast.parse(file.data), file.lines()
    directives = [line for line in lines if _DIRECTIVE.search(line)]
    for function in _sealed(tree, is_class=False):
        first, end = function.body[0], function.end_lineno or 0
        signature = lines[first.lineno - 1].encode()[: first.col_offset].decode()  # if on one line
        lines[first.lineno - 1 : end] = [signature, *[""] * (end - first.lineno)]
        function.body = []
    # Messages quote default values as they are written, so the tree alone would not do.
    kept = [line for line in lines if line.strip()[:1] not in ("", "#") or _DIRECTIVE.search(line)]
    return ast.dump(tree), kept, directives


def _sealed(parent: ast.Module | ast.ClassDef, *, is_class: bool) -> Iterator[_Function]:
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            yield from _sealed(node, is_class=True)
        elif isinstance(node, _Function) and node.returns and not _shows_through(node, is_class):
            yield node


def _shows_through(function: _Function, is_method: bool) -> bool:
    """The ways in which a body counts although the return type is declared."""
    if all(map(_is_filler, function.body)):
        return True  # in a protocol, that makes the method abstract
    returns = any(isinstance(statement, ast.Return) for statement in function.body)
    if is_method and any(isinstance(statement, ast.Raise) for statement in function.body):
        return True
    for node in ast.walk(function):
        if isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            return True  # declares a variable of the module, or makes it a generator
        if is_method and isinstance(node, ast.Raise) and not returns:
            return True  # a method that only raises NotImplementedError is abstract too
        if is_method and isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            return True  # may declare a member
    return False


def _is_filler(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Pass) or (
        isinstance(statement, ast.Expr)
        and isinstance(statement.value, ast.Constant | ast.JoinedStr)
    )
