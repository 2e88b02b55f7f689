import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from ...analyzers.analysis import open_analysis
from ...analyzers.routes.records import AppRecord, TableRecord
from ...core.config import CONFIG_FILE, PYPROJECT, parse_toml, read_toml, table_at
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.workspace import Workspace, repository_of
from ..command import Command, Context, Input, option
from ..setup_files import FileChange, describe_change, read_text, write_change
from ..terminal import counted, plain, styled


class InitInput(Input, kw_only=True):
    no_hook: Annotated[bool, option("Leave .pre-commit-config.yaml alone.")] = False


class InitResult(Record):
    ok: bool
    apps: list[AppRecord]
    files: list[FileChange]
    notes: list[str]


def run(wanted: InitInput, context: Context) -> InitResult:
    """Find the app, and write a minimal config and a pre-commit entry.

    Nothing that exists is overwritten, so it is safe to run again.
    """
    root = context.workspace.root
    with context.analysis() as analysis:
        table = analysis.table_record
    notes: list[str] = []
    if len(table.apps) > 1:
        notes.append("All of these apps are checked. To check only one, set `app` in the config.")
    elif not table.apps:
        notes.append('No app was found. If there is one, set app = "module:name" in the config.')
    planned = [_config(context.workspace, table)]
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
    return InitResult(True, table.apps, [write_change(root, *plan) for plan in planned], notes)


def _config(workspace: Workspace, table: TableRecord) -> tuple[Path, str, str]:
    """The config's file, with its text before and after."""
    own, shared = workspace.root / CONFIG_FILE, workspace.root / PYPROJECT
    path = shared if shared.exists() and not own.exists() else own
    old = read_text(path)
    if own.exists() or "nifra" in table_at(read_toml(shared), "tool"):
        return path, old, old
    names = [json.dumps(app.name, ensure_ascii=False) for app in table.apps]
    if len(names) == 1 and _names_all_routes(workspace, table):
        body = f"app = {names[0]}\n"
    else:
        examples = "".join(f"# app = {name}\n" for name in names or ['"module:name"'])
        body = f"# Every app that nifra finds is checked, unless one is named:\n{examples}"
    if path == shared:
        newline = "\r\n" if "\r\n" in old else "\n"
        gap = newline * (1 if old.endswith("\n") else 2) if old else ""
        new = old + gap + f"[tool.nifra]\n{body}".replace("\n", newline)
        with suppress(ValueError):  # an inline `tool = {...}` cannot be extended
            parse_toml(new.encode())
            return shared, old, new
    return own, "", body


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
    yield f"\n{styled('Next', 'heading')}"
    yield "  nifra check                    see what it finds"
    yield "  nifra check --update-baseline  accept that for now, so that only new findings fail"
    if not wanted.no_hook:
        yield "  pre-commit install             check before each commit"


COMMAND = Command(InitInput, run, render, read_only=False)
