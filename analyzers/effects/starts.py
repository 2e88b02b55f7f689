"""Where each route's requests enter the project's code, and what libraries do for them."""

from ...core.diagnostics import Place
from ..evaluation.values import Class, External, Object
from ..flow.summary import Summary
from ..routes.model import Route
from ..routes.registry import Link
from ..routes.views import name_of
from . import hooks
from .method_guards import turns_get_away
from .steps import Context, Steps, position_of, short_call

UNSAFE_ONLY = -1
"""As the column of what a library's handler does for a POST, and not for a GET."""


class Starts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._entered: dict[Route, list[Summary]] = {}
        self._links: dict[object, Steps] = {}
        for entry in context.graph.entries:
            if entry.route and entry.role in ("handler", "dependency"):
                entered = self._entered.setdefault(entry.route, [])
                entered.insert(0 if entry.role == "handler" else len(entered), entry.summary)

    def of(self, route: Route) -> list[Summary | Steps]:
        """The handler comes first, so that a chain starts there if it can."""
        entered = self._entered.get(route, [])
        view = [] if route.callable.function else [self._library_handler(route)]
        cls = route.view.target
        around = self._context.methods(cls, hooks.AROUND_A_HANDLER) if type(cls) is Class else []
        links = (self._of_link(link) for link in route.chain)
        return [*view, *entered, *around, *links]

    def of_a_get(self, route: Route) -> list[Summary | Steps]:
        if turns_get_away(route):
            return [self._of_link(link) for link in route.chain]
        return self.of(route)

    def _library_handler(self, route: Route) -> Steps:
        target, member = route.view.target, route.operation.member
        place: Place = target.place if isinstance(target, Class) else route.registration
        steps, is_known = Steps(place.file, library=route.handler), True
        verbs = ["get", "post"] if route.method == "*" else [route.method.lower()]
        for name in [member] if member else verbs:
            at = place.line, (UNSAFE_ONLY if name == "post" else place.column)
            if isinstance(target, Class):
                is_known &= self._context.inherited(steps, target, name, at)
            else:
                view = name_of(target)
                found = self._context.does(f"{view}().{name}") or self._context.does(view)
                steps.act(found or (), at, f"{view} is the handler")
                is_known &= found is not None
        if not is_known:
            message = f"the handler, {route.handler}, was not followed"
            steps.lose(route.handler, position_of(place), message)
        return steps

    def _of_link(self, link: Link) -> Steps:
        context, place = self._context, link.place
        target = context.m.read(link.target)
        key = link.kind, place, id(target)
        if key not in self._links:
            steps = self._links[key] = Steps(place.file, library=name_of(target))
            at, made = position_of(place), target.maker if isinstance(target, Object) else target
            code = [] if link.kind in ("dependency", "mixin") else context.graph.doors.code_of(link)
            if isinstance(made, Class) and link.kind in ("middleware", "guard"):
                code = code + context.methods(made, hooks.OF_A_LINK)
            if isinstance(made, External) and hooks.ASKS_FOR_THE_USER.fullmatch(made.name):
                code = context.user_loaders
            for summary in code:
                steps.call(summary, at, f"the {link.kind} runs")
            if isinstance(made, External) and not code:
                name, found = short_call(made.name), context.does(made.name)
                if found is None:
                    steps.lose(name, at, f"the {link.kind} {name} was not followed")
                steps.act(found or (), at, f"passes through {name}")
        return self._links[key]
