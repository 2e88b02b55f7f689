"""A function's parameters as a JSON schema, read from its source. What is not known stays open."""

import ast
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..analyzers.python.modules import TOP, ModuleIndex
from ..analyzers.python.newer_syntax import parse_any_version
from ..core.files import read_source

Schema = dict[str, Any]
Function = ast.FunctionDef | ast.AsyncFunctionDef

_DEEPEST = 6
_PLAIN: dict[str, Schema] = {
    "str": {"type": "string"},
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "None": {"type": "null"},
    "Path": {"type": "string"},
    "Decimal": {"type": "string"},
    "UUID": {"type": "string", "format": "uuid"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
}
_ARRAYS = ("list", "set", "frozenset", "tuple", "sequence", "iterable", "collection")
_WRAPPERS = ("Annotated", "Required", "NotRequired")


class Definition(NamedTuple):
    key: str  # of its module
    node: ast.AST


class Definitions:
    def __init__(self, root: Path, index: ModuleIndex) -> None:
        self._root = root
        self._index = index
        self._bodies: dict[str, list[ast.stmt]] = {}

    def find(self, key: str | None, name: str, depth: int = 0) -> Definition | None:
        """Through the project's `from` imports. Raises SyntaxError."""
        if key is None or key not in self._index.files or depth > _DEEPEST:
            return None
        for node in reversed(self._body(key)):
            if isinstance(node, Function | ast.ClassDef) and node.name == name:
                return Definition(key, node)
            if isinstance(node, ast.Assign) and _name(node.targets[0]) == name:
                return Definition(key, node.value)
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                if (alias.asname or alias.name) == name and isinstance(node, ast.ImportFrom):
                    return self.find(self._source_of(node, key), alias.name, depth + 1)
        return None

    def _body(self, key: str) -> list[ast.stmt]:
        if key not in self._bodies:
            path = self._index.files[key]
            lines = read_source(str(self._root / path), path).lines()
            self._bodies[key] = parse_any_version("\n".join(lines)).body
        return self._bodies[key]

    def _source_of(self, statement: ast.ImportFrom, key: str) -> str | None:
        if not statement.level:
            return self._index.resolve(statement.module or "", key)
        parts = self._index.folder_of(key).split("/")
        above = parts[: len(parts) - statement.level + 1] or [TOP]
        return "/".join([*above, *filter(None, (statement.module or "").split("."))])

    def parameters(self, key: str, function: Function) -> Schema:
        given = function.args
        ordered = [*given.posonlyargs, *given.args]
        defaults = [*[None] * (len(ordered) - len(given.defaults)), *given.defaults]
        pairs = zip([*ordered, *given.kwonlyargs], [*defaults, *given.kw_defaults], strict=True)
        members = {p.arg: (self._member(key, p.annotation, d, 0), d is None) for p, d in pairs}
        return _object(members) | {"additionalProperties": given.kwarg is not None}

    def _member(
        self, key: str, kind: ast.AST | None, default: ast.AST | None, depth: int
    ) -> Schema:
        schema = self._schema(key, kind, depth)
        if not isinstance(default, ast.Constant):
            return schema
        if default.value is None:
            return _either([schema, _PLAIN["None"]])
        # Not a text: it may be a secret.
        is_shown = isinstance(default.value, int | float)
        return schema | {"default": default.value} if is_shown else schema

    def _schema(self, key: str, node: ast.AST | None, depth: int) -> Schema:
        if node is None or depth > _DEEPEST:
            return {}
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with suppress(SyntaxError, ValueError):
                return self._schema(key, ast.parse(node.value, mode="eval").body, depth + 1)
        if isinstance(node, ast.BinOp):
            return _either([self._schema(key, side, depth) for side in (node.left, node.right)])
        if isinstance(node, ast.ClassDef):
            return self._class(key, node, depth)
        name, inner = _name(node), list[ast.expr]()
        if isinstance(node, ast.Subscript):
            inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if name == "Literal":
            return _choices(inner)
        parts = [
            self._schema(key, part, depth) for part in inner[: 1 if name in _WRAPPERS else None]
        ]
        if name in _WRAPPERS and parts:
            notes = [n.value for n in inner[1:] if isinstance(n, ast.Constant)]
            return parts[0] | ({"description": str(notes[0])} if notes else {})
        if name in ("Union", "Optional"):
            return _either(parts + [_PLAIN["None"]] * (name == "Optional"))
        if isinstance(node, ast.Name) and (found := self.find(key, name)):
            return self._schema(*found, depth + 1)
        if name.lower() in _ARRAYS:
            is_even = len(parts) == 1 or (len(parts) == 2 and _name(inner[1]) == "Ellipsis")
            return {"type": "array"} | ({"items": parts[0]} if is_even else {})
        if name.lower() in ("dict", "mapping"):
            return {"type": "object"} | ({"additionalProperties": parts[-1]} if parts else {})
        return _PLAIN.get(name, {})

    def _class(self, key: str, node: ast.ClassDef, depth: int) -> Schema:
        """The class itself has the last word, so this asks less of a value than it may."""
        if any(_name(base).endswith("Enum") for base in node.bases):
            return _choices([s.value for s in node.body if isinstance(s, ast.Assign)])
        members: dict[str, tuple[Schema, bool]] = {}
        for base in (self._schema(key, base, depth + 1) for base in node.bases):
            inherited: Schema = base.get("properties", {})
            members |= {n: (part, n in base["required"]) for n, part in inherited.items()}
        for field in node.body:
            if isinstance(field, ast.AnnAssign) and _name(field.annotation) != "ClassVar":
                is_needed = not (field.value or node.keywords)
                members[_name(field.target)] = (
                    self._member(key, field.annotation, field.value, depth + 1),
                    is_needed and _name(field.annotation) != "NotRequired",
                )
        return _object(members) if members else {}


def _name(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript):
        return _name(node.value)
    if isinstance(node, ast.Constant):
        return str(node.value)
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _object(members: dict[str, tuple[Schema, bool]]) -> Schema:
    return {
        "type": "object",
        "properties": {name: schema for name, (schema, _) in members.items()},
        "required": [name for name, (_, is_needed) in members.items() if is_needed],
    }


def _either(choices: list[Schema]) -> Schema:
    flat: list[Schema] = []
    for choice in (inner for outer in choices for inner in outer.get("anyOf", [outer])):
        flat += [choice] * (choice not in flat)
    return {"anyOf": flat} if flat and all(flat) else {}


def _choices(nodes: list[ast.expr]) -> Schema:
    values = [n.value for n in nodes if isinstance(n, ast.Constant)]
    are_plain = all(isinstance(value, str | int | None) for value in values)
    return {"enum": values} if values and are_plain and len(values) == len(nodes) else {}
