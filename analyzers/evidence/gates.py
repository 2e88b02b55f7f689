"""Middleware, hooks, guards, decorators and views as gates: how each admits a request."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial

from ..auth import refuses_in
from ..evaluation.arguments import Arguments
from ..evaluation.classes import find_in_class, library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Class, Function, Object, Value, library_key
from ..python import nodes as n
from ..routes.model import Route
from ..routes.registry import Link
from ..routes.views import VERBS, name_of, unwrap
from .exemptions import litestar_bypass
from .probe import calls, request
from .probe.decorators import USER_TEST
from .probe.names import member_or
from .probe.values import HANDLER, OPEN, UNKNOWN, Part, Varying, bare, is_concrete, lifted
from .probe.walk import Walk
from .verdicts import Gate, admit, admit_if

_REQUEST = Part.REQUEST
_ANY_OTHERS = {OPEN: UNKNOWN}
_IS_SOCKET = Varying(lambda sample: sample.method == "WS")
_DJANGO_HOOKS = ("process_request", "process_view")
_BACKEND_RUNNERS = ("starlette.AuthenticationMiddleware", "fastapi.AuthenticationMiddleware")
_LEADING_STATEMENTS = 4


def link_gate(route: Route, link: Link) -> Gate | None:
    """None where the link holds none of the project's code."""
    m, framework = route.machine, route.entry.framework.name
    target, given = m.read(link.target), link.arguments
    if library_key(target) == "litestar.DefineMiddleware":
        target, given = target.arguments.get(0, "middleware"), target.arguments
    if link.kind == "middleware" and given and given.has("dispatch"):
        target, given = given.get(None, "dispatch"), None
    if given and library_key(target) in _BACKEND_RUNNERS:
        backend = given.get(None, "backend")
        run = partial(_backend, backend)
        return Gate(link, name_of(backend), link.place, run) if calls.is_own(backend) else None
    if not (calls.is_own(target) or library_key(target) == USER_TEST):
        return None
    run: Callable[[Walk], object]
    key: Hashable = link
    if link.kind == "decorator":
        run = partial(_decorator, link, target)
        # Each use has arguments of its own, but most often the same ones.
        same = _identities(m, given.values() if given else [])
        key = (id(target), given and (*given.named, given.open), same, _is_by_hand(link, target))
    elif link.kind == "middleware":
        run = partial(_middleware, target, given, framework)
    elif link.kind == "hook":
        run = partial(_hook, target)
    elif link.kind == "guard" and framework == "litestar":
        run, key = partial(_guard, target), _behaviour(m, target)
    else:
        return None
    name = name_of(target if isinstance(target, Object | Class) else unwrap(m, target).target)
    return Gate((key, framework), name, link.place, run)


def _identities(m: Machine, values: Iterable[Value]) -> Hashable:
    pairs = ((lifted(m, value), m.force(value)) for value in values)
    return tuple(known if is_concrete(known) else id(value) for known, value in pairs)


def _behaviour(m: Machine, guard: Value) -> Hashable:
    """A factory makes a new function for each route, most often from the same arguments."""
    factory = guard.scope.function if isinstance(guard, Function) else None
    if factory is None or factory.scope.function:
        return id(guard)
    held = (value for value in guard.scope.vars.values() if value is not guard)
    return id(guard.node), id(factory), _identities(m, [*held])


def _is_by_hand(link: Link, target: Value) -> bool:
    """`guard(view, ...)` as a call, whose other arguments the route table does not keep."""
    return link.place == getattr(target, "place", None)


def _decorator(link: Link, target: Value, w: Walk) -> None:
    if link.arguments:
        target = w.call(target, *calls.arguments_of(w, link.arguments))
    wrapper = w.call(target, [HANDLER], _ANY_OTHERS if _is_by_hand(link, target) else {})
    if not calls.is_own(wrapper):
        admit(w)
    first = getattr(wrapper, "function", wrapper)
    parameters = first.node.parameters if isinstance(first, Function) else []
    is_method = parameters and parameters[0].name in ("self", "cls")
    leading = [UNKNOWN] * bool(is_method) + [_REQUEST] * w.route.entry.framework.takes_request
    w.call(wrapper, leading, _ANY_OTHERS)


def _hook(function: Value, w: Walk) -> None:
    if w.truth(_IS_SOCKET):
        admit(w)
    takes_request = w.route.entry.framework.name != "flask"
    _admit_on_silence(w, w.call(function, [_REQUEST] * takes_request, _ANY_OTHERS))


def _admit_on_silence(w: Walk, answer: Value) -> None:
    admit_if(w, not w.truth(answer) and (bare(answer) is None or not is_concrete(bare(answer))))


def _guard(function: Value, w: Walk) -> None:
    w.call(function, [_REQUEST, Part.OPTIONS], {})
    admit(w)


def _backend(backend: Value, w: Walk) -> None:
    """Starlette refuses the request only if the backend raises."""
    w.call(w.attribute(backend, "authenticate"), [_REQUEST], {})
    admit(w)


def _middleware(target: Value, given: Arguments | None, framework: str, w: Walk) -> None:
    positional, named = calls.arguments_of(w, given) if given else ([], {})
    positional = [HANDLER, *positional[1:]]
    if isinstance(target, Object):
        _layer(w, target, framework)
    elif isinstance(target, Class):
        _layer(w, calls.instantiate(w, target, positional, named), framework)
    elif framework in ("django", "ninja", "litestar"):  # a factory
        _pass_through(w, w.call(target, positional, named), framework)
    else:
        admit_if(w, _IS_SOCKET)
        w.call(target, [_REQUEST, HANDLER], {})


def _layer(w: Walk, layer: Object, framework: str) -> None:
    """An instance of a middleware class, entered as its library's base class would."""
    cls = layer.maker
    bases = {base.last for base in library_bases(w.m, cls)}

    def defines(name: str) -> bool:
        return member_or(w.m, cls, name, MISSING) is not MISSING

    def option(name: str, default: Value) -> Value:
        stored = w.heap.get((id(layer), name))
        return member_or(w.m, cls, name, default) if stored is None else stored

    if framework == "litestar" and bases & {"AbstractMiddleware", "ASGIMiddleware"}:
        admit_if(w, litestar_bypass(option, "exclude_opt_key", None))
    if "AbstractAuthenticationMiddleware" in bases and not defines("__call__"):
        admit_if(w, litestar_bypass(option, "exclude_from_auth_key", "exclude_from_auth"))
        result = w.call(w.attribute(layer, "authenticate_request"), [_REQUEST], {})
        user = result.arguments.raw(0, "user") if isinstance(result, Object) else UNKNOWN
        if bare(user) is None:
            request.store(w, "user", user)
        admit(w)
    elif "ASGIMiddleware" in bases:
        w.call(w.attribute(layer, "handle"), [_REQUEST, UNKNOWN, UNKNOWN, HANDLER], {})
    elif "BaseHTTPMiddleware" in bases and not defines("__call__"):
        admit_if(w, _IS_SOCKET if defines("dispatch") else True)
        w.call(w.attribute(layer, "dispatch"), [_REQUEST, HANDLER], {})
    elif any(map(defines, _DJANGO_HOOKS)):
        _django_hooks(w, layer, [*filter(defines, _DJANGO_HOOKS)])
    else:
        _pass_through(w, layer if defines("__call__") else UNKNOWN, framework)


def _pass_through(w: Walk, layer: Value, framework: str) -> None:
    if not calls.is_own(layer):
        admit(w)
    is_asgi = framework not in ("django", "ninja")
    w.call(layer, [_REQUEST, *[UNKNOWN] * 2 * is_asgi], {})


def _django_hooks(w: Walk, layer: Object, hooks: list[str]) -> None:
    """`process_request` is run by `MiddlewareMixin`, and `process_view` by Django itself."""
    is_mixin = any(
        base.last.endswith(("Mixin", "Middleware")) for base in library_bases(w.m, layer.maker)
    )
    runs_request = is_mixin and member_or(w.m, layer.maker, "__call__", MISSING) is MISSING
    for name in hooks:
        if name == "process_view" or runs_request:
            answer = w.call(w.attribute(layer, name), [_REQUEST], _ANY_OTHERS)
            if w.truth(answer):
                return
            w.refused |= bare(answer) is not None
    _pass_through(w, UNKNOWN if runs_request else layer, "django")


def view_gate(route: Route) -> Gate | None:
    """A class view's `dispatch`, through its mixins."""
    cls, framework = route.view.target, route.entry.framework.name
    if not isinstance(cls, Class) or framework not in ("django", "flask", "starlette"):
        return None
    name = "dispatch_request" if framework == "flask" else "dispatch"
    own = unwrap(route.machine, find_in_class(route.machine, cls, name)).function
    if own and framework == "flask" and not route.operation.member:
        return None  # it is the handler
    return Gate(
        (cls, name), own.name if own else cls.name, cls.place, partial(_dispatch, cls, name)
    )


def _dispatch(cls: Class, name: str, w: Walk) -> None:
    view = calls.blank(w, cls)
    w.heap.update(((id(view), verb), HANDLER) for verb in VERBS)
    dispatch = w.attribute(view, name)
    if dispatch is UNKNOWN:
        admit(w)
    w.call(dispatch, [_REQUEST] * (w.route.entry.framework.name == "django"), _ANY_OTHERS)


def opening_gate(route: Route) -> Gate | None:
    """A handler that begins by refusing some callers."""
    function = route.callable.function
    body = function.node.body[:_LEADING_STATEMENTS] if function else []
    for at, node in enumerate(body):
        if function and type(node) is n.If and refuses_in(node.body):
            run = partial(_opening, function, body[: at + 1])
            return Gate(function, function.name, function.place, run)
        if not isinstance(node, n.Assign | n.Import):
            break
    return None


def _opening(function: Function, statements: list[n.Stmt], w: Walk) -> None:
    names = [parameter.name for parameter in function.node.parameters]
    given = {name: _REQUEST if name == "request" else UNKNOWN for name in names}
    passing_on = n.Evaluate(n.Call(n.Name("<rest>"), [], [], 0, 0), 0)
    w.enter(function, given | {"<rest>": HANDLER}, None, [*statements, passing_on])
