"""Security options that the code itself switches off: TLS and JWT checks, CORS, cookie flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..analysis import Analysis
from ..evaluation.values import External
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import walk
from ..routes.matching import compiled
from .secret_names import is_session_cookie
from .summary import CallSite, Summary
from .sweep import Sweep
from .typing_flows import lift
from .values import Fixed, Flow, Shape, Text

_TLS_SWITCHES = {
    "verify": ("requests", "httpx", "boto3", "botocore", "niquests", "hvac", "curl_cffi"),
    "ssl": ("aiohttp",),
    "verify_ssl": ("aiohttp", "kubernetes"),
    "verify_certs": ("elasticsearch", "opensearchpy"),
}
_HTTP_METHODS = frozenset({"get", "post", "put", "patch", "delete", "head", "request"})
_SWITCH_NAME = re.compile(r"verif|insecure|ssl|tls|cert|self.?signed|validat", re.I)
_JWT_DECODE = re.compile(r"(jwt|jose)\b.*\.decode")
_CORS_OPTIONS = {
    "CORSMiddleware": ("allow_origins", "allow_origin_regex", "allow_credentials"),
    "CORSConfig": ("allow_origins", "allow_origin_regex", "allow_credentials"),
    "CORS": ("origins", "", "supports_credentials"),
    "cross_origin": ("origins", "", "supports_credentials"),
    "cors": ("allow_origin", "", "allow_credentials"),
}
_ANY_ORIGIN_BY_DEFAULT = ("flask_cors.", "litestar.")
_STRANGERS = ("https://stranger.example", "https://a.b.test")
_COOKIE_POSITIONS = {"httponly": 7, "secure": 6}


class Unflagged(NamedTuple):
    place: Place
    cookie: str
    flags: tuple[str, ...]


def _is(flow: Flow | None, value: object) -> bool:
    return flow is not None and type(flow.ref) is Fixed and flow.ref.value is value


def _field(flow: Flow | None, key: str) -> Flow | None:
    return flow.ref.get(key) if flow and type(flow.ref) is Shape else None


def _watched(analysis: Analysis) -> Iterator[tuple[Place, CallSite, Summary]]:
    for event, summary in analysis.part(Sweep).events("watched"):
        if event.call:
            yield event.place, event.call, summary


def disabled_checks(analysis: Analysis) -> Iterator[tuple[Place, str]]:
    """Each with what is no longer verified."""
    for event, summary in analysis.part(Sweep).events("watched"):
        place, call = event.place, event.call
        if call is None or _is_chosen(event.tests):
            continue
        if _skips_certificate(call):
            yield place, "TLS certificate"
        elif _skips_signature(call) and not _is_verified_later(summary, call):
            yield place, "JWT signature"


def _is_chosen(tests: tuple[n.Expr, ...]) -> bool:
    """Whether a setting such as `verify_tls` or `insecure` decides if this code runs."""
    names = (last_name(node) or getattr(node, "value", "") for node in walk(tests))
    return any(isinstance(name, str) and _SWITCH_NAME.search(name) for name in names)


def _skips_certificate(call: CallSite) -> bool:
    package = call.name.partition(".")[0]
    for option, packages in _TLS_SWITCHES.items():
        # An object of unknown type with `.get(url, verify=False)` is an HTTP session.
        is_client = package in packages or (
            option == "verify"
            and call.name in _HTTP_METHODS
            and type(call.node.func) is n.Attr
            and bool(call.positional)
        )
        if is_client and _is(call.named.get(option), False):
            return True
    modes = (call.named.get(name) for name in ("cert_reqs", "verify_mode", "ssl_cert_reqs"))
    if any(
        mode and mode.ref in (External("ssl.CERT_NONE"), Text("CERT_NONE"), Text("none"))
        for mode in modes
    ):
        return True
    replaced = call.named.get("_create_default_https_context")
    unverified = "ssl._create_unverified_context"
    return call.name == unverified or bool(replaced and replaced.ref == External(unverified))


def _skips_signature(call: CallSite) -> bool:
    if not _JWT_DECODE.fullmatch(call.name):
        return False
    return _is(_field(call.get(3, "options"), "verify_signature"), False) or _is(
        call.named.get("verify"), False
    )


def _is_verified_later(summary: Summary, call: CallSite) -> bool:
    """Reading a token's issuer, to choose the key with which it is then verified."""
    unverified = {e.call.node for e in summary.events if e.call and _skips_signature(e.call)}
    return any(
        _JWT_DECODE.fullmatch(name) and node.line > call.node.line and node not in unverified
        for node, name in summary.library_calls
    )


def open_cors(analysis: Analysis) -> Iterator[Place]:
    for place, call, _ in _watched(analysis):
        first = call.get(0)
        is_wrapped = first and type(first.ref) is External and first.ref.last == "CORSMiddleware"
        name = first.ref.name if first and is_wrapped else call.name
        options = _CORS_OPTIONS.get(name.removesuffix("().init_app").rpartition(".")[2])
        if options and "." in name and not call.is_open and _admits_anyone(call, name, *options):
            yield place
    yield from _open_django_cors(analysis)


def _admits_anyone(call: CallSite, name: str, origins: str, regex: str, credentials: str) -> bool:
    resources = call.named.get("resources")
    tables = (
        [value for _, value in resources.ref.fields]
        if resources and type(resources.ref) is Shape and resources.ref.kind == "dict"
        else [None]
    )
    if resources and resources.ref is None:
        return False
    for table in tables:
        listed = _field(table, origins) or call.named.get(origins)
        if not _is(_field(table, credentials) or call.named.get(credentials), True):
            continue
        if listed is None and name.startswith(_ANY_ORIGIN_BY_DEFAULT) and regex not in call.named:
            return True
        as_patterns = name.startswith("flask_cors.")
        if any(text == "*" or (as_patterns and _matches_anyone(text)) for text in _texts(listed)):
            return True
        if any(map(_matches_anyone, _texts(call.named.get(regex)))):
            return True
    return False


def _texts(flow: Flow | None) -> list[str]:
    flows = [item for _, item in flow.ref.fields] if flow and type(flow.ref) is Shape else [flow]
    texts = (item.ref.literal for item in flows if item and type(item.ref) is Text)
    return [text for text in texts if text]


def _matches_anyone(regex: str) -> bool:
    pattern = compiled(regex)
    return pattern is not None and all(pattern.fullmatch(origin) for origin in _STRANGERS)


def _open_django_cors(analysis: Analysis) -> Iterator[Place]:
    m = analysis.machine
    if "django" not in m.relevance.packages and not any(
        p.endswith("settings.py") or "/settings/" in p for p in m.codebase.facts
    ):
        return
    for path in m.codebase.mentioning(b"CORS_"):
        if is_test_file(path):
            continue
        module = m.load(m.codebase.index.key_of(path))
        if not _is(lift(m, module.scope.vars.get("CORS_ALLOW_CREDENTIALS")), True):
            continue
        for node in m.codebase.facts[path].body:
            name = last_name(node.targets[0]) if isinstance(node, n.Assign) else ""
            if isinstance(node, n.Assign) and name.startswith("CORS_"):
                value = lift(m, module.scope.vars.get(name))
                allows_all = name in ("CORS_ALLOW_ALL_ORIGINS", "CORS_ORIGIN_ALLOW_ALL") and _is(
                    value, True
                )
                if allows_all or (
                    "REGEX" in name
                    and "ORIGIN" in name
                    and any(map(_matches_anyone, _texts(value)))
                ):
                    yield Place(path, node.line, node.column)


def unflagged_cookies(analysis: Analysis) -> Iterator[Unflagged]:
    for place, call, _ in _watched(analysis):
        is_object = call.name.startswith("litestar.") and call.name.endswith(".Cookie")
        if (
            not (is_object or call.name.endswith(("set_cookie", "set_signed_cookie")))
            or call.is_open
        ):
            continue
        key = call.get(0, "key")
        name = key.ref.text if key and type(key.ref) is Text else _written_name(call)
        value = call.get(1, "value")
        is_deleted = (value and value.ref == Text("")) or any(
            (given := call.named.get(option)) and given.ref == Fixed(0)
            for option in ("max_age", "expires")
        )
        if (
            not is_session_cookie(name)
            or is_deleted
            or (
                value is None
                and not is_object
                and len(call.positional) == 1
                and key
                and key.ref is None
            )
        ):
            continue
        flags = {flag: call.get(position, flag) for flag, position in _COOKIE_POSITIONS.items()}
        missing = tuple(
            flag
            for flag, given in flags.items()
            if given is None or _is(given, False) or _is(given, None)
        )
        if missing:
            yield Unflagged(place, name.replace("\0", "..."), missing)


def _written_name(call: CallSite) -> str:
    """Where the cookie's name is a setting, the setting's own name says what it holds."""
    node = call.node.args[0] if call.node.args else dict(call.node.keywords).get("key")
    return last_name(node) if isinstance(node, n.Name | n.Attr) else ""
