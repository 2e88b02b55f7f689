"""A snippet made to stand alone, with what it takes for granted from the rest of its page."""

import ast
import builtins
import re
import sys
from collections.abc import Callable, Iterator
from textwrap import indent
from typing import NamedTuple

from ...analyzers.python.extract import _parse  # pyright: ignore[reportPrivateUsage]

ImportFor = Callable[[str], str | None]
"""The statement that brings in a name which a docstring uses without importing it."""

LONGEST = 12_000
_MOST_BORROWED = 40
_ALWAYS_THERE = frozenset({*dir(builtins), "__file__", "__path__", "__class__", "reveal_type"})
_FUTURE = re.compile(r"^from __future__ import .*\n", re.M)
_MAY_BE_BORROWED = (
    *(ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
)


class Completed(NamedTuple):
    code: str
    modules: list[str]
    """All that it imports; a relative one starts with a dot."""
    is_whole: bool
    does_something: bool


class _Statement(NamedTuple):
    order: int
    text: str
    needs: list["_Statement"]
    undefined: frozenset[str]
    modules: list[str]


class Scope:
    """What the snippets of one page have defined so far."""

    def __init__(self, import_for: ImportFor) -> None:
        self._import_for = import_for
        self._defined: dict[str, _Statement] = {}
        self._count = 0

    def complete(self, code: str, *, lends: bool) -> Completed | None:
        """None when it is not Python. With `lends`, later snippets may borrow from this one."""
        try:
            tree = _parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        needs, undefined = self._look_up(_free_names(tree))
        borrowed: dict[int, _Statement] = {}
        while needs and len(borrowed) < _MOST_BORROWED:
            statement = needs.pop()
            if statement.order not in borrowed:
                borrowed[statement.order] = statement
                needs += statement.needs
                undefined |= statement.undefined
        if lends and not _awaits(tree):
            self._remember(tree, code)
        before = sorted(borrowed.values(), key=lambda each: (not each.modules, each.order))
        modules = sorted({*_imported(tree), *(name for each in before for name in each.modules)})
        is_whole = not needs and (not undefined or "import *" in code)
        does_something = any(isinstance(node, ast.Call | ast.arguments) for node in ast.walk(tree))
        does_something |= any(isinstance(node, ast.ClassDef) for node in tree.body)
        if _awaits(tree):
            code = f"async def main():\n{indent(code, '    ')}"
        return Completed(_joined(before, code), modules, is_whole, does_something)

    def _look_up(self, names: set[str]) -> tuple[list[_Statement], frozenset[str]]:
        for name in sorted(names - self._defined.keys() - _ALWAYS_THERE):
            is_standard = name in sys.stdlib_module_names
            if text := self._import_for(name) or (is_standard and f"import {name}"):
                self._remember(ast.parse(text), text)
        found = [self._defined[name] for name in sorted(names & self._defined.keys())]
        return found, frozenset(names - self._defined.keys() - _ALWAYS_THERE)

    def _remember(self, tree: ast.Module, code: str) -> None:
        lines = code.split("\n")
        for node in tree.body:
            if isinstance(node, _MAY_BE_BORROWED):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                needs, undefined = self._look_up(_free_names(node))
                self._count += 1
                text = "\n".join(lines[first - 1 : node.end_lineno])
                statement = _Statement(self._count, text, needs, undefined, [*_imported(node)])
                names = [node.name] if hasattr(node, "name") else _bound(node)  # pyright: ignore
                self._defined |= dict.fromkeys(names, statement)  # pyright: ignore


def _joined(before: list[_Statement], code: str) -> str:
    if not before:
        return code
    imports = "".join(f"{each.text}\n" for each in before if each.text.startswith(("from", "imp")))
    others = [each.text for each in before if not each.text.startswith(("from", "imp"))]
    head = "".join(_FUTURE.findall(code)) + imports
    return "\n\n".join(filter(None, [head.rstrip(), *others, _FUTURE.sub("", code).lstrip("\n")]))


def _awaits(tree: ast.AST) -> bool:
    """Outside a function, as one may at a prompt."""
    nodes = [tree]
    while nodes:
        node = nodes.pop()
        if isinstance(node, ast.Await | ast.AsyncWith | ast.AsyncFor):
            return True
        nodes += () if isinstance(node, ast.AsyncFunctionDef) else ast.iter_child_nodes(node)
    return False


def _free_names(tree: ast.AST) -> set[str]:
    """Scopes are not told apart: this only guides the completion, and pyright has the last word."""
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Load)} - {*_bound(tree)}


def _bound(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            yield name


def _imported(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * bool(node.level) + (f"{node.module}." if node.module else "")
            yield from (module + alias.name for alias in node.names)
