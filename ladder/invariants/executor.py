"""The isolated app in a child: started afresh on demand, and sent calls."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from ...core.config import Invariants
from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...core.scratch import scratch_folder
from ...core.walks import with_texts
from ...runtime.app import RunningApp
from ...runtime.launch import Launch
from ...runtime.transcript import redacted_problem
from ...runtime.wire import Response
from ...runtime.worker import Outcome
from ..manifest.router import Running, running_from
from .credentials import headers_for
from .encoding import can_send, request_of
from .operations import Operation
from .quotes import Quote, answers_quoted, expanded
from .records import Call, Input
from .trees import ABSENT, at, nodes

_START_REMEDY = (
    "`nifra run --app` with its name shows more. Give it what it needs with --env-file,"
    " or mend `executor` under [invariants] in the config."
)
_START_SECONDS = 60
_STOP_SECONDS = 2
_STREAM_SECONDS = 0.25
_REMEMBERED = 50
_CSRF = "nifra" * 6 + "00"  # Django only asks that the cookie and the header agree


@dataclass(eq=False)
class Exchange:
    operation: Operation
    call: Call
    sent: Input  # with its quotations filled in
    response: Response | None  # None where the app hung or exited
    outcome: Outcome
    life: "list[Exchange]"  # all since the app last started
    index: int
    sources: "list[Exchange]"  # those that it quotes

    @property
    def status(self) -> int:
        return self.response.status if self.response else 0

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300 or self.status == 101

    @property
    def location(self) -> str:
        return self.response.header("location") if self.response else ""

    @cached_property
    def body(self) -> Any:
        return self.response and self.response.parsed()

    def kept(self) -> Self:
        """Its body then outlasts `forget`."""
        _ = self.body
        return self

    def forget(self) -> None:
        """A long run must not hold every body and log."""
        self.response, self.outcome = self.response and self.response._replace(data=b""), Outcome()

    @cached_property
    def quotable(self) -> dict[str, Any]:
        end = unquote(urlsplit(self.location).path.rstrip("/").rpartition("/")[2])
        return {"got": self.body, "sent": self.sent} | ({"location": end} if end else {})


class Executor:
    def __init__(
        self, launch: Launch, config: Invariants, preload: list[str], cancellation: Cancellation
    ) -> None:
        self.requests = 0
        self.life: list[Exchange] = []
        self._cleanup = ExitStack()
        self._scratch = str(self._cleanup.enter_context(scratch_folder("executor")))
        own = {"PYTHONHASHSEED": "0", "TMPDIR": self._scratch}
        self.launch = launch._replace(environment=launch.environment | own)
        self._config = config
        self._preload = preload
        self._cancellation = cancellation
        self._app: RunningApp | None = None
        self._answers: dict[str, list[Exchange]] = {}

    def close(self) -> None:
        try:
            if self._app:
                self._app.close()
        finally:
            self._cleanup.close()

    def _prepared(self) -> RunningApp:
        """A child that has imported the framework, and nothing of the project."""
        app = self._app
        renewals = (app.worker.ask(op, _STOP_SECONDS) for op in ("stop", "fresh.again") if app)
        if app and app.origin and app.worker.is_alive and not any(r.failure for r in renewals):
            app.origin = ""
        if app is None or app.origin or not app.worker.is_alive:
            if app:
                app.worker.close()
            app = self._app = RunningApp(self.launch, self._cancellation)
            self._check(app.worker.ask("fresh.begin", _START_SECONDS, modules=self._preload))
        return app

    def restart(self) -> RunningApp:
        app = self._prepared()
        self.life, self._answers = [], {}
        self._check(app.start(_START_SECONDS))
        return app

    def router(self) -> Running:
        return running_from(
            self._check(self.running().worker.ask("routers.served", _START_SECONDS))
        )

    def _check(self, started: Outcome) -> Any:
        if started.failure:
            problem = redacted_problem(started.failure, self.launch.redactor)
            cause = f"{self._config.executor} does not start: {problem.name}: {problem.message}"
            raise NifraError(cause, _START_REMEDY)
        return started.value

    def running(self) -> RunningApp:
        """Started again if the last call ended it."""
        is_over = self.life and self.life[-1].response is None
        return self._app if self._app and self._app.origin and not is_over else self.restart()

    def is_as_tester(self, operation: Operation) -> bool:
        return headers_for(self._config, operation.label) == self._config.headers

    def latest(self, route: str, back: int = 0) -> Exchange | None:
        answers = self._answers.get(route, [])
        return answers[-1 - back] if len(answers) > back else None

    def send(self, operation: Operation, call: Call) -> Exchange | None:
        """None where something that it quotes is lacking."""
        app = self.running()
        sent = with_texts(call.input, self._filled)
        if any(value is ABSENT for _, value in nodes(sent)) or not can_send(operation, sent):
            return None
        request = request_of(operation, sent, *self._headers(operation, call, app.origin))
        socket: dict[str, Any] = {"op": "websocket", "send": [], "subprotocols": []}
        response, outcome = app.send(
            request,
            self._config.timeout_ms / 1000 + _STREAM_SECONDS,
            streamSeconds=_STREAM_SECONDS,
            **(socket if operation.method == "WS" else {}),
        )
        sources = [self.latest(q.route, q.back) for q in answers_quoted(call.input)]
        exchange = Exchange(
            operation,
            call,
            sent,
            response,
            outcome,
            self.life,
            len(self.life),
            [*filter(None, sources)],
        )
        self.requests += 1
        self.life.append(exchange)
        if 0 < exchange.status < (300 if call.anonymous else 400):
            answers = self._answers.setdefault(operation.label, [])
            answers.append(exchange)
            if len(answers) > 2:
                answers.pop(0).forget()
        earlier = self.life[-_REMEMBERED:][0]
        if len(self.life) >= _REMEMBERED and earlier.status >= 400:
            earlier.forget()
        return exchange

    def _headers(self, operation: Operation, call: Call, origin: str) -> list[dict[str, str]]:
        configured = headers_for(self._config, operation.label)
        kept = {k: v for k, v in configured.items() if k.lower() in ("host", "accept", "origin")}
        layers = [kept if call.anonymous else configured]
        if operation.facts.framework == "django" and "csrf" not in str(layers).lower():
            layers.insert(
                0, {"cookie": f"csrftoken={_CSRF}", "x-csrftoken": _CSRF, "referer": origin}
            )
        return layers

    def _filled(self, text: str) -> Any:
        if not (quote := Quote.parse(text)):
            return expanded(text)
        if quote.is_example:
            return at({"example": self._config.examples.get(quote.route)}, quote.place)
        answer = self.latest(quote.route, quote.back)
        return at(answer.quotable, quote.place) if answer else ABSENT
