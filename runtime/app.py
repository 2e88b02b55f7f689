"""An app that is loaded in a child.

with closing(RunningApp(launch, cancellation)) as app:
    if not app.start(30).failure:
        response, outcome = app.send(Request(path="/health"), 30)
"""

from contextlib import suppress
from typing import Any

from ..core.lifetime import Cancellation, Cancelled
from .launch import Launch
from .records import Request
from .wire import Response, message_of, response_from
from .worker import Outcome, Worker

_SHUTDOWN_SECONDS = 1


class RunningApp:
    def __init__(self, launch: Launch, cancellation: Cancellation | None = None) -> None:
        self.worker = Worker(launch, cancellation)
        self.origin = ""  # one that the app accepts, once it has started
        self.is_busy = False  # with what an earlier request left running

    def start(self, seconds: float, *, sockets: bool = False) -> Outcome:
        """Import it and run its lifespan. With `sockets`, Django gives its ASGI app."""
        launch = self.worker.launch
        outcome = self.worker.ask(
            "load", seconds, reference=launch.target.reference, sockets=sockets
        )
        self.origin = outcome.value or ""
        outcome.failure = outcome.failure and launch.explained(outcome.failure)
        return outcome

    def send(
        self, request: Request, seconds: float, op: str = "request", **others: Any
    ) -> tuple[Response | None, Outcome]:
        """No response means that the child failed; an exception in a handler gives a 500."""
        outcome = self.worker.ask(op, seconds, **message_of(request, self.origin) | others)
        if outcome.failure:
            self.worker.kill()
            return None, outcome
        self.is_busy |= outcome.value.get("busy", False)
        return response_from(outcome.value), outcome

    def close(self) -> None:
        """The lifespan gets a moment to end."""
        with self.worker, suppress(Cancelled):
            if self.origin and self.worker.is_alive:
                self.worker.ask("stop", _SHUTDOWN_SECONDS)
