"""From a reference to an app: an object, a factory, an entry function or Django settings."""

from __future__ import annotations

import ast
import inspect
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from .problems import Unusable

_USUAL_NAMES = ("app", "application", "api", "create_app", "make_app")
_REMEDY = 'Name the app, or a factory that needs no arguments: app = "package.module:name".'

Wait = Callable[[Awaitable[Any]], Any]


class Loaded(NamedTuple):
    app: Any
    is_asgi: bool
    origin: str = "http://localhost"  # one that the app accepts


class _Served(BaseException):
    """An entry function handed its app to a server."""


def load(reference: str, wait: Wait, *, sockets: bool = False) -> Loaded:
    """With `sockets`, a Django project gives its ASGI app where it has both."""
    name, _, attribute = reference.partition(":")
    if not attribute and set_up_django(name):
        return _django(sockets)
    module = import_module(name)
    app = _app_from(module, attribute or _usual_name(module), wait)
    return Loaded(app, _takes(app) == 3, _origin(app))


def set_up_django(name: str) -> bool:
    """Whether this is a module of Django settings."""
    if name.rpartition(".")[2] in ("asgi", "wsgi"):  # these name the settings themselves
        return False
    # The settings may read it, or start Celery, while they are imported.
    chosen = os.environ.setdefault("DJANGO_SETTINGS_MODULE", name)
    if hasattr(import_module(name), "ROOT_URLCONF"):
        import_module("django").setup(set_prefix=False)
        return True
    if chosen == name:
        del os.environ["DJANGO_SETTINGS_MODULE"]
    return False


def attribute_of(module: ModuleType, dotted: str) -> Any:
    try:
        return reduce(getattr, dotted.split("."), module)
    except AttributeError:
        raise Unusable(f"`{module.__name__}` does not define `{dotted}`.") from None


def _usual_name(module: ModuleType) -> str:
    names = vars(module)
    usual = (n for n in _USUAL_NAMES if callable(names.get(n)))
    built = (n for n, value in names.items() if not inspect.isfunction(value) and _takes(value))
    name = next(usual, None) or next(built, None)
    if name is None:
        raise Unusable(f"`{module.__name__}` holds no ASGI or WSGI app. {_REMEDY}")
    return name


def _app_from(module: ModuleType, expression: str, wait: Wait) -> Any:
    dotted, bracket, rest = expression.partition("(")
    found = attribute_of(module, dotted)
    if bracket or (callable(found) and not _takes(found)):
        found = _built(found, f"factory({rest or ')'}", wait)
    for candidate in (found, getattr(found, "app", None)):
        if _takes(candidate):
            return candidate
    raise Unusable(f"`{module.__name__}:{expression}` gives no ASGI or WSGI app. {_REMEDY}")


def _built(factory: Any, written: str, wait: Wait) -> Any:
    try:
        call: Any = ast.parse(written, mode="eval").body
        arguments = [ast.literal_eval(node) for node in call.args]
        keywords = {node.arg: ast.literal_eval(node.value) for node in call.keywords}
        inspect.signature(factory).bind(*arguments, **keywords)
    except (SyntaxError, ValueError, TypeError) as error:
        raise Unusable(f"The app's factory cannot be called: {error}. {_REMEDY}") from None
    _intercept_servers(factory)
    try:
        made = factory(*arguments, **keywords)
        return wait(made) if inspect.isawaitable(made) else made
    except _Served as served:
        app = served.args[0]
    if isinstance(app, str):
        return load(app, wait).app
    return app if _takes(app) else _built(app, "factory()", wait)


def _intercept_servers(factory: Any) -> None:
    def serve(app: object, *_: object, **__: object) -> NoReturn:
        raise _Served(app)

    if "uvicorn" in getattr(getattr(factory, "__code__", None), "co_names", ()):
        with suppress(ImportError):
            import_module("uvicorn")
    for holder in (sys.modules.get("uvicorn"), getattr(sys.modules.get("flask"), "Flask", None)):
        if holder:
            setattr(holder, "run", serve)  # noqa: B010


def _takes(value: Any) -> int:
    """3 for an ASGI app, 2 for a WSGI app, and 0 for anything else."""
    if inspect.isclass(value) or not callable(value):
        return 0
    try:
        parameters = inspect.signature(value if inspect.isroutine(value) else value.__call__)
    except (TypeError, ValueError):
        return 0
    needed = [
        p.name
        for p in parameters.parameters.values()
        if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    if len(needed) == 3 and (needed[0] == "scope" or not inspect.isfunction(value)):
        return 3
    if len(needed) == 2 and ("env" in needed[0] or not inspect.isfunction(value)):
        return 2
    return 0


def _django(sockets: bool) -> Loaded:
    settings = django_settings()
    asgi = getattr(settings, "ASGI_APPLICATION", None)
    if asgi and (sockets or not settings.WSGI_APPLICATION):
        app = import_module("django.utils.module_loading").import_string(asgi)
        return Loaded(app, True, _origin(app))
    app = import_module("django.core.servers.basehttp").get_internal_wsgi_application()
    import_module(settings.ROOT_URLCONF)  # so that a broken view fails the start, as elsewhere
    return Loaded(app, False, _origin(app))


def django_settings() -> Any:
    settings = getattr(sys.modules.get("django.conf"), "settings", None)
    return settings if settings is not None and settings.configured else None


def _origin(app: Any) -> str:
    if settings := django_settings():
        hosts = settings.ALLOWED_HOSTS
        is_open = not hosts or "*" in hosts or "localhost" in hosts
        scheme = "https" if settings.SECURE_SSL_REDIRECT else "http"
        return f"{scheme}://{'localhost' if is_open else next(iter(hosts)).lstrip('.')}"
    name = getattr(getattr(app, "config", None), "get", {}.get)("SERVER_NAME")  # pyright: ignore
    return f"http://{name or 'localhost'}"
