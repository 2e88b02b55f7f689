"""Libraries' own decorators, dependencies and middleware: what each shows, and when."""

from __future__ import annotations

from collections.abc import Iterator

from ..evaluation.classes import library_bases
from ..evaluation.values import Class, External, Function, Object, Value, library_key
from ..routes.model import Route
from ..routes.registry import Link
from ..routes.views import name_of
from .cover import (
    PRIVILEGED,
    RATE_LIMITED,
    SIGNED_IN,
    Cover,
    methods_of,
)
from .exemptions import litestar_bypass
from .permissions import is_rest_view
from .probe.decorators import decorator_kinds, is_strict
from .probe.names import member_or
from .probe.samples import always
from .probe.values import UNKNOWN, lifted

_LITESTAR_AUTH = ("JWTAuth", "JWTCookieAuth", "OAuth2PasswordBearerAuth", "SessionAuth")


def library_covers(route: Route, links: list[Link]) -> Iterator[Cover]:
    for link in links:
        target = route.machine.read(link.target)
        if link.kind == "decorator":
            kinds = decorator_kinds(route, target, link.arguments)
        elif link.kind == "middleware":
            kinds = _middleware_kinds(route, target, links)
        else:
            continue
        yield from (Cover(kind, name_of(target), link.place) for kind in kinds)
    site = route.view.target
    is_admin = isinstance(site, External) and site.name.startswith("django.contrib.admin")
    if is_admin and site.last == "urls":  # all of its pages but the one to sign in on
        yield from (Cover(kind, site.name, route.registration) for kind in PRIVILEGED)


def dependency_kinds(provider: Value) -> tuple[str, ...]:
    if not (isinstance(provider, Object) and isinstance(provider.maker, External)):
        return ()
    key, given = provider.maker.key, provider.arguments
    is_plain = is_strict(given) and not (given.positional or given.open)
    if key in ("fastapi_users.current_user", "fastapi_users.current_user_token") and is_plain:
        return PRIVILEGED if given.get(None, "superuser") is True else SIGNED_IN
    known = {
        "fastapi_login.LoginManager": SIGNED_IN,
        "fastapi_limiter.RateLimiter": (RATE_LIMITED,),
    }
    return known.get(key, ())


def _middleware_kinds(route: Route, target: Value, links: list[Link]) -> tuple[str, ...]:
    if is_library_middleware(route, target, "django.LoginRequiredMiddleware"):
        return SIGNED_IN if _needs_login(route, links) else ()
    # Litestar's are attached as `config.middleware`, or through `config.on_app_init`.
    config = target.owner if isinstance(target, External) else target
    if not isinstance(config, Object):
        return ()
    name = library_key(config).removeprefix("litestar.")
    if name in _LITESTAR_AUTH and applies(route, config, "exclude_opt_key", "exclude_from_auth"):
        return SIGNED_IN
    is_limit = name == "RateLimitConfig" and not config.arguments.has("check_throttle_handler")
    if is_limit and route.method != "WS" and applies(route, config, "exclude_opt_key", None):
        return (RATE_LIMITED,)
    return ()


def applies(route: Route, config: Object, key_name: str, key: str | None) -> bool:
    """Whether no request to the route skips the middleware that Litestar makes of the config."""
    given = config.arguments

    def option(name: str, default: Value) -> Value:
        return lifted(route.machine, given.raw(None, name, UNKNOWN if given.open else default))

    return always(litestar_bypass(option, key_name, key), route, methods_of(route.method)) is False


def is_library_middleware(route: Route, target: Value, key: str) -> bool:
    """Itself, or a subclass that leaves its decision alone."""
    m = route.machine
    is_based = any(base.key == key for base in library_bases(m, target))
    return is_based and member_or(m, target, "process_view", None) is None


def _needs_login(route: Route, links: list[Link]) -> bool:
    """Libraries exempt their own views: those to sign in on, and all of REST framework's."""
    view = route.view.target
    if not isinstance(view, Function | Class) or is_rest_view(route):
        return False
    bases = library_bases(route.machine, view)
    if not all(base.name.startswith("django.views.") or "Mixin" in base.last for base in bases):
        return False
    return not is_marked(route, links, "login_not_required", "login_required")


def is_marked(route: Route, links: list[Link], decorator: str, attribute: str) -> bool:
    """Whether the view may bear a Django mark, by the decorator or by code that sets it."""
    m, words = route.machine, {decorator, f"@{decorator}", f"{attribute}="}
    targets = [m.read(link.target) for link in links if link.kind == "decorator"]
    if any(library_key(target) == f"django.{decorator}" for target in targets):
        return True
    view = route.view.target
    if isinstance(view, Function) and attribute in view.attrs:
        return True
    own = [member_or(m, view, "as_view", None), *targets]
    functions = (getattr(value, "function", value) for value in own)
    return any(isinstance(f, Function | Class) and f.node.words.any_of(words) for f in functions)
