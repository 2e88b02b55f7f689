from collections.abc import Iterator
from typing import Annotated, Literal

from ...analyzers.analysis import Analysis
from ...analyzers.routes.records import AppRecord
from ...core.diagnostics import Record
from ..command import Command, Context, NoCache, option
from ..paging import Omitted, PagedInput, page
from ..terminal import counted, plain, styled

_SHARES = {"routes": 0.5, "models": 0.22, "pages": 0.08, "commands": 0.1, "conventions": 0.1}
_WHOLE_BUDGET = 20_000
_MOST_FIELDS = 12
_OWN_COMMANDS = (
    "check", "fix", "routes", "run GET /PATH", "test", "types NAME", "docs WORDS", "example TASK",
    "levels", "prove", "dev", "errors", "logs", "inspect",
)  # fmt: skip
_DATABASE_COMMANDS = ("db schema", "db query SQL")


class ContextInput(PagedInput, kw_only=True):
    section: Annotated[
        Literal["routes", "pages", "models", "conventions", "commands"] | None,
        option("Only this section, with more room."),
    ] = None
    no_cache: NoCache = False


class ContextResult(Record):
    apps: list[AppRecord]
    routes: list[str]
    pages: list[str]
    models: list[str]
    conventions: list[str]
    commands: list[str]
    unresolved: int
    omitted: dict[str, Omitted] = {}


def run(wanted: ContextInput, context: Context) -> ContextResult:
    """Summarise the project: apps, routes, pages, models, conventions and commands."""
    with context.analysis(no_cache=wanted.no_cache) as analysis:
        result = analysis.memo("context", ContextResult, lambda: _index(analysis))
    own = _OWN_COMMANDS + (_DATABASE_COMMANDS if context.workspace.config.dev_database else ())
    result.commands[:0] = [f"nifra {command}" for command in own]
    for section, share in _SHARES.items():
        if wanted.section not in (None, section):
            setattr(result, section, [])
            continue
        room = int((context.budget or _WHOLE_BUDGET) * (1 if wanted.section else share))
        shown, omitted = page(getattr(result, section), wanted, room)
        setattr(result, section, shown)
        if omitted:
            result.omitted[section] = Omitted(
                omitted.count, f"With section {section}: {omitted.hint}"
            )
    return result


def _index(analysis: Analysis) -> ContextResult:
    from ...analyzers.overview import commands_of, conventions_of, is_page, models_of

    live, table = analysis.table.routes, analysis.table_record
    lines = [
        f"{r.method} {r.path} {r.file or 'library'}{f':{r.line}' if r.line else ''}"
        + " (conditional)" * r.conditional
        for r in table.routes
    ]
    pages = [is_page(route) for route in live]
    models = [
        f"{kind} {cls.node.name}({', '.join(fields[:_MOST_FIELDS])}"
        f"{', ...' * (len(fields) > _MOST_FIELDS)}) {cls.place}"
        for cls, kind, fields in models_of(analysis.machine)
    ]
    return ContextResult(
        table.apps,
        [line for line, is_html in zip(lines, pages, strict=True) if not is_html],
        [line for line, is_html in zip(lines, pages, strict=True) if is_html],
        sorted(models, key=lambda model: not model.startswith("table")),
        conventions_of(table, live, analysis.snapshot),
        commands_of(analysis.snapshot),
        len(table.unresolved),
    )


def render(result: ContextResult, wanted: ContextInput, context: Context) -> Iterator[str]:
    yield styled("Apps", "heading")
    for app in result.apps:
        yield plain(f"  {app.name} ({app.framework}, {counted(app.routes, 'route')})")
    if result.unresolved:
        yield f"  {result.unresolved} unresolved; `nifra routes` lists them."
    for section in ("routes", "pages", "models", "conventions", "commands"):
        if lines := getattr(result, section):
            yield f"\n{styled(section.capitalize(), 'heading')}"
            yield from (f"  {plain(line)}" for line in lines)
        if omitted := result.omitted.get(section):
            hint = omitted.hint.replace("section", "--section").replace("offset", "--offset")
            yield styled(f"  {omitted.count} not shown. {hint}", "quiet")


COMMAND = Command(ContextInput, run, render)
