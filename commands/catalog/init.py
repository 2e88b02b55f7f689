import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ...analyzers.analysis import open_analysis
from ...analyzers.routes.records import AppRecord, TableRecord
from ...core.atomic import write_atomically
from ...core.config import CONFIG_FILE, PYPROJECT, parse_toml, read_toml, table_at
from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.workspace import Workspace, repository_of
from ..command import Command, Context, Input, option
from ..terminal import counted, plain, styled


class InitInput(Input, kw_only=True):
    no_hook: Annotated[bool, option("Leave .pre-commit-config.yaml alone.")] = False


class FileChange(Record):
    file: str
    change: Literal["created", "extended", "unchanged"]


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
        old = _read(repository / pre_commit.FILE)
        new = pre_commit.with_entry(old, entry)
        planned.append((repository / pre_commit.FILE, old, new))
        if new != old and os.path.isabs(entry["hooks"][0].get("entry", "").lstrip("'")):
            notes.append(
                "The hook names nifra by its path on this computer. For a team, install nifra from"
                " its git URL or into the project's environment, remove the entry, and run again."
            )
    return InitResult(True, table.apps, [_write(root, *plan) for plan in planned], notes)


def _config(workspace: Workspace, table: TableRecord) -> tuple[Path, str, str]:
    """The config's file, with its text before and after."""
    own, shared = workspace.root / CONFIG_FILE, workspace.root / PYPROJECT
    path = shared if shared.exists() and not own.exists() else own
    old = _read(path)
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


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except (OSError, ValueError) as error:
        raise NifraError(
            f"{path.name} cannot be read: {error}", "Make it readable, and save it as UTF-8."
        ) from None


def _write(root: Path, path: Path, old: str, new: str) -> FileChange:
    name = Path(os.path.relpath(path, root)).as_posix()
    if new == old:
        return FileChange(name, "unchanged")
    change = "extended" if path.exists() else "created"
    try:
        write_atomically(path, new.encode())
    except OSError as error:
        raise NifraError(
            f"{name} cannot be written: {error.strerror}.", "Make its folder writable."
        ) from None
    return FileChange(name, change)


def render(result: InitResult, wanted: InitInput, context: Context) -> Iterator[str]:
    for app in result.apps:
        yield plain(f"Found {app.name} ({app.framework}, {counted(app.routes, 'route')}).")
    for entry in result.files:
        is_new = entry.change != "unchanged"
        yield f"{entry.change.capitalize()} {entry.file}." if is_new else f"{entry.file} is set up."
    yield from result.notes
    yield f"\n{styled('Next', 'heading')}"
    yield "  nifra check                    see what it finds"
    yield "  nifra check --update-baseline  accept that for now, so that only new findings fail"
    if not wanted.no_hook:
        yield "  pre-commit install             check before each commit"


COMMAND = Command(InitInput, run, render, read_only=False)
