"""The methods that a project's gate inherits from a library: schemes, mixins and permissions."""

from __future__ import annotations

import operator
import re
from functools import partial
from typing import TYPE_CHECKING

from ...evaluation.values import External, Object, Value
from ..cover import AUTHENTICATED, AUTHORIZED, PRIVILEGED, SAFE_METHODS, SIGNED_IN
from . import request
from .values import HANDLER, TRUTHY, UNKNOWN, Absent, Model, Stop, apply, lifted

if TYPE_CHECKING:
    from .walk import Walk

PASSING_ON = frozenset({"dispatch", "dispatch_request", "__call__", "__acall__"})
_SCHEME = re.compile(
    r"fastapi\.(HTTP(Bearer|Basic|Digest)|OAuth2(\w+Bearer)?|APIKey\w+|OpenIdConnect)"
)
_PERMISSIONS = {
    "IsAuthenticated": SIGNED_IN, "IsAdminUser": PRIVILEGED, "HasAPIKey": SIGNED_IN,
    "DjangoModelPermissions": SIGNED_IN, "DjangoObjectPermissions": SIGNED_IN,
    "TokenHasScope": PRIVILEGED, "TokenHasReadWriteScope": PRIVILEGED,
}  # fmt: skip
_READ_ONLY_PERMISSIONS = ("IsAuthenticatedOrReadOnly", "DjangoModelPermissionsOrAnonReadOnly")
_PERMISSION_PACKAGES = ("rest_framework", "oauth2_provider", "ninja_extra")
_MIXINS = {
    "LoginRequiredMixin": SIGNED_IN, "StaffuserRequiredMixin": PRIVILEGED,
    "SuperuserRequiredMixin": PRIVILEGED, "GroupRequiredMixin": PRIVILEGED,
}  # fmt: skip
_ASKING_MIXINS = {"PermissionRequiredMixin": "has_permission", "UserPassesTestMixin": "test_func"}


def method_of(w: Walk, base: External, name: str, obj: Object) -> Value:
    """None where the base has no such method, or none that matters."""
    if name == "__init__":
        return Model(lambda _, named: w.heap.update(((id(obj), k), v) for k, v in named.items()))
    if name == "__call__" and is_scheme(base):
        return Model(lambda _, __: call_scheme(w, base, obj))
    if name == "has_permission" and base.last == "PermissionRequiredMixin":
        is_own = base.name.startswith("django.")
        kinds = request.permission_kinds(w.m) if is_own else (AUTHORIZED,)
        return Model(lambda _, __: request.required(w, *kinds))
    if name == "has_permission" and base.name.startswith(_PERMISSION_PACKAGES):
        return Model(lambda _, __: permission(w, base))
    if name == "get_permissions" and base.name.startswith("rest_framework."):
        return Model(lambda _, __: w.attribute(obj, "permission_classes"))
    if name == "dispatch" and (base.last in _MIXINS or base.last in _ASKING_MIXINS):
        return Model(partial(_dispatch, w, base, obj))
    if name == "dispatch" and not base.last.endswith("Mixin"):
        return HANDLER  # the view itself: a mixin after it never runs
    return None


def _dispatch(
    w: Walk, mixin: External, view: Object, positional: list[Value], named: dict[str, Value]
) -> Value:
    if mixin.last in _MIXINS:
        test = request.required(w, *_MIXINS[mixin.last])
    else:
        test = w.call(w.attribute(view, _ASKING_MIXINS[mixin.last]), [], {})

    def refuse() -> Value:
        w.blamed = mixin
        return TRUTHY

    def go_on() -> Value:
        return w.call(w.member_after(view, "dispatch", mixin), positional, named)

    return w.choose(test, go_on, refuse)


def permission(w: Walk, cls: External) -> Value:
    """What one of REST framework's own permission classes answers."""
    if not cls.name.startswith(_PERMISSION_PACKAGES):
        return UNKNOWN
    reads = apply(operator.contains, SAFE_METHODS, request.METHOD)
    kinds = _PERMISSIONS.get(cls.last, SIGNED_IN if cls.last in _READ_ONLY_PERMISSIONS else ())
    if cls.last.startswith("Django") and w.truth(reads) is False:
        kinds = PRIVILEGED  # reading needs no model permission
    if cls.last in _READ_ONLY_PERMISSIONS and w.truth(reads) is not False:
        return TRUTHY
    return request.required(w, *kinds)


def is_scheme(cls: Value) -> bool:
    return isinstance(cls, External) and bool(_SCHEME.fullmatch(cls.key))


def call_scheme(w: Walk, cls: Value, scheme: Object) -> Value:
    """One of FastAPI's readers of credentials."""
    if not (is_scheme(cls) and w.lacks(AUTHENTICATED)):
        return UNKNOWN
    given = scheme.arguments
    refuses = lifted(w.m, given.raw(None, "auto_error", UNKNOWN if given.open else True))
    if not isinstance(scheme.maker, External):  # its own `__init__` may have chosen
        refuses = w.heap.get((id(scheme), "auto_error"), refuses)
    if refuses is True:
        raise Stop
    return Absent()
