"""OpenTelemetry spans, made from the view of the events that has no content."""

from contextlib import suppress

from opentelemetry import trace
from opentelemetry.trace import Span, StatusCode

from . import protocol as p

_RUN = "run"
_STEP = "step"


class Spans:
    """A run is a turn. Its steps are the prompt and each repair prompt, and they hold the tools."""

    def __init__(self) -> None:
        self._open: dict[str, Span] = {}

    def observe(self, event: p.AnyEvent) -> None:
        with suppress(Exception):  # an exporter or a sampler must never fail a run
            self._observe(event)

    def _observe(self, event: p.AnyEvent) -> None:
        match event:
            case p.MessageDelta() | p.ThoughtDelta():
                pass
            case p.TurnStarted():
                self._start(_RUN, "run", event, parent="")
                self._start(_STEP, "step", event, parent=_RUN)
            case p.RepairStarted():
                self._end(_STEP)
                self._start(_STEP, "step", event, parent=_RUN)
            case p.ToolStarted():
                self._start(event.call_id, "tool", event, parent=_STEP)
            case p.ToolCompleted():
                self._end(event.call_id, event, has_failed=not event.ok)
            case p.TurnCompleted():
                for key in [*self._open][:0:-1]:
                    self._end(key)
                self._end(_RUN, event, has_failed=event.status != "completed")
            case _:
                if step := self._open.get(_STEP):
                    step.add_event(str(event.__struct_config__.tag), _attributes(event))

    def _start(self, key: str, name: str, event: p.AnyEvent, parent: str) -> None:
        above = self._open.get(parent)
        context = trace.set_span_in_context(above) if above else None
        tracer = trace.get_tracer("nifra.agent")
        self._open[key] = tracer.start_span(
            f"nifra.agent.{name}", context, attributes=_attributes(event)
        )

    def _end(self, key: str, event: p.AnyEvent | None = None, *, has_failed: bool = False) -> None:
        if span := self._open.pop(key, None):
            with suppress(Exception):  # the others must end too
                span.set_attributes(_attributes(event) if event else {})
                span.set_status(StatusCode.ERROR if has_failed else StatusCode.UNSET)
                span.end()


def _attributes(event: p.AnyEvent) -> dict[str, str | int | float]:
    return {
        f"nifra.{name}": value
        for name, value in p.without_content(event).items()
        if name not in ("type", "v", "seq", "at") and isinstance(value, str | int | float)
    }
