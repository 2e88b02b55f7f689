"""The command line, derived from the catalog."""

import gc
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..core.errors import NifraError
from ..core.suggest import did_you_mean
from ..core.system import restart_in_utf8
from ..core.workspace import find_root
from .catalog import is_group, load_command, load_module, members
from .entry import INTERRUPTED
from .execution import ENV_FILE, FOLDER, derive, place_of, refuse

_READER_LEFT = 141  # as a shell reports SIGPIPE
_COMMENT = re.compile(r"--[^=]*\s")


class _Catalog(click.Group):
    group_name = ""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*members(self.group_name), *self.commands, *self._from_above()])

    def _from_above(self) -> dict[str, Callable[[], click.Command]]:
        """The agent host is a layer above this one, so it is named in the package's metadata."""
        if self.group_name:
            return {}
        from importlib.metadata import distribution

        points = distribution("nifra-toolkit").entry_points.select(group="nifra.commands")
        return {point.name: point.load for point in points}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        if cmd_name not in members(self.group_name):
            load = self._from_above().get(cmd_name)
            return load() if load else None
        name = f"{self.group_name} {cmd_name}".lstrip()
        if not is_group(name):
            return derive(cmd_name, load_command(name))
        about = load_module(name).__doc__
        group = _Catalog(name, help=about, short_help=about)
        group.group_name = name
        return group

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if (
            args[0] not in (*members(self.group_name), *self.commands)  # spares the metadata
            and args[0] not in self._from_above()
            and not ctx.resilient_parsing
            and args[0][:1] != "-"
        ):
            hint = did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f"No such command `{args[0]}`. {hint}".rstrip())
        # No option has a space in its name: this is text, such as SQL that starts with a comment.
        return super().resolve_command(ctx, [f" {a}" if _COMMENT.match(a) else a for a in args])

    def invoke(self, ctx: click.Context) -> Any:
        """click would end these with status 1, which says that the project does not hold."""
        words = [*ctx.args]
        try:
            return super().invoke(ctx)
        except NifraError as error:
            ctx.exit(refuse(error, as_json="--json" in words))
        except KeyboardInterrupt:
            click.echo(err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(_READER_LEFT)


def _drop_output() -> None:
    """What is still buffered would fail once more at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=_Catalog,
    params=[FOLDER, ENV_FILE],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 holds, 1 does not hold, 2 wrong usage or config.",
)
@click.version_option(package_name="nifra-toolkit", message="nifra %(version)s")
def nifra(folder: Path | None, env_files: tuple[Path, ...]) -> None:
    """Whole-app checks for FastAPI, Starlette, Flask, Django and Litestar.

    Start with `nifra check` in your app's folder. `nifra learn` lists the steps from there.
    """


@nifra.command(params=[FOLDER, ENV_FILE])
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
    place = place_of(folder, env_files)
    try:
        root = find_root(place.folder)
        if http:
            from .mcp.http import serve_http

            serve_http(root, **{name: v for name, v in web.items() if v is not None})
            return
    except NifraError as error:
        sys.exit(refuse(error, as_json=False))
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
        sys.exit(refuse(NifraError(f"{error}.", remedy), as_json=False))
    except MemoryError:
        remedy = "Allow it more, or leave generated code out with `exclude` in the config."
        sys.exit(refuse(NifraError("nifra ran out of memory.", remedy), as_json=False))
    finally:
        gc.freeze()  # spares the collection at exit
