"""Libraries' own decorators, dependencies and middleware: what each shows, and when."""

from __future__ import annotations

from collections.abc import Iterator

from ..evaluation.arguments import Arguments
from ..evaluation.classes import library_bases
from ..evaluation.values import Class, Dict, External, Function, Object, Value, library_key
from ..routes.model import Route
from ..routes.registry import Link
from ..routes.views import name_of
from .cover import AUTHENTICATED, AUTHORIZED, CSRF, RATE_LIMITED, Cover
from .exemptions import litestar_bypass
from .permissions import is_rest_view
from .probe.names import member_or
from .probe.request import permission_kinds
from .probe.samples import always, methods_of
from .probe.values import UNKNOWN, lifted

_SIGNED_IN, _PRIVILEGED = (AUTHENTICATED,), (AUTHENTICATED, AUTHORIZED)
_DECORATORS: dict[str, tuple[str, ...]] = {
    key: kinds
    for kinds, keys in {
        _SIGNED_IN: "django.login_required flask_login.login_required quart_auth.login_required"
        " flask_login.fresh_login_required flask_jwt_extended.jwt_required"
        " flask_httpauth.login_required flask_security.auth_required flask_security.login_required"
        " flask_security.auth_token_required flask_security.http_auth_required"
        " apiflask.auth_required flask_basicauth.required flask_oidc.require_login"
        " authlib.ResourceProtector authlib.ResourceProtector() oauth2_provider.protected_resource",
        _PRIVILEGED: "django.staff_member_required django.admin_view flask_security.roles_required"
        " flask_security.roles_accepted flask_security.permissions_required"
        " flask_security.permissions_accepted",
        # These can be granted to anonymous callers too.
        (AUTHORIZED,): "flask_appbuilder.has_access flask_appbuilder.has_access_api"
        " flask_appbuilder.protect flask_allows.requires flask_allows2.requires"
        " flask_principal.require rules.permission_required guardian.permission_required"
        " guardian.permission_required_or_403",
        (CSRF,): "django.csrf_protect",
        (RATE_LIMITED,): "slowapi.limit slowapi.shared_limit flask_limiter.limit"
        " flask_limiter.shared_limit django_ratelimit.ratelimit quart_rate_limiter.rate_limit",
    }.items()
    for key in keys.split()
}
# Each option makes the guard let some callers through, unless it has this value.
_STRICT = {"optional": False, "block": True, "exempt_when": None, "methods": None, "method": None}
_LITESTAR_AUTH = ("JWTAuth", "JWTCookieAuth", "OAuth2PasswordBearerAuth", "SessionAuth")


def library_covers(route: Route, links: list[Link]) -> Iterator[Cover]:
    for link in links:
        target = route.machine.read(link.target)
        if link.kind == "decorator":
            kinds = _decorator_kinds(route, target, link.arguments)
        elif link.kind == "middleware":
            kinds = _middleware_kinds(route, target, links)
        else:
            continue
        yield from (Cover(kind, name_of(target), link.place) for kind in kinds)
    site = route.view.target
    if isinstance(site, External) and site.name.startswith("django.contrib.admin"):
        if site.last == "urls":  # all of its pages but the one to sign in on
            yield from (Cover(kind, site.name, route.registration) for kind in _PRIVILEGED)


def _decorator_kinds(route: Route, target: Value, given: Arguments | None) -> tuple[str, ...]:
    m, key = route.machine, library_key(target)
    if isinstance(target, Object) and given is None:  # `permission_required("x")` in a list
        given = target.arguments
    given = given or Arguments(m, route.registration)
    if given.open or not _is_strict(given):
        return ()
    if key == "django.permission_required":
        return permission_kinds(m)
    if key == "starlette.requires":
        scopes = lifted(m, given.raw(0, "scopes"))
        if scopes in ("authenticated", ("authenticated",)):
            return _SIGNED_IN
        return () if scopes in (UNKNOWN, (), "") else _PRIVILEGED
    if key == "flask_jwt_extended.jwt_required" and given.get(0, default=False) is not False:
        return ()
    if key.startswith("flask_login.") and app_setting(route, "LOGIN_DISABLED", False) is not False:
        return ()
    if key == "flask_httpauth.login_required" and given.get(None, "role") is not None:
        return _PRIVILEGED
    return _DECORATORS.get(key, ())


def _is_strict(given: Arguments) -> bool:
    return all(given.get(None, name, value) is value for name, value in _STRICT.items())


def app_setting(route: Route, name: str, default: Value) -> Value:
    """Of a Flask app's config."""
    m = route.machine
    app = m.shared.get("latest flask app")
    config = app.attrs.get("config") if isinstance(app, Object) else None
    return lifted(m, config[name]) if isinstance(config, Dict) and name in config else default


def dependency_kinds(provider: Value) -> tuple[str, ...]:
    if not (isinstance(provider, Object) and isinstance(provider.maker, External)):
        return ()
    key, given = provider.maker.key, provider.arguments
    if key == "fastapi_users.current_user" and _is_strict(given) and not given.positional:
        return _PRIVILEGED if given.get(None, "superuser") is True else _SIGNED_IN
    known = {
        "fastapi_login.LoginManager": _SIGNED_IN,
        "fastapi_limiter.RateLimiter": (RATE_LIMITED,),
    }
    return known.get(key, ())


def _middleware_kinds(route: Route, target: Value, links: list[Link]) -> tuple[str, ...]:
    if is_library_middleware(route, target, "django.LoginRequiredMiddleware"):
        return _SIGNED_IN if _needs_login(route, links) else ()
    # Litestar's are attached as `config.middleware`, or through `config.on_app_init`.
    config = target.owner if isinstance(target, External) else target
    if not isinstance(config, Object):
        return ()
    name = library_key(config).removeprefix("litestar.")
    if name in _LITESTAR_AUTH and applies(route, config, "exclude_opt_key", "exclude_from_auth"):
        return _SIGNED_IN
    is_limit = name == "RateLimitConfig" and not config.arguments.has("check_throttle_handler")
    if is_limit and route.method != "WS" and applies(route, config, "exclude_opt_key", None):
        return (RATE_LIMITED,)
    return ()


def applies(route: Route, config: Object, key_name: str, key: str | None) -> bool:
    """Whether no request to the route skips the middleware that Litestar makes of the config."""
    given = config.arguments

    def option(name: str, default: Value) -> Value:
        return lifted(route.machine, given.raw(None, name, UNKNOWN if given.open else default))

    return always(litestar_bypass(option, key_name, key), route, methods_of(route)) is False


def is_library_middleware(route: Route, target: Value, key: str) -> bool:
    """Itself, or a subclass that leaves its decision alone."""
    m = route.machine
    is_based = any(base.key == key for base in library_bases(m, target))
    return is_based and member_or(m, target, "process_view", None) is None


def _needs_login(route: Route, links: list[Link]) -> bool:
    """Libraries mark their own views as exempt: those to sign in on, and all of REST framework's."""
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
