"""How a script uses what it imports."""

import re

from tree_sitter import Node

from .script import TYPE_SYNTAX, Script, descendants, parts_of

_VALUES = ("identifier", "shorthand_property_identifier")


def is_used_as_type(script: Script, clause: Node) -> bool:
    """Whether the names of an import stand in types, and nowhere else."""
    names = {
        script.text_of(parts_of(node)[-1] if node.type == "import_specifier" else node)
        for node in descendants(clause, frozenset({"import_specifier"}))
        if node.type in ("identifier", "import_specifier")
    }
    as_values, as_types = set(re.findall(r"\w+", script.markup)), set[str]()
    for node in descendants(script.root, TYPE_SYNTAX | {"import_statement"}):
        if node.type == "decorator":  # its compiler may emit annotations as values
            return False
        if node.type in _VALUES:
            as_values.add(script.text_of(node))
        elif node.type in TYPE_SYNTAX or node.type == "type_identifier":
            as_types.update(re.findall(r"[\w$]+", script.text_of(node)))
    return names.isdisjoint(as_values) and not names.isdisjoint(as_types)
