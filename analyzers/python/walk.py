"""Visiting the nodes of a body."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from . import nodes as n

N = TypeVar("N")


def walk(body: Iterable[n.Stmt | n.Expr], *, nested: bool = False) -> Iterator[Any]:
    """Every node, in source order. `nested` also enters the functions and classes defined here."""
    pending: list[Any] = [*body][::-1]
    while pending:
        node = pending.pop()
        kind: type = node.__class__
        if kind is list or kind is tuple:
            pending += node[::-1]
        elif isinstance(node, n.Node):
            yield node
            if kind is not n.Name and kind is not n.Const:
                pending += [getattr(node, name) for name in node.__struct_fields__[::-1]]
        elif isinstance(node, n.FunctionDef | n.ClassDef):
            yield node
            pending += [node.body, node.decorators] if nested else [node.decorators]


def find_all(
    kind: type[N], body: Iterable[n.Stmt | n.Expr], *, nested: bool = False
) -> Iterator[N]:
    return (node for node in walk(body, nested=nested) if isinstance(node, kind))
