"""Where a request enters the project's code, and what it brings."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ..auth import called_function
from ..evaluation.classes import find_in_class, library_bases, project_bases
from ..evaluation.values import MISSING, Class, Function, Object, Value, library_key, undecorated
from ..python import nodes as n
from ..routes.matching import compiled
from ..routes.model import Route
from ..routes.patterns import SEGMENT
from ..routes.registry import Link, Passing
from ..routes.signature import Input
from ..routes.views import name_of, unwrap
from .secret_names import marks_of_name
from .summaries import Summaries
from .summary import Summary
from .typing_flows import lift, of_type, ruled_out_by
from .values import (
    DANGERS,
    FROM_CALLER,
    NOTHING,
    SCALAR,
    SECRET,
    THE_REQUEST,
    UNTRUSTED,
    Flow,
    Shape,
    shaped,
)

_REQUEST_NAMES = frozenset({"request", "req", "websocket", "socket", "connection"})
_GATE_METHODS = (
    "dispatch",
    "__call__",
    "process_request",
    "process_view",
    "authenticate",
    "authenticate_request",
    "has_permission",
)
_REDIRECT_HOOKS = frozenset({"get_success_url", "get_redirect_url"})
_NOT_HOOKS = frozenset({"__init__", "as_view"})


class Entry(NamedTuple):
    route: Route | None
    role: str  # `handler`, or the kind of the link
    summary: Summary
    link_name: str = ""
    ignores_result: bool = False  # only an exception from it can stop the request

    @property
    def redirects_to_result(self) -> bool:
        """Whether the framework takes what it returns for the URL of a redirect."""
        if self.role == "handler" and self.route:
            response_class = self.route.entry.options.get(None, "response_class")
            return library_key(response_class).endswith(".RedirectResponse")
        return self.role == "method" and self.summary.function.node.name in _REDIRECT_HOOKS

    @property
    def shares_a_loop(self) -> bool:
        """Flask gives each async view a loop of its own; Quart, with the same API, does not."""
        route = self.route
        if route is None or route.entry.framework.name != "flask":
            return route is not None
        facts = route.machine.codebase.facts
        files = (route.app.router.place.file, route.registration.file)
        imports = (item for file in files if file in facts for item in facts[file].imports)
        return any(item.module.startswith("quart") for item in imports)

    @property
    def runs_sync_in_thread(self) -> bool:
        """Whether a plain `def` in its place would be run off the event loop."""
        route = self.route
        return bool(route and route.method != "WS" and route.entry.framework.name != "litestar")


class Entries:
    def __init__(self, summaries: Summaries, routes: list[Route]) -> None:
        parts = {(part.name, part.regex) for route in routes for part in route.pattern if part.name}
        free = {name for name, regex in parts if _of_path_part(regex).marks & DANGERS}
        summaries.converted_parameters = {name for name, _ in parts} - free
        self._summaries = summaries
        self._m = summaries.m
        self._entered: dict[int, tuple[Value, list[Summary]]] = {}
        self._classes: set[Class] = set()
        self._providers: dict[tuple[Route, Function, tuple[int, ...]], Summary | None] = {}

    def of_route(self, route: Route) -> Iterator[Entry]:
        view = route.callable
        is_injected = route.entry.framework.passing is Passing.INJECTED
        for link in route.chain:
            if link.kind == "dependency":
                if summary := self._dependency(route, link.target):
                    is_used = any(
                        self._m.read(i.provider) is link.target and not i.name.startswith("_")
                        for i in route.signature.inputs
                    )
                    yield Entry(route, link.kind, summary, ignores_result=not is_used)
            else:
                yield from self.of_link(route, link)
        if view.function:
            own = self._injected if is_injected else self._by_keyword
            yield Entry(
                route,
                "handler",
                self._summaries.of(view.function, own(route, view.function, view.given)),
            )
        cls = route.view.target
        if isinstance(cls, Class) and cls not in self._classes:
            self._classes.add(cls)
            yield from self._hooks_of(route, cls)

    def pass_over(self, route: Route) -> None:
        """In place of `of_route`: what it would enter first is not left to a later route."""
        for link in route.chain:
            if link.kind != "dependency":
                target = self._m.read(link.target)
                self._entered.setdefault(_key_of(link, target), (target, []))
        if isinstance(route.view.target, Class):
            self._classes.add(route.view.target)

    def of_link(self, route: Route | None, link: Link) -> Iterator[Entry]:
        """Each link's code is entered once, by the first route that has it."""
        target = self._m.read(link.target)
        if (key := _key_of(link, target)) in self._entered:
            return
        entered: list[Summary] = []
        self._entered[key] = target, entered
        for function in self._functions_of(link, target):
            arguments = tuple(_of_link(link, function, p.name) for p in function.node.parameters)
            summary, name = (
                self._summaries.of(function, arguments),
                name_of(target).rpartition(".")[2],
            )
            raises_to_refuse = link.kind == "guard" and any(
                p.name == "connection" for p in function.node.parameters
            )
            entered.append(summary)
            yield Entry(route, link.kind, summary, name, raises_to_refuse)

    def code_of(self, link: Link) -> list[Summary]:
        """What runs for a link that is not a dependency, whichever route entered it first."""
        fresh = [entry.summary for entry in self.of_link(None, link)]
        return fresh or self._entered[_key_of(link, self._m.read(link.target))][1]

    def hook(self, route: Route, function: Function, cls: Class) -> Summary:
        """A method that a library's base class calls."""
        return self._summaries.of(function, self._by_keyword(route, function, [cls], is_hook=True))

    def _functions_of(self, link: Link, target: Value) -> list[Function]:
        m = self._m
        if link.arguments and link.arguments.has("dispatch"):
            target = link.arguments.get(None, "dispatch")
        if library_key(target) == "litestar.DefineMiddleware":
            target = target.arguments.get(0)
        cls = target.maker if isinstance(target, Object) else target
        if isinstance(cls, Class):
            found = (
                called_function(m, find_in_class(m, cls, name))
                for name in _GATE_METHODS
                if find_in_class(m, cls, name) is not MISSING
            )
            return [function for function in found if function]
        function = called_function(m, target)
        if function is None:
            return []
        # A decorator's work, and a middleware factory's, is in its innermost function.
        nested = [*_innermost(function)] if link.kind in ("decorator", "middleware") else []
        return (
            nested
            if nested and (link.kind == "decorator" or len(function.node.parameters) == 1)
            else [function]
        )

    def _hooks_of(self, route: Route, cls: Class) -> Iterator[Entry]:
        """A library's base class may call any method of a view."""
        m = self._m
        if not library_bases(m, cls):
            return
        for base in project_bases(m, cls):
            for node in base.node.body:
                if (
                    isinstance(node, n.FunctionDef)
                    and node.name not in _NOT_HOOKS
                    and not node.decorators
                ):
                    function = undecorated(m.force(find_in_class(m, cls, node.name)))
                    if isinstance(function, Function) and (base is cls or function.owner is base):
                        summary = self.hook(route, function, function.owner or cls)
                        yield Entry(route, "method", summary)

    def _by_keyword(
        self, route: Route, function: Function, given: list[Value], is_hook: bool = False
    ) -> tuple[Flow, ...]:
        """For frameworks that pass the request, or nothing, and the path's parameters."""
        path = {part.name: _of_path_part(part.regex) for part in route.pattern if part.name}
        flows: list[Flow] = []
        for at, parameter in enumerate(function.node.parameters):
            if at < len(given):
                flows.append(self._receiver(given[at], path))
            elif parameter.kind is n.ParameterKind.KWARGS:
                flows.append(NOTHING if is_hook else shaped("dict", [*path.items()]))
            elif parameter.name == "request" or (
                at == len(given) and route.entry.framework.takes_request and not is_hook
            ):
                flows.append(Flow(THE_REQUEST))
            else:
                flows.append(NOTHING if is_hook else path.get(parameter.name, NOTHING))
        return tuple(flows)

    def _receiver(self, value: Value, path: dict[str, Flow]) -> Flow:
        if not isinstance(value, Class):
            return lift(self._m, value)
        marked = [(name, flow) for name, flow in path.items() if flow.marks & DANGERS]
        return shaped("instance", [("kwargs", shaped("dict", marked))] if marked else [], value)

    def _injected(self, route: Route, function: Function, given: list[Value]) -> tuple[Flow, ...]:
        inputs = {item.name: item for item in route.signature.inputs if item.owner is function}
        flows: list[Flow] = []
        for at, parameter in enumerate(function.node.parameters):
            if at < len(given):
                flows.append(self._receiver(given[at], {}))
            elif parameter.name in inputs:
                flows.append(self._of_input(route, inputs[parameter.name]))
            elif parameter.name in _REQUEST_NAMES:
                flows.append(Flow(THE_REQUEST))
            else:  # a model that stands for several parameters
                kind = (
                    self._m.annotation(parameter.annotation, function.scope)
                    if parameter.annotation
                    else None
                )
                flows.append(of_type(self._m, kind, UNTRUSTED) if kind else NOTHING)
        return tuple(flows)

    def _of_input(self, route: Route, item: Input) -> Flow:
        m = self._m
        if item.source == "context":
            if item.name in _REQUEST_NAMES:
                return Flow(THE_REQUEST)
            return (
                FROM_CALLER
                if item.name in ("headers", "cookies", "query", "body")
                else of_type(m, item.type)
            )
        if item.source == "dependency":
            return self._provided(route, item)
        parts = (
            part.regex
            for part in route.pattern
            if part.name == item.alias and item.source == "path"
        )
        marks = _of_path_part(next(parts, SEGMENT)).marks & ~ruled_out_by(item.options)
        flow = of_type(m, item.type, marks)
        return Flow(flow.ref, flow.marks | marks_of_name(item.alias)) if flow.ref is None else flow

    def _provided(self, route: Route, item: Input) -> Flow:
        m, provider = self._m, self._m.read(item.provider)
        if library_key(provider).startswith("fastapi."):  # a security scheme, or a login form
            flow = of_type(m, item.type, UNTRUSTED)
            return (
                flow if flow.ref else Flow(None, UNTRUSTED | SECRET * isinstance(provider, Object))
            )
        summary = self._dependency(route, provider)
        if isinstance(provider, Class):
            if summary is None:
                return of_type(m, provider, UNTRUSTED)
            return shaped("instance", [*summary.own_fields.items()], provider)
        result = summary.result if summary else NOTHING
        declared = of_type(m, item.type)
        is_vague = result.ref is None or (
            declared.ref is not None and not result.marks and type(result.ref) is not Shape
        )
        return Flow(declared.ref, result.marks) if is_vague and declared != SCALAR else result

    def _dependency(self, route: Route, provider: Value) -> Summary | None:
        m = self._m
        view = unwrap(m, provider)
        function, given = view.function, view.given
        if isinstance(view.target, Class):
            initializer = undecorated(m.force(find_in_class(m, view.target, "__init__")))
            function, given = (
                (initializer if isinstance(initializer, Function) else None),
                [view.target],
            )
        if function is None:
            return None
        key = route, function, tuple(map(id, given))
        if key not in self._providers:
            self._providers[key] = None  # for one that depends on itself
            arguments = self._injected(route, function, given)
            self._providers[key] = self._summaries.of(function, arguments)
        return self._providers[key]


def _key_of(link: Link, target: Value) -> int:
    return id(link.arguments if link.arguments and link.arguments.has("dispatch") else target)


def _of_link(link: Link, function: Function, parameter: str) -> Flow:
    if parameter in _REQUEST_NAMES:
        return Flow(THE_REQUEST)
    if parameter == "self" and function.owner:
        return Flow(Shape("instance", cls=function.owner))
    is_credential = parameter in ("token", "key", "password") and link.kind == "guard"
    return Flow(None, UNTRUSTED | SECRET) if is_credential else NOTHING


def _innermost(function: Function) -> Iterator[Function]:
    for node in function.node.body:
        if isinstance(node, n.FunctionDef):
            inner = Function(node, function.scope)
            yield from [*_innermost(inner)] or [inner]


@lru_cache(maxsize=256)
def _of_path_part(regex: str) -> Flow:
    """A converter that admits no quote and no dot leaves nothing to fear."""
    pattern = compiled(regex)
    is_free = pattern is None or any(pattern.fullmatch(probe) for probe in ("a'b", "a.b"))
    return FROM_CALLER if is_free else FROM_CALLER.without(DANGERS)
