"""Session and token cookies that are set without their flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ..analysis import Analysis
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all
from .options import Site, is_fixed, sites, value_of
from .secret_names import is_session_cookie, words_of
from .values import UNKNOWN_PART, Fixed, Text

_FLAG_POSITIONS = {"httponly": 7, "secure": 6}
_NO_CREDENTIAL = re.compile(r"[cx]srf|^(has|is)\b|\b(last|early)\b")
_LOGIN_TOKEN = re.compile(r"(access|refresh|auth|session|id)_token|jwt(\.encode)?", re.I)
_CLIENTS = re.compile(r"test_?client|cookiejar|requests\.|httpx\.|selenium", re.I)


class Unflagged(NamedTuple):
    place: Place
    cookie: str
    flags: tuple[str, ...]


def unflagged_cookies(analysis: Analysis) -> Iterator[Unflagged]:
    for site in sites(analysis):
        if not _sets_cookie(site) or _deletes(site):
            continue
        missing = tuple(flag for flag in _FLAG_POSITIONS if _lacks(site, flag))
        if missing and (name := _credential_name(site)):
            yield Unflagged(site.place, name.replace(UNKNOWN_PART, "..."), missing)


def _sets_cookie(site: Site) -> bool:
    if site.call.is_open or _CLIENTS.search(site.name):
        return False
    if site.name.startswith("litestar.") and site.name.endswith(".Cookie"):
        return not is_fixed(site.option(None, "documentation_only"), True)
    # With one argument, it is given a cookie object, which is judged where it is made.
    has_value = site.call.get(1, "value") is not None
    return has_value and site.name.endswith(("set_cookie", "set_signed_cookie"))


def _deletes(site: Site) -> bool:
    value = site.option(1, "value")
    if value and value.ref in (Text(""), Fixed(None)):
        return True
    for position, option in ((2, "max_age"), (3, "expires")):
        given, written = site.option(position, option), site.written(position, option)
        if given and type(given.ref) is Fixed and given.ref.value in (0, -1):
            return True
        is_negative = type(written) is n.Unary and written.op == "-"
        consts = find_all(n.Const, [written] if written else [])
        if is_negative or any("1970" in str(const.value) for const in consts):
            return True
    return False


def _lacks(site: Site, flag: str) -> bool:
    given = site.option(_FLAG_POSITIONS[flag], flag)
    if given is not None and not is_fixed(given, False) and not is_fixed(given, None):
        return False
    # `response.cookies[name][flag] = True`, or `options[flag] = True` on some paths.
    return not any(
        type(target) is n.Subscript and as_text(target.index).lower() == repr(flag)
        for node in find_all(n.Assign, site.summary.function.node.body)
        for target in node.targets
    )


def _credential_name(site: Site) -> str | None:
    """The cookie's name, if that name or the value says that it signs its holder in."""
    names = _names(site)
    if any(_NO_CREDENTIAL.search(" ".join(words_of(name))) for name in names[:1]):
        return None
    value = site.written(1, "value")
    if value and _LOGIN_TOKEN.fullmatch(as_text(value.func if type(value) is n.Call else value)):
        return names[0]
    return next(filter(is_session_cookie, names), None)


def _names(site: Site) -> list[str]:
    key, written = site.option(0, "key"), site.written(0, "key")
    if key and type(key.ref) is Text and key.ref.text.strip(UNKNOWN_PART):
        return [key.ref.text]
    if written is None:
        return [UNKNOWN_PART]
    if passed := [flow.ref.text for flow in site.passed_in(written) if type(flow.ref) is Text]:
        return passed
    if type(written) is not n.Attr:
        return [last_name(written) or UNKNOWN_PART]
    # A setting's default, or else the setting's own name, says what the cookie holds.
    default = site.m.read(value_of(site.m, written, site.summary.function.scope))
    return [default] * isinstance(default, str) + [written.name]
