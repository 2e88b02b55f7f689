"""Dependencies that the app itself replaces."""

from itertools import filterfalse

from ...core.files import is_test_file
from ..evaluation.machine import Machine
from ..evaluation.values import Value, undecorated
from ..flow.options import functions_in, value_of
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import walk

_OVERRIDES = "dependency_overrides"


def is_overridden(m: Machine, provider: Value) -> bool:
    """Whether the app's own code, not a test, may put another dependency in its place."""
    if _OVERRIDES not in m.shared:
        m.shared[_OVERRIDES] = [
            undecorated(m.read(value_of(m, key, function.scope)))
            for path in filterfalse(is_test_file, m.codebase.mentioning(_OVERRIDES.encode()))
            for function in functions_in(m, path)
            for node in walk(function.node.body)
            for key in _override_keys(node)
        ]
    return any(undecorated(provider) is replaced for replaced in m.shared[_OVERRIDES])


def _override_keys(node: object) -> list[n.Expr]:
    match node:
        case n.Assign([n.Subscript(owner, key)]) if last_name(owner) == _OVERRIDES:
            return [key]
        case n.Assign([owner], n.Mapping(pairs)) | n.Call(
            n.Attr(owner, "update"), [n.Mapping(pairs)]
        ) if last_name(owner) == _OVERRIDES:
            return [key for key, _ in pairs if key]
        case _:
            return []
