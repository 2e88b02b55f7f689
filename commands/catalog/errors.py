from collections.abc import Iterator
from typing import Annotated, get_args

from ...runtime.dev.records import Category, ErrorEntry
from ..command import Command, Context, cli_option, mcp_option, option
from ..feed import FeedAnswer, FeedInput, Selection, chosen, describe_error, describe_footer
from ..terminal import counted, styled


class ErrorsInput(FeedInput, kw_only=True):
    category: Annotated[list[str], option(", ".join(get_args(Category)))] = []
    include_stale: Annotated[bool, mcp_option("Those from before the last edit.")] = True
    no_stale: Annotated[bool, cli_option("Leave out those from before the last edit.")] = False


class ErrorsResult(FeedAnswer, kw_only=True):
    ok: bool
    open: int
    errors: list[ErrorEntry]


def run(wanted: ErrorsInput, context: Context) -> ErrorsResult:
    """List the server and browser errors that `nifra dev` saw, newest last."""
    categories = chosen(wanted.category, get_args(Category), "category")
    selection = Selection(wanted, context)
    errors = [e for e in selection.feed.errors if e.category in categories and selection.admits(e)]
    current = [error for error in errors if not error.stale]
    shown = selection.newest(errors if wanted.include_stale and not wanted.no_stale else current)
    is_known = selection.feed.state.app != "starting"
    return ErrorsResult(
        ok=is_known and not current, open=len(current), errors=shown, **selection.fields()
    )


def render(result: ErrorsResult, wanted: ErrorsInput, context: Context) -> Iterator[str]:
    for error in result.errors:
        yield from describe_error(error)
        yield ""
    yield styled(f"{counted(result.open, 'open error')}.", "good" if result.ok else "error")
    if any(error.stale for error in result.errors):
        yield "A stale error is from before the last edit: send its request again to know."
    yield from describe_footer(result)


COMMAND = Command(ErrorsInput, run, render, lambda result: result.ok)
