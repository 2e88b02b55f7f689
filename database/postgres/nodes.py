"""The notation in which Postgres prints its trees."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(r"[(){}]|(?:\\.|[^ \n\t(){}\\])+", re.DOTALL)


class NotUnderstood(Exception):
    pass


@dataclass(eq=False)
class Node:
    kind: str
    fields: dict[str, list["str | Node"]]

    def atoms(self, name: str) -> list[str]:
        return [item for item in self.fields.get(name, ()) if isinstance(item, str)]

    def children(self, name: str) -> list["Node"]:
        return [item for item in self.fields.get(name, ()) if isinstance(item, Node)]

    def atom(self, name: str) -> str:
        if len(found := self.atoms(name)) != 1:
            raise NotUnderstood(f"{self.kind} has no {name}")
        return found[0]

    def numbers(self, name: str) -> set[int]:
        return {int(atom) for atom in self.atoms(name) if atom.isdigit()}


def parse(text: str) -> Node:
    """Lists are flattened into their field. A value may look like a field's name."""
    root = Node("", {"": []})
    node, values, depth = root, root.fields[""], 0
    outer: list[tuple[Node, list[str | Node], int]] = []
    awaits_value = False
    tokens = iter(_TOKEN.findall(text))
    for token in tokens:
        is_field = token[0] == ":" and not awaits_value and not depth
        awaits_value = is_field
        if is_field:
            if token in node.fields:
                raise NotUnderstood(f"{node.kind} has {token} twice")
            values = node.fields[token] = []
        elif token == "{":
            child = Node(next(tokens, ""), {})
            values.append(child)
            outer.append((node, values, depth))
            node, values, depth = child, [], 0
        elif token == "}":
            if depth or not outer:
                raise NotUnderstood("its brackets do not match")
            node, values, depth = outer.pop()
        elif token in "()":
            depth += 1 if token == "(" else -1
        else:
            values.append(token)
    if outer or depth or not root.children(""):
        raise NotUnderstood("it is incomplete")
    return root
