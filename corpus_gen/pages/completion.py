"""A snippet made to stand alone, with what it takes for granted from the rest of its page."""

import ast
import builtins
import re
import sys
from collections.abc import Callable
from textwrap import indent
from typing import NamedTuple

from ...analyzers.python.extract import parse_module
from .names import Names, names_in

ImportFor = Callable[[str], str | None]
"""The statement that brings in a name which a docstring uses without importing it."""

LONGEST = 12_000
_MOST_BORROWED = 40
_ALWAYS_THERE = frozenset({*dir(builtins), "__file__", "__path__", "__class__", "reveal_type"})
_FUTURE = re.compile(r"^from __future__ import .*\n", re.M)
_MAY_BE_BORROWED = (ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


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
            statements = [*map(names_in, parse_module(code).body)]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        needs, undefined = self._look_up(_needed(statements))
        borrowed: dict[int, _Statement] = {}
        while needs and len(borrowed) < _MOST_BORROWED:
            statement = needs.pop()
            if statement.order not in borrowed:
                borrowed[statement.order] = statement
                needs += statement.needs
                undefined |= statement.undefined
        awaits = any(each.awaits for each in statements)
        if lends:
            self._remember([each for each in statements if not each.awaits], code)
        before = sorted(borrowed.values(), key=lambda each: (not each.modules, each.order))
        modules = sorted({name for each in (*before, *statements) for name in each.modules})
        is_whole = not needs and (not undefined or "import *" in code)
        does_something = any(each.calls or each.is_definition for each in statements)
        if awaits:
            code = f"async def main():\n{indent(code, '    ')}"
        return Completed(_joined(before, code), modules, is_whole, does_something)

    def _look_up(self, names: set[str]) -> tuple[list[_Statement], frozenset[str]]:
        for name in sorted(self._unknown(names)):
            is_standard = name in sys.stdlib_module_names
            if text := self._import_for(name) or (is_standard and f"import {name}"):
                self._remember([*map(names_in, ast.parse(text).body)], text)
        found = [self._defined[name] for name in sorted(names) if name in self._defined]
        return found, self._unknown(names)

    def _unknown(self, names: set[str]) -> frozenset[str]:
        return frozenset(name for name in names if name not in self._defined) - _ALWAYS_THERE

    def _remember(self, statements: list[Names], code: str) -> None:
        lines = code.split("\n")
        for names in statements:
            if names.is_definition or isinstance(names.node, _MAY_BE_BORROWED):
                node = names.node
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                needs, undefined = self._look_up(names.needed)
                self._count += 1
                text = "\n".join(lines[first - 1 : node.end_lineno])
                statement = _Statement(self._count, text, needs, undefined, names.modules)
                self._defined |= dict.fromkeys(names.bound, statement)


def _needed(statements: list[Names]) -> set[str]:
    """A function may use what comes after it; any other statement runs at once."""
    everything = {name for each in statements for name in each.bound}
    needed: set[str] = set()
    so_far: set[str] = set()
    for each in statements:
        needed |= each.needed - (everything if each.is_definition else so_far)
        so_far |= each.bound
    return needed


def _joined(before: list[_Statement], code: str) -> str:
    if not before:
        return code
    imports = "".join(f"{each.text}\n" for each in before if each.text.startswith(("from", "imp")))
    others = [each.text for each in before if not each.text.startswith(("from", "imp"))]
    head = "".join(_FUTURE.findall(code)) + imports
    return "\n\n".join(filter(None, [head.rstrip(), *others, _FUTURE.sub("", code).lstrip("\n")]))
