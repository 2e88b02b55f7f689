"""Annotations: forward references, `Annotated`, and the types inside a type."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from ..python import nodes as n
from ..python.lower_expressions import OPAQUE, ExpressionLowering
from ..python.text import last_name
from .values import UNION, Generic, Lazy, Scope, Value, library_key

if TYPE_CHECKING:
    from .machine import Machine

_ANNOTATED = ("typing.Annotated", "typing_extensions.Annotated")
_UNIONS = ("typing.Union", "typing.Optional", "typing_extensions.Optional")


def annotation(m: Machine, node: n.Expr, scope: Scope) -> Value:
    """The type that an annotation names, with its quoted parts resolved."""
    return m.read(Lazy(lambda: _evaluate(m, node, scope)))


def _evaluate(m: Machine, node: n.Expr, scope: Scope) -> Value:
    node = unquoted(node)
    if type(node) is n.BinOp and node.op == "|":
        return Generic(UNION, [_evaluate(m, side, scope) for side in (node.left, node.right)])
    if type(node) is not n.Subscript or last_name(node) == "Literal":
        return m.evaluate(node, scope)
    origin = m.read(m.evaluate(node.value, scope))
    parts = node.index.items if type(node.index) is n.Sequence else [node.index]
    return Generic(origin, [Lazy(lambda part=part: _evaluate(m, part, scope)) for part in parts])


def unquoted(node: n.Expr) -> n.Expr:
    return _parsed(node.value) if type(node) is n.Const and type(node.value) is str else node


@lru_cache(maxsize=4096)
def _parsed(text: str) -> n.Expr:
    try:
        return ExpressionLowering("").expr(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError, NotImplementedError, MemoryError):
        return OPAQUE


def split_annotated(m: Machine, kind: Value) -> tuple[list[Value], list[Value]]:
    """The members of a union (None among them, if optional), and all `Annotated` metadata."""
    members: list[Value] = []
    metadata: list[Value] = []
    pending = [kind]
    while pending and len(members) + len(pending) < 200:
        kind = m.read(pending.pop())
        key = library_key(kind.origin) if isinstance(kind, Generic) else ""
        if key in _ANNOTATED and kind.arguments:
            pending.append(kind.arguments[0])
            metadata += map(m.read, kind.arguments[1:])
        elif key in _UNIONS:
            pending += [None] * key.endswith("Optional") + kind.arguments[::-1]
        elif isinstance(kind, Generic) and isinstance(kind.origin, Generic):
            pending.append(kind.origin)  # an alias that takes type arguments
        else:
            members.append(kind)
    return members, metadata


def types_within(m: Machine, kind: Value, depth: int = 8) -> Iterator[Value]:
    """Every type that the annotation mentions: `list[User] | None` gives list, User and None."""
    for member in split_annotated(m, kind)[0]:
        if isinstance(member, Generic):
            yield member.origin
            for argument in member.arguments if depth else ():
                yield from types_within(m, argument, depth - 1)
        else:
            yield member
