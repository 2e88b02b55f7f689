from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ...core.diagnostics import Record
from ...core.errors import NifraError
from ...runtime.records import Problem, Request
from ..command import Command, Context, argument, option
from ..running import (
    Answer,
    RequestInput,
    Visit,
    Warm,
    answer_of,
    body_of,
    describe_answer,
    fitted,
    visit,
)
from ..terminal import styled

_MOST_REQUESTS = 20


class RunInput(RequestInput, kw_only=True):
    method: Annotated[str, argument("GET by default.")] = "GET"
    path: Annotated[str, argument("Path and query.")] = ""
    body: Annotated[Any, option("JSON, or a string sent as it is.")] = None
    form: Annotated[dict[str, str] | None, option("Form fields.")] = None
    requests: Annotated[
        list[Request],
        option("Several requests, sharing cookies. May use {{0.token}} or {{cookie.name}}."),
    ] = []
    warm: Warm = False


class RunResult(Answer, kw_only=True):
    body: Any


class RunResults(Record):
    ok: bool
    responses: list[RunResult]  # they end with one that has no status
    untrusted: bool


def run(wanted: RunInput, context: Context) -> RunResult | RunResults:
    """Send a request to the app, with no server: status, headers, body, logs and errors."""
    requests = _requests(wanted)
    budget = context.budget and context.budget // len(requests)
    with visit(wanted, context, warm=wanted.warm) as there:
        if wanted.requests and not there.failed_start:
            results = [*_in_turn(requests, there, budget)]
        else:
            budget = context.budget
            response, outcome = there.send(requests[0])
            fields = answer_of(response, outcome, there.redactor, budget)
            results = [RunResult(body=body_of(response, there.redactor), **fields)]
    results = [fitted(result, "body", budget) for result in results]
    return RunResults(all(r.ok for r in results), results, True) if wanted.requests else results[0]


def _requests(wanted: RunInput) -> list[Request]:
    from ...runtime.wire import check_request

    method, path, shared = wanted.method, wanted.path, wanted.all_headers()
    if not path and method.startswith("/"):
        method, path = "GET", method
    has_own = path or wanted.body is not None or wanted.form is not None
    if not (path or wanted.requests) or (has_own and wanted.requests):
        raise NifraError(
            "Give either one request or `requests`.", "For example: nifra run GET /health"
        )
    if len(wanted.requests) > _MOST_REQUESTS:
        raise NifraError(f"There are over {_MOST_REQUESTS} requests.", "Send them in parts.")
    given = wanted.requests or [
        Request(method=method, path=path, body=wanted.body, form=wanted.form)
    ]
    requests = [msgspec.structs.replace(each, headers=shared | each.headers) for each in given]
    for request in requests:
        check_request(request)
    return requests


def _in_turn(requests: list[Request], there: Visit, budget: int | None) -> Iterator[RunResult]:
    from ...runtime.browser import Browser, Unquotable
    from ...runtime.worker import Outcome

    browser = Browser(there.app.origin, there.redactor)
    for request in requests:
        try:
            request = browser.prepare(request)
            response, outcome = there.send(request)
        except Unquotable as error:
            response, outcome = None, Outcome(failure=Problem("NotSent", str(error)))
        redactor = browser.redactor
        fields = answer_of(response, outcome, redactor, budget)
        yield RunResult(body=body_of(response, redactor), **fields)
        if response is None:
            return
        browser.remember(request, response)


def render(result: RunResult | RunResults, wanted: RunInput, context: Context) -> Iterator[str]:
    if isinstance(result, RunResult):
        yield from describe_answer(result, result.body)
        return
    for request, answer in zip(wanted.requests, result.responses, strict=False):
        yield styled(f"{request.method.upper()} {request.path}", "heading")
        yield from describe_answer(answer, answer.body)
        yield ""


COMMAND = Command(RunInput, run, render, lambda result: result.ok, runs_project=True)
