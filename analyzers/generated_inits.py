"""Constructors that a library makes at run time, and whose keywords pyright therefore refuses."""

from ..core.walks import reachable
from .python import nodes as n
from .python.codebase import Codebase
from .python.text import as_text, last_name
from .python.walk import find_all, walk

Keyword = tuple[str, int, int, str]
"""A file, the first and last line of a call in it, and the keyword's name."""


def model_keywords(codebase: Codebase, paths: set[str]) -> list[Keyword]:
    """In these files, each field that is given to a Flask-SQLAlchemy model which declares it."""
    fields = _fields_by_model(codebase) if codebase.mentioning(b"flask_sqlalchemy") else {}
    return [
        (path, call.line, _last_line(call), name)
        for path in sorted(paths & codebase.facts.keys() if fields else ())
        for call in find_all(n.Call, codebase.facts[path].body, nested=True)
        for name, _ in call.keywords
        if name and name in fields.get(last_name(call.func), ())
    ]


def _last_line(call: n.Call) -> int:
    """A constant has no place, so each keyword may take a line more."""
    return max(getattr(node, "line", 0) for node in walk([call])) + len(call.keywords)


def _fields_by_model(codebase: Codebase) -> dict[str, set[str]]:
    classes: dict[str, list[n.ClassDef]] = {}
    for facts in codebase.facts.values():
        for node in find_all(n.ClassDef, facts.body):
            classes.setdefault(node.name, []).append(node)

    def bases(node: n.ClassDef) -> list[n.ClassDef]:
        return [found for base in node.bases for found in classes.get(last_name(base), ())]

    fields: dict[str, set[str]] = {}
    for name, nodes in classes.items():
        family = [*reachable(nodes, bases)]
        if any(as_text(base).endswith("db.Model") for node in family for base in node.bases):
            members = [member for node in family for member in node.body]
            if not any(isinstance(m, n.FunctionDef) and m.name == "__init__" for m in members):
                fields[name] = {field for member in members for field in _names(member)}
    return fields


def _names(member: n.Stmt) -> list[str]:
    """A decorated function may be a property with a setter, or a declared attribute."""
    if isinstance(member, n.FunctionDef):
        return [member.name] if member.decorators else []
    return [*map(last_name, member.targets)] if isinstance(member, n.Assign) else []
