from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated

import msgspec

from ...analyzers.routes.records import RouteRecord, TableRecord, UnresolvedRecord
from ...core.diagnostics import Record
from ...core.suggest import did_you_mean
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page, size_of
from ..terminal import columns, counted, describe_omitted, plain, styled

_DEEPEST_GROUP = 3
_BRIEF = (
    "Parameters and chains are left out. For those, narrow with `path` or set `chain`."
    " `context` with section routes lists one line for each."
)


class RoutesInput(PagedInput, kw_only=True):
    path: Annotated[str, option("Only paths that contain this text, or match this glob.")] = ""
    method: Annotated[str, option("Only this method.")] = ""
    app: Annotated[str, option("Only apps whose name contains this text.")] = ""
    file: Annotated[str, option("Only handlers whose file contains this text.")] = ""
    tag: Annotated[str, option("Only routes with this tag.")] = ""
    chain: Annotated[bool, option("Always show what guards each route.")] = False
    no_cache: NoCache = False


class RoutesResult(Record):
    routes: list[RouteRecord]
    unresolved: list[UnresolvedRecord]
    omitted: Omitted | None = None
    unresolved_omitted: Omitted | None = None
    brief: str | None = None
    groups: dict[str, int] = {}
    note: str | None = None


def run(wanted: RoutesInput, context: Context) -> RoutesResult:
    """List every route, without importing the project.

    Each has its full path, handler, parameters, body, response, and the chain of middleware,
    dependencies, guards and decorators before it. What could not be resolved is listed apart.
    """
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        table = analysis.table_record
    found = [route for route in table.routes if _is_wanted(route, wanted)]
    note = None if found else _why_none(table, wanted)
    if not context.budget:
        routes, omitted = page(found, wanted, None)
        return RoutesResult(routes, table.unresolved, omitted, note=note)
    unresolved, hidden = page(table.unresolved, PagedInput(), context.budget // 5)
    if hidden:
        hidden.hint = "`nifra routes` in a terminal lists them all."
    room = context.budget - size_of(unresolved)
    routes, omitted = page(found, wanted, room)
    if wanted.limit or wanted.chain or size_of(found) <= room:
        return RoutesResult(routes, unresolved, omitted, hidden, note=note)
    # Too many to show whole: more of them in less detail, and a map to choose the next ones by.
    groups = _groups([route.path for route in found], room // 5)
    brief = [msgspec.structs.replace(route, parameters=[], chain=[]) for route in found]
    routes, omitted = page(brief, wanted, room - size_of(groups))
    return RoutesResult(routes, unresolved, omitted, hidden, _BRIEF, groups if omitted else {})


def _why_none(table: TableRecord, wanted: RoutesInput) -> str | None:
    """A mistyped filter must not read as a project without routes."""
    if not table.apps:
        return "No app was found. If there is one, name it as `app` in the config."
    if not table.routes:
        return None
    hint = did_you_mean(wanted.path, {route.path for route in table.routes}) if wanted.path else ""
    return f"{hint}The filters match none of the project's {counted(len(table.routes), 'route')}."


def _groups(paths: list[str], room: int) -> dict[str, int]:
    """How many paths there are under each prefix, for the longest prefixes that fit."""
    groups: dict[str, int] = {}
    for depth in range(1, _DEEPEST_GROUP + 1):
        finer = Counter("/".join(path.split("/")[: depth + 1]) for path in paths)
        if groups and size_of(finer) > room:
            break
        groups = dict(page(finer.most_common(), PagedInput(), room)[0])
    return dict(sorted(groups.items()))


def _is_wanted(route: RouteRecord, wanted: RoutesInput) -> bool:
    return (
        (wanted.path in route.path or fnmatchcase(route.path, wanted.path))
        and (not wanted.method or route.method in (wanted.method.upper(), "*"))
        and wanted.app in route.app
        and wanted.file in (route.file or "")
        and (not wanted.tag or wanted.tag in route.tags)
    )


def render(result: RoutesResult, wanted: RoutesInput, context: Context) -> Iterator[str]:
    for app in dict.fromkeys(route.app for route in result.routes):
        routes = [route for route in result.routes if route.app == app]
        yield styled(app, "heading")
        for route, row in zip(routes, columns([_row(route) for route in routes]), strict=True):
            yield f"  {row}"
            for link in route.chain if wanted.chain else ():
                yield styled(f"      {link.kind} {link.name}", "quiet")
        yield ""
    if result.unresolved:
        yield styled("Unresolved", "warning")
        yield from (plain(f"  {e.file}:{e.line}: {e.reason}") for e in result.unresolved)
        yield ""
    yield from describe_omitted(result.omitted)
    if result.note:
        yield plain(result.note)
    total = len(result.routes) + (result.omitted.count if result.omitted else 0)
    yield f"{counted(total, 'route')}, {len(result.unresolved)} unresolved."


def _row(route: RouteRecord) -> tuple[str, ...]:
    place = f"{route.file}:{route.line}" if route.file else "(library)"
    handler = ".".join(route.handler.split(".")[-2:])
    return route.method, route.path, handler, place + " (conditional)" * route.conditional


COMMAND = Command(RoutesInput, run, render)
