from collections.abc import Iterator
from typing import Annotated

from ...runtime.records import Request
from ..command import Command, Context, argument, option
from ..paging import Omitted, size_of
from ..running import (
    Answer,
    RequestInput,
    Warm,
    answer_of,
    as_json,
    body_of,
    describe_answer,
    fitted,
    visit,
)

_ROOM_FOR_THE_HINT = 100


class RenderInput(RequestInput, kw_only=True):
    path: Annotated[str, argument("Path and query.")]
    offset: Annotated[int, option("Skip this many characters.", ge=0)] = 0
    warm: Warm = False


class RenderResult(Answer, kw_only=True):
    html: str
    omitted: Omitted | None = None


def run(wanted: RenderInput, context: Context) -> RenderResult:
    """Give the HTML that the app renders for a page, with its logs and errors."""
    headers = {"accept": "text/html,*/*;q=0.8"} | wanted.all_headers()
    with visit(wanted, context, warm=wanted.warm) as there:
        response, outcome = there.send(Request(path=wanted.path, headers=headers))
    fields = answer_of(response, outcome, there.redactor, context.budget)
    result = fitted(RenderResult(html="", **fields), "html", context.budget and context.budget // 2)
    body = body_of(response, there.redactor)
    whole = body if isinstance(body, str) else "" if body is None else as_json(body)
    result.html = whole[wanted.offset :][: context.budget]
    room = context.budget and context.budget - _ROOM_FOR_THE_HINT
    while room and result.html and (excess := size_of(result) - room) > 0:
        result.html = result.html[: -max(1, excess // 6)]  # JSON takes up to 6 for a character
    if (end := wanted.offset + len(result.html)) < len(whole):
        result.omitted = Omitted(len(whole) - end, f"Ask for the next with offset {end}.")
    return result


def render(result: RenderResult, wanted: RenderInput, context: Context) -> Iterator[str]:
    return describe_answer(result, result.html)


COMMAND = Command(RenderInput, run, render, lambda result: result.ok, runs_project=True)
