"""What the commands that run the app share: options, the app's start, and how evidence is shown."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec

from ..core.diagnostics import Record
from ..core.errors import NifraError
from ..runtime.records import Frame, LogLine, Problem, Request
from .command import Context, Input, cli_option, mcp_option, option
from .paging import clipped, size_of
from .terminal import plain, styled

if TYPE_CHECKING:
    from ..core.redaction import Redactor
    from ..runtime.app import RunningApp
    from ..runtime.launch import Launch
    from ..runtime.wire import Response
    from ..runtime.worker import Outcome

_LOG_ROOM = 40_000  # on a terminal
_CUTS = {
    "size": "Only the first 1 MB was read.",
    "time": "The stream was still open, and was closed.",
    "count": "Only the first messages were read.",
    "background": "A background task was still running, and was ended.",
}

Timeout = Annotated[float, option("In seconds.", gt=0, le=3600)]
Warm = Annotated[bool, mcp_option("Keep the app loaded until a file changes.")]


class AppInput(Input, kw_only=True):
    app: Annotated[str, option("Which app, as module:name.")] = ""
    timeout: Timeout = 30


class RequestInput(AppInput, kw_only=True):
    headers: Annotated[dict[str, str] | None, option("Header names and values.")] = None
    header: Annotated[list[str], cli_option("As `Name: value`. May be repeated.")] = []

    def all_headers(self) -> dict[str, str]:
        pairs = [text.partition(":") for text in self.header]
        if not all(colon for _, colon, _ in pairs):
            raise NifraError("A --header has no colon.", "Write it as `Name: value`.")
        return {name.strip(): value.strip() for name, _, value in pairs} | (self.headers or {})


class Evidence(Record, kw_only=True):
    """What the child printed and raised."""

    ok: bool
    logs: list[LogLine]
    errors: list[Problem]
    untrusted: bool


class Answer(Evidence, kw_only=True):
    status: int | None  # None where the app gave none; `errors` then says why
    headers: dict[str, str]
    cut: str | None = None
    clipped: dict[str, str] | str | None = None


A = TypeVar("A", bound=Answer)


class Visit:
    """The app for one call, whose start and requests share a deadline."""

    def __init__(self, app: RunningApp, seconds: float, *, sockets: bool) -> None:
        self.app = app
        self.redactor = app.worker.launch.redactor
        self._deadline = time.monotonic() + seconds
        started = None if app.origin else app.start(seconds, sockets=sockets)
        self.failed_start = started if started and started.failure else None

    @property
    def seconds(self) -> float:
        return self._deadline - time.monotonic()

    def send(self, request: Request, **others: Any) -> tuple[Response | None, Outcome]:
        if self.failed_start:
            return None, self.failed_start
        return self.app.send(request, self.seconds, **others)


@contextmanager
def visit(
    wanted: AppInput, context: Context, *, warm: bool = False, sockets: bool = False
) -> Generator[Visit]:
    from ..runtime.app import RunningApp
    from ..runtime.launch import plan_launch
    from ..runtime.target import find_target
    from ..runtime.warm import WarmApp

    workspace = context.workspace

    def plan() -> Launch:
        target = find_target(workspace, wanted.app, context.progress)
        context.progress("Running the app", 0, 0)
        return plan_launch(workspace, target, context.env_files)

    if warm and context.session:
        kept = context.session.keep((WarmApp, workspace.root), lambda: WarmApp(workspace.root))
        lease = kept.borrowed(wanted.app, plan, context.cancellation)
    else:
        lease = closing(RunningApp(plan(), context.cancellation))
    with lease as app:
        yield Visit(app, wanted.timeout, sockets=sockets)


def evidence_of(outcome: Outcome, redactor: Redactor, budget: int | None) -> dict[str, Any]:
    """The fields of `Evidence`."""
    from ..runtime.transcript import redacted_problem

    failures = [redacted_problem(outcome.failure, redactor)] if outcome.failure else []
    return {
        "ok": not failures,
        "logs": outcome.transcript.logs(redactor, budget // 4 if budget else _LOG_ROOM),
        "errors": failures + outcome.transcript.errors(redactor),
        "untrusted": True,
    }


def answer_of(
    response: Response | None, outcome: Outcome, redactor: Redactor, budget: int | None
) -> dict[str, Any]:
    """The fields of `Answer`."""
    headers: dict[str, str] = {}
    for name, value in redactor.headers(response.headers if response else ()):
        name = redactor.code(name)
        headers[name] = f"{headers[name]}\n{value}" if name in headers else value
    return evidence_of(outcome, redactor, budget) | {
        "ok": bool(response and response.status < 500 and not outcome.transcript.raised),
        "status": response and response.status,
        "headers": headers,
        "cut": response and _CUTS.get(response.cut),
    }


def body_of(response: Response | None, redactor: Redactor) -> Any:
    from ..runtime.transcript import redacted_start

    if response is None:
        return None
    text = response.text()
    if text is None:  # encoded, it would carry secrets past the redactor
        return f"({len(response.data)} bytes that are not text)"
    if response.cut == "size":
        return redacted_start(text, redactor.text)
    return redactor.value(response.parsed())


def fitted(answer: A, field: str, budget: int | None) -> A:
    """With this field, or whatever else is long, shortened. The status always stays."""
    if budget and (excess := size_of(answer) - budget) > 0:
        parts = {name: getattr(answer, name) for name in (field, "errors", "headers")}
        room = max(size_of(parts) - excess, budget // 2)
        short = clipped(msgspec.json.decode(msgspec.json.encode(parts)), room)
        for name, whole in parts.items():
            setattr(answer, name, short.get(name, type(whole)()))
        answer.clipped = short.get("clipped")
    return answer


def describe_answer(answer: Answer, body: Any) -> Iterator[str]:
    if answer.status:
        yield styled(str(answer.status), "good" if answer.ok else "error")
    for name, values in answer.headers.items():
        yield from (styled(f"{name}: {value}", "quiet") for value in values.split("\n"))
    if body not in (None, ""):
        yield ""
        yield plain(body.replace("\r\n", "\n") if isinstance(body, str) else as_json(body))
    if answer.cut:
        yield styled(answer.cut, "warning")
    yield from describe_evidence(answer)


def as_json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def describe_evidence(evidence: Evidence) -> Iterator[str]:
    if evidence.logs:
        yield ""
    yield from (f"{styled(line.level, 'quiet')} {plain(line.text)}" for line in evidence.logs)
    for error in evidence.errors:
        problem, label = error, ""
        yield ""
        while problem:
            yield f"{styled(f'{label}{problem.name}:', 'error')} {plain(problem.message)}"
            yield from describe_frames(problem.frames)
            problem, label = problem.cause, "caused by "


def describe_frames(frames: Iterable[Frame]) -> Iterator[str]:
    for frame in frames:
        yield f"  {styled(f'{frame.file}:{frame.line}', 'place')} {plain(frame.code)}"
