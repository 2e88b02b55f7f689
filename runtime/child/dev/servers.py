"""The operation of `nifra dev`: the app on its usual server, on a socket that nifra keeps open."""

from __future__ import annotations

import asyncio
import faulthandler
import functools
import logging
import os
import socket
import socketserver
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from .. import loading
from ..channel import Message
from ..problems import Unusable
from . import asgi, routes, ties, wsgi
from .sql import Statements
from .watcher import Watcher

if TYPE_CHECKING:
    from ..main import Operations

_SHUTDOWN_SECONDS = 0.5
_SHORTEST_KEY = 8  # to mask "dev" would garble every log
_ASGI_SERVERS = ("uvicorn", "hypercorn")


def serve(
    operations: Operations, reference: str, listener: int, first: int, frontend: bool
) -> None:
    watcher = operations.capture = Watcher(operations.channel, operations.sources, "r", first)
    watcher.has_frontend = frontend
    sock = socket.socket(fileno=listener)
    sock.set_inheritable(False)
    faulthandler.enable(2, all_threads=False)
    os.environ["FLASK_RUN_FROM_CLI"] = "true"  # as `flask run` does, so that `app.run()` returns
    operations.prepare()
    ties.follow_into_threads(operations.sources)
    statements = Statements(operations.sources)
    statements.watch_sqlite()
    server = next(filter(find_spec, _ASGI_SERVERS), None)
    try:
        app, is_asgi, _ = loading.load(reference, operations.wait, sockets=bool(server))
        secrets, app = _secrets_of(app), _with_static_files(app, is_asgi)
        _admit_own_address()
        for watch in (watcher.watch_frameworks, statements.watch_libraries, routes.watch_routers):
            watch()
        ties.follow_into_pools()
        elsewhere = operations.sources_elsewhere()
        ready = functools.partial(watcher.send, kind="ready", secrets=secrets, elsewhere=elsewhere)
        if not is_asgi:
            _serve_wsgi(functools.partial(wsgi.serve_watched, app, watcher), sock, ready)
        elif server:
            _Asgi(app, watcher, ready).serve(server, sock, operations.wait)
        else:
            raise Unusable(f"An ASGI app needs a server: install uvicorn for {sys.executable}.")
    except Exception as error:
        watcher.send(kind="failure", **watcher.described(error))


def _secrets_of(app: Any) -> list[str]:
    """The key that signs sessions is often written in the source, and not in a .env file."""
    settings = loading.django_settings()
    config = getattr(app, "config", None)
    keys: Any = (
        getattr(getattr(settings, "_wrapped", None), "SECRET_KEY", None),
        getattr(config, "get", {}.get)("SECRET_KEY"),  # pyright: ignore
    )
    return [key for key in keys if isinstance(key, str) and len(key) >= _SHORTEST_KEY]


def _admit_own_address() -> None:
    """The URL that nifra prints has the address, which is the same host as `localhost`."""
    settings = loading.django_settings()
    if settings and import_module("django.http.request").validate_host(
        "localhost", settings.ALLOWED_HOSTS
    ):
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "127.0.0.1"]


def _with_static_files(app: Any, is_asgi: bool) -> Any:
    """As `runserver` does."""
    settings = loading.django_settings()
    if not (settings and settings.DEBUG and settings.STATIC_URL):
        return app
    if not import_module("django.apps").apps.is_installed("django.contrib.staticfiles"):
        return app
    handlers = import_module("django.contrib.staticfiles.handlers")
    return (handlers.ASGIStaticFilesHandler if is_asgi else handlers.StaticFilesHandler)(app)


class _Asgi:
    def __init__(self, app: Any, watcher: Watcher, ready: Callable[[], None]) -> None:
        self._app = app
        self._watcher = watcher
        self._ready = ready
        self._has_answered = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "lifespan":
            return await asgi.serve_watched(self._app, self._watcher, scope, receive, send)

        async def noting(event: Message) -> None:
            if event["type"].endswith(".failed"):
                error = sys.exc_info()[1] or Unusable(
                    f"The lifespan failed: {event.get('message')}"
                )
                kind = "error" if self._has_answered else "failure"
                self._has_answered = True
                self._watcher.send(kind=kind, **self._watcher.described(error))
                event = {"type": event["type"]}
            elif event["type"] == "lifespan.startup.complete":
                self._started()
            await send(event)

        try:
            await self._app(scope, receive, noting)
        finally:
            self._started()  # an app may have no lifespan

    def _started(self) -> None:
        if not self._has_answered:
            self._has_answered = True
            self._ready()

    def serve(self, name: str, sock: socket.socket, wait: loading.Wait) -> None:
        # The server would tell again, without its request, what the feed has already.
        logging.getLogger(f"{name}.error").addFilter(_is_news)
        if name == "uvicorn":
            uvicorn = import_module(name)
            config = uvicorn.Config(
                self, interface="asgi3", log_config=None, log_level="warning", access_log=False
            )
            config.timeout_graceful_shutdown = _SHUTDOWN_SECONDS
            wait(uvicorn.Server(config).serve(sockets=[sock]))
        else:
            config = import_module("hypercorn.config").Config()
            config.bind, config.loglevel = [f"fd://{sock.detach()}"], "warning"
            config.graceful_timeout = _SHUTDOWN_SECONDS
            wait(import_module("hypercorn.asyncio").serve(self, config, mode="asgi"))


def _is_news(record: logging.LogRecord) -> bool:
    is_cancelled = record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError)
    told = ("Exception in ASGI app", "Error in ASGI Framework", "Cancel %s", "Application st")
    return not (is_cancelled or str(record.msg).startswith(told))


def _serve_wsgi(app: Any, sock: socket.socket, ready: Callable[[], None]) -> None:
    sock.setblocking(True)
    host, port = sock.getsockname()
    if "werkzeug" in sys.modules and not loading.django_settings():
        module = import_module("werkzeug.serving")
        handler = _without_access_log(module.WSGIRequestHandler)
        server = module.make_server(
            host, port, app, threaded=True, request_handler=handler, fd=sock.fileno()
        )
    else:
        is_django = loading.django_settings()
        module = import_module(
            "django.core.servers.basehttp" if is_django else "wsgiref.simple_server"
        )
        threaded: Any = getattr(module, "ThreadedWSGIServer", None) or type(
            "Server", (socketserver.ThreadingMixIn, module.WSGIServer), {"daemon_threads": True}
        )
        handler = _without_access_log(module.WSGIRequestHandler)
        server = threaded((host, port), handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.server_name, server.server_port = sock, "localhost", port
        server.setup_environ()
        server.set_app(app)
    ready()
    server.serve_forever()


def _without_access_log(handler: type) -> type:
    def log_request(*_: object) -> None:
        """Each request has a trace."""

    return type(handler.__name__, (handler,), {"log_request": log_request})
