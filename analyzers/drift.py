"""Where a committed list of routes differs from the code's."""

import re
from collections.abc import Iterator
from posixpath import commonpath
from typing import NamedTuple

from ..core.files import SourceFile, digest_of, is_test_file
from ..core.suggest import nearest
from .analysis import Analysis
from .contracts.model import PATH_PARAMETER, shape_of
from .openapi_files import MANIFEST, NAMES, Listing, read_listing
from .overview import is_page
from .routes.model import Route
from .routes.registry import Include, Router

_SELF_DESCRIBING = ("fastapi", "litestar", "ninja")  # their documents list all that is not hidden
_EVERYONES = re.compile(r"/?(health\w*|ping|status|ready\w*|live\w*|metrics|version)?")


class Drift(NamedTuple):
    file: SourceFile
    stale: list[tuple[str, str]]  # method and path, as the file has them
    missing: list[Route]
    base: str  # what the code's paths have before the file's
    owner: Route | None  # one of the routes that the file describes


def drifts(analysis: Analysis) -> Iterator[Drift]:
    for file in analysis.snapshot.ending_in(*NAMES):
        if file.path.rpartition("/")[2] not in NAMES or is_test_file(file.path):
            continue
        listing = _listing(analysis, file)
        if listing.is_read and analysis.table.routes:
            compare = _of_manifest if file.path.endswith(MANIFEST) else _of_openapi
            drift = compare(analysis, file, listing)
            if drift and (drift.stale or drift.missing):
                yield drift


def moves_in(drift: Drift) -> dict[str, str] | None:
    """Each listed path with the one that it became; none if some missing route is really new."""
    gone: dict[str, set[str]] = {}
    new: dict[str, set[str]] = {}
    for method, path in drift.stale:
        gone.setdefault(path, set()).add(method)
    for route in drift.missing:
        new.setdefault(route.path.removeprefix(drift.base), set()).add(route.method)
    listing = read_listing(drift.file) if new else Listing()
    listed = {
        path for operation, path in listing.operations if (operation, path) not in drift.stale
    }
    moved: dict[str, str] = {}
    for target, methods in new.items():
        handlers = {
            r.handler.rpartition(".")[2] for r in drift.missing if r.path == drift.base + target
        }
        alike = [
            path
            for path in gone.keys() - listed - moved.keys()
            if gone[path] == methods
            and PATH_PARAMETER.findall(path) == PATH_PARAMETER.findall(target)
            and _is_same_operation(path, target, listing.ids.get(path, ""), handlers)
        ]
        if len(alike) != 1 or target in listed:
            return None
        moved[alike[0]] = target
    return moved


def _is_same_operation(path: str, target: str, ids: str, handlers: set[str]) -> bool:
    """Generated operation ids hold the handler's name. Without ids, the paths must be alike."""
    if ids:
        return all(name.replace("_", "").lower() in ids for name in handlers)
    return nearest(path, [target], cutoff=0.75) is not None


def _listing(analysis: Analysis, file: SourceFile) -> Listing:
    if file.path.endswith(".json"):
        return read_listing(file)
    name = f"openapi-{digest_of(file.path).hex()[:8]}"
    return analysis.cache.memo(name, file.digest, Listing, lambda: read_listing(file))


def _of_manifest(analysis: Analysis, file: SourceFile, listing: Listing) -> Drift | None:
    if file.path != MANIFEST:
        return None  # a nested project's
    routes, listed = analysis.table.routes, set(listing.operations)
    served = {(route.method, route.path) for route in routes}
    stale = [op for op in listing.operations if op not in served and _is_known(analysis, op[1])]
    missing = [r for r in routes if (r.method, r.path) not in listed and not r.is_conditional]
    return Drift(file, stale, missing, "", None)


def _of_openapi(analysis: Analysis, file: SourceFile, listing: Listing) -> Drift | None:
    shapes = {_shape(path) for _, path in listing.operations}
    best = max(_readings(analysis, listing), key=lambda r: r.score(shapes, listing, file))
    base, routes = best.base, best.routes
    matched = best.matching(shapes)
    telling = {_shape(route.path) for route in matched}
    is_generic = all(_EVERYONES.fullmatch(shape.removeprefix(base)) for shape in telling)
    if not best.has_title(listing):
        # Another service's document, kept to generate a client, shares a few paths at most.
        needed = 0.75 if best.title and listing.title else 0.5
        if is_generic or len(telling) < needed * len(shapes):
            return None

    # One document may join several apps, so whatever any of them serves is not stale.
    everything = analysis.table.routes
    served = {(route.method, _shape(route.path)) for route in everything}
    paths = {shape for _, shape in served}
    mounts = tuple(r.mount_path for r in everything if isinstance(r.entry, Include))
    opaque = tuple(f"{mount}/" for mount in mounts if mount != "/")
    stale = [
        (method, path)
        for method, path in listing.operations
        for shape in [_shape(base + path)]
        if not {(method, shape), ("*", shape)} & served
        and not (method in ("*", "HEAD", "OPTIONS") and shape in paths)
        and not f"{shape}/".startswith(opaque)
        and _is_known(analysis, base + path)
    ]

    listed = {(method, _shape(base + path)) for method, path in listing.operations}
    frameworks = {route.entry.framework.name for route in matched} or {*_SELF_DESCRIBING}
    scope = commonpath([base + path for _, path in listing.operations] or ["/"]).partition("{")[0]
    missing = [
        route
        for route in routes
        if not {(route.method, _shape(route.path)), ("*", _shape(route.path))} & listed
        and route.entry.framework.name in frameworks
        and route.path.startswith(base)
        and _is_documented(route, scope)
    ]
    return Drift(file, stale, missing, base, (matched or routes)[0])


class _Reading(NamedTuple):
    """A guess at what a document describes: one app's routes, below a base path."""

    router: Router
    routes: list[Route]
    base: str

    @property
    def title(self) -> str:
        title = self.router.options.get(None, "title")
        return title if isinstance(title, str) else ""

    def has_title(self, listing: Listing) -> bool:
        return bool(self.title) and self.title == listing.title

    def matching(self, shapes: set[str]) -> list[Route]:
        full = {_shape(self.base + shape) for shape in shapes}
        return [route for route in self.routes if _shape(route.path) in full]

    def score(self, shapes: set[str], listing: Listing, file: SourceFile) -> tuple[int, ...]:
        shared = len({_shape(route.path) for route in self.matching(shapes)})
        nearness = len(commonpath([file.path, self.router.place.file]))
        return self.has_title(listing), shared, nearness, -len(self.routes)


def _readings(analysis: Analysis, listing: Listing) -> Iterator[_Reading]:
    """A mounted app has a document of its own, whose paths lack the mount's."""
    for app in analysis.table.apps:
        groups: dict[Router, list[Route]] = {}
        for route in (route for route in app.routes if route.is_listed):
            inner = next((r for r in reversed(route.routers) if r.is_app), app.router)
            groups.setdefault(inner, []).append(route)
        for router, routes in groups.items():
            mount = app.mounted.get(router, "").rstrip("/")
            for base in dict.fromkeys([mount, "", *listing.bases]):
                yield _Reading(router, routes, base)


def _is_documented(route: Route, scope: str) -> bool:
    """Whether a current document is sure to list the route."""
    if route.method in ("WS", "*", "HEAD", "OPTIONS") or route.is_conditional or not route.is_own:
        return False
    for layer in (*route.routers, *route.includes, route.entry):
        if layer.options.open or layer.options.get(None, "include_in_schema", True) is not True:
            return False
    if route.entry.framework.name in _SELF_DESCRIBING:
        return True
    # Written by hand or by an extension: it answers only for the part of the site that it covers.
    function = route.callable.function
    decorators = [decorator.value for decorator in function.node.decorators] if function else []
    is_excluded = any(
        keyword in ("exclude", "hide", "auto_schema")
        for call in decorators
        for keyword, _ in getattr(call, "keywords", ())
    )
    return route.path.startswith(scope) and not is_page(route) and not is_excluded


def _is_known(analysis: Analysis, path: str) -> bool:
    return not any(path.startswith(gap.prefix) for gap in analysis.table.unresolved)


def _shape(path: str) -> str:
    return shape_of(path).rstrip("/") or "/"
