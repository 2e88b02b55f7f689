"""Following the SQL of a call back through local variables, to the expressions that build it."""

import ast
from typing import NamedTuple

from .imports import imported_name
from .source import Function, Source, Unmendable, last_name, names_in, require, sole

_LOGGING = frozenset({"print", "debug", "info", "warning", "error", "exception", "log"})
_LOOPS = ast.For | ast.AsyncFor | ast.While
Assignment = ast.Assign | ast.AnnAssign | ast.AugAssign


class Part(NamedTuple):
    node: ast.expr
    statement: Assignment | None  # None where it is written in the call
    is_whole: bool  # false for what is appended


class Trace:
    def __init__(self, source: Source, call: ast.Call) -> None:
        self.source = source
        self.call = call
        self.function = source.scope_of(call)
        self._followed: set[ast.Name] = set()
        self.parts = self._follow(call.args[0], None)
        # Whatever else runs or returns the SQL would get placeholders with no values.
        variables = {name.id for name in self._followed}
        for node in ast.walk(self.function):
            if isinstance(node, ast.Name) and node.id in variables and node not in self._followed:
                require(isinstance(node.ctx, ast.Store) or self._is_logged(node))

    def bindings(self, name: str) -> list[ast.AST]:
        return self.source.bindings_by_scope.get((self.function, name), [])

    def values_of(self, name: str) -> list[ast.expr]:
        statements = (self.source.parents[node] for node in self.bindings(name))
        return [s.value for s in statements if isinstance(s, Assignment) and s.value]

    def derived_from(self, names: set[str]) -> set[str]:
        """The names, and the local variables that are computed from them."""
        local = {name: names_in(*self.values_of(name)) for name in names_in(self.function)}
        while more := {name for name, reads in local.items() if reads & names} - names:
            names = names | more
        return names

    def constant(self, name: str) -> str | None:
        found = self.bindings(name) or self.source.bindings.get(name, [])
        return self.source.constant(found, self.function, self.source.tree)

    def annotation(self, node: ast.expr) -> str:
        """The name of a parameter's type, or of the call that an expression is."""
        found = self.bindings(node.id) if isinstance(node, ast.Name) else []
        if len(found) == 1 and isinstance(found[0], ast.arg) and found[0].annotation:
            return last_name(found[0].annotation)
        return last_name(node) if isinstance(node, ast.Call) else ""

    def loops_around(self, node: ast.AST) -> list[ast.stmt]:
        return [outer for outer in self.source.ancestors(node) if isinstance(outer, _LOOPS)]

    def is_straight(self, names: set[str]) -> bool:
        """Whether each part runs once before the call, and the names still mean the same there."""
        source = self.source
        statements = [part.statement for part in self.parts if part.statement]
        if not statements:
            return True
        block = source.parents[statements[0]]
        lineage = [*source.ancestors(self.call)]
        branches: list[list[ast.stmt]] = [getattr(block, f, []) for f in ("body", "orelse")]
        branch = next((branch for branch in branches if statements[0] in branch), branches[0])
        loops = [
            loop
            for loop in self.loops_around(self.call)
            if loop not in self.loops_around(statements[0])
        ]
        end = max(map(source.end, [self.call, *loops]))
        stores = (n for name in names for n in self.bindings(name) if isinstance(n, ast.Name))
        return (
            sum(part.is_whole for part in self.parts) == 1
            and all(statement in branch for statement in statements)
            and any(outer in branch for outer in lineage)
            and not any(source.end(statements[0]) < source.start(node) < end for node in stores)
        )

    def _follow(self, node: ast.expr, statement: Assignment | None) -> list[Part]:
        match node:
            case ast.Call(ast.Attribute(inner, "bindparams" | "columns" | "execution_options")):
                return self._follow(inner, statement)
            case ast.Call(func, [inner], []) if self._is_text(func):
                return self._follow(inner, statement)
            case ast.Name(name) if isinstance(self.function, Function) and self.bindings(name):
                return self._variable(node)
            case _:
                return [Part(node, statement, is_whole=True)]

    def _variable(self, use: ast.Name) -> list[Part]:
        self._followed.add(use)
        parts: list[Part] = []
        statements = [self._assignment(target) for target in self.bindings(use.id)]
        for statement, value in sorted(statements, key=lambda pair: self.source.start(pair[0])):
            require(self.source.end(statement) <= self.source.start(use))
            match value:
                case ast.Call(func, [ast.Name(use.id) as same], []) if self._is_text(func):
                    self._followed.add(same)  # `sql = text(sql)`
                    continue
                case _:
                    require(use.id not in names_in(value))
            if isinstance(statement, ast.AugAssign):
                require(parts and isinstance(statement.op, ast.Add))
                parts.append(Part(value, statement, is_whole=False))
            else:
                parts += self._follow(value, statement)
        return parts

    def _assignment(self, target: ast.AST) -> tuple[Assignment, ast.expr]:
        statement = self.source.parents[target]
        if not isinstance(statement, Assignment) or statement.value is None:
            raise Unmendable
        if isinstance(statement, ast.Assign):
            sole(statement.targets)
        return statement, statement.value

    def _is_text(self, func: ast.expr) -> bool:
        name = imported_name(self.source, func) or last_name(func)
        return name.rpartition(".")[2] in ("text", "dedent")

    def _is_logged(self, node: ast.Name) -> bool:
        calls = (outer for outer in self.source.ancestors(node) if isinstance(outer, ast.Call))
        return last_name(next(calls, ast.Constant(None))) in _LOGGING
