"""Whether a subclass's method still runs the one that it overrides."""

from ..evaluation.values import Class
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all


def own_methods(classes: list[Class], name: str) -> list[n.FunctionDef]:
    nodes = (node for cls in classes for node in cls.node.body)
    return [node for node in nodes if isinstance(node, n.FunctionDef) and node.name == name]


def calls_inherited(method: n.FunctionDef) -> bool:
    """Whether it runs the method that it overrides, before any way out."""
    for node in method.body:
        is_plain = isinstance(node, n.Evaluate | n.Assign | n.Return)
        if is_plain and method.name in map(last_name, find_all(n.Call, [node])):
            return True
        if any(find_all(n.Return, [node])):
            return False
    return False
