import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...core.workspace import find_root
from ..command import Command, Context, Input, option
from ..setup_files import FileChange, describe_change, own_program, read_text, write_change
from ..terminal import plain


class InitAgentsInput(Input, kw_only=True):
    sync_mcp: Annotated[bool, option("Only point the MCP registrations at this nifra.")] = False


class InitAgentsResult(Record):
    ok: bool
    files: list[FileChange]
    notes: list[str]


def run(wanted: InitAgentsInput, context: Context) -> InitAgentsResult:
    """Write AGENTS.md and its pointers, and register the MCP server.

    Nothing that exists is overwritten.
    """
    root = find_root(context.folder)  # not the workspace: a broken config is no obstacle
    program = own_program(root)
    result = InitAgentsResult(True, [], [])
    if not wanted.sync_mcp:
        _write_guidance(root, program, result)
    _register(root, program, wanted.sync_mcp, result)
    return result


def _write_guidance(root: Path, program: str, result: InitAgentsResult) -> None:
    from ...core.apps import discover_apps
    from ...core.files import read_source
    from ..agent_files import GUIDE, POINTERS, guidance

    folders = [folder.relative_to(root).as_posix() for folder in discover_apps(root).values()]
    for name, text in {GUIDE: guidance(program, folders), **POINTERS}.items():
        path = root / name
        if not os.path.lexists(path):
            result.files.append(write_change(root, path, "", text))
            continue
        result.files.append(FileChange(name, "unchanged"))
        present = read_source(str(path), name).data
        if name == GUIDE:
            line = "After each edit, call `nifra_check` until it is ok, then try `nifra_run`."
            is_missing = b"nifra" not in present
        else:
            line = text.splitlines()[-1]
            is_missing = GUIDE.encode() not in present and path.resolve() != root / GUIDE
        if is_missing:
            result.notes.append(f"{name} is yours, and was left alone. Add this line: {line}")


def _register(root: Path, program: str, sync: bool, result: InitAgentsResult) -> None:
    from ..agent_files import CLIENTS, registered

    has_written = False
    for client in CLIENTS:
        path = root / client.file
        try:
            old = read_text(path)
            extended = registered(old, client, program, sync=False)
            synced = registered(old, client, program, sync=True)
            change = write_change(root, path, old, synced if sync else extended)
        except (ValueError, NifraError) as error:
            entry = json.dumps({"nifra": {"command": program, "args": ["mcp"]}})
            cause = error.cause if isinstance(error, NifraError) else f"{error}."
            result.ok = False
            result.notes.append(
                f"{client.file} was left alone: {cause} Correct it and run this again,"
                f" or add under `{client.servers}`: {entry[1:-1]}"
            )
            continue
        if synced != extended and sync:
            change.change = "updated"
        elif synced != extended:
            result.notes.append(f"{client.file} starts another nifra; --sync-mcp changes that.")
        result.files.append(change)
        has_written |= change.change != "unchanged"
    if has_written:
        if os.path.isabs(program):
            result.notes.append(
                "The registrations name nifra by its path on this computer. For a team, install"
                " nifra into the project's environment, and run `nifra init-agents --sync-mcp`."
            )
        result.notes.append("Restart your agent, so that it starts the server.")


def render(result: InitAgentsResult, wanted: InitAgentsInput, context: Context) -> Iterator[str]:
    yield from map(describe_change, result.files)
    yield from map(plain, result.notes)


COMMAND = Command(
    InitAgentsInput,
    run,
    render,
    holds=lambda result: result.ok,
    read_only=False,
    needs_project=False,
)
