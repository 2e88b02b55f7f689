"""The statements that run in a module or a class, each with the conditions under which it does."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .facts import LOADS, When
from .writing import Writer, last_name

_PERHAPS = "..."  # a condition that is never decided


class Statement(NamedTuple):
    node: ast.stmt
    when: When
    block: list[ast.stmt]
    at: int
    is_guarded: bool
    """Whether the module goes on loading if this fails."""


def imported_module(node: ast.ImportFrom, package: str) -> str:
    """The absolute name, in a module of `package`."""
    parents = package.split(".") if node.level else []
    kept = parents[: max(len(parents) - node.level + 1, 0)]
    return ".".join(filter(None, [*kept, node.module]))


class Blocks:
    def __init__(self, writer: Writer, package: str) -> None:
        self._writer = writer
        self._package = package

    def statements(
        self, block: list[ast.stmt], when: When = (), is_guarded: bool = False
    ) -> Iterator[Statement]:
        for at, node in enumerate(block):
            if not (branches := self._branches(node)):
                yield Statement(node, when, block, at, is_guarded)
            for body, test, guards in branches:
                yield from self.statements(
                    body, (*when, test) if test else when, is_guarded or guards
                )

    def _branches(self, node: ast.stmt) -> list[tuple[list[ast.stmt], str, bool]]:
        """Each block of a compound statement, its condition, and whether its errors are caught."""
        if type(node) is ast.If:
            test = self._test(node)
            return [(node.body, test, False), (node.orelse, f"not {test}", False)]
        if type(node) is ast.Try:
            fallback = fallback_of(node)
            works = self._works(node.body) if fallback else ""
            if works and fallback and _may_fail_otherwise(node.body, fallback):
                works = f"({works} and {_PERHAPS})"
            handlers = [
                (each.body, f"not {works}" if works and each is fallback else _PERHAPS, False)
                for each in node.handlers
                if not works or each is fallback
            ]
            body = node.body, works, bool(node.handlers)
            return [body, *handlers, (node.orelse, works, False), (node.finalbody, "", False)]
        if type(node) is ast.With:
            guards = any(last_name(item.context_expr) == "suppress" for item in node.items)
            return [(node.body, self._works(node.body) if guards else "", guards)]
        if type(node) is ast.For or type(node) is ast.While:
            return [(node.body, _PERHAPS, True)]
        return []

    def _test(self, node: ast.If) -> str:
        return f"({self._writer.conceal(self._writer.text(node.test))})"

    def _works(self, block: list[ast.stmt]) -> str:
        """The condition under which the block's imports succeed; empty where it has none."""
        parts = [*filter(None, map(self._succeeds, block))]
        return f"({' and '.join(parts)})" if parts else ""

    def _succeeds(self, node: ast.stmt) -> str:
        if type(node) is ast.Import:
            return f"{LOADS}({', '.join(repr(alias.name) for alias in node.names)})"
        if type(node) is ast.ImportFrom:
            return f"{LOADS}('{imported_module(node, self._package)}:{node.names[0].name}')"
        if type(node) is ast.Raise:
            return "False"
        if type(node) is ast.If:
            test, then, otherwise = self._test(node), *map(self._works, (node.body, node.orelse))
            either = f"(not {test} or {then or True}) and ({test} or {otherwise or True})"
            return either if then or otherwise else ""
        if type(node) is ast.Try:
            first, fallback = self._works(node.body), fallback_of(node)
            second = self._works(fallback.body) if fallback else "False"
            return f"({first} or {second})" if first and second else ""
        return ""


def fallback_of(node: ast.Try) -> ast.ExceptHandler | None:
    """The handler that an `ImportError` goes to."""
    caught = ("", "ImportError", "ModuleNotFoundError", "Exception", "BaseException")
    for handler in node.handlers:
        if _kinds(handler).intersection(caught):
            return handler
    return None


def _may_fail_otherwise(body: list[ast.stmt], fallback: ast.ExceptHandler) -> bool:
    """It asks something of the system, as well as importing."""
    is_expected = not _kinds(fallback).isdisjoint(("OSError", "IOError"))
    return is_expected and any(type(getattr(node, "value", None)) is ast.Call for node in body)


def _kinds(handler: ast.ExceptHandler) -> set[str]:
    kinds = handler.type.elts if type(handler.type) is ast.Tuple else [handler.type]
    return {*map(last_name, kinds)}
