"""Recognising code that refuses a caller who is not signed in, or not allowed."""

import re
from collections.abc import Iterable
from functools import partial

from .evaluation.arguments import Arguments
from .evaluation.machine import Machine
from .evaluation.values import Decoration, External, Function, Object, Value, library_key
from .python import nodes as n
from .python.walk import find_all, walk
from .routes.views import unwrap

_LIBRARY_GUARD = re.compile(
    r"\w+\.\w*(login|auth|jwt|token|roles?|permissions?|scopes?|member)\w*_(required|accepted)"
    r"|(starlette|flask_allows2?|flask_principal|flask_oidc|flask_basicauth)\.require\w*"
    r"|django\.user_passes_test|flask_appbuilder\.(has_access\w*|protect)|authlib\.ResourceProtector"
)
REFUSAL_NAME = re.compile(
    r"HTTP_40[13]_\w+|(?i:\w*(unauthori[sz]ed|forbidden|unauthenticated)\w*)|PermissionDenied\w*"
    r"|Not(Authori[sz]ed|Authenticated)\w*|AuthenticationFailed|verify_jwt_in_request"
    r"|redirect_to_login"
)
VERIFIER_NAME = re.compile(
    r"_?(verify|validate|check|decode|authenticate|introspect)\w*"
    r"(token|jwt|signature|credential|api_?key|session|auth)\w*|_?authenticate"
)
LIBRARY_CHECK = re.compile(
    r"(jwt|jose|authlib|joserfc|pyseto)\b.*\.(decode|verify)"
    r"|(itsdangerous|django\.core\.signing)\..*(loads|unsign)"
    r"|(argon2|cryptography|nacl)\..*\.(verify|decrypt)"
    r"|rest_framework_simplejwt\..*\.(\w+Token|get_validated_token)"
    r"|.*\.(verify_\w*(token|jwt|signature|header)\w*|decode_token|construct_event)"
)
SIGN_IN_PAGE = re.compile(r"log.?in|sign.?in", re.I)
_HELPER_DEPTH = 2


def is_library_guard(value: Value) -> bool:
    return isinstance(value, External | Object) and bool(_LIBRARY_GUARD.match(library_key(value)))


def wraps_with_guard(m: Machine, decoration: Decoration, function: Function) -> bool:
    """Whether the decorator would replace the function with one that checks the caller first."""
    if is_library_guard(decoration.callee) or is_library_guard(m.read(decoration.value)):
        return True
    result = m.read(m.call(decoration.value, Arguments(m, decoration.place, [function])))
    if result is function:
        return False
    if any(is_library_guard(d.callee) for d in unwrap(m, result).decorations):
        return True
    wrapper = called_function(m, result)
    return wrapper is not None and refuses(m, wrapper)


def called_function(m: Machine, value: Value) -> Function | None:
    """The outermost project function that calling the value runs."""
    value = m.read(value)
    while not isinstance(value, Function):
        if isinstance(value, Object):
            value = m.read(m.find_attribute(value, "__call__"))
        value = getattr(value, "inner", None) or getattr(value, "function", None)
        if value is None:
            return None
    return value


def refuses(m: Machine, function: Function, depth: int = _HELPER_DEPTH) -> bool:
    """Whether it, or a helper that it calls, can refuse a caller."""
    if refuses_in(function.node.body):
        return True
    for call in find_all(n.Call, function.node.body) if depth else ():
        if isinstance(call.func, n.Name | n.Attr):
            helper = called_function(m, m.later(partial(m.evaluate, call.func, function.scope)))
            if helper and helper is not function and refuses(m, helper, depth - 1):
                return True
    return False


def refuses_in(body: Iterable[n.Stmt | n.Expr]) -> bool:
    """Whether the code can answer 401 or 403, or send the caller to sign in."""
    redirects = names_sign_in = False
    for node in walk(body):
        match node:
            case n.Const(401 | 403):
                return True
            case n.Const(str(text)):
                names_sign_in |= bool(SIGN_IN_PAGE.search(text))
            case n.Name(name) | n.Attr(name=name):
                if REFUSAL_NAME.fullmatch(name):
                    return True
                redirects |= "redirect" in name.lower()
            case _:
                pass
    return redirects and names_sign_in
