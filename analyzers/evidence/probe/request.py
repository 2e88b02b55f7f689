"""What the imagined caller's request holds.

Each kind of evidence has its caller, who lacks just the thing that it stands for.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...evaluation.machine import Machine
from ...evaluation.values import MISSING, Class, Value
from ...routes.frameworks.django_settings import has_settings, setting
from ..cover import AUTHENTICATED, AUTHORIZED, CSRF
from . import credentials, names
from .credentials import IDENTITY, Field
from .samples import Sample
from .values import FALSY, MADE_UP, TRUTHY, UNKNOWN, Absent, Part, Varying, apply, is_tuple, lifted

if TYPE_CHECKING:
    from .walk import Walk

_CSRF = re.compile(r"[cx]srf", re.I)
_RIGHTS = re.compile(
    r"(is_)?(admin|super_?user|staff|moderator|owner)|(user_)?(roles?|perm(ission)?s|scopes?|groups)"
    r"|(has|check)_\w*(perm|role|scope|access|right|priv)\w*|can(_\w+)?|is_\w*admin\w*|role_names?"
)
_ANONYMOUS = {
    "is_authenticated": False, "is_anonymous": True, "is_active": False, "is_staff": False,
    "is_superuser": False, "id": None, "pk": None, "groups": FALSY,
}  # fmt: skip
_PARTS = {
    **dict.fromkeys(("headers", "META", "environ"), Part.HEADERS),
    **dict.fromkeys(("cookies", "COOKIES"), Part.COOKIES),
    **dict.fromkeys(("args", "query_params", "GET"), Part.QUERY),
    **dict.fromkeys(("form", "POST"), Part.FORM),
    **dict.fromkeys(("scope", "state", "url", "_request", "resolver_match"), Part.REQUEST),
    "session": Part.SESSION,
    "user": Part.USER,
    "route_handler": Part.OPTIONS,
}
GLOBALS = {
    **{f"{p}.{name}": Part.REQUEST for p in ("flask", "quart") for name in ("request", "g")},
    "quart.websocket": Part.REQUEST,
    **dict.fromkeys(("flask.session", "quart.session"), Part.SESSION),
    **{f"{p}.current_user": Part.USER for p in ("flask_login", "flask_security", "quart_auth")},
}


def _path(sample: Sample) -> Value:
    route = sample.route
    is_relative = route.entry.framework.name == "flask" and any(i.is_mount for i in route.includes)
    return UNKNOWN if sample.path is None or is_relative else sample.path


def _namespace(sample: Sample) -> Value:
    return apply(":".join, names.namespaces_of(sample.route))


def _view_name(sample: Sample) -> Value:
    spaces, name = names.namespaces_of(sample.route), names.url_name_of(sample.route)
    return apply(":".join, (*spaces, name)) if is_tuple(spaces) else UNKNOWN


_OF_ROUTE: dict[str, Callable[[Sample], Value]] = {
    "root_path": lambda s: UNKNOWN if any(i.is_mount for i in s.route.includes) else "",
    "type": lambda s: "websocket" if s.method == "WS" else "http",
    "endpoint": lambda s: names.endpoint_of(s.route),
    "blueprint": lambda s: names.blueprint_of(s.route),
    "url_name": lambda s: names.url_name_of(s.route),
    "namespaces": lambda s: names.namespaces_of(s.route),
    "namespace": _namespace,
    "view_name": _view_name,
}
PATH = Varying(_path, reads_path=True)
METHOD = Varying(lambda s: None if s.method == "WS" else s.method, reads_method=True)
_VARYING = {name: Varying(compute) for name, compute in _OF_ROUTE.items()}
_VARYING.update(path=PATH, path_info=PATH, method=METHOD)


def attribute(w: Walk, part: Part, name: str, default: Value = None) -> Value:
    if part is Part.USER:
        if name in _ANONYMOUS and w.lacks(AUTHENTICATED):
            return Absent(_ANONYMOUS[name])
        if name in ("has_perm", "has_perms") and _denies_anonymous(w.m) and w.lacks(AUTHENTICATED):
            return Absent(False)
        return right(w, name)
    if part is not Part.REQUEST:
        return part if part is Part.OPTIONS and name == "opt" else UNKNOWN
    if IDENTITY.search(name):  # a layer before this one may have stored it
        is_anonymous = w.lacks(AUTHENTICATED)
        if name in w.heap:
            return w.heap[name]
        if is_anonymous and name != "user":
            return Absent(default)
    return _VARYING.get(name) or _PARTS.get(name, UNKNOWN)


def store(w: Walk, name: str, value: Value) -> None:
    if IDENTITY.search(name):
        w.consulted.add(AUTHENTICATED)
        w.heap[name] = value


def item(w: Walk, part: Part, name: str, default: Value = None) -> Value:
    """`part.get(name, default)`."""
    if part in (Part.REQUEST, Part.USER):
        return attribute(w, part, name, default)
    if part is Part.OPTIONS:
        return Varying(lambda sample: names.litestar_option(sample.route, name, default))
    if _CSRF.search(name):
        is_sent = part in (Part.HEADERS, Part.FORM)  # a forged request does carry the cookies
        return Absent(default) if is_sent and w.lacks(CSRF) else UNKNOWN
    field = Field(part, name)
    if credentials.is_usual(field):
        if w.lacks(AUTHENTICATED):
            return Absent(default)
    elif field in w.trial.withheld:
        is_made_up = w.trial.makes_up and part is not Part.SESSION  # which only the app can write
        return Absent(MADE_UP if is_made_up else default)
    elif credentials.is_possible(field):
        w.other_fields.add(field)
    return right(w, name) if part is Part.SESSION else UNKNOWN


def right(w: Walk, name: str) -> Value:
    """An attribute or a key of something unknown, which may be the caller's record."""
    if name == "request":
        return Part.REQUEST
    return Absent() if _RIGHTS.fullmatch(name) and w.lacks(AUTHORIZED) else UNKNOWN


def required(w: Walk, *kinds: str) -> Value:
    """A library's own test of the caller."""
    lacking = [kind for kind in kinds if w.lacks(kind)]
    return Absent(False) if lacking else TRUTHY


def permission_kinds(m: Machine) -> tuple[str, ...]:
    """What Django's `has_perm` shows."""
    return (AUTHENTICATED, AUTHORIZED) if _denies_anonymous(m) else (AUTHORIZED,)


def _denies_anonymous(m: Machine) -> bool:
    """Django's own backend grants an anonymous user nothing; another may."""
    declared = setting(m, "AUTHENTICATION_BACKENDS") if has_settings(m) else None
    if declared is MISSING:
        return True
    backends: Value = lifted(m, declared)
    return is_tuple(backends) and all(_is_plain_backend(m, name) for name in backends)


def _is_plain_backend(m: Machine, name: Value) -> bool:
    if not isinstance(name, str):
        return False
    backend = m.read(m.resolve(name, "."))
    if isinstance(backend, Class):
        granting = ("has_perm", "get_all_permissions")
        return all(names.member_or(m, backend, method, None) is None for method in granting)
    return name.startswith(("django.contrib.auth.", "allauth.", "social_core."))
