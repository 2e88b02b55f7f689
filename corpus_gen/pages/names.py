"""What one statement of a snippet reads, binds and imports."""

import ast
from dataclasses import dataclass, field

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


@dataclass
class Names:
    """Inner scopes are not told apart: pyright has the last word."""

    node: ast.stmt
    needed: set[str] = field(default_factory=set[str])
    bound: set[str] = field(default_factory=set[str])
    """For the statements after it."""
    modules: list[str] = field(default_factory=list[str])
    """With the names taken from them; a relative one starts with a dot."""
    calls: bool = False
    awaits: bool = False
    """Outside a function, as one may at a prompt."""

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)


def names_in(statement: ast.stmt) -> Names:
    names = Names(statement)
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            (names.needed if isinstance(node.ctx, ast.Load) else names.bound).add(node.id)
        elif isinstance(node, ast.Call):
            names.calls = True
        elif isinstance(node, ast.arg):
            names.bound.add(node.arg)
        elif isinstance(node, ast.alias):
            names.bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Import):
            names.modules += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * bool(node.level) + (f"{node.module}." if node.module else "")
            names.modules += (module + alias.name for alias in node.names)
        elif isinstance(node, ast.Await | ast.AsyncWith | ast.AsyncFor):
            names.awaits = not names.is_definition
        elif isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
            names.bound.add(name)
    # `app = wrap(app)` needs the earlier one.
    names.needed -= names.bound - {
        target.id for target in getattr(statement, "targets", ()) if isinstance(target, ast.Name)
    }
    if isinstance(statement, _DEFINITIONS):
        names.bound = {statement.name}
    return names
