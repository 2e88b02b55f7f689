import ast
from collections.abc import Iterator
from textwrap import indent

from ...core.diagnostics import Edit, Place
from . import imports
from .source import Function, Source, last_line, name_bound_by, names_in, require, sole

_POSTPONED = "__future__.annotations"
_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property"}


def edits(source: Source, place: Place) -> list[Edit]:
    statement = sole(source.nodes_at(place, ast.Import) + source.nodes_at(place, ast.ImportFrom))
    require(source.parents[statement] is source.tree and not source.path.endswith("__init__.py"))
    require(source.starts_line(statement) and source.ends_line(statement))
    names = {name_bound_by(alias) for alias in statement.names}
    annotations = [node for node in _annotations(source) if names & names_in(node)]
    inside = {node for annotation in annotations for node in ast.walk(annotation)}
    uses = {node for node in source.parents if isinstance(node, ast.Name) and node.id in names}
    require(uses and uses <= inside and "__all__" not in source.bindings)

    flag, added = imports.use(source, "typing", "TYPE_CHECKING")
    start, end = source.start(statement), source.line_end(last_line(statement))
    block = f"if {flag}:\n{indent(source.text[start:end], '    ')}"
    # The flag's import must precede the block, wherever it would be sorted.
    if added and added[0].line >= statement.lineno:
        block, added = f"{added[0].text.strip()}\n\n{block}", []
    require(flag.partition(".")[0] not in source.bindings or _is_above(source, flag, place))
    if any(imports.imported_name(source, ast.Name(x)) == _POSTPONED for x in source.bindings):
        annotations = []
    return [*added, source.edit(start, end, block), *(_quoted(source, a) for a in annotations)]


def _annotations(source: Source) -> Iterator[ast.expr]:
    """Not those of fields and of decorated functions, which libraries tend to read at run time."""
    for node, parent in source.parents.items():
        if isinstance(node, Function) and names_in(*node.decorator_list) <= _PLAIN_DECORATORS:
            parameters = (arg for arg in ast.walk(node.args) if isinstance(arg, ast.arg))
            yield from filter(None, (node.returns, *(arg.annotation for arg in parameters)))
        elif isinstance(node, ast.AnnAssign) and not isinstance(parent, ast.ClassDef):
            yield node.annotation


def _is_above(source: Source, flag: str, place: Place) -> bool:
    bindings = source.bindings[flag.partition(".")[0]]
    return any(isinstance(node, ast.alias) and node.lineno < place.line for node in bindings)


def _quoted(source: Source, annotation: ast.expr) -> Edit:
    code = source.code(annotation)
    require(not {"\n", "\\"} & {*code} and not {"'", '"'} <= {*code})
    return source.replace(annotation, f"'{code}'" if '"' in code else f'"{code}"')
