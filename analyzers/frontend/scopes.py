"""Which declaration a name means."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from .script import Script, descendants, parts_of

FUNCTIONS = frozenset(
    {"arrow_function", "function_declaration", "function_expression", "method_definition"}
    | {"generator_function", "generator_function_declaration"}
)
CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
_NAMED = FUNCTIONS | CLASSES | {"enum_declaration"}
_BLOCKS = frozenset({"program", "statement_block", "for_statement", "switch_case"})
_SCOPES = FUNCTIONS | _BLOCKS | {"for_in_statement", "catch_clause"}


class Declaration(NamedTuple):
    name: Node
    value: Node | None  # none where only run time gives one
    keys: tuple[str, ...] | None = ()  # the way into the value, for a destructured name
    position: int = -1  # of a parameter, whose `value` is its function
    default: Node | None = None


class Scopes:
    def __init__(self, script: Script) -> None:
        self._script = script
        self._declared: dict[int, dict[str, Declaration]] = {}

    def find(self, name: str, node: Node) -> Declaration | None:
        for scope in (node, *self._script.ancestors(node)):
            if scope.type in _SCOPES:
                if scope.id not in self._declared:
                    self._declared[scope.id] = self._by_name(scope)
                if found := self._declared[scope.id].get(name):
                    return found
        return None

    def _by_name(self, scope: Node) -> dict[str, Declaration]:
        names: dict[str, Declaration] = {}
        for found in self._in_scope(scope):
            name = self._script.text_of(found.name)
            is_repeated = name in names and names[name].name != found.name
            names[name] = Declaration(found.name, None) if is_repeated else found
        return names

    def _in_scope(self, scope: Node) -> Iterator[Declaration]:
        field = scope.child_by_field_name
        if scope.type in _BLOCKS:
            for statement in scope.named_children:
                if statement.type != "variable_declaration":
                    yield from self.declared_by(statement)
        elif scope.type in FUNCTIONS:
            sole = field("parameter")
            for position, item in enumerate([sole] if sole else parts_of(field("parameters"))):
                default = item.child_by_field_name("value")
                for name, keys in self._names(item.child_by_field_name("pattern") or item, ()):
                    yield Declaration(name, scope, keys, position, default)
        else:
            for name, _ in self._names(field("left") or field("parameter"), None):
                yield Declaration(name, None)
        if (scope.type in FUNCTIONS or scope.type == "program") and b"var" in (scope.text or b""):
            for node in descendants(scope, FUNCTIONS):
                if node.type == "variable_declaration":
                    yield from self.declared_by(node)

    def declared_by(self, statement: Node) -> Iterator[Declaration]:
        if statement.type == "export_statement":
            statement = statement.child_by_field_name("declaration") or statement
        if statement.type in ("lexical_declaration", "variable_declaration"):
            for declarator in parts_of(statement):
                for name, keys in self._names(declarator.child_by_field_name("name"), ()):
                    yield Declaration(name, declarator.child_by_field_name("value"), keys)
        elif statement.type in _NAMED and (name := statement.child_by_field_name("name")):
            yield Declaration(name, statement)

    def _names(
        self, pattern: Node | None, keys: tuple[str, ...] | None
    ) -> Iterator[tuple[Node, tuple[str, ...] | None]]:
        if pattern is None:
            return
        if pattern.type == "identifier":
            yield pattern, keys
        elif pattern.type == "shorthand_property_identifier_pattern":
            yield pattern, None if keys is None else (*keys, self._script.text_of(pattern))
        elif pattern.type == "pair_pattern":
            inner = None if keys is None else (*keys, self._script.name_in(pattern, "key"))
            yield from self._names(pattern.child_by_field_name("value"), inner)
        elif pattern.type.endswith("assignment_pattern"):
            yield from self._names(pattern.child_by_field_name("left"), None)
        elif pattern.type.endswith("_pattern"):
            for part in parts_of(pattern):
                yield from self._names(part, keys if pattern.type == "object_pattern" else None)
