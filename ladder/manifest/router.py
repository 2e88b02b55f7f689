"""The running router, held against the route table that was read from the source."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import msgspec

from ...analyzers.contracts.from_openapi import contracts_in
from ...analyzers.contracts.model import Contracts, shape_of
from ...analyzers.routes.patterns import parse_regex, text_of
from ...analyzers.routes.records import RouteRecord
from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...core.suggest import first_few
from ...runtime.app import RunningApp
from ...runtime.launch import Launch
from ..unchecked import Pages, how_to_accept_paths

_SECONDS = 60
_ANGLES = re.compile(r"<(?:[^<>]+:)?(\w+)>")
_IMPLIED = ("HEAD", "OPTIONS")
_OWN_REMEDY = "Register it in a way that `nifra routes` follows."
_LIBRARY_REMEDY = "A library adds it: register its view yourself, or mount its app under a prefix."


class _Served(msgspec.Struct):
    method: str
    path: list[tuple[str, str]]
    handler: str
    own: bool


class _Answer(msgspec.Struct):
    routes: list[_Served]
    documents: list[tuple[str, dict[str, Any]]]


class Served(NamedTuple):
    method: str
    path: str
    handler: str
    is_own: bool

    def is_within(self, libraries: Iterable[str]) -> bool:
        """Whether it is a page of a library's app that is listed whole, at one of these paths."""
        prefixes = (path.removesuffix("{path}") for path in libraries if path.endswith("/{path}"))
        return not self.is_own and any(p != "/" and self.path.startswith(p) for p in prefixes)


class Running(NamedTuple):
    routes: list[Served]
    documents: list[Contracts]


def ask_router(launch: Launch, cancellation: Cancellation | None) -> Running:
    with closing(RunningApp(launch, cancellation)) as app:
        outcome = app.start(_SECONDS)
        if not outcome.failure:
            outcome = app.worker.ask("routers.served", _SECONDS)
    if problem := outcome.failure:
        raise NifraError(
            launch.redactor.text(
                f"{launch.target.reference} does not start: {problem.name}: {problem.message}"
            ),
            "`nifra run GET /` shows more. Give it what it needs with --env-file,"
            " or name another app with `app` in the config.",
        )
    return running_from(outcome.value)


def running_from(reply: object) -> Running:
    """`reply` is that of the operation `routers.served`."""
    answer = msgspec.convert(reply, _Answer)
    return Running(
        [Served(r.method, _text(r.path), r.handler, r.own) for r in answer.routes],
        [contracts_in(document, base) for base, document in answer.documents],
    )


def _text(pieces: list[tuple[str, str]]) -> str:
    return "".join(
        text_of(parse_regex(text)) if syntax == "regex" else _ANGLES.sub(r"{\1}", text)
        for syntax, text in pieces
    )


def disagreements(table: list[RouteRecord], running: list[Served], pages: Pages) -> Iterator[str]:
    known, served = _methods_by_path(table), _methods_by_path(running)
    libraries = [route.path for route in table if route.method == "*" and route.file is None]
    unlisted: dict[str, list[Served]] = {}
    for route in running:
        if not (_is_among(route, known) or route.is_within(libraries) or pages.accept(route.path)):
            cause = route.path if route.is_own else route.handler.partition(".")[0]
            unlisted.setdefault(cause, []).append(route)
    yield from map(_not_found, unlisted.values())
    for listed in table:
        if not (listed.conditional or _is_among(listed, served) or listed.file is None):
            yield (
                f"{listed.method} {listed.path} is in the source, but the running app does not"
                " serve it. Run with the default settings, or mend its registration."
            )


def _not_found(routes: list[Served]) -> str:
    """Of one path of the project's, or of all the pages of one library."""
    routes = [route for route in routes if route.method not in _IMPLIED] or routes
    first, paths = routes[0], {route.path for route in routes}
    labels = first_few([*dict.fromkeys(f"{route.method} {route.path}" for route in routes)])
    shared = posixpath.commonpath([f"/{path.lstrip('/')}" for path in paths])
    globs = [f"{shared}/**"] if len(paths) > 1 and shared != "/" else sorted(paths)
    return (
        f"{labels} ({first.handler}) is served, but was not found in the source."
        f" {_OWN_REMEDY if first.is_own else _LIBRARY_REMEDY} {how_to_accept_paths(globs)}"
    )


def _methods_by_path(routes: list[RouteRecord] | list[Served]) -> dict[str, set[str]]:
    methods: dict[str, set[str]] = {}
    for route in routes:
        methods.setdefault(shape_of(route.path), set()).add(route.method)
    return methods


def _is_among(route: RouteRecord | Served, others: dict[str, set[str]]) -> bool:
    """Frameworks add HEAD and OPTIONS unasked, and a view may narrow `*` in its own code."""
    methods = others.get(shape_of(route.path), set[str]())
    is_loose = route.method in ("*", *_IMPLIED)
    return bool(methods) if is_loose else not methods.isdisjoint((route.method, "*"))
