import sys
from collections.abc import Iterator
from typing import Annotated

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...runtime.dev.records import Category, Diagnosis
from ..command import Command, Context, Input, argument, option
from ..feed import NEVER_RAN, NOTICE, describe_diagnosis
from ..terminal import styled

_LONGEST_TEXT = 200_000


class ExplainInput(Input, kw_only=True):
    error: Annotated[str, argument("A pasted traceback or stack.")] = ""
    id: Annotated[str, option("An id from `errors`.")] = ""


class ExplainResult(Record, kw_only=True):
    diagnostic: Diagnosis | None  # None where the feed holds no error
    id: str | None = None
    category: Category | None = None
    request_id: str | None = None
    stale: bool | None = None
    note: str | None = None
    untrusted: bool
    notice: str


def run(wanted: ExplainInput, context: Context) -> ExplainResult:
    """Explain the latest error of `nifra dev`, or a pasted one: its place, cause and fix."""
    from ...runtime.dev.access import read_feed

    if wanted.error and wanted.id:
        raise NifraError("Both a traceback and `id` are given.", "Give one of them.")
    if wanted.error:
        diagnosis = _of_pasted(wanted.error, context)
        return ExplainResult(diagnostic=diagnosis, untrusted=True, notice=NOTICE)
    reading = read_feed(context.workspace.root)
    errors = reading.feed.errors
    latest = max(errors, key=lambda error: (not error.stale, error.seq), default=None)
    error = errors.get(wanted.id) if wanted.id else latest
    if error is None:
        if wanted.id:
            raise NifraError(f"The feed has no error `{wanted.id[:80]}`.", "`errors` lists them.")
        note = "The feed holds no error." if reading.has_run else NEVER_RAN
        return ExplainResult(diagnostic=None, note=note, untrusted=True, notice=NOTICE)
    return ExplainResult(
        diagnostic=error.diagnostic,
        id=error.id,
        category=error.category,
        request_id=error.request_id,
        stale=error.stale,
        untrusted=True,
        notice=NOTICE,
    )


def _of_pasted(text: str, context: Context) -> Diagnosis:
    from ...core.redaction import Redactor
    from ...runtime.dev.diagnosis import diagnose
    from ...runtime.dev.revision import Revision, is_env_file
    from ...runtime.dev.tracebacks import parse_traceback

    if text == "-" and context.session is None:  # a server's stdin is its protocol
        text = sys.stdin.buffer.read(4 * _LONGEST_TEXT + 1).decode("utf-8-sig", "replace")
    if not text.strip() or len(text) > _LONGEST_TEXT:
        raise NifraError(
            f"The text is empty, or longer than {_LONGEST_TEXT:,} characters.",
            "Give one traceback, or `-` to read it from stdin.",
        )
    root = context.workspace.root
    files = Revision(root).files
    problem = parse_traceback(text, root, files)
    # An app in a folder below has .env files of its own.
    env_files = [root / file for file in files if is_env_file(file)]
    return diagnose(problem, root, Redactor.for_project(root, env_files))


def render(result: ExplainResult, wanted: ExplainInput, context: Context) -> Iterator[str]:
    if result.diagnostic is None:
        yield result.note or ""
        return
    yield from describe_diagnosis(result.diagnostic)
    if result.stale:
        yield styled("It is from before the last edit: send its request again to know.", "warning")


COMMAND = Command(ExplainInput, run, render)
