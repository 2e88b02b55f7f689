"""A declared command on the command line: its flags, its output and its exit status."""

import inspect
import os
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from ..core.errors import NifraError
from ..core.lifetime import Session
from .command import Command, Context, refusal
from .flags import input_from, parameters_of
from .terminal import plain, styled

_QUIET_SECONDS = 0.7
FOLDER = click.Option(
    ["-C", "folder"],
    type=click.Path(file_okay=False, path_type=Path),
    help="The project's folder. By default, the nearest one with nifra.toml or pyproject.toml.",
)
ENV_FILE = click.Option(
    ["--env-file", "env_files"],
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Variables for the app's process, over those of its own .env files. May be repeated.",
)


def derive(name: str, command: Command[Any, Any]) -> click.Command:
    parameters = parameters_of(command.input)
    shared = [
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        FOLDER,
        *([ENV_FILE] if command.runs_project else []),
    ]
    about = inspect.getdoc(command.run) or ""
    takes_words = any(isinstance(parameter, click.Argument) for parameter in parameters)
    return click.Command(
        name,
        context_settings={"allow_extra_args": not takes_words},  # refused later, with the remedy
        params=[*sorted(parameters, key=lambda p: p.name in ("limit", "offset")), *shared],
        callback=partial(_execute, command),
        help=about,
        short_help=about.partition("\n\n")[0],  # click would cut it in mid-sentence
    )


class _StatusLine:
    """Shows progress on a terminal, once a run has lasted long enough to need it."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._shown = False

    def __call__(self, activity: str, done: int, total: int) -> None:
        is_long = time.monotonic() - self._started > _QUIET_SECONDS or not total
        if is_long and sys.stderr.isatty():
            self._shown = True
            click.echo(
                f"\r\x1b[K{activity}{f' {done}/{total}' if total else ''}...", err=True, nl=False
            )

    def clear(self) -> None:
        if self._shown:
            click.echo("\r\x1b[K", err=True, nl=False)


def place_of(folder: Path | None, env_files: tuple[Path, ...]) -> Context:
    """`-C` and `--env-file` may stand before the command's name or after it."""
    invocation = click.get_current_context()
    while invocation := invocation.parent:
        folder = folder or invocation.params.get("folder")
        env_files = (*invocation.params.get("env_files", ()), *env_files)
    return Context(folder, env_files=env_files)


def _execute(
    command: Command[Any, Any],
    as_json: bool,
    folder: Path | None,
    env_files: tuple[Path, ...] = (),
    **values: Any,
) -> None:
    invocation = click.get_current_context()
    if invocation.args:
        invocation.fail(
            f"Unexpected argument `{invocation.args[0]}`. This command takes the whole project,"
            " and no files. -C names another folder."
        )
    if as_json and values.get("format") not in (None, "text"):
        invocation.fail("--json and --format each choose the output. Give one of them.")
    place = place_of(folder, env_files)
    try:
        wanted = input_from(command.input, values)
        if not command.watches(wanted):
            invocation.exit(_answer(command, wanted, place, as_json))
        from .watch import watch

        with closing(Session()) as session:
            place.session = session
            watch(place.folder, partial(_answer, command, wanted, place, as_json))
    except NifraError as error:
        invocation.exit(refuse(error, as_json))


def _answer(command: Command[Any, Any], wanted: Any, place: Context, as_json: bool) -> int:
    """Run the command, print its result, and return the exit status."""
    status = _StatusLine()
    context = replace(place, progress=status)
    try:
        try:
            result = command.run(wanted, context)
        finally:
            status.clear()
    except NifraError as error:
        return refuse(error, as_json)
    if as_json:
        print_json(result)
    else:
        colour = (
            False if os.environ.get("NO_COLOR") else bool(os.environ.get("FORCE_COLOR")) or None
        )
        click.echo("\n".join(command.render(result, wanted, context)), color=colour)
    return 0 if command.holds(result) else 1


def refuse(error: NifraError, as_json: bool) -> int:
    if as_json:
        print_json(refusal(error))
    click.echo(f"{styled('error:', 'error')} {plain(error.cause)}\n{plain(error.remedy)}", err=True)
    return 2


def print_json(value: object) -> None:
    click.echo(
        msgspec.json.format(msgspec.json.encode(value), indent=2 if sys.stdout.isatty() else -1)
    )
