from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated

from ...analyzers.routes.records import RouteRecord, UnresolvedRecord
from ...core.diagnostics import Record
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page
from ..terminal import columns, counted, describe_omitted, plain, styled

_MOST_UNRESOLVED = 50


class RoutesInput(PagedInput, kw_only=True):
    path: Annotated[str, option("Only paths that contain this text, or match this glob.")] = ""
    method: Annotated[str, option("Only this method.")] = ""
    app: Annotated[str, option("Only apps whose name contains this text.")] = ""
    file: Annotated[str, option("Only handlers whose file contains this text.")] = ""
    tag: Annotated[str, option("Only routes with this tag.")] = ""
    chain: Annotated[bool, option("In the table, show what guards each route.")] = False
    no_cache: NoCache = False


class RoutesResult(Record):
    routes: list[RouteRecord]
    unresolved: list[UnresolvedRecord]
    omitted: Omitted | None = None
    unresolved_omitted: Omitted | None = None


def run(wanted: RoutesInput, context: Context) -> RoutesResult:
    """List every route, without importing the project.

    Each has its full path, handler, parameters, body, response, and the chain of middleware,
    dependencies, guards and decorators before it. What could not be resolved is listed apart.
    """
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        table = analysis.table_record
    routes, omitted = page(
        [r for r in table.routes if _is_wanted(r, wanted)], wanted, context.budget
    )
    unresolved = table.unresolved
    hidden = len(unresolved) - _MOST_UNRESOLVED
    if context.budget and hidden > 0:
        rest = Omitted(hidden, "`nifra routes` in a terminal lists them all.")
        return RoutesResult(routes, unresolved[:_MOST_UNRESOLVED], omitted, rest)
    return RoutesResult(routes, unresolved, omitted)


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
    yield f"{counted(len(result.routes), 'route')}, {len(result.unresolved)} unresolved."


def _row(route: RouteRecord) -> tuple[str, ...]:
    place = f"{route.file}:{route.line}" if route.file else "(library)"
    handler = ".".join(route.handler.split(".")[-2:])
    return route.method, route.path, handler, place + " (conditional)" * route.conditional


COMMAND = Command(RoutesInput, run, render)
