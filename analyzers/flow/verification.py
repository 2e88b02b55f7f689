"""TLS and JWT signature checks that the code itself switches off."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import filterfalse

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..analysis import Analysis
from ..auth import VERIFIER_NAME, called_function
from ..evaluation.classes import library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import External, Function
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all, walk
from .options import Site, field, given_for, is_fixed, sites, sites_in, sites_like, value_of
from .summaries import Summaries
from .values import Text

_TLS_SWITCHES = {
    "verify": ("requests", "httpx", "boto3", "botocore", "niquests", "hvac", "curl_cffi"),
    "ssl": ("aiohttp",),
    "verify_ssl": ("aiohttp", "kubernetes"),
    "verify_certs": ("elasticsearch", "opensearchpy"),
}
_HTTP_METHODS = frozenset({"get", "post", "put", "patch", "delete", "head", "request"})
_SWITCH_NAME = re.compile(r"verif|insecure|ssl|tls|cert|self.?signed|validat", re.I)
_JWT_DECODE = re.compile(r"(jwt|jose)\b.*\.decode(_complete)?")
_UNVERIFIED_CONTEXT = "ssl._create_unverified_context"


def disabled_checks(analysis: Analysis) -> Iterator[tuple[Place, str]]:
    """Each with what is no longer verified."""
    found = {site.place: site for site in (*_unworded(analysis.machine), *sites(analysis))}
    for place, site in found.items():
        if _skips_certificate(site):
            what = "TLS certificate"
        elif _skips_signature(site) and not _is_only_a_look(site):
            what = "JWT signature"
        else:
            continue
        if not (_is_chosen(site.tests) or _is_used_by_choice(site)):
            yield place, what


def _unworded(m: Machine) -> Iterator[Site]:
    """Calls that get the switch by position, from a mapping, or under a library's own keyword."""
    yield from sites_like(
        m, "CERT_NONE", lambda call: any(last_name(v) == "CERT_NONE" for _, v in call.keywords)
    )
    yield from sites_like(
        m, "verify_signature", lambda call: "decode" in last_name(call) and len(call.args) > 3
    )
    holders = {
        last_name(node.targets[0])
        for text in (b'verify": False', b"verify': False")
        for path in m.codebase.mentioning(text)
        for node in find_all(n.Assign, m.codebase.facts[path].body, nested=True)
        if type(node.value) is n.Mapping
        and any(type(key) is n.Const and key.value == "verify" for key, _ in node.value.pairs)
    }
    for holder in sorted(filter(None, holders)):
        yield from sites_like(m, holder, partial(_unpacks, holder))


def _unpacks(holder: str, call: n.Call) -> bool:
    return any(name is None and last_name(value) == holder for name, value in call.keywords)


def _is_chosen(tests: tuple[n.Expr, ...]) -> bool:
    """Whether a setting such as `verify_tls` or `insecure` decides if this code runs."""
    names = (last_name(node) or getattr(node, "value", "") for node in walk(tests))
    return any(isinstance(name, str) and _SWITCH_NAME.search(name) for name in names)


def _is_used_by_choice(site: Site) -> bool:
    """Whether the function, or the module's constant, is used only where such a setting decides."""
    codebase, function = site.m.codebase, site.summary.function.node
    name = function.name
    if name == "<module>":
        holder = (a for a in find_all(n.Assign, function.body) if a.value is site.call.node)
        name = next((last_name(assign.targets[0]) for assign in holder), "")
    is_used = False
    for path in filterfalse(is_test_file, codebase.mentioning(name.encode()) if name else ()):
        nodes = [*walk(codebase.facts[path].body, nested=True)]
        branches = (node for node in nodes if isinstance(node, n.If | n.IfExp))
        chosen = {*walk((b for b in branches if _is_chosen((b.test,))), nested=True)}
        targets = {*walk(node.targets[0] for node in nodes if isinstance(node, n.Assign))}
        for node in nodes:
            if (
                isinstance(node, n.Name | n.Attr)
                and last_name(node) == name
                and node not in targets
            ):
                if node not in chosen:
                    return False
                is_used = True
    return is_used


def _skips_certificate(site: Site) -> bool:
    for option in _TLS_SWITCHES:
        if is_fixed(site.option(None, option), False) and _takes_switch(site, option):
            return True
    for name, flow in site.call.named.items():
        ref = flow.ref
        if type(ref) is External and (
            ref.key == "ssl.CERT_NONE" or ref.name == _UNVERIFIED_CONTEXT
        ):
            return True
        if name.endswith("cert_reqs") and ref in (Text("CERT_NONE"), Text("none")):
            return True
    return site.name == _UNVERIFIED_CONTEXT


def _takes_switch(site: Site, option: str) -> bool:
    func, owner = site.call.node.func, site.summary.function.owner
    names = [site.name]
    if owner and as_text(func) == "self":
        names = [base.name for base in library_bases(site.m, owner)]
    if any(name.partition(".")[0] in _TLS_SWITCHES[option] for name in names):
        return True
    # An object of unknown type with `.get(url, verify=False)` is an HTTP session.
    is_request = site.name in _HTTP_METHODS and type(func) is n.Attr and bool(site.call.positional)
    return option == "verify" and is_request


def _skips_signature(site: Site) -> bool:
    return bool(_JWT_DECODE.fullmatch(site.name)) and (
        is_fixed(field(site.option(3, "options"), "verify_signature"), False)
        or is_fixed(site.option(None, "verify"), False)
    )


def _is_only_a_look(site: Site) -> bool:
    """Reading a token's issuer, to choose the key with which the same token is then verified."""
    function, call = site.summary.function, site.call.node
    token = site.written(0, "jwt") or site.written(None, "token")
    if token is None:
        return False
    if _verifies_after(site.m, function, call, token):
        return True
    verdicts = [
        (given := given_for(function, last_name(token), outer))
        and _verifies_after(site.m, caller, outer, given)
        for caller, outer in site.callers(last_name(token))
    ]
    return bool(verdicts) and all(verdicts)


def _verifies_after(m: Machine, function: Function, look: n.Call, token: n.Expr) -> bool:
    body = function.node.body
    if any(node.value is look for node in find_all(n.Return, body)):
        return False
    later = [
        call
        for call in find_all(n.Call, body)
        if call.line >= look.line
        and call is not look
        and as_text(token) in map(as_text, [*call.args, *dict(call.keywords).values()])
    ]
    if any(call in later for call in _verified_decodes(m, function)):
        return True
    for call in later:
        helper = called_function(m, value_of(m, call.func, function.scope))
        if _verified_decodes(m, helper) if helper else False:
            return True
        if VERIFIER_NAME.fullmatch(name := last_name(call)) and "decode" not in name:
            return True
    return False


def _verified_decodes(m: Machine, function: Function) -> list[n.Call]:
    summary = Summaries(m, follows_calls=False).alone(function)
    decodes = (node for node, name in summary.library_calls if _JWT_DECODE.fullmatch(name))
    unverified = [site.call.node for site in sites_in(m, summary) if _skips_signature(site)]
    return [node for node in decodes if node not in unverified]
