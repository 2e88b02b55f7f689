"""CORS set-ups that admit any origin together with credentials."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..analysis import Analysis
from ..evaluation.classes import namespace_of, project_bases
from ..evaluation.machine import Machine
from ..evaluation.values import Class, Scope
from ..python import nodes as n
from ..python.text import as_text, last_name
from ..python.walk import find_all
from ..routes.matching import compiled
from .options import Site, field, functions_in, is_fixed, sites
from .typing_flows import lift
from .values import Flow, Shape, Text


class _Library(NamedTuple):
    origins: str
    credentials: str
    regex: str = ""
    is_open_by_default: bool = False
    lists_patterns: bool = False  # an origin may itself be a regular expression


_STARLETTE = _Library("allow_origins", "allow_credentials", "allow_origin_regex")
_FLASK = _Library("origins", "supports_credentials", is_open_by_default=True, lists_patterns=True)
_LIBRARIES = {
    "starlette.CORSMiddleware": _STARLETTE,
    "fastapi.CORSMiddleware": _STARLETTE,
    "litestar.CORSConfig": _STARLETTE._replace(is_open_by_default=True),
    "flask_cors.CORS": _FLASK,
    "flask_cors.init_app": _FLASK,
    "flask_cors.cross_origin": _FLASK,
    "quart_cors.cors": _Library("allow_origin", "allow_credentials"),
    "quart_cors.route_cors": _Library("allow_origin", "allow_credentials"),
}
_ALLOW_ALL = ("CORS_ALLOW_ALL_ORIGINS", "CORS_ORIGIN_ALLOW_ALL")
_PATTERN_LISTS = ("CORS_ALLOWED_ORIGIN_REGEXES", "CORS_ORIGIN_REGEX_WHITELIST")
_CREDENTIALS = "CORS_ALLOW_CREDENTIALS"
_NARROWING_WORDS = frozenset({"origins=", "resources="})
_STRANGERS = ("stranger.example", "a.b.test")


def open_cors(analysis: Analysis) -> Iterator[Place]:
    for site in sites(analysis):
        if (library := _library_of(site)) and _admits_anyone(site, library):
            yield site.place
    m = analysis.machine
    names = (*_ALLOW_ALL, *_PATTERN_LISTS, _CREDENTIALS) if m.codebase.mentioning(b"CORS_") else ()
    paths = {path for name in names for path in m.codebase.mentioning(name.encode())}
    for path in filterfalse(is_test_file, sorted(paths)):
        yield from _open_settings(m, path)
    for path in m.codebase.mentioning(b"Access-Control-Allow-Credentials"):
        for function in functions_in(m, path):
            yield from _echoed_origins(path, function.node.body)


def _library_of(site: Site) -> _Library | None:
    return _LIBRARIES.get(f"{site.name.partition('.')[0]}.{site.name.rpartition('.')[2]}")


def _admits_anyone(site: Site, library: _Library) -> bool:
    resources = site.option(None, "resources")
    if site.call.is_open or (resources and resources.ref is None):
        return False
    is_table = resources and type(resources.ref) is Shape and resources.ref.kind == "dict"
    tables = [table for _, table in resources.ref.fields] if resources and is_table else [None]
    # Starlette's middleware, when it wraps an app, takes the origins second.
    position = 1 if library is _STARLETTE else None
    for table in tables:
        credentials = field(table, library.credentials) or site.option(None, library.credentials)
        if not is_fixed(credentials, True):
            continue
        own = field(table, library.origins)
        listed = _texts(own) if own else _given_texts(site, position, library.origins)
        patterns = _given_texts(site, None, library.regex) + listed * library.lists_patterns
        match site.written(None, library.origins):
            case n.Call(n.Attr(n.Name("re"), "compile"), [n.Const(str(pattern))]):
                patterns.append(pattern)
            case _:
                pass
        if "*" in listed or any(map(_matches_anyone, patterns)):
            return True
        is_default = not own and {library.origins, library.regex}.isdisjoint(site.call.named)
        if is_default and library.is_open_by_default and not _is_narrowed(site):
            return True
    return False


def _is_narrowed(site: Site) -> bool:
    """Flask-CORS merges the app's config, the constructor's options and those of `init_app`."""
    if _library_of(site) is not _FLASK:
        return False
    is_deferred = site.name.endswith("init_app") or (
        site.name.endswith("CORS") and not site.call.positional
    )
    if is_deferred and any(
        last_name(call) in ("CORS", "init_app")
        and {"origins", "resources"} & {*dict(call.keywords)}
        and call.line != site.place.line
        for facts in site.m.codebase.facts.values()
        if facts.words.any_of(_NARROWING_WORDS)
        for call in find_all(n.Call, facts.body, nested=True)
    ):
        return True
    return any(
        not is_test_file(path) and not _sets_star(site.m.codebase.facts[path].body)
        for setting in (b"CORS_ORIGINS", b"CORS_RESOURCES")
        for path in site.m.codebase.mentioning(setting)
    )


def _sets_star(body: list[n.Stmt]) -> bool:
    return any(
        "CORS_ORIGINS" in as_text(node.targets[0]) and "*" in _written_items(node.value)
        for node in find_all(n.Assign, body, nested=True)
    )


def _given_texts(site: Site, position: int | None, keyword: str) -> list[str]:
    written = site.written(position, keyword)
    flows = [site.option(position, keyword), *site.passed_in(written)]
    texts = [text for flow in flows for text in _texts(flow)] + _written_items(written)
    if type(written) is n.Name:  # a list that is built up, on every path
        built: list[str] = []
        for node in site.summary.function.node.body:
            match node:
                case n.Evaluate(n.Call(n.Attr(n.Name(written.id), "append" | "extend"), [item])):
                    built += _written_items(item)
                case n.Assign([n.Name(written.id)], value):
                    built = _written_items(value) if type(value) is n.BinOp else []
                case _:
                    pass
        texts += built
    return texts


def _written_items(node: n.Expr | None) -> list[str]:
    """The items that a list has for sure, whatever else is joined to it."""
    match node:
        case n.Const(str(text)):
            return [text]
        case n.Sequence(_, items):
            return [text for item in items for text in _written_items(item)]
        case n.BinOp("+", left, right):
            lists = (side for side in (left, right) if type(side) is not n.Const)
            return [text for side in lists for text in _written_items(side)]
        case _:
            return []


def _texts(flow: Flow | None) -> list[str]:
    flows = [item for _, item in flow.ref.fields] if flow and type(flow.ref) is Shape else [flow]
    texts = (item.ref.literal for item in flows if item and type(item.ref) is Text)
    return [text for text in texts if text]


def _matches_anyone(regex: str) -> bool:
    pattern = compiled(regex)
    return pattern is not None and any(
        all(pattern.fullmatch(f"{scheme}://{host}") for host in _STRANGERS)
        for scheme in ("https", "http")
    )


def _open_settings(m: Machine, path: str) -> Iterator[Place]:
    """django-cors-headers, in a settings module or class, with all that it inherits."""
    codebase = m.codebase
    scope = m.load(codebase.index.key_of(path)).scope
    starred = [key for item, key in codebase.imports_of(path) if key and item.name == "*"]
    modules = [scope, *(m.load(key).scope for key in starred)]
    layers = [(s, codebase.facts[s.module.path].body) for s in modules if s.module.path]
    yield from _open_layers(m, layers)
    for node in codebase.facts[path].body:
        if isinstance(node, n.ClassDef) and isinstance(cls := scope.vars.get(node.name), Class):
            bases = project_bases(m, cls)
            yield from _open_layers(m, [(namespace_of(m, base), base.node.body) for base in bases])


def _open_layers(m: Machine, layers: list[tuple[Scope, list[n.Stmt]]]) -> Iterator[Place]:
    """An earlier layer overrides the later ones."""

    def setting(name: str) -> Flow | None:
        return next((lift(m, s.vars[name]) for s, _ in layers if name in s.vars), None)

    if not is_fixed(setting(_CREDENTIALS), True):
        return
    opened = [name for name in _ALLOW_ALL if is_fixed(setting(name), True)]
    opened += [name for name in _PATTERN_LISTS if any(map(_matches_anyone, _texts(setting(name))))]
    for name in opened:
        places = (
            Place(scope.module.path, node.line, node.column)
            for scope, body in layers
            for node in reversed(body)
            if isinstance(node, n.Assign) and name in map(last_name, node.targets)
        )
        if place := next(places, None):
            yield place


def _echoed_origins(path: str, body: list[n.Stmt]) -> Iterator[Place]:
    """Headers written by hand that send back whichever origin asked, in code with no test."""
    values = {
        as_text(target.index if type(target) is n.Subscript else target).strip("'").lower(): node
        for node in body
        if isinstance(node, n.Assign)
        for target in node.targets
    }
    origin = values.get("access-control-allow-origin")
    credentials = values.get("access-control-allow-credentials")
    if not (origin and credentials) or any(isinstance(node, n.If) for node in body):
        return
    source = values.get(origin.value.id.lower(), origin) if type(origin.value) is n.Name else origin
    match source.value:
        case n.Call(n.Attr(owner, "get"), [key, *_]) | n.Subscript(owner, key):
            is_echo = last_name(owner) in ("headers", "META") and "origin" in as_text(key).lower()
            if is_echo and _written_items(credentials.value) == ["true"]:
                yield Place(path, origin.line, origin.column)
        case _:
            pass
