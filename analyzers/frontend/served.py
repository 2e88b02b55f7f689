"""What the backend answers, as plain data: the routes, and what frameworks add by themselves."""

import re
from collections.abc import Iterator

import msgspec

from ..analysis import Analysis
from ..routes.frameworks.django_settings import setting
from ..routes.model import App, Route
from ..routes.patterns import ANYTHING, Part, Pattern, literal, text_of
from ..routes.registry import Include

_PAGES = {
    "fastapi": ("/docs", "/docs/oauth2-redirect", "/redoc", "/openapi.json"),
    "ninja": ("/docs", "/openapi.json"),
    "flask": ("/swagger.json",),
}
_FOLDERS = {"flask": "/static/", "litestar": "/schema"}
_PAGE_OPTIONS = ("docs_url", "redoc_url", "openapi_url", "swagger_ui_oauth2_redirect_url")
_FILES = re.compile(r"Static|static_files|SPA|Spa[A-Z]|[Ff]rontend")
# SvelteKit, Next and Nuxt serve API routes of their own.
_FRONTEND_ROUTE = re.compile(
    r"(?:^|/)(?:(?:app|routes)(/.*?)?/(?:route|\+server)|(?:pages|server)(/api/.*?)(?:/index)?)"
    r"(?:\.\w+)?\.[jt]s$"
)


class Endpoint(msgspec.Struct, array_like=True):
    method: str
    pattern: Pattern
    route: int = -1  # its index in the route table; none for what a framework or a mount serves
    adds_slash: bool = False
    drops_slash: bool = False
    takes_format: bool = False  # `.json` at the end
    is_mounted_files: bool = False


class Served(msgspec.Struct):
    endpoints: list[Endpoint]
    silent: list[str]  # prefixes under which any path may be served


def served_by(analysis: Analysis) -> Served:
    table = analysis.table
    served = Served([], [])
    index = {route: at for at, route in enumerate(table.routes)}
    for app in table.apps:
        adds, drops = _redirects(analysis, app)
        for route in app.routes:
            if route.is_listed and route.method != "WS":
                is_mount = isinstance(route.entry, Include)
                served.endpoints.append(
                    Endpoint(
                        route.method, route.pattern, -1 if is_mount else index[route], adds, drops,
                        app.framework == "django", is_mount and _serves_files(route),
                    )
                )  # fmt: skip
        served.endpoints += (Endpoint("GET", page, -1, adds, drops) for page in _pages(app))
        served.silent += (entry.prefix for entry in app.unresolved)
    for path in analysis.snapshot.files:
        if path.endswith("s") and (own := _FRONTEND_ROUTE.search(path)) and (own[1] or own[2]):
            served.silent.append(re.sub(r"/\([^/]*\)|\[.*", "", own[1] or own[2]))
    return served


def _serves_files(route: Route) -> bool:
    return _FILES.search(route.handler) is not None


def _redirects(analysis: Analysis, app: App) -> tuple[bool, bool]:
    """Whether a missing trailing slash is forgiven, and whether a spare one is."""
    if app.framework == "django":
        m = analysis.machine
        return m.read(setting(m, "APPEND_SLASH")) is not False, False
    if app.framework == "flask":
        return True, bool(analysis.codebase.mentioning(b"strict_slashes"))
    redirects = app.router.options.get(None, "redirect_slashes") is not False
    return redirects, redirects


def _pages(app: App) -> Iterator[Pattern]:
    for router, prefix in app.mounted.items():
        prefix, options, name = prefix.rstrip("/"), router.options, router.framework.name
        if router.is_app or name != "fastapi":
            named = (options.get(None, option) for option in _PAGE_OPTIONS)
            pages = (*_PAGES.get(name, ()), *(page for page in named if isinstance(page, str)))
            yield from (literal(prefix + page) for page in pages)
        if name in _FOLDERS:
            folder = options.get(None, "static_url_path")
            start = literal(prefix + (folder if isinstance(folder, str) else _FOLDERS[name]))
            if text_of(start).strip("/"):
                yield (*start, Part("{path}", ANYTHING, "path"))
