import ast

from ...core.diagnostics import Edit, Place
from .blocks import lines_of, text_of
from .source import Definition, Source, require, sole


def edits(source: Source, anchor: Place, places: tuple[Place, ...]) -> list[Edit]:
    """They keep their order: a check of the role may rely on a check of the login above it."""
    below = _decorator_at(source, anchor)
    moved = [_decorator_at(source, place) for place in sorted(set(places))]
    require(all(source.parents[d] is source.parents[below] for d in moved))
    require(all(d.lineno < below.lineno for d in moved))
    blocks = [lines_of(source, decorator) for decorator in moved]
    text = "".join(f"{text_of(source, *block)}\n" for block in blocks)
    return [
        *(source.edit(source.line_start(a), source.line_start(b + 1)) for a, b in blocks),
        source.insert(source.line_start(lines_of(source, below)[1] + 1), text),
    ]


def _decorator_at(source: Source, place: Place) -> ast.expr:
    return sole([node for node in source.nodes_at(place, ast.expr) if decorated_by(source, node)])


def decorated_by(source: Source, node: ast.AST) -> Definition | None:
    parent = source.parents[node]
    return parent if isinstance(parent, Definition) and node in parent.decorator_list else None
