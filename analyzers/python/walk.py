"""Visiting the nodes of a body."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from . import nodes as n

N = TypeVar("N")

_DEFINITIONS: tuple[type, ...] = (n.FunctionDef, n.ClassDef)
_HOLDS_NODES = re.compile(r"Expr|Stmt|Clause|Except|FunctionDef")
# The fields to enter, last first.
_FIELDS: dict[type, list[str]] = {
    kind: [name for name, held in kind.__annotations__.items() if _HOLDS_NODES.search(held)][::-1]
    for kind in n.Node.__subclasses__()
}
_INNER = _FIELDS | {kind: ["decorators"] for kind in _DEFINITIONS}
_INNER_AND_NESTED = _FIELDS | {kind: ["body", "decorators"] for kind in _DEFINITIONS}


def walk(body: Iterable[n.Stmt | n.Expr], *, nested: bool = False) -> Iterator[Any]:
    """Every node, in source order. `nested` also enters the functions and classes defined here."""
    inner = _INNER_AND_NESTED if nested else _INNER
    pending: list[Any] = [*body][::-1]
    while pending:
        node = pending.pop()
        kind: type = node.__class__
        if kind in inner:
            yield node
            for name in inner[kind]:
                pending.append(getattr(node, name))
        elif kind is list or kind is tuple:
            pending += node[::-1]


def find_all(
    kind: type[N], body: Iterable[n.Stmt | n.Expr], *, nested: bool = False
) -> Iterator[N]:
    return (node for node in walk(body, nested=nested) if isinstance(node, kind))
