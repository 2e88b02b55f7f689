"""Dependencies as gates: one admits a request by returning."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ...core.diagnostics import Place
from ..evaluation.arguments import Arguments
from ..evaluation.classes import library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import NOWHERE, Class, Either, Function, Object, Value
from ..python import nodes as n
from ..python.walk import find_all
from ..routes.model import Route
from ..routes.registry import Link, Passing
from ..routes.signature import Input
from ..routes.views import name_of, unwrap
from .libraries import dependency_kinds
from .overrides import is_overridden
from .probe import calls, request
from .probe.inherited import is_scheme
from .probe.values import OPEN, UNKNOWN, Absent, Part, Stop, is_concrete, is_tuple, lifted
from .probe.walk import Walk
from .verdicts import Gate, admit

Scopes = tuple[Value, ...]
_PARTS = {"header": Part.HEADERS, "cookie": Part.COOKIES, "query": Part.QUERY, "form": Part.FORM}
_CONTEXT = {"headers": Part.HEADERS, "cookies": Part.COOKIES}
_REQUEST_TYPES = ("Request", "HTTPConnection", "WebSocket", "ASGIConnection")
_DEEPEST = 12


def root_dependencies(route: Route, outer: list[Link]) -> Iterator[tuple[Value, Place, Scopes]]:
    """Those that the route itself asks for, each with where it does."""
    m = route.machine
    if route.entry.framework.passing is not Passing.INJECTED:
        return
    for link in outer:
        marker = m.read(link.target)
        if link.kind == "dependency" and not link.provides and isinstance(marker, Object):
            provider = marker.arguments.get(0, "dependency")
            if not _is_bare_scheme(provider):
                yield provider, link.place, _scopes(m, marker)
    for item in _inputs_of(route, route.callable.target):
        provider = m.read(item.provider)
        if item.source == "dependency" and not _is_idle_scheme(item, provider):
            yield provider, route.handler_place or route.registration, _scopes(m, item.options)


def _scopes(m: Machine, marker: Object | None) -> Scopes:
    """Those of `Security(provider, scopes=[...])`, which reach every dependency below it."""
    given = lifted(m, marker.arguments.raw(None, "scopes")) if marker else None
    return given if is_tuple(given) and is_concrete(given) else ()


def within(route: Route, provider: Value, depth: int = _DEEPEST) -> Iterator[Value]:
    """The dependency, and all that it depends on."""
    yield provider
    for item in _inputs_of(route, _owner(route, provider)) if depth else ():
        if item.source == "dependency":
            yield from within(route, route.machine.read(item.provider), depth - 1)


def dependency_gate(route: Route, provider: Value, place: Place, scopes: Scopes) -> Gate:
    # Litestar finds a dependency's own dependencies by name, so they may differ by route.
    is_by_name = route.entry.framework.name == "litestar"
    key = tuple(map(id, within(route, provider))) if is_by_name else id(provider)
    return Gate((key, scopes), name_for(route, provider), place, partial(_run, provider, scopes))


def name_for(route: Route, provider: Value) -> str:
    is_instance = isinstance(provider, Object)
    return name_of(provider if is_instance else unwrap(route.machine, provider).target)


def _run(provider: Value, scopes: Scopes, w: Walk) -> None:
    _provide(w, provider, scopes, _DEEPEST)
    admit(w)


def _provide(w: Walk, provider: Value, scopes: Scopes, depth: int) -> Value:
    m, route = w.m, w.route
    if isinstance(provider, Either) or not depth or is_overridden(m, provider):
        return UNKNOWN
    if kinds := dependency_kinds(provider):
        return w.choose(request.required(w, *kinds), lambda: UNKNOWN, _refuse)
    named: dict[str, Value] = {OPEN: UNKNOWN}
    for item in _inputs_of(route, _owner(route, provider)):
        inner = m.read(item.provider)
        if item.source != "dependency":
            named[item.name] = _input(w, item, scopes)
        elif not _is_idle_scheme(item, inner):
            named[item.name] = _provide(w, inner, scopes + _scopes(m, item.options), depth - 1)
    if isinstance(provider, Object) and any(map(is_scheme, library_bases(m, provider.maker))):
        provider = _rebuilt(w, provider)
    return w.call(provider, [], named)


def _refuse() -> None:
    raise Stop


def _rebuilt(w: Walk, scheme: Object) -> Value:
    """Made again, to see what its own `__init__` passes on to the library's."""
    if not isinstance(scheme.maker, Class):
        return scheme
    return calls.instantiate(w, scheme.maker, *calls.arguments_of(w, scheme.arguments))


def _input(w: Walk, item: Input, scopes: Scopes) -> Value:
    if item.source == "context":
        names = [base.last for base in library_bases(w.m, getattr(item.type, "origin", item.type))]
        if "SecurityScopes" in names:
            w.made.append(Object(item.type, Arguments(w.m, NOWHERE)))
            w.heap[id(w.made[-1]), "scopes"] = scopes
            return w.made[-1]
        is_request = item.name in ("request", "scope", "state") or any(
            name in _REQUEST_TYPES for name in names
        )
        return Part.REQUEST if is_request else _CONTEXT.get(item.name, UNKNOWN)
    part = _PARTS.get(item.source)
    value = request.item(w, part, item.alias) if part else UNKNOWN
    if type(value) is not Absent or value.value is not None:
        return value
    if item.required:  # to be there is not to be checked, so the body must still refuse it
        return Absent(None, is_required=True)
    return Absent(_default(w, item))


def _default(w: Walk, item: Input) -> Value:
    if item.options and (
        item.options.arguments.positional or item.options.arguments.has("default")
    ):
        return lifted(w.m, item.options.arguments.raw(0, "default"))
    parameters = item.owner.node.parameters if isinstance(item.owner, Function) else []
    written = next((p.default for p in parameters if p.name == item.name), None)
    return written.value if type(written) is n.Const else UNKNOWN


def _is_idle_scheme(item: Input, provider: Value) -> bool:
    """A scheme only reads a credential. If nobody takes it from there, any text gets in."""
    if not (_is_bare_scheme(provider) and isinstance(item.owner, Function)):
        return False
    names = find_all(n.Name, item.owner.node.body, nested=True)
    return all(name.id != item.name for name in names)


def _is_bare_scheme(provider: Value) -> bool:
    return isinstance(provider, Object) and is_scheme(provider.maker)


def _owner(route: Route, provider: Value) -> Value:
    target = unwrap(route.machine, provider).target
    if isinstance(target, Class):
        initializer = unwrap(route.machine, route.machine.find_attribute(target, "__init__"))
        return initializer.function or target
    return target


def _inputs_of(route: Route, owner: Value) -> list[Input]:
    return [*{item.name: item for item in route.signature.inputs if item.owner is owner}.values()]
