"""A command, declared once. The CLI and the MCP server are views of these declarations."""

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, TypeVar, Union, get_args, get_origin

import msgspec

from ..analyzers.analysis import Analysis, open_analysis
from ..core.errors import NifraError
from ..core.lifetime import Cancellation, Session
from ..core.progress import Progress, silent
from ..core.workspace import Workspace, open_workspace


class Input(msgspec.Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """A command's arguments. Each field is `Annotated` with `option(...)` or `argument(...)`.

    On the command line a list is a repeated option, and a struct, a dict or `Any` is JSON.
    """


def option(description: str, **limits: Any) -> msgspec.Meta:
    return msgspec.Meta(description=description, **limits)


def cli_option(description: str) -> msgspec.Meta:
    """Offered on the command line only, and left out of an MCP tool's schema."""
    return msgspec.Meta(description=description, extra={"cli_only": True})


def mcp_option(description: str) -> msgspec.Meta:
    """Offered to an MCP client only, since it means nothing to a process that ends with the run."""
    return msgspec.Meta(description=description, extra={"mcp_only": True})


def argument(description: str, complete: Callable[[], Iterable[str]] | None = None) -> msgspec.Meta:
    """Given by position on the command line."""
    return msgspec.Meta(description=description, extra={"positional": True, "complete": complete})


def is_marked(field: msgspec.structs.FieldInfo, mark: str) -> bool:
    return mark in (field.type.__metadata__[0].extra or ())


def without_none(kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        others = [member for member in get_args(kind) if member is not NoneType]
        return others[0] if len(others) == 1 else kind
    return kind


def refusal(error: NifraError) -> dict[str, Any]:
    return {"ok": False, "error": {"message": error.cause, "fix": error.remedy}}


NoCache = Annotated[bool, option("Do not use .nifra/cache.")]


@dataclass
class Context:
    """What a front end supplies to a run."""

    folder: Path | None = None
    progress: Progress = silent
    budget: int | None = None
    """The characters that an answer's list may take, unless the caller gives a limit."""
    session: Session | None = None
    """None where the process ends with this run, so that nothing is worth keeping warm."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    env_files: tuple[Path, ...] = ()
    """From `--env-file`: for the processes that run the app, over the project's own .env files."""

    @cached_property
    def workspace(self) -> Workspace:
        return open_workspace(self.folder)

    @contextmanager
    def analysis(self, *, no_cache: bool = False) -> Generator[Analysis]:
        with open_analysis(
            self.workspace, use_cache=not no_cache, progress=self.progress
        ) as analysis:
            yield analysis
        self.cancellation.check()  # a cancelled command must not go on to write


In = TypeVar("In", bound=Input)
Out = TypeVar("Out", bound=msgspec.Struct)


@dataclass(frozen=True)
class Command(Generic[In, Out]):
    """Its name is its module's. The docstring of `run` is its help."""

    input: type[In]
    run: Callable[[In, Context], Out]
    render: Callable[[Out, In, Context], Iterable[str]]
    """Lines for a terminal."""
    holds: Callable[[Out], bool] = lambda _: True
    """Exit status 0, or else 1."""
    read_only: bool = True
    """Whether it leaves the project alone, whatever a tool's caller may ask of it."""
    watches: Callable[[In], bool] = lambda _: False
    """Whether the command line runs it again after each change to the project."""
    runs_project: bool = False
    """Whether it runs the project's code, which may do anything: it is then not read-only."""
    needs_project: bool = True
    """If not, its tool takes no `dir`, and answers at the root of a repository of several apps."""
    tool: bool = True
    """Whether MCP offers it. Not a command that serves until stopped, or is only for people."""
