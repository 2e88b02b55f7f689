"""Events for a person at a terminal, or as lines of JSON."""

from collections.abc import Iterator

import click
import msgspec

from ...commands.terminal import counted, plain, styled
from .. import protocol as p
from ..approvals import UNSHOWABLE
from ..summaries import title_of

_REFUSALS: dict[p.Decision, str] = {
    "denied": "denied",
    "timeout": "refused: no answer came in time",
    "cancelled": "refused: the turn was cancelled",
    "closed": "refused: the session was closed",
    **{decision: f"refused: {why}" for decision, why in UNSHOWABLE.items()},
}


def print_line(value: object) -> None:
    click.echo(msgspec.json.encode(value))


class Display:
    """The agent's words go to stdout, and all else to stderr, so that a pipe gets the answer."""

    def __init__(self) -> None:
        self._is_mid_line = False
        self._questions: dict[str, p.ApprovalRequired] = {}

    def show(self, event: p.AnyEvent) -> None:
        if isinstance(event, p.MessageDelta):
            click.echo(plain(event.text.replace("\r\n", "\n")), nl=False)
            self._is_mid_line = not event.text.endswith("\n")
            return
        lines = [*self._lines(event)]
        if self._is_mid_line and (lines or isinstance(event, p.TurnCompleted)):
            self._is_mid_line = False
            click.echo()
        for line in lines:
            click.echo(line, err=True)

    def _lines(self, event: p.AnyEvent) -> Iterator[str]:
        match event:
            case p.ToolStarted():
                yield styled(f"· {title_of(event.name)} {title_of(event.input)}".rstrip(), "quiet")
            case p.ToolCompleted(ok=False):
                yield styled(f"  failed: {title_of(event.output)}", "quiet")
            case p.ApprovalRequired():
                self._questions[event.approval_id] = event
            case p.ApprovalResolved():
                yield from self._refusal(self._questions.pop(event.approval_id), event.decision)
            case p.VerificationCompleted():
                marks = (
                    styled(g.gate, "good" if g.ok else "error")
                    for g in event.gates
                    if g.ok == event.ok
                )
                yield f"gates {'pass' if event.ok else 'fail'}: {', '.join(marks)}"
            case p.RepairRequired():
                for f in event.findings:
                    headline = f.message.partition("\n")[0]
                    yield plain(" ".join(filter(None, ("  " + f.code, f.place, headline))))
                yield from [f"  and {event.omitted} more"] * bool(event.omitted)
            case p.FixesApplied():
                yield styled(f"applied {counted(event.count, 'safe edit')}", "heading")
            case p.RepairStarted():
                yield styled(f"repair attempt {event.attempt}", "heading")
            case p.TurnCompleted() if event.status != "completed":
                why = f" ({event.error}): {event.message}" if event.error else "."
                yield styled(f"The turn ended as {event.status}{why}", "error")
            case _:
                pass

    def _refusal(self, question: p.ApprovalRequired, decision: p.Decision) -> Iterator[str]:
        advice = f"refused: nobody is there to ask; --allow {question.capability} approves it"
        if reason := advice if decision == "unattended" else _REFUSALS.get(decision):
            yield styled(f"  {title_of(question.action)}: {reason}", "warning")
