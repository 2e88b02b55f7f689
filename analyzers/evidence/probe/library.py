"""What a probe assumes of calls that it cannot follow."""

from __future__ import annotations

import operator
import re
from functools import partial
from typing import TYPE_CHECKING

from ...auth import LIBRARY_CHECK
from ...evaluation.arguments import Arguments
from ...evaluation.settings import holds_settings
from ...evaluation.values import (
    MISSING,
    NOWHERE,
    Bound,
    Class,
    Dict,
    External,
    Module,
    Native,
    Object,
    Super,
    Value,
    library_key,
)
from ...python import nodes as n
from ...python.text import last_name
from ..cover import AUTHENTICATED, RATE_LIMITED
from . import calls, decorators, expressions, inherited, lookups, members, request
from .values import (
    HANDLER,
    OPEN,
    TRUTHY,
    UNKNOWN,
    VAGUE,
    Absent,
    Closure,
    Model,
    Part,
    Several,
    Stop,
    Varying,
    apply,
    as_pattern,
    bare,
    is_concrete,
    is_lacking,
    is_tuple,
    plain_truth,
)

if TYPE_CHECKING:
    from .walk import Walk

_TEXT_METHODS = frozenset(
    {"startswith", "endswith", "lower", "upper", "casefold", "strip", "lstrip", "rstrip", "split"}
    | {"rsplit", "partition", "rpartition", "removeprefix", "removesuffix", "replace", "encode"}
    | {"decode", "match", "fullmatch", "search", "count", "find"}
)
_GROWING = frozenset({"append", "add", "extend", "update", "insert", "remove", "discard", "pop"})
_RESPONSES = re.compile(
    r"redirect\w*|\w*[rR]esponse\w*|jsonify|render(_template)?|unauthorized|needs_refresh"
)
_SAME_VALUE = frozenset({"dict", "list", "set", "tuple", "frozenset", "sorted", "bool"})
_EQUALITIES = frozenset({"compare_digest", "constant_time_compare", "safe_str_cmp"})
_THREADS = frozenset({"run_in_threadpool", "run_sync", "to_thread"})
_ADAPTERS = frozenset({"ensure_sync", "ensure_async", "sync_to_async", "async_to_sync"})
_IS_PREFLIGHT = apply(operator.eq, request.METHOD, "OPTIONS")
_OF_REQUEST = {
    **dict.fromkeys(("Request", "HTTPConnection", "ASGIConnection", "WebSocket"), Part.REQUEST),
    "Headers": Part.HEADERS,
    "from_scope": Part.HEADERS,
}


def call_method(
    w: Walk, node: n.Call, owner: Value, positional: list[Value], named: dict[str, Value]
) -> Value:
    """Of a value that is no object of the project or of a library; else `MISSING`."""
    name = last_name(node.func)
    first, second = [*positional, None, None][:2]
    default = named.get("default", second)
    if isinstance(owner, Module | Class | Object | External | Super) or owner is Part.USER:
        return MISSING
    if type(owner) is Part:
        if owner is Part.OPTIONS and not isinstance(first, str):
            return VAGUE
        if name in ("get", "pop") and node.args:
            return request.item(w, owner, expressions.key_name(first, node.args[0]), default)
        return Part.FORM if name == "form" else VAGUE if name == "get_full_path" else UNKNOWN
    if (
        name in _GROWING
        and type(node.func) is n.Attr
        and (is_tuple(owner) or isinstance(owner, Dict))
    ):
        is_added = name in ("append", "add") and is_tuple(owner)
        w.assign(node.func.value, (*owner, first) if is_added else UNKNOWN)
        return UNKNOWN
    if name in _TEXT_METHODS and (type(owner) is Varying or is_concrete(bare(owner))):
        if bare(owner) is None:
            return Absent()
        return apply(_METHODS[name], owner, *positional)
    if name == "get" and positional and (isinstance(owner, Dict) or isinstance(first, str)):
        return members.entry(w, owner, first, default)
    if type(owner) is Absent:
        if name == "get" and is_lacking(owner):
            return Absent(default)
        if is_lacking(owner) and (found := lookups.on_result(w, name)) is not MISSING:
            return found
        return Absent(None if plain_truth(owner) is False and name != "isdisjoint" else UNKNOWN)
    return MISSING


def _method(name: str, owner: Value, *given: Value) -> Value:
    return getattr(owner, name)(*given)


_METHODS = {name: partial(_method, name) for name in _TEXT_METHODS}


def call_unknown(
    w: Walk, callee: Value, positional: list[Value], named: dict[str, Value], name: str
) -> Value:
    key = library_key(callee)
    if isinstance(callee, External | Native) and key:
        name = key.rpartition(".")[2]
    if type(callee) is Absent:  # `user.has_perm(...)`, or `user.is_authenticated()`
        return callee
    if decorators.is_guard(callee):
        is_view = any(value is HANDLER or calls.is_own(value) for value in positional[:1])
        return decorators.call_guard(w, callee, positional, named, is_view)
    if (result := _known(w, key, name, positional, named)) is not MISSING:
        return result
    if isinstance(callee, External) and name in inherited.PASSING_ON:
        w.admit()
    for value in (*positional, *named.values()):  # it may call them
        inner = value.function if isinstance(value, Bound) else value
        if inner is HANDLER or isinstance(inner, Closure | Several):
            w.either(partial(w.call, value, [], {OPEN: UNKNOWN}), lambda: None)
    if isinstance(callee, Object) and not isinstance(callee.maker, Class):
        return inherited.call_scheme(w, callee.maker, callee)
    return _guessed(w, callee, positional, named, name)


def _guessed(
    w: Walk, callee: Value, positional: list[Value], named: dict[str, Value], name: str
) -> Value:
    """The result of a call, from nothing but its name and its arguments."""
    values, key = [*positional, *named.values()], library_key(callee)
    is_library = isinstance(callee, External)
    is_given_lacking = any(map(is_lacking, values))
    if is_given_lacking:
        if (is_library and LIBRARY_CHECK.fullmatch(callee.name)) or name.endswith("_or_404"):
            raise Stop
        if name in _EQUALITIES and len(values) == 2:
            return expressions.compared(w, "==", *values)
        if name == "get" and key == "" and positional[1:]:
            return Absent(positional[1])
    if (found := lookups.by_argument(w, name, values)) is not MISSING:
        return found
    if _RESPONSES.fullmatch(name) and not name.startswith("get_"):
        return TRUTHY
    if is_library and name[:1].isupper():
        return Object(callee, Arguments(w.m, NOWHERE, positional, named))
    if any(type(value) is Varying for value in values):
        return VAGUE
    return Absent(UNKNOWN) if is_given_lacking else UNKNOWN


def _known(w: Walk, key: str, name: str, positional: list[Value], named: dict[str, Value]) -> Value:
    package, first = key.partition(".")[0], next(iter(positional), None)
    if package == "builtins":
        return _builtin(w, name, positional)
    if package == "inspect" or name.endswith("coroutinefunction") or key == "typing.get_type_hints":
        return first if name.startswith("mark") else UNKNOWN  # they look, and call nothing
    if key == "os.getenv":
        return w.optional_setting(named.get("default", [*positional, None, None][1]))
    if name == "abort" and package:
        w.refused = True
        raise Stop
    if key in ("functools.wraps", "functools.update_wrapper"):
        return first if name == "update_wrapper" else Model(lambda given, _: given[0])
    if key == "functools.partial":
        return Bound(first, positional[1:], named)
    if key == "typing.cast" or (name in _ADAPTERS and positional):
        return positional[-1] if name == "cast" else first
    if name in _THREADS and positional:
        return w.call(first, positional[1:], {} if name == "run_sync" else named)
    if package == "re" and name in ("compile", "match", "fullmatch", "search"):
        pattern = as_pattern(first, len(positional) + len(named) > (1 if name == "compile" else 2))
        return pattern if name == "compile" else apply(_METHODS[name], pattern, *positional[1:2])
    if name in _OF_REQUEST and Part.REQUEST in (first, named.get("scope")):
        return _OF_REQUEST[name]
    if key == "django.resolve" and first is request.PATH:
        return Part.REQUEST
    return _of_auth_library(w, key, positional, named)


def _of_auth_library(w: Walk, key: str, positional: list[Value], named: dict[str, Value]) -> Value:
    if key == "flask_jwt_extended.verify_jwt_in_request":
        is_optional = named.get("optional", next(iter(positional), False)) is not False
        is_optional |= w.truth(_IS_PREFLIGHT) is not False
        if not is_optional and w.lacks(AUTHENTICATED):
            raise Stop
        return UNKNOWN
    if key == "django.AnonymousUser":
        return Part.USER if w.lacks(AUTHENTICATED) else TRUTHY
    if key == "flask_jwt_extended.get_jwt_identity":
        return Absent() if w.lacks(AUTHENTICATED) else UNKNOWN
    if key.endswith(".get_authorization_scheme_param") and is_lacking(positional[0]):
        return Absent(("", ""))
    if key == "rest_framework.get_authorization_header":
        return request.item(w, Part.HEADERS, "authorization", b"")
    if key == "django_ratelimit.is_ratelimited":
        return w.lacks(RATE_LIMITED)
    return MISSING


def _builtin(w: Walk, name: str, given: list[Value]) -> Value:
    first, second, third = [*given, None, None, None][:3]
    if name == "getattr" and isinstance(second, str):
        is_optional = len(given) == 3 and (third is None or third == "")
        if (
            is_optional
            and holds_settings(w.m, first)
            and w.m.find_attribute(first, second) is MISSING
        ):
            return w.optional_setting(third)
        return w.attribute(first, second, third)
    if name == "hasattr" and first is Part.REQUEST and isinstance(second, str):
        is_unset = second not in w.heap and type(w.attribute(first, second)) is Absent
        return Absent(False) if is_unset else UNKNOWN
    if name == "setattr" and isinstance(second, str):
        return members.store(w, first, second, third)
    if name in _SAME_VALUE:
        return first if given else ()
    if name == "len" and is_lacking(first) and plain_truth(first) is False:
        return Absent(0)
    if name == "isinstance" and type(first) is Absent and first.value is None:
        return Absent(False)
    if name in ("any", "all") and (items := members.items_of(first)) is not None:
        truths = [w.truth(item) for item in items]
        deciding = name == "any"
        return deciding if deciding in truths else UNKNOWN if None in truths else not deciding
    if name in ("len", "str") and given:
        return apply(len if name == "len" else str, first)
    return VAGUE if any(type(value) is Varying for value in given) else UNKNOWN
