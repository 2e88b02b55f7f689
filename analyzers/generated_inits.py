"""Constructors that a library makes at run time, and whose keywords pyright therefore refuses."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..core.walks import reachable
from .python import nodes as n
from .python.codebase import Codebase
from .python.newer_syntax import parse_any_version
from .python.text import as_text, last_name
from .python.walk import find_all

Keyword = tuple[str, int, int]
"""Its file, line and column."""


class _Class(NamedTuple):
    module: str
    fields: set[str]  # none unless it is a model with a generated constructor


def model_keywords(codebase: Codebase, paths: set[str]) -> set[Keyword]:
    """In these files, each field that is given to a Flask-SQLAlchemy model which declares it."""
    if not codebase.mentioning(b"flask_sqlalchemy"):
        return set()
    classes, found = _classes_by_name(codebase), set[Keyword]()
    for path in sorted(paths & codebase.facts.keys()):
        with suppress(SyntaxError, ValueError, RecursionError):
            found.update(_keywords_in(codebase, path, classes))
    return found


def _keywords_in(
    codebase: Codebase, path: str, classes: dict[str, list[_Class]]
) -> Iterator[Keyword]:
    lines = codebase.snapshot.files[path].lines()
    for call in ast.walk(parse_any_version("\n".join(lines))):
        if isinstance(call, ast.Call) and call.keywords:
            meant = _meant_by(ast.unparse(call.func), codebase, path, classes)
            for keyword in call.keywords if meant else ():
                if all(keyword.arg in cls.fields for cls in meant):
                    before = lines[keyword.lineno - 1].encode()[: keyword.col_offset]
                    yield path, keyword.lineno, len(before.decode(errors="replace")) + 1


def _meant_by(
    callee: str, codebase: Codebase, path: str, classes: dict[str, list[_Class]]
) -> list[_Class]:
    """A schema or a library's class may have a model's name."""
    first, name = callee.partition(".")[0], callee.rpartition(".")[2]
    sources = [codebase.index.key_of(path)]
    for item, module in codebase.imports_of(path):
        if first == (item.alias or item.name or item.module.partition(".")[0]):
            if module is None:
                return []
            sources.append(module)
            name = item.name if item.name and callee == first else name
    named = classes.get(name, [])
    near = [c for c in named if c.module in sources[callee != first :]]
    below = [c for c in named if c.module.startswith(tuple(f"{key}/" for key in sources[1:]))]
    return near or below or named


def _classes_by_name(codebase: Codebase) -> dict[str, list[_Class]]:
    places = [(p, c) for p, f in codebase.facts.items() for c in find_all(n.ClassDef, f.body)]
    nodes: dict[str, list[n.ClassDef]] = {}
    for _, node in places:
        nodes.setdefault(node.name, []).append(node)

    def bases(node: n.ClassDef) -> list[n.ClassDef]:
        return [found for base in node.bases for found in nodes.get(last_name(base), ())]

    classes: dict[str, list[_Class]] = {}
    for path, node in places:
        fields = _fields_of([*reachable([node], bases)])
        classes.setdefault(node.name, []).append(_Class(codebase.index.key_of(path), fields))
    return classes


def _fields_of(family: list[n.ClassDef]) -> set[str]:
    if not any(as_text(base).endswith("db.Model") for node in family for base in node.bases):
        return set()
    members = [member for node in family for member in node.body]
    if any(isinstance(m, n.FunctionDef) and m.name == "__init__" for m in members):
        return set()
    return {field for member in members for field in _names(member)}


def _names(member: n.Stmt) -> list[str]:
    """A decorated function may be a property with a setter, or a declared attribute."""
    if isinstance(member, n.FunctionDef):
        return [member.name] if member.decorators else []
    return [*map(last_name, member.targets)] if isinstance(member, n.Assign) else []
