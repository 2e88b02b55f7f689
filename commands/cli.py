"""The command line, derived from the catalog."""

import gc
import inspect
import os
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import click
import msgspec

from ..core.errors import NifraError
from .catalog import command_names, load_command
from .command import Command, Context
from .terminal import plain, styled

_QUIET_SECONDS = 0.7
_FOLDER = click.Option(
    ["-C", "folder"],
    type=click.Path(file_okay=False, path_type=Path),
    help="The project's folder. By default, the nearest one with nifra.toml or pyproject.toml.",
)


class _Catalog(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*command_names(), *self.commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in command_names():
            return _derive(cmd_name, load_command(cmd_name))
        return self.commands.get(cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if (
            args[0] not in self.list_commands(ctx)
            and not ctx.resilient_parsing
            and args[0][:1] != "-"
        ):
            from ..core.suggest import nearest

            best = nearest(args[0], self.list_commands(ctx))
            ctx.fail(f"No such command '{args[0]}'. Did you mean '{best}'?")
        return super().resolve_command(ctx, args)


def _derive(name: str, command: Command[Any, Any]) -> click.Command:
    parameters = [_parameter(field) for field in msgspec.structs.fields(command.input)]
    shared = [
        click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        _FOLDER,
    ]
    return click.Command(
        name,
        params=[*sorted(parameters, key=lambda p: p.name in ("limit", "offset")), *shared],
        callback=partial(_execute, command),
        help=inspect.getdoc(command.run),
    )


def _parameter(field: msgspec.structs.FieldInfo) -> click.Parameter:
    assert get_origin(field.type) is Annotated, f"{field.name} lacks option() or argument()"
    kind, meta = get_args(field.type)
    many = get_origin(kind) is list
    while get_args(kind) and get_origin(kind) is not Literal:
        kind = get_args(kind)[0]  # the item of a list, or what an optional holds
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    if kind is int and meta.ge is not None:
        kind = click.IntRange(min=meta.ge, max=meta.le)
    if meta.extra and meta.extra.get("positional"):
        words = meta.extra["complete"]
        return click.Argument(
            [field.name],
            type=kind,
            required=field.required,
            nargs=-1 if many else 1,
            shell_complete=words
            and (lambda _, __, start: [w for w in words() if w.startswith(start)]),  # pyright: ignore
        )
    flag = f"--{field.name.replace('_', '-')}"
    if kind is bool:
        return click.Option([flag], is_flag=True, help=meta.description)
    return click.Option([flag], type=kind, multiple=many, help=meta.description)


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


def _execute(command: Command[Any, Any], as_json: bool, folder: Path | None, **values: Any) -> None:
    invocation = click.get_current_context()
    given: dict[str, Any] = {
        name: [*v] if isinstance(v, tuple) else v for name, v in values.items() if v is not None
    }  # pyright: ignore
    if as_json and given.get("format", "text") != "text":
        invocation.fail("--json and --format each choose the output. Give one of them.")
    wanted, folder = command.input(**given), folder or invocation.find_root().params["folder"]
    answer = partial(_answer, command, wanted, folder, as_json)
    try:
        if not command.watches(wanted):
            invocation.exit(answer())
        from .watch import watch

        watch(folder, answer)
    except NifraError as error:
        invocation.exit(_refuse(error, as_json))


def _answer(command: Command[Any, Any], wanted: Any, folder: Path | None, as_json: bool) -> int:
    """Run the command, print its result, and return the exit status."""
    status = _StatusLine()
    context = Context(folder, status)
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
        _print_json({"ok": False, "error": {"message": error.cause, "fix": error.remedy}})
    click.echo(f"{styled('error:', 'error')} {plain(error.cause)}\n{plain(error.remedy)}", err=True)
    return 2


def _print_json(value: object) -> None:
    click.echo(
        msgspec.json.format(msgspec.json.encode(value), indent=2 if sys.stdout.isatty() else -1)
    )


@click.group(
    cls=_Catalog,
    params=[_FOLDER],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 holds, 1 does not hold, 2 wrong usage or config.",
)
@click.version_option(package_name="nifra-toolkit", message="nifra %(version)s")
def nifra(folder: Path | None) -> None:
    """Whole-app checks for FastAPI, Starlette, Flask, Django and Litestar."""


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
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # pyright: ignore
    try:
        nifra(prog_name="nifra")
    finally:
        gc.freeze()  # spares the collection at exit
