import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from ...analyzers.analysis import open_analysis
from ...analyzers.routes.records import AppRecord, TableRecord
from ...core.config import CONFIG_FILE, PYPROJECT, AssuranceRule, parse_toml, read_toml, table_at
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.workspace import Workspace, repository_of
from ...ladder.assurance import assure
from ...ladder.assurance_proposal import as_toml, is_public, propose
from ..command import Command, Context, Input, option
from ..paging import Omitted, PagedInput, page
from ..setup_files import FileChange, describe_change, read_text, write_change
from ..terminal import counted, describe_omitted, plain, styled

_MOST_LISTED = 40


class InitInput(Input, kw_only=True):
    no_hook: Annotated[bool, option("Leave .pre-commit-config.yaml alone.")] = False


class InitResult(Record):
    ok: bool
    apps: list[AppRecord]
    files: list[FileChange]
    notes: list[str]
    public: list[str] = []  # where a policy was written, the routes to review
    omitted: Omitted | None = None


def run(wanted: InitInput, context: Context) -> InitResult:
    """Find the app, and write a config, an assurance policy and a pre-commit entry.

    Nothing that exists is overwritten, so it is safe to run again.
    """
    root = context.workspace.root
    with context.analysis() as analysis:
        table = analysis.table_record
        has_policy = bool(context.workspace.config.assurance.rules)
        report = None if has_policy else assure(analysis)
    routes = report.routes if report else []
    notes: list[str] = []
    if len(table.apps) > 1:
        notes.append("All of these apps are checked. To check only one, set `app` in the config.")
    elif not table.apps:
        notes.append('No app was found. If there is one, set app = "module:name" in the config.')
    path, old, new = _config(context.workspace, table, propose(routes) if routes else [])
    planned = [(path, old, new)]
    if routes and new == old:
        notes.append(
            f"No policy could be added to {path.name}: remove its inline table, and retry."
        )
        routes = []
    if routes and report and report.unresolved:
        notes.append("Some routes are unresolved, so L1 does not hold yet. See `nifra doctor`.")
    labels = [*dict.fromkeys(route.label for route in routes if is_public(route))]
    public, omitted = page(labels, PagedInput(limit=_MOST_LISTED), None)
    if omitted:
        omitted.hint = f"The policy in {path.name} lists them all."
    if not wanted.no_hook:
        from .. import pre_commit

        repository = repository_of(root)
        entry = pre_commit.entry_for(repository, root, pre_commit.own_origin())
        old = read_text(repository / pre_commit.FILE)
        new = pre_commit.with_entry(old, entry)
        planned.append((repository / pre_commit.FILE, old, new))
        if new != old and os.path.isabs(entry["hooks"][0].get("entry", "").lstrip("'")):
            notes.append(
                "The hook names nifra by its path on this computer. For a team, install nifra from"
                " its git URL or into the project's environment, remove the entry, and run again."
            )
    changes = [write_change(root, *plan) for plan in planned]
    return InitResult(True, table.apps, changes, notes, public, omitted)


def _config(
    workspace: Workspace, table: TableRecord, policy: list[AssuranceRule]
) -> tuple[Path, str, str]:
    """The config's file, with its text before and after. It is only ever added to."""
    own, shared = workspace.root / CONFIG_FILE, workspace.root / PYPROJECT
    path = shared if shared.exists() and not own.exists() else own
    is_set_up = own.exists() or "nifra" in table_at(read_toml(shared), "tool")
    settings = "" if is_set_up else _settings(workspace, table)
    heading = "[tool.nifra]\n" if settings and path == shared else ""
    old = read_text(path)
    new = _extended(old, heading + settings + as_toml(policy, "tool.nifra." * (path == shared)))
    if new is None and not is_set_up:
        return own, "", settings + as_toml(policy, "")
    return path, old, old if new is None else new


def _settings(workspace: Workspace, table: TableRecord) -> str:
    names = [json.dumps(app.name, ensure_ascii=False) for app in table.apps]
    if len(names) == 1 and _names_all_routes(workspace, table):
        return f"app = {names[0]}\n"
    examples = "".join(f"# app = {name}\n" for name in names or ['"module:name"'])
    return f"# Every app that nifra finds is checked, unless one is named:\n{examples}"


def _extended(old: str, addition: str) -> str | None:
    """None where TOML does not allow it: an inline `tool = {...}` cannot be extended."""
    if not addition:
        return old
    newline = "\r\n" if "\r\n" in old else "\n"
    gap = newline * (1 if old.endswith("\n") else 2) if old else ""
    new = old + gap + addition.lstrip("\n").replace("\n", newline)
    with suppress(ValueError):
        parse_toml(new.encode())
        return new
    return None


def _names_all_routes(workspace: Workspace, table: TableRecord) -> bool:
    """Whether the app's name, once in the config, gives the routes that were found without it."""
    config = msgspec.structs.replace(workspace.config, app=table.apps[0].name)
    try:
        with open_analysis(Workspace(workspace.root, config)) as analysis:
            named = analysis.table_record
    except NifraError:
        return False
    return {(r.method, r.path) for r in named.routes} == {(r.method, r.path) for r in table.routes}


def render(result: InitResult, wanted: InitInput, context: Context) -> Iterator[str]:
    for app in result.apps:
        yield plain(f"Found {app.name} ({app.framework}, {counted(app.routes, 'route')}).")
    yield from map(describe_change, result.files)
    yield from result.notes
    if result.public:
        yield f"\n{styled('Review', 'heading')}: the policy lets anyone call these routes."
        yield from (plain(f"  {label}") for label in result.public)
        yield from describe_omitted(result.omitted)
        yield "If a guard of yours does cover one, name that guard under [assurance.evidence]."
    yield f"\n{styled('Next', 'heading')}"
    yield "  nifra check                    see what it finds"
    yield "  nifra check --update-baseline  accept that for now, so that only new findings fail"
    yield "  nifra assure                   see what guards each route"
    yield "  nifra levels                   see what the app holds, and the next step"
    if not wanted.no_hook:
        yield "  pre-commit install             check before each commit"


COMMAND = Command(InitInput, run, render, read_only=False)
