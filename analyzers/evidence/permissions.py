"""REST framework's permission classes and Ninja's `auth`, as gates."""

from __future__ import annotations

from functools import partial

from ..evaluation.classes import find_in_class, library_bases, project_bases
from ..evaluation.values import MISSING, UNION, Class, External, Generic, Object, Value, library_key
from ..routes.model import Route
from ..routes.overriding import calls_inherited, own_methods
from ..routes.registry import Link
from ..routes.views import name_of, unwrap
from .cover import AUTHENTICATED
from .probe import calls, inherited, request
from .probe.credentials import Answer
from .probe.members import items_of
from .probe.values import FALSY, OPEN, TRUTHY, UNKNOWN, Absent, Part, Varying, lifted
from .probe.walk import Walk
from .verdicts import Gate, admit_if

_BEFORE_PERMISSIONS = ("dispatch", "initialize_request", "initial", "check_permissions")
_ACTION = Varying(lambda sample: sample.route.operation.member or UNKNOWN)
_NINJA_HEADER_AUTH = ("HttpBearer", "HttpBasicAuth", "JWTAuth", "AsyncJWTAuth")


def is_rest_view(route: Route) -> bool:
    keys = [library_key(decoration.callee) for decoration in route.view.decorations]
    keys += [base.key for base in library_bases(route.machine, route.view.target)]
    return any(key.startswith("rest_framework") for key in keys)


def permission_gate(route: Route, guards: list[Link]) -> Gate | None:
    m, cls = route.machine, route.view.target
    declared = tuple(lifted(m, link.target) for link in guards)
    if route.entry.framework.name == "ninja":
        if not guards:
            return None
        run = partial(_any_authenticates, declared)
        names = ", ".join(
            name_of(unwrap(m, link.target).receiver or m.read(link.target)) for link in guards
        )
        return Gate((*guards,), names, guards[0].place, run)
    if not is_rest_view(route) or (isinstance(cls, Class) and not _heeds_permissions(route, cls)):
        return None
    place = guards[0].place if guards else route.handler_place or route.registration
    key = (cls if isinstance(cls, Class) else None, *(getattr(x, "name", id(x)) for x in declared))
    return Gate(key, name_of(cls), place, partial(_all_permit, cls, declared))


def _heeds_permissions(route: Route, cls: Class) -> bool:
    classes = project_bases(route.machine, cls)
    return all(
        "permission_classes=" not in method.words and calls_inherited(method)
        for name in _BEFORE_PERMISSIONS
        for method in own_methods(classes, name)
    )


def _all_permit(cls: Value, declared: tuple[Value, ...], w: Walk) -> None:
    view, permissions, w.answer = UNKNOWN, declared, Answer.DENIAL
    if isinstance(cls, Class):
        view = calls.blank(w, cls)
        w.heap.update({(id(view), "permission_classes"): declared, (id(view), "action"): _ACTION})
        permissions = w.call(w.attribute(view, "get_permissions"), [], {})
    admit_if(w, _all(w, view, items_of(permissions) or []))


def _all(w: Walk, view: Value, permissions: list[Value]) -> Value:
    answer = TRUTHY
    for permission in permissions:
        holds = w.truth(_permits(w, view, permission))
        if holds is False:
            is_combined = isinstance(permission, Generic)
            w.blamed = w.blamed if is_combined else permission
            return FALSY
        answer = answer if holds else UNKNOWN
    return answer


def _permits(w: Walk, view: Value, permission: Value) -> Value:
    if isinstance(permission, Generic) and permission.origin in (UNION, "|", "&"):
        parts = [lifted(w.m, part) for part in permission.arguments]
        if permission.origin == "&":
            return _all(w, view, parts)
        return FALSY if all(_all(w, view, [part]) is FALSY for part in parts) else UNKNOWN
    if isinstance(permission, Class):
        permission = calls.instantiate(w, permission, [], {})
    maker = permission.maker if isinstance(permission, Object) else permission
    if isinstance(maker, External):
        return inherited.permission(w, maker)
    check = w.attribute(permission, "has_permission")
    ends = w.attempt(partial(w.call, check, [Part.REQUEST, view], {}))
    return ends[0].result if ends else FALSY


def _any_authenticates(methods: tuple[Value, ...], w: Walk) -> None:
    w.answer = Answer.CHALLENGE
    for method in methods:
        admit_if(w, _authenticates(w, method))


def _authenticates(w: Walk, method: Value) -> Value:
    maker = method.maker if isinstance(method, Object) else method
    bases = [base.last for base in library_bases(w.m, maker)]
    if isinstance(maker, External):
        is_known = maker.last.startswith(("django_auth", "SessionAuth", *_NINJA_HEADER_AUTH))
        return request.required(w, AUTHENTICATED) if is_known else UNKNOWN
    if isinstance(maker, Class) and bases and find_in_class(w.m, maker, "__call__") is MISSING:
        key = Absent() if w.lacks(AUTHENTICATED) else UNKNOWN
        if key is not UNKNOWN and any(base in _NINJA_HEADER_AUTH for base in bases):
            return key  # without the header, `authenticate` is never asked
        if find_in_class(w.m, maker, "authenticate") is MISSING:
            return key if any(base.startswith("SessionAuth") for base in bases) else UNKNOWN
        return w.call(w.attribute(method, "authenticate"), [Part.REQUEST, key], {OPEN: UNKNOWN})
    return w.call(method, [Part.REQUEST], {})
