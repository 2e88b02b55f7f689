"""The options that choose a backend and set up the host."""

import re
import shlex
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click

from ...core.errors import NifraError
from ...core.suggest import did_you_mean
from ..protocol import Capability

if TYPE_CHECKING:
    from ..backend import Backend

F = TypeVar("F", bound=Callable[..., Any])

_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*(ms|s|m|h)?")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, None: 1}
_OWN_OPTIONS = {"acp": ("acp_command",), "native": ("model", "base_url", "max_steps", "max_tokens")}
_POSITIVE = click.IntRange(1)


def backend_options(command: F) -> F:
    options = (
        click.option("--backend", type=click.Choice([*_OWN_OPTIONS]), help="Who does the work."),
        click.option(
            "--acp-command", metavar="CMD", help="acp: the command that starts the agent."
        ),
        click.option("--model", metavar="PROVIDER:NAME", help="native: the model."),
        click.option("--base-url", metavar="URL", help="native: an OpenAI-compatible server."),
        click.option("--max-steps", type=_POSITIVE, help="native: model requests for a prompt."),
        click.option("--max-tokens", type=_POSITIVE, help="native: tokens for a prompt."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def backend_from(values: dict[str, Any]) -> "Backend":
    given = {
        name: {option: values[option] for option in options if values[option] is not None}
        for name, options in _OWN_OPTIONS.items()
    }
    name = values["backend"] or next((name for name in given if given[name]), "")
    if not name or _OWN_OPTIONS[name][0] not in given[name]:
        raise NifraError(
            "No agent is named.",
            "Give --backend acp --acp-command CMD, or --backend native --model PROVIDER:NAME.",
        )
    if foreign := [option for other in given if other != name for option in given[other]]:
        flag = foreign[0].replace("_", "-")
        raise NifraError(f"--{flag} means nothing to the backend `{name}`.", "Leave it out.")
    if name == "native":
        from ..backends.native import NativeBackend

        return NativeBackend(**given[name])
    from ..backends.acp import AcpBackend

    try:
        return AcpBackend(shlex.split(values["acp_command"]))
    except ValueError as error:
        raise NifraError(f"--acp-command cannot be read: {error}.", "Mend its quotes.") from None


def seconds_from(text: str) -> float | None:
    if text == "never":
        return None
    if not (found := _DURATION.fullmatch(text)):
        raise NifraError(
            f"`{text[:100]}` is not a time.", "Write it as 90s, 5m or 2h, or give `never`."
        )
    return float(found[1]) * _SECONDS[found[2]]


def capabilities_from(lists: tuple[str, ...]) -> frozenset[Capability]:
    known: tuple[Capability, ...] = get_args(Capability)
    words = {word.strip() for text in lists for word in text.split(",")}
    for word in sorted(words.difference(known)):
        raise NifraError(
            f"--allow: `{word[:100]}` is not a capability.",
            f"{did_you_mean(word, known)}They are {', '.join(known)}.",
        )
    return frozenset(capability for capability in known if capability in words)
