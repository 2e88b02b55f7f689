"""Libraries' guard decorators: what each shows, and the options that weaken it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...evaluation.arguments import Arguments
from ...evaluation.machine import Machine
from ...evaluation.values import NOWHERE, Dict, Object, Value, library_key
from ...routes.model import Route
from ..cover import AUTHORIZED, CSRF, PRIVILEGED, RATE_LIMITED, SIGNED_IN
from .request import permission_kinds, required
from .values import OPEN, TRUTHY, UNKNOWN, Model, Part, lifted

if TYPE_CHECKING:
    from .walk import Walk

_PERMISSION, _SCOPES = "django.permission_required", "starlette.requires"
USER_TEST = "django.user_passes_test"
_DECORATORS: dict[str, tuple[str, ...]] = {
    key: kinds
    for kinds, keys in {
        SIGNED_IN: "django.login_required flask_login.login_required quart_auth.login_required"
        " flask_login.fresh_login_required flask_jwt_extended.jwt_required"
        " flask_httpauth.login_required flask_security.auth_required flask_security.login_required"
        " flask_security.auth_token_required flask_security.http_auth_required"
        " apiflask.auth_required flask_basicauth.required flask_oidc.require_login"
        " authlib.ResourceProtector authlib.ResourceProtector() oauth2_provider.protected_resource",
        PRIVILEGED: "django.staff_member_required django.admin_view flask_security.roles_required"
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
_LIMITERS = ("slowapi.", "flask_limiter.")
# Each option makes the guard let some callers through, unless it has this value.
_STRICT = {"optional": False, "block": True, "exempt_when": None, "methods": None, "method": None}


def decorator_kinds(route: Route, target: Value, given: Arguments | None) -> tuple[str, ...]:
    m, key = route.machine, library_key(target)
    if isinstance(target, Object) and given is None:  # `permission_required("x")` in a list
        given = target.arguments
    given = given or Arguments(m, route.registration)
    if given.open or not is_strict(given):
        return ()
    if key == _PERMISSION:
        return permission_kinds(m)
    if key == _SCOPES:
        scopes = lifted(m, given.raw(0, "scopes"))
        if scopes in ("authenticated", ("authenticated",)):
            return SIGNED_IN
        return () if scopes in (UNKNOWN, (), "") else PRIVILEGED
    if key == "flask_jwt_extended.jwt_required" and given.get(0, default=False) is not False:
        return ()
    if route.method == "OPTIONS" and key.startswith(("flask_", "quart_")):
        return ()  # they let a CORS preflight through
    if key.startswith("flask_login.") and app_setting(route, "LOGIN_DISABLED", False) is not False:
        return ()
    if key == "flask_httpauth.login_required" and given.get(None, "role") is not None:
        return PRIVILEGED
    if key.startswith(_LIMITERS) and not is_limiting(route, target):
        return ()
    return _DECORATORS.get(key, ())


def is_limiting(route: Route, method: Value) -> bool:
    """Whether the limiter that has this method is switched on."""
    limiter = getattr(method.maker if isinstance(method, Object) else method, "owner", None)
    if isinstance(limiter, Object) and any(
        lifted(route.machine, limiter.arguments.raw(None, name, True)) is not True
        for name in ("enabled", "auto_check")
    ):
        return False
    return app_setting(route, "RATELIMIT_ENABLED", True) is True


def is_strict(given: Arguments) -> bool:
    return all(given.get(None, name, value) is value for name, value in _STRICT.items())


def app_setting(route: Route, name: str, default: Value) -> Value:
    """Of a Flask app's config."""
    m, config = route.machine, app_config(route.machine)
    return lifted(m, config[name]) if isinstance(config, Dict) and name in config else default


def app_config(m: Machine) -> Value:
    app = m.shared.get("latest flask app")
    return app.attrs.get("config", UNKNOWN) if isinstance(app, Object) else UNKNOWN


def guarding(w: Walk, decorator: Value, given: Arguments | None, view: Value) -> Value:
    """The view under a library's decorator, which is taken to call it unless it is a guard."""
    given = given or (decorator.arguments if isinstance(decorator, Object) else None)
    if library_key(decorator) == USER_TEST and given:
        test = partial(w.call, lifted(w.m, given.raw(0, "test_func")), [Part.USER], {})
    elif kinds := decorator_kinds(w.route, decorator, given):
        test = partial(required, w, *kinds)
    else:
        return view

    def run(positional: list[Value], named: dict[str, Value]) -> Value:
        return w.choose(test(), partial(w.call, view, positional, named), lambda: TRUTHY)

    return Model(run)


def is_guard(value: Value) -> bool:
    key = library_key(value)
    return key in _DECORATORS or key in (USER_TEST, _PERMISSION, _SCOPES)


def call_guard(
    w: Walk, guard: Value, positional: list[Value], named: dict[str, Value], is_view: bool
) -> Value:
    """`login_required(view)`, or `permission_required("name")`."""
    if isinstance(guard, Object) and positional:  # its options were given before
        return guarding(w, guard, None, positional[0])
    if is_view and library_key(guard) != USER_TEST:
        return guarding(w, guard, Arguments(w.m, NOWHERE, [], named), positional[0])
    given = Arguments(w.m, NOWHERE, positional, named, open=OPEN in named)
    return Model(lambda views, _: guarding(w, guard, given, views[0]) if views else UNKNOWN)
