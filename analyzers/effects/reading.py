"""Reading one summary: the calls that the flow analysis entered, and what it stored or opened."""

from ..evaluation.values import Class, Decorated, Object
from ..flow.summary import CallSite, Closure, Edge, Summary
from ..flow.typing_flows import resolved
from ..flow.values import NOTHING, Method, Shape
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from ..routes.registry import Link
from . import hooks
from .changes import is_loaded
from .index import is_a_placeholder, is_empty
from .libraries import CHANGES
from .outside import Outside
from .steps import Context, Steps, class_of, position_of, receiver_of


def steps_of(context: Context, summary: Summary) -> Steps:
    reader = Outside(context, summary)
    steps, node = reader.steps, summary.function.node
    for effect in context.own.of_function.get(node, ()):
        steps.act((effect,), (node.line, -1), f"{node.name} is declared to have this effect")
    for edge in summary.edges:
        _entered(reader, edge)
    for function, given, site in summary.unentered:
        callee = context.graph.summaries.unmarked(function, given + site.positional, site.named)
        steps.call(callee, position_of(site.node))
    for site in summary.outside:
        reader.read(site)
    for flow, line in summary.managers:
        cls = class_of(resolved(context.m, flow))
        for callee in context.methods(cls, hooks.ENTERS) if cls else ():
            steps.call(callee, (line, 0))
    for target, owner, line in summary.stores:
        if is_loaded(context, reader.origins, target.value, owner, target.name):
            steps.act((CHANGES,), (line, 0), f"sets {target.name} on a model that is committed")
    for loader in context.user_loaders if _names_the_user(context, summary) else ():
        steps.call(loader, (node.line, -1), "the current user is loaded by")
    return steps


def _names_the_user(context: Context, summary: Summary) -> bool:
    function = summary.function
    imported = context.index.library_imports(function.scope.module.path).get("current_user", "")
    return bool(hooks.ASKS_FOR_THE_USER.fullmatch(imported)) and any(
        name.id == "current_user" for name in find_all(n.Name, function.node.body)
    )


def _entered(reader: Outside, edge: Edge) -> None:
    callee, site, at = edge.callee, edge.site, position_of(edge.place)
    function, name = callee.function, callee.function.node.name
    if callee.is_outline and type(site.callee.ref) is not Closure:
        summaries = reader.context.graph.summaries
        callee = summaries.unmarked(function, edge.given + site.positional, site.named)
    reader.steps.call(callee, at)
    if function.node.decorators:
        _wrappers(reader, site)
    cls = class_of(site.receiver) or class_of(edge.given[0] if edge.given else None)
    if cls and function.owner and name != "__init__":
        must = is_a_placeholder(function)
        declared = _declared_class(reader, site) or (cls if must or is_empty(function) else None)
        is_a_call = bool(site.name)  # and not the reading of a property
        if declared and not reader.dispatch(declared, name, site) and must and is_a_call:
            method = f"{function.owner.node.name}.{name}"
            reader.steps.lose(method, at, f"no implementation of {method} was found")


def _declared_class(reader: Outside, site: CallSite) -> Class | None:
    """Of a receiver that may be an instance of any of its subclasses."""
    receiver, ref = receiver_of(site), (site.receiver or NOTHING).ref
    if receiver is None or type(ref) not in (Shape, Object) or last_name(receiver) == "self":
        return None
    if len(reader.index.defining(site.name)) < 2 or reader.origins.is_fresh(receiver):
        return None
    # A global may be set to another instance while the app runs.
    return class_of(site.receiver) if type(ref) is Shape else reader.origins.project_class(receiver)


def _wrappers(reader: Outside, site: CallSite) -> None:
    """The flow analysis looks through a helper's decorators, but they run too."""
    target, context = site.callee.ref, reader.context
    target = context.m.force(target.function) if type(target) is Method else target
    while type(target) is Decorated:
        decoration, target = target.decoration, target.inner
        link = Link("decorator", decoration.callee, decoration.place)
        for wrapper in context.graph.doors.code_of(link):
            reader.steps.call(wrapper, position_of(site.node), "passes through")
