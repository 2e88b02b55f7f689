from bisect import bisect_right
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any

from ...core.errors import NifraError
from ..command import Command, Context, option
from ..paging import Omitted, PagedInput, page, size_of
from ..running import AppInput, Evidence, as_json, describe_evidence, evidence_of, visit
from ..terminal import plain

_BESIDE_THE_DOCUMENT = 300


class OpenapiInput(AppInput, kw_only=True):
    path: Annotated[str, option("Only paths with this text or glob.")] = ""
    offset: Annotated[int, option("Skip this many paths.", ge=0)] = 0


class OpenapiResult(Evidence, kw_only=True):
    document: dict[str, Any] | None
    omitted: Omitted | None = None


def run(wanted: OpenapiInput, context: Context) -> OpenapiResult:
    """Give the OpenAPI document that the running app builds."""
    from ...runtime.openapi import ask_for_document, narrowed, redacted

    with visit(wanted, context) as there:
        outcome = there.failed_start or ask_for_document(there.app, there.seconds)
    result = OpenapiResult(document=None, **evidence_of(outcome, there.redactor, context.budget))
    if outcome.failure:
        return result
    if not outcome.value:
        raise NifraError(
            "The app has no OpenAPI document.",
            "`nifra routes` reads its routes from the source; `nifra run` gets any URL.",
        )
    document = redacted(outcome.value, there.redactor)
    every: list[str] = [*document.setdefault("paths", {})]
    found = [path for path in every if wanted.path in path or fnmatchcase(path, wanted.path)]
    most = None
    if context.budget:
        room = context.budget - size_of(result) - _BESIDE_THE_DOCUMENT
        rest = found[wanted.offset :]
        counts = range(1, len(rest) + 1)
        most = bisect_right(counts, room, key=lambda n: size_of(narrowed(document, rest[:n]))) or 1
    shown, result.omitted = page(found, PagedInput(limit=most, offset=wanted.offset), None)
    is_whole = shown == every and size_of(document) <= (context.budget or float("inf"))
    result.document = document if is_whole else narrowed(document, shown)
    if result.omitted:
        result.omitted.hint += " Or narrow with `path`."
    return result


def render(result: OpenapiResult, wanted: OpenapiInput, context: Context) -> Iterator[str]:
    """The document alone, so that it can be saved."""
    yield from [plain(as_json(result.document))] if result.ok else describe_evidence(result)


COMMAND = Command(OpenapiInput, run, render, lambda result: result.ok, runs_project=True)
