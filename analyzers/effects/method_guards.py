"""The project's own decorators that let only some methods through, such as `@allow("POST")`."""

from ..evaluation.values import Decoration, Function, undecorated
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import walk
from ..routes.model import Route
from ..routes.views import listed_methods
from .body import UNSAFE


def turns_get_away(route: Route) -> bool:
    return any(_allows_only_writes(route, decoration) for decoration in route.view.decorations)


def _allows_only_writes(route: Route, decoration: Decoration) -> bool:
    m, given = route.machine, decoration.arguments
    factory = undecorated(m.read(decoration.callee))
    if not (given and given.positional and isinstance(factory, Function)):
        return False
    lists = [listed_methods(m, value) for value in given.positional]
    if not all(methods and {*methods} <= UNSAFE for methods in lists):
        return False
    own = {parameter.name for parameter in factory.node.parameters}
    nodes = [*walk(factory.node.body, nested=True)]
    if any(type(node) is n.Const and node.value in ("GET", "HEAD") for node in nodes):
        return False  # it may admit these beside the methods that it is given
    return any(type(node) is n.If and _refuses_the_others(node, own) for node in nodes)


def _refuses_the_others(node: n.If, parameters: set[str]) -> bool:
    """Whether a method that is not among a parameter's gets a 405."""
    test = node.test
    if type(test) is not n.Compare or test.op not in ("in", "not in"):
        return False
    if not (as_text(test.left).endswith("request.method") and as_text(test.right) in parameters):
        return False
    return any(
        (type(inner) is n.Const and inner.value == 405)
        or (type(inner) is n.Call and last_name(inner).endswith("NotAllowed"))
        for inner in walk(node.orelse if test.op == "in" else node.body)
    )
