"""What a browser may do: run the script under a page's CSP, and report to the feed."""

from __future__ import annotations

import re

REPORT_PATH = "/__nifra/report"
MOST_REPORT_BYTES = 200_000

_LOOPBACK = re.compile(r"(([a-z0-9-]+\.)*localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.I)
_SCRIPTS = ("script-src-elem", "script-src", "default-src")
_CANCELS_INLINE = ("'nonce-", "'sha", "'strict-dynamic'")


def is_loopback(host: str) -> bool:
    """Another name for this address is a stranger's, by DNS rebinding."""
    return bool(_LOOPBACK.fullmatch(host))


def is_own_origin(headers: dict[str, str]) -> bool:
    host = headers.get("host", "")
    return is_loopback(host) and headers.get("origin") == f"http://{host}"


def verdict_on_report(method: str, headers: dict[str, str]) -> int:
    """The status with which to answer: 204 for a report that may be read."""
    is_json = headers.get("content-type") == "application/json"  # which no form can send
    is_ours = headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (method == "POST" and is_json and is_ours and is_own_origin(headers)):
        return 403
    length = headers.get("content-length", "")
    return 204 if re.fullmatch(r"[0-9]{1,6}", length) and int(length) <= MOST_REPORT_BYTES else 413


def admitting(policies: str, script_hash: str, host: str) -> str | None:
    """A CSP that also allows the script and its reports. None where it allows no script at all."""
    widened = [_admitting(policy, script_hash, host) for policy in policies.split(",")]
    return None if None in widened else ", ".join(filter(None, widened))


def _admitting(policy: str, script_hash: str, host: str) -> str | None:
    directives: dict[str, list[str]] = {}
    for words in filter(None, map(str.split, policy.split(";"))):
        directives.setdefault(words[0].lower(), words[1:])  # a browser ignores a repeated one

    def sources(name: str) -> list[str]:
        return [source for source in directives[name] if source.lower() != "'none'"]

    if "allow-scripts" not in map(str.lower, directives.get("sandbox", ["allow-scripts"])):
        return None
    if name := next((name for name in _SCRIPTS if name in directives), None):
        allowed = [source.lower() for source in sources(name)]
        if not set(allowed) - {"'report-sample'"}:
            return None
        # A hash would switch 'unsafe-inline' off, and the page's own scripts with it.
        if "'unsafe-inline'" not in allowed or any(s.startswith(_CANCELS_INLINE) for s in allowed):
            own = "script-src" if name == "default-src" else name
            directives[own] = [*sources(name), script_hash]
    name = next((name for name in ("connect-src", "default-src") if name in directives), None)
    if name and not {"'self'", "*"} & {source.lower() for source in directives[name]}:
        directives["connect-src"] = [*sources(name), f"http://{host}{REPORT_PATH}"]
    return "; ".join(" ".join([name, *values]) for name, values in directives.items())
