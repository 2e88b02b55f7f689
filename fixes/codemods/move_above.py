"""Reordering two registrations: statements of one block, or entries of one list."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from ...core.diagnostics import Edit, Place
from . import move_decorators
from .blocks import lines_of, text_of
from .source import (
    Definition,
    N,
    Source,
    Unmendable,
    last_line,
    name_bound_by,
    names_in,
    require,
    walk_eagerly,
)

_MUTATORS = frozenset(
    {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove"}
)
_JUMPS = ast.Return | ast.Raise | ast.Break | ast.Continue


def edits(source: Source, later: Place, earlier: Place) -> list[Edit]:
    require(later.file == earlier.file)
    late, early = _lineage(source, later), _lineage(source, earlier)
    owner = move_decorators.decorated_by(source, late[0])
    if owner and owner is move_decorators.decorated_by(source, early[0]):
        return move_decorators.edits(source, earlier, (later,))  # they apply from the bottom up
    parent = next(node for node in late[1:] if node in early[1:])
    moved, target = late[late.index(parent) - 1], early[early.index(parent) - 1]
    if isinstance(parent, ast.List | ast.Tuple):
        return _move_entry(source, _between(parent.elts, target, moved))
    blocks: list[list[ast.stmt]] = [getattr(parent, name, []) for name in ("body", "orelse")]
    require(isinstance(moved, ast.stmt))
    block = next((block for block in blocks if moved in block), blocks[0])
    span = _between(block, target, moved)
    # Only the registration itself moves, never an `if` or a function that holds it.
    if moved in late[:2] and _may_cross(source, span[-1], span[:-1]):
        return _move_up(source, span[-1], span[0])
    require(target in early[:2] and _may_cross(source, span[0], span[1:]))
    require(moved in late[:2])
    return _move_down(source, span[0], span[-1])


def _lineage(source: Source, place: Place) -> list[ast.AST]:
    found = source.nodes_at(place, ast.expr) or source.nodes_at(place, ast.stmt)
    require(found)
    return [found[0], *source.ancestors(found[0])]


def _between(siblings: Sequence[N], first: ast.AST, last: ast.AST) -> list[N]:
    index: dict[ast.AST, int] = {node: at for at, node in enumerate(siblings)}
    require(first in index and last in index and index[first] < index[last])
    return [*siblings[index[first] : index[last] + 1]]


def _move_entry(source: Source, span: list[ast.expr]) -> list[Edit]:
    try:
        return _move_up(source, span[-1], span[0])
    except Unmendable:
        # They share lines, so a comment could not be told to belong to one of them.
        require(
            not any("#" in source.text[source.end(a) : source.start(b)] for a, b in pairwise(span))
        )
        rotated = [span[-1], *span[:-1]]
        return [source.replace(a, source.code(b)) for a, b in zip(span, rotated, strict=True)]


def _move_up(source: Source, node: ast.expr | ast.stmt, target: ast.stmt | ast.expr) -> list[Edit]:
    first, last = lines_of(source, node)
    start, end = source.line_start(first), source.line_end(last)
    text = source.text[start:end]
    if isinstance(node, ast.expr) and not source.signs(
        source.end(node), source.line_end(last_line(node))
    ):
        text = f"{source.text[start : source.end(node)]},{source.text[source.end(node) : end]}"
    above = first - 1
    while not source.lines[above - 1].strip():
        above -= 1
    return [
        source.insert(
            source.line_start(lines_of(source, target)[0]), text + "\n" * (first - above)
        ),
        _delete(source, above + 1, last),
    ]


def _move_down(source: Source, node: ast.stmt, target: ast.stmt) -> list[Edit]:
    first, last = lines_of(source, node)
    below = last + 1
    while not source.lines[below - 1].strip():
        below += 1
    text = "\n" * (below - last) + text_of(source, first, last)
    end = source.line_end(lines_of(source, target)[1])
    if end < len(source.text):
        end, text = end + 1, f"{text[1:]}\n"
    return [_delete(source, first, below - 1), source.insert(end, text)]


def _delete(source: Source, first: int, last: int) -> Edit:
    """Whole lines, each with its own line end. A file that ends without one still does."""
    if last == len(source.lines):
        return source.edit(source.line_end(first - 1), source.line_end(last))
    return source.edit(source.line_start(first), source.line_start(last + 1))


def _may_cross(source: Source, moved: ast.stmt, others: list[ast.stmt]) -> bool:
    """Whether neither side reads or sets a name that the other sets."""
    _, my_sets, my_reads = _footprint(source, moved)
    return not any(
        jumps or "*" in sets or sets & my_sets or sets & my_reads or my_sets & reads
        for jumps, sets, reads in (_footprint(source, other) for other in others)
    )


@lru_cache(maxsize=10_000)  # each route that one shadows crosses the same statements
def _footprint(source: Source, statement: ast.stmt) -> tuple[bool, set[str], set[str]]:
    jumps = any(isinstance(node, _JUMPS) for node in walk_eagerly(statement))
    return jumps, _sets(statement), _reads(source, statement)


def _sets(statement: ast.stmt) -> set[str]:
    found: set[str] = set()
    for node in [statement] if isinstance(statement, Definition) else walk_eagerly(statement):
        match node:
            case ast.Attribute(value, ctx=ast.Store()) | ast.Subscript(value, ctx=ast.Store()):
                found |= names_in(value)
            case ast.Call(ast.Attribute(value, method)) if method in _MUTATORS:
                found |= names_in(value)
            case _ if not isinstance(node, ast.arg) and (name := name_bound_by(node)):
                found.add(name)
            case _:
                pass
    return found


def _reads(source: Source, start: ast.stmt) -> set[str]:
    """What it looks up as it runs, also through the file's functions that it calls."""
    found: set[str] = set()
    pending: list[ast.AST] = [start]
    followed: set[ast.AST] = set()
    for statement in pending:
        for node in walk_eagerly(statement):
            match node:
                case ast.Name(name, ast.Load()):
                    found.add(name)
                case ast.arg(annotation=ast.Constant(str(quoted))):
                    found.update(re.findall(r"\w+", quoted))
                case ast.Call(ast.Name(name)):
                    for callee in source.bindings.get(name, ()):
                        if isinstance(callee, Definition) and callee not in followed:
                            followed.add(callee)
                            pending += callee.body
                case _:
                    pass
    return found
