"""`nifra agent`: its modes, and the commands on its sessions."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...commands.execution import ENV_FILE, FOLDER, derive, place_of, print_json
from ...commands.terminal import plain, styled
from ...core.errors import NifraError
from ...core.workspace import find_root
from . import NeedsExtra, sessions
from .options import backend_from, backend_options, capabilities_from, seconds_from


@click.group(cls=NeedsExtra, invoke_without_command=True, params=[FOLDER, ENV_FILE])
@backend_options
@click.option("-m", "--message", help="Run one turn, and exit. - reads it from stdin.")
@click.option("--json", "as_json", is_flag=True, help="Print each event as a line of JSON.")
@click.option("--rpc", is_flag=True, help="Serve sessions on loopback, and print URL and token.")
@click.option("--port", type=click.IntRange(0, 65535), help="For --rpc; any free one by default.")
@click.option("--resume", metavar="SESSION", help="Go on with a session, or with `last`.")
@click.option("--fork", metavar="SESSION", help="Go on with a copy of a session.")
@click.option("--verify-after-turn", metavar="GATES", help="Any of check,assure,test,levels.")
@click.option("--max-repair-attempts", default=2, show_default=True, help="0 only observes.")
@click.option("--allow", multiple=True, metavar="KINDS", help="Approve in advance: edit,execute…")
@click.option("--approval-timeout", default="5m", show_default=True, help="Up to 24h, or never.")
@click.option(
    "--max-seconds",
    type=click.IntRange(1, 10**7),
    default=1800,
    show_default=True,
    help="The time for a prompt.",
)
@click.option(
    "--pass-env", multiple=True, metavar="NAME", help="A variable for gates and commands."
)
def agent(folder: Path | None, env_files: tuple[Path, ...], **values: Any) -> None:
    """Run a coding agent that cannot finish on a failing gate.

    In a terminal it is a chat. With --message it runs one turn, and exits with 1 if that fails.
    """
    invocation = click.get_current_context()
    if command := invocation.invoked_subcommand:
        for option in invocation.command.params:
            source = invocation.get_parameter_source(option.name or "")
            if option.name in values and source is ParameterSource.COMMANDLINE:
                raise NifraError(
                    f"{option.opts[-1]} means nothing before `{command}`.",
                    f"Give the options of `nifra agent {command}` after its name.",
                )
        return
    from ..approvals import ApprovalPolicy
    from ..host import Host
    from ..prompting import Limits
    from ..settings import Settings
    from ..verification.gates import parse_gates

    _refuse_contradictions(values)
    place = place_of(folder, env_files)
    is_at_terminal = sys.stdin.isatty() and sys.stdout.isatty() and not values["as_json"]
    gates = values["verify_after_turn"]
    settings = Settings(
        () if gates is None else parse_gates(gates),
        values["max_repair_attempts"],
        ApprovalPolicy(
            capabilities_from(values["allow"]),
            seconds_from(values["approval_timeout"]),
            is_attended=is_at_terminal or values["rpc"],
        ),
        Limits(values["max_seconds"]),
        values["pass_env"],
        place.env_files,
    )
    open_host = partial(Host, find_root(place.folder), backend_from(values), settings)
    if values["rpc"]:
        from ..rpc import serve

        serve(open_host, values["port"] or 0)
        return
    from .chat import Wish, converse

    message = _message_from(values["message"], is_at_terminal)
    wish = Wish(message, values["resume"], values["fork"], values["as_json"], is_at_terminal)
    invocation.exit(converse(open_host, wish))


def _refuse_contradictions(values: dict[str, Any]) -> None:
    given = {name for name, value in values.items() if value is not None and value is not False}
    for one, other in (("resume", "fork"), *(("rpc", o) for o in ("message", "resume", "fork"))):
        if {one, other} <= given:
            raise NifraError(f"--{one} contradicts --{other}.", "Give one of them.")
    if "port" in given and "rpc" not in given:
        raise NifraError("--port needs --rpc.", "Give both, or neither.")


def _message_from(given: str | None, is_at_terminal: bool) -> str | None:
    from ..session import MAX_MESSAGE, require_message

    if given is None and is_at_terminal:
        return None
    if given is None and sys.stdin.isatty():
        raise NifraError(
            "A chat needs a terminal for its output, and no --json.", "Give --message."
        )
    if given is None or given == "-":
        data: bytes = sys.stdin.buffer.read(4 * MAX_MESSAGE + 4)
        given = data.decode("utf-8-sig", errors="replace")
    require_message(given)
    return given


@agent.command(params=[FOLDER])
@click.argument("session")
@click.option("--after", type=click.IntRange(0, 2**62), default=0, help="The last `seq` seen.")
@click.option("--no-content", is_flag=True, help="Only statuses, counts, ids and error codes.")
def events(folder: Path | None, session: str, after: int, no_content: bool) -> None:
    """Print a session's events as lines of JSON. Nothing runs again."""
    from contextlib import closing

    from ..protocol import without_content
    from ..store import Store
    from .display import print_line

    with closing(Store(find_root(place_of(folder, ()).folder))) as store:
        for event in store.events(store.find(session).id, after):
            print_line(without_content(event) if no_content else event)


@agent.command()
@backend_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def conformance(as_json: bool, **values: Any) -> None:
    """Check that a backend keeps the protocol.

    The agent gets a dozen small requests in an empty folder, where what it asks to do is approved.
    """
    import asyncio

    from ..conformance import check_backend

    checks = asyncio.run(check_backend(backend_from(values)))
    ok = not any(check.fault for check in checks)
    if as_json:
        print_json({"ok": ok, "checks": [check._asdict() for check in checks]})
    else:
        for name, fault in checks:
            verdict = styled("fail", "error") if fault else styled("pass", "good")
            click.echo(f"{verdict}  {name}{plain(f': {fault}') if fault else ''}")
    click.get_current_context().exit(0 if ok else 1)


agent.add_command(derive("sessions", sessions.SESSIONS))
agent.add_command(derive("checkpoints", sessions.CHECKPOINTS))
agent.add_command(derive("restore", sessions.RESTORE))
