"""CSRF checks and throttles that a framework applies by its settings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import filterfalse

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..evaluation.classes import library_bases
from ..evaluation.machine import Machine
from ..evaluation.values import MISSING, Dict, Object, Value, library_key
from ..flow.options import functions_in, value_of
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from ..routes.frameworks.django_settings import setting
from ..routes.frameworks.rest_framework import action_options
from ..routes.model import Route
from ..routes.registry import Link
from ..routes.views import name_of, unwrap
from .cover import CSRF, RATE_LIMITED, SAFE_METHODS, Cover
from .libraries import applies, is_library_middleware, is_marked
from .permissions import is_rest_view
from .probe.decorators import app_setting
from .probe.members import items_of
from .probe.names import member_or
from .probe.values import lifted
from .probe.walk import checked_methods

_SESSION = "rest_framework.authentication.SessionAuthentication"
_THROTTLES = ("UserRateThrottle", "AnonRateThrottle", "AuthRateThrottle", "SimpleRateThrottle")
_CHOOSERS = {"authentication_classes": "get_authenticators", "throttle_classes": "get_throttles"}
_UNSAFE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_WTF_CALL = re.compile(r"flask_wtf\..*CSRFProtect")
_WTF_WORDS = frozenset({"CSRFProtect", "init_app", "exempt"})


class Protections:
    def __init__(self, m: Machine) -> None:
        self._m = m

    def covers(self, route: Route, links: list[Link]) -> Iterator[Cover]:
        place = route.handler_place or route.registration
        if throttle := self._throttle(route):
            yield Cover(RATE_LIMITED, name_of(throttle), place)
        if route.method not in (*SAFE_METHODS, "WS") and (found := self._csrf(route, links, place)):
            yield Cover(CSRF, *found)

    def _csrf(self, route: Route, links: list[Link], place: Place) -> tuple[str, Place] | None:
        m, framework = self._m, route.entry.framework.name
        targets = [(m.read(link.target), link) for link in links]
        if framework == "flask":
            return self._flask_wtf(route, [target for target, _ in targets])
        if framework == "litestar":
            config = route.app.router.options.get(None, "csrf_config")
            is_set = isinstance(config, Object) and not config.arguments.has("safe_methods")
            if is_set and applies(route, config, "exclude_from_csrf_key", "exclude_from_csrf"):
                return name_of(config), config.arguments.place
        elif framework == "ninja":  # exempt from the middleware, but its cookie auth checks
            for target, link in targets:
                if link.kind == "guard" and library_key(target).startswith("ninja.django_auth"):
                    return name_of(target), link.place
        elif is_rest_view(route):  # likewise
            for cls in _rest_classes(route, "authentication_classes", (_SESSION,)):
                is_session = any(b.last == "SessionAuthentication" for b in library_bases(m, cls))
                if is_session and member_or(m, cls, "enforce_csrf", None) is None:
                    return name_of(cls), place
        elif route.is_own and not is_marked(route, links, "csrf_exempt", "csrf_exempt"):
            for target, link in targets:
                if is_library_middleware(route, target, "django.CsrfViewMiddleware"):
                    return name_of(target), link.place
        return None

    def _throttle(self, route: Route) -> Value:
        m = self._m
        if route.entry.framework.name == "ninja":
            layers = (route.entry, *reversed(route.includes), *reversed(route.routers))
            given = (x.options.raw(None, "throttle") for x in layers if x.options.has("throttle"))
            declared = lifted(m, next(given, ()))
            classes = [getattr(x, "maker", x) for x in items_of(declared) or [declared]]
        elif route.entry.framework.name == "django" and is_rest_view(route):
            classes = _rest_classes(route, "throttle_classes", ())
        else:
            return None
        is_scoped = member_or(m, route.view.target, "throttle_scope", None) is not None
        known = _THROTTLES + ("ScopedRateThrottle",) * is_scoped
        return next((c for c in classes if any(b.last in known for b in library_bases(m, c))), None)

    def _flask_wtf(self, route: Route, decorators: list[Value]) -> tuple[str, Place] | None:
        place, exempt = self._wtf_setup
        switches = ("WTF_CSRF_ENABLED", "WTF_CSRF_CHECK_DEFAULT")
        if place is None or any(app_setting(route, name, True) is not True for name in switches):
            return None
        checked = app_setting(route, "WTF_CSRF_METHODS", _UNSAFE_METHODS)
        if not set(checked_methods(route, CSRF)) <= set(items_of(checked) or ()):
            return None
        own = [route.view.target, *route.routers]
        if any(library_key(value) == "flask_wtf.exempt" for value in decorators) or any(
            value is None or any(value is mine for mine in own) for value in exempt
        ):
            return None
        return "flask_wtf.CSRFProtect", place

    @cached_property
    def _wtf_setup(self) -> tuple[Place | None, list[Value]]:
        """Where it is given the app, and each view or router exempted (None if unknown)."""
        m, place, exempt = self._m, None, list[Value]()
        if not m.codebase.mentioning(b"CSRFProtect"):
            return place, exempt
        paths = (p for p, facts in m.codebase.facts.items() if facts.words.any_of(_WTF_WORDS))
        for path in filterfalse(is_test_file, paths):
            for function in functions_in(m, path):
                body = function.node.body if function.node.words.any_of(_WTF_WORDS) else []
                sure = [
                    *find_all(n.Call, (s for s in body if isinstance(s, n.Evaluate | n.Assign)))
                ]
                for call in find_all(n.Call, body):
                    name = last_name(call)
                    if not (name in _WTF_WORDS and call.args):
                        continue
                    callee = value_of(m, call.func, function.scope)
                    if name == "exempt" and not library_key(callee).startswith("flask_limiter."):
                        target = unwrap(m, value_of(m, call.args[0], function.scope))
                        held = getattr(target.target, "state", None)
                        exempt.append(target.function or held)
                    elif call in sure and _WTF_CALL.match(getattr(callee, "name", "")):
                        place = Place(path, call.line, call.column)
        return place, exempt


def _rest_classes(route: Route, name: str, default: tuple[str, ...]) -> list[Value]:
    """A REST framework option: the action's, else the view's, else that of the settings."""
    m, view, function = route.machine, route.view, route.callable.function
    marks = (d.arguments for d in view.decorations if library_key(d.callee).endswith(f".{name}"))
    options = (function and action_options(function), view.options)
    defaults = m.read(setting(m, "REST_FRAMEWORK"))
    if member_or(m, view.target, _CHOOSERS[name], None) is not None:
        return []
    candidates = (
        *(given.raw(0) for given in marks if given),
        *(given.raw(None, name) for given in options if given and given.has(name)),
        member_or(m, view.target, name, MISSING),
        defaults.get(f"DEFAULT_{name.upper()}", default) if isinstance(defaults, Dict) else MISSING,
        default if defaults is MISSING else (),
    )
    declared = lifted(m, next(value for value in candidates if value is not MISSING))
    items = items_of(declared) or []
    return [m.read(m.resolve(item, ".")) if isinstance(item, str) else item for item in items]
