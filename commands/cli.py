"""The command line, derived from the catalog."""

import gc
import inspect
import os
import re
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
from ..core.suggest import did_you_mean
from ..core.system import restart_in_utf8
from ..core.workspace import find_root
from .catalog import is_group, load_command, load_module, members
from .command import Command, Context, refusal
from .entry import INTERRUPTED
from .flags import input_from, parameters_of
from .terminal import plain, styled

_READER_LEFT = 141  # as a shell reports SIGPIPE
_QUIET_SECONDS = 0.7
_COMMENT = re.compile(r"--[^=]*\s")
_FOLDER = click.Option(
    ["-C", "folder"],
    type=click.Path(file_okay=False, path_type=Path),
    help="The project's folder. By default, the nearest one with nifra.toml or pyproject.toml.",
)
_ENV_FILE = click.Option(
    ["--env-file", "env_files"],
    type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path),
    multiple=True,
    help="Variables for the app's process, over those of its own .env files. May be repeated.",
)


class _Catalog(click.Group):
    group_name = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*members(self.group_name), *self.commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in members(self.group_name):
            return self.commands.get(cmd_name)
        name = f"{self.group_name} {cmd_name}".lstrip()
        if not is_group(name):
            return _derive(cmd_name, load_command(name))
        about = load_module(name).__doc__
        group = _Catalog(name, help=about, short_help=about)
        group.group_name = name
        return group

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if (
            args[0] not in self.list_commands(ctx)
            and not ctx.resilient_parsing
            and args[0][:1] != "-"
        ):
            hint = did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f"No such command `{args[0]}`. {hint}".rstrip())
        # No option has a space in its name: this is text, such as SQL that starts with a comment.
        return super().resolve_command(ctx, [f" {a}" if _COMMENT.match(a) else a for a in args])

    def invoke(self, ctx: click.Context) -> Any:
        """click would end these with status 1, which says that the project does not hold."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_READER_LEFT)


def _drop_output() -> None:
    """What is still buffered would fail once more at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _derive(name: str, command: Command[Any, Any]) -> click.Command:
    parameters = parameters_of(command.input)
    shared = [
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        _FOLDER,
        *([_ENV_FILE] if command.runs_project else []),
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


def _place(folder: Path | None, env_files: tuple[Path, ...]) -> Context:
    """`-C` and `--env-file` may stand before the command's name or after it."""
    before = click.get_current_context().find_root().params
    return Context(folder or before["folder"], env_files=(*before["env_files"], *env_files))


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
    place = _place(folder, env_files)
    try:
        wanted = input_from(command.input, values)
        if not command.watches(wanted):
            invocation.exit(_answer(command, wanted, place, as_json))
        from .watch import watch

        with closing(Session()) as session:
            place.session = session
            watch(place.folder, partial(_answer, command, wanted, place, as_json))
    except NifraError as error:
        invocation.exit(_refuse(error, as_json))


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
        return _refuse(error, as_json)
    if as_json:
        _print_json(result)
    else:
        colour = (
            False if os.environ.get("NO_COLOR") else bool(os.environ.get("FORCE_COLOR")) or None
        )
        click.echo("\n".join(command.render(result, wanted, context)), color=colour)
    return 0 if command.holds(result) else 1


def _refuse(error: NifraError, as_json: bool) -> int:
    if as_json:
        _print_json(refusal(error))
    click.echo(f"{styled('error:', 'error')} {plain(error.cause)}\n{plain(error.remedy)}", err=True)
    return 2


def _print_json(value: object) -> None:
    click.echo(
        msgspec.json.format(msgspec.json.encode(value), indent=2 if sys.stdout.isatty() else -1)
    )


@click.group(
    cls=_Catalog,
    params=[_FOLDER, _ENV_FILE],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 holds, 1 does not hold, 2 wrong usage or config.",
)
@click.version_option(package_name="nifra-toolkit", message="nifra %(version)s")
def nifra(folder: Path | None, env_files: tuple[Path, ...]) -> None:
    """Whole-app checks for FastAPI, Starlette, Flask, Django and Litestar.

    Start with `nifra check` in your app's folder. `nifra learn` lists the steps from there.
    """


@nifra.command(params=[_FOLDER, _ENV_FILE])
@click.option("--http", is_flag=True, help="Serve docs, example, types and learn over HTTP.")
@click.option(
    "--corpus",
    type=click.Path(path_type=Path),
    multiple=True,
    help="A folder from `nifra corpus build`; by default the project's. May be repeated.",
)
@click.option("--host", help="The address to listen on; 127.0.0.1 by default.")
@click.option("--port", type=click.IntRange(0, 65535), help="8765 by default.")
@click.option("--allow-host", multiple=True, help="A name that clients use. May be repeated.")
@click.option("--allow-origin", multiple=True, help="An Origin to admit. May be repeated.")
def mcp(folder: Path | None, env_files: tuple[Path, ...], http: bool, **web: Any) -> None:
    """Serve the commands to a coding agent, over MCP on stdio.

    `nifra init-agents` registers the server with the usual clients. With --http, only the teaching
    tools are served, from built corpora.
    """
    if not http and (given := [name for name, value in web.items() if value not in (None, ())]):
        raise click.UsageError(f"--{given[0].replace('_', '-')} needs --http.")
    place = _place(folder, env_files)
    try:
        root = find_root(place.folder)
        if http:
            from .mcp.http import serve_http

            serve_http(root, **{name: v for name, v in web.items() if v is not None})
            return
    except NifraError as error:
        sys.exit(_refuse(error, as_json=False))
    from .mcp.server import serve

    serve(root, place.env_files)


@nifra.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script.

    For bash, add to ~/.bashrc: eval "$(nifra completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(nifra, {}, "nifra", "_NIFRA_COMPLETE", f"{shell}_source")


def main() -> None:
    gc.disable()  # a command ends before collecting would pay
    restart_in_utf8()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    try:
        nifra(prog_name="nifra")
    except OSError as error:
        _drop_output()
        remedy = "Check the permissions and the free space, and run it again."
        sys.exit(_refuse(NifraError(f"{error}.", remedy), as_json=False))
    except MemoryError:
        remedy = "Allow it more, or leave generated code out with `exclude` in the config."
        sys.exit(_refuse(NifraError("nifra ran out of memory.", remedy), as_json=False))
    finally:
        gc.freeze()  # spares the collection at exit
