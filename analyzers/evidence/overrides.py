"""Code elsewhere that undoes a guard: a subclass's method, or a dependency override."""

from itertools import filterfalse

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..evaluation.classes import project_bases
from ..evaluation.definitions import class_decorations
from ..evaluation.machine import Machine
from ..evaluation.values import Class, Value, library_key, undecorated
from ..flow.options import functions_in, value_of
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all, walk
from ..routes.model import Route

_OVERRIDES = "dependency_overrides"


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


def lost_decorators(route: Route) -> set[Place]:
    """Each `method_decorator` on a base class whose method a subclass replaces."""
    m, cls = route.machine, route.view.target
    bases = project_bases(m, cls) if isinstance(cls, Class) else []
    return {
        decoration.place
        for at, base in enumerate(bases)
        for decoration in (class_decorations(m, base) if at else ())
        if decoration.arguments and library_key(decoration.callee) == "django.method_decorator"
        if not all(
            map(calls_inherited, own_methods(bases[:at], decoration.arguments.get(1, "name")))
        )
    }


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
