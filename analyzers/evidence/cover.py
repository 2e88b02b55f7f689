"""One piece of evidence, and the kinds that nifra recognises by itself."""

from typing import NamedTuple

from ...core.diagnostics import Place

AUTHENTICATED = "authenticated"
AUTHORIZED = "authorized"
CSRF = "csrf"
RATE_LIMITED = "rate-limited"
VALIDATED_BODY = "validated-body"
TYPED_RESPONSE = "typed-response"
KINDS = (AUTHENTICATED, AUTHORIZED, CSRF, RATE_LIMITED, VALIDATED_BODY, TYPED_RESPONSE)
SIGNED_IN, PRIVILEGED = (AUTHENTICATED,), (AUTHENTICATED, AUTHORIZED)
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


def methods_of(method: str) -> tuple[str, ...]:
    """What a route's method stands for."""
    return ("GET", "POST", "PUT", "PATCH", "DELETE") if method == "*" else (method,)


class Cover(NamedTuple):
    kind: str
    by: str  # the dotted name of what covers the route, or the type that does
    place: Place  # where it is attached
