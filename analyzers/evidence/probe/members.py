"""Names, attributes and keys, as a probe sees them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ...evaluation.classes import mro_of, namespace_of
from ...evaluation.expressions import lookup as lookup_in_scope
from ...evaluation.values import (
    MISSING,
    Bound,
    Class,
    Decorated,
    Default,
    Descriptor,
    Dict,
    External,
    Function,
    Module,
    Object,
    Seq,
    Super,
    Value,
    library_key,
    undecorated,
)
from ..cover import SAFE_METHODS
from . import inherited, request
from .decorators import app_config
from .values import (
    HANDLER,
    TRUTHY,
    UNKNOWN,
    VAGUE,
    Absent,
    Closure,
    Mark,
    Part,
    Varying,
    bare,
    is_concrete,
    is_lacking,
    is_tuple,
    lifted,
    plain_truth,
)

if TYPE_CHECKING:
    from .walk import Walk

_NEXT_LAYER = frozenset({"app", "get_response"})
_CONSTANTS = {
    "rest_framework.SAFE_METHODS": SAFE_METHODS,
    "flask_login.EXEMPT_METHODS": ("OPTIONS",),
    "litestar.HTTP": "http",
    "litestar.WEBSOCKET": "websocket",
}
_PLAIN = frozenset({Mark, Absent, bool, str, tuple, type(None)})
_MAY_BE_EMPTY = re.compile(r"Proxy|Lazy|Dict|Cache|Counter")
_CHANGE = rb"\s*(\.(add|append|extend|update|insert|setdefault)\(|[+|]=|\[[^\]\n]*\]\s*=[^=])"


def lookup(w: Walk, name: str) -> Value:
    frame = w.frame
    while frame:
        if name in frame.vars:
            return frame.vars[name]
        frame = frame.outer
    scope = w.frame.scope
    value = lookup_in_scope(w.m, name, scope)
    if isinstance(value, Function | Class | Module | External):
        return _known(value)
    if scope.module.scope.vars.get(name) is value:
        return _from_setup(w, value, name)
    is_changed = _is_mutable(w, value) and _is_changed(w, name, [scope.module.path])
    return UNKNOWN if is_changed else _known(lifted(w.m, value))


def _from_setup(w: Walk, value: Value, name: str) -> Value:
    if _is_mutable(w, value) and _is_changed(w, name, w.m.codebase.mentioning(name.encode())):
        return UNKNOWN
    return _known(_setting(w, value, lifted(w.m, value, may_change=True)))


def _setting(w: Walk, declared: Value, usual: Value) -> Value:
    held = w.m.read(declared)
    is_empty = held is None or (held == "" and type(w.m.force(declared)) is Default)
    return w.optional_setting(held, usual) if is_empty else usual


def _known(value: Value) -> Value:
    if type(value) is External and value.owner is None:
        return request.GLOBALS.get(value.key) or _CONSTANTS.get(value.key, value)
    return value


def _is_mutable(w: Walk, value: Value) -> bool:
    value = w.m.read(value)
    return value.kind != "tuple" if isinstance(value, Seq) else isinstance(value, Dict)


def _is_changed(w: Walk, name: str, paths: list[str]) -> bool:
    """A list of exemptions that code adds to may hold more than the set-up was seen to put in."""
    known: dict[tuple[str, ...], bool] = w.m.shared.setdefault("changed collections", {})
    if (key := (name, *paths)) not in known:
        change, files = re.compile(re.escape(name.encode()) + _CHANGE), w.m.codebase.snapshot.files
        known[key] = any(change.search(files[path].data) for path in paths)
    return known[key]


def attribute(w: Walk, owner: Value, name: str, default: Value = None) -> Value:
    if type(owner) is Part:
        return request.attribute(w, owner, name, default)
    if type(owner) is Absent:
        return Absent(default if owner.value is None else UNKNOWN)
    if type(owner) is Varying:
        return VAGUE
    if type(owner) is Super:
        return member_after(w, owner.receiver, name, owner.after)
    if (id(owner), name) in w.heap:
        return w.heap[id(owner), name]
    if isinstance(owner, Object) and isinstance(owner.maker, Class) and name not in owner.attrs:
        return member_after(w, owner, name, None)
    if not isinstance(owner, Module | Class | Object | External):
        return request.right(w, name)
    if name == "config" and library_key(owner) in ("flask.current_app", "quart.current_app"):
        return app_config(w.m)
    value = _read(w, owner, name)
    return Absent() if _is_opaque_right(w, owner, value, name) else value


def _is_opaque_right(w: Walk, owner: Value, value: Value, name: str) -> bool:
    is_result = isinstance(owner, Object) or (isinstance(owner, External) and owner.owner)
    return bool(is_result and type(value) is External and is_lacking(request.right(w, name)))


def _read(w: Walk, owner: Value, name: str) -> Value:
    return _from_setup(w, w.m.later(lambda: w.m.attribute(owner, name)), name)


def member_after(w: Walk, obj: Value, name: str, after: Class | External | None) -> Value:
    """Along the bases, where a library's class may have a model of its own."""
    if not (isinstance(obj, Object) and isinstance(obj.maker, Class)):
        return UNKNOWN
    bases = mro_of(w.m, obj.maker)
    for base in bases[bases.index(after) + 1 :] if after in bases else bases:
        if isinstance(base, Class):
            member = w.m.force(namespace_of(w.m, base).vars.get(name, MISSING))
            inner = undecorated(member)
            if isinstance(inner, Function):
                return Bound(member, [obj])
            if isinstance(inner, Descriptor) and inner.kind == "property":
                return w.call(inner.function, [obj], {})
            if member is not MISSING:
                return _read(w, obj, name) if after is None else UNKNOWN
        elif isinstance(base, External) and (method := inherited.method_of(w, base, name, obj)):
            return method
    if name in _NEXT_LAYER or (after and name in inherited.PASSING_ON):
        return HANDLER
    is_own = all(isinstance(base, Class) for base in bases) and after is None
    value = _read(w, obj, name) if is_own else UNKNOWN
    return request.right(w, name) if value is UNKNOWN else value


def store(w: Walk, owner: Value, name: str, value: Value) -> None:
    """Never on the object itself, which other analyses share."""
    if owner is Part.REQUEST:
        request.store(w, name, value)
    elif isinstance(owner, Object | Class | Module):
        w.heap[id(owner), name] = value


def entry(w: Walk, owner: Value, key: Value, default: Value = None) -> Value:
    """`owner.get(key, default)`; `owner[key]` has `MISSING` for a default."""
    if isinstance(owner, Dict) and is_lacking(key) and bare(key) in owner:
        key = bare(key)  # it has an entry for those who send none
    if is_lacking(owner) or is_lacking(key):
        return Absent(None if default is MISSING else default)
    if type(key) is Varying:
        return VAGUE
    if isinstance(owner, Dict) and is_concrete(key):
        if key in owner:
            return _setting(w, owner[key], lifted(w.m, owner[key]))
        if owner.holds_settings and default is not MISSING:
            is_empty = default is None or default == ""
            return (
                w.optional_setting(default, UNKNOWN if default is None else "")
                if is_empty
                else default
            )
    return request.right(w, key) if isinstance(key, str) else UNKNOWN


def items_of(value: Value) -> list[Value] | None:
    items: Value = bare(value)
    if not is_tuple(items):
        return None
    return [Absent(item) if type(value) is Absent else item for item in items]


def truth(w: Walk, value: Value) -> bool | None:
    if type(value) in _PLAIN:
        return plain_truth(value)
    if isinstance(value, Decorated):
        return None if _MAY_BE_EMPTY.search(library_key(value.decoration.callee)) else True
    if isinstance(value, Closure | Function | Class | Bound | Module):
        return True
    if isinstance(value, Object) and isinstance(value.maker, Class):
        bases = [base for base in mro_of(w.m, value.maker) if isinstance(base, Class)]
        own = (namespace_of(w.m, base).vars for base in bases)
        return None if any("__bool__" in names or "__len__" in names for names in own) else True
    if isinstance(value, Object):
        name = library_key(value).rpartition(".")[2]
        return True if name[:1].isupper() and not _MAY_BE_EMPTY.search(name) else None
    if isinstance(value, Dict):
        return True if value else None
    return True if value in (Part.REQUEST, Part.OPTIONS) else plain_truth(value)


def simplified(w: Walk, value: Value) -> Value:
    """A response needs no more than its truth, and then joins with another."""
    key = library_key(value) if isinstance(value, Object) else ""
    return TRUTHY if "Response" in key else value
