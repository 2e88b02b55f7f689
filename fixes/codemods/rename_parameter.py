import ast
import keyword

import libcst as cst
from libcst.metadata import Assignment, MetadataWrapper, PositionProvider, Scope, ScopeProvider

from ...core.diagnostics import Edit, Place
from .source import Function, Source, last_line, last_name, name_bound_by, names_in, require, sole

# A parameter that is declared to come from elsewhere cannot take a part of the path.
_OTHER_SOURCES = frozenset({"Query", "Header", "Cookie", "Body", "Form"})


def edits(source: Source, place: Place, old: str, new: str) -> list[Edit]:
    function = sole(source.nodes_at(place, ast.FunctionDef, ast.AsyncFunctionDef))
    inside = [*ast.walk(function)]
    used = names_in(*function.body) | {name_bound_by(n) for n in inside if n is not function}
    require(new.isidentifier() and not keyword.iskeyword(new))
    require(used.isdisjoint({new, "locals", "vars"}))
    require(not any(isinstance(n, ast.Global | ast.Nonlocal) and old in n.names for n in inside))
    require(not any(_passes(node, function.name, old) for node in source.parents))
    require(not _is_declared_otherwise(function, old))

    # Only this function is parsed. The `if` lets it keep its indentation, and so its columns.
    opening = ["if 1:"] if function.col_offset else []
    lines = [*opening, *source.lines[function.lineno - 1 : last_line(function)], ""]
    wrapper = MetadataWrapper(cst.parse_module("\n".join(lines)), unsafe_skip_copy=True)
    scopes, positions = wrapper.resolve(ScopeProvider), wrapper.resolve(PositionProvider)
    parameters = (n for n in positions if isinstance(n, cst.Param) and n.name.value == old)
    scope = scopes[min(parameters, key=lambda n: _depth(scopes[n]))]
    assert scope is not None
    names: set[cst.CSTNode] = set()
    for assignment in scope.assignments[old]:
        assert isinstance(assignment, Assignment)
        node = assignment.node
        names.add(node.name if isinstance(node, cst.Param) else node)
        names.update(access.node for access in assignment.references)
    require(all(isinstance(name, cst.Name) for name in names))
    shift = function.lineno - 1 - len(opening)
    starts = sorted((positions[n].start.line + shift, positions[n].start.column + 1) for n in names)
    return [Edit(source.path, line, at, line, at + len(old), new) for line, at in starts]


def _depth(scope: Scope | None) -> int:
    return 0 if scope is None or scope.parent is scope else 1 + _depth(scope.parent)


def _passes(node: ast.AST, function: str, name: str) -> bool:
    given = node.keywords if isinstance(node, ast.Call) and last_name(node) == function else []
    return any(argument.arg == name for argument in given)


def _is_declared_otherwise(function: Function, name: str) -> bool:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    pairs = zip([*positional, *given.kwonlyargs], defaults, strict=True)
    parameter, default = sole([pair for pair in pairs if pair[0].arg == name])
    return any(
        last_name(node) in _OTHER_SOURCES or any(k.arg in ("alias", "query") for k in node.keywords)
        for part in (parameter, default or parameter)
        for node in ast.walk(part)
        if isinstance(node, ast.Call)
    )
