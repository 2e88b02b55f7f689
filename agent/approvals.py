"""Questions that wait for a person. Every way in which one ends, but yes, is a no."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..core.errors import NifraError
from ..core.redaction import Redactor
from ..core.secret_patterns import shapes_in
from .protocol import AnyEvent, ApprovalRequired, ApprovalResolved, Capability, Decision, Id
from .secrecy import LONGEST_TEXT, shown
from .storage import new_id

DEFAULT_SECONDS = 5 * 60
MOST_SECONDS = 24 * 3600
LONGEST_QUESTION = 200_000
UNSHOWABLE: dict[Decision, str] = {
    "too-long": "it is too long to be shown for approval",
    "masked": "part of it looks like a secret, so that it cannot be shown for approval",
}
_WORD_BREAK = re.compile(r"\s")
_COMMAND_BREAK = re.compile(r"[\s`;&|<>(]")


@dataclass(frozen=True)
class ApprovalPolicy:
    allow: frozenset[Capability] = frozenset()
    """Approved in advance."""
    seconds: float | None = DEFAULT_SECONDS
    """None waits until the question is answered, or its turn or session ends."""
    is_attended: bool = False
    """Whether anybody can answer."""

    def __post_init__(self) -> None:
        if self.seconds is not None and not 0 < self.seconds <= MOST_SECONDS:
            raise NifraError(
                "The approval timeout is not above 0 and at most 24 hours.",
                "Give such a time, or `never`.",
            )


class StaleApproval(NifraError):
    def __init__(self) -> None:
        super().__init__(
            "No such approval is pending: it was answered, or it expired.",
            "Answer the id of the latest `approval.required` event.",
        )


def why_unshowable(capability: Capability, action: str, detail: str) -> Decision | None:
    """A mask may stand for one word, but not for the code below a line that starts a key."""
    if len(action) + len(detail) > LONGEST_QUESTION:
        return "too-long"
    breaks = _WORD_BREAK if capability in ("edit", "gate") else _COMMAND_BREAK
    hides = (breaks.search(text, *span) for text in (action, detail) for span in shapes_in(text))
    return "masked" if any(hides) else None


class Approvals:
    def __init__(
        self, policy: ApprovalPolicy, record: Callable[[AnyEvent], None], redactor: Redactor
    ) -> None:
        self._redactor = redactor
        self._policy = policy
        self._record = record
        self._pending: dict[str, tuple[ApprovalRequired, asyncio.Future[bool]]] = {}

    @property
    def pending(self) -> list[ApprovalRequired]:
        return [question for question, _ in self._pending.values()]

    async def ask(
        self, capability: Capability, action: str, detail: str, call_id: Id | None = None
    ) -> bool:
        """Takes the texts as they are. Nobody can approve what cannot be shown to them in full."""
        fault = why_unshowable(capability, action, detail)
        most = LONGEST_TEXT if fault else 10 * LONGEST_QUESTION  # a mask may be the longer
        action, detail = (shown(text, self._redactor, most) for text in (action, detail))
        seconds = self._policy.seconds
        approval = new_id("a")
        expiry = None if seconds is None else time.time() + seconds
        question = ApprovalRequired(approval, capability, action, detail, call_id, expiry)
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._record(question)
        self._pending[approval] = question, answer
        if capability in self._policy.allow:
            self._settle(approval, "allowed")
        elif not self._policy.is_attended:
            self._settle(approval, "unattended")
        elif fault:
            self._settle(approval, fault)
        try:
            await asyncio.wait([answer], timeout=seconds)
            self._settle(approval, "timeout")
        finally:
            self._settle(approval, "cancelled")
        return answer.result()

    def answer_to(self, approval: str) -> asyncio.Future[bool] | None:
        """None unless it is pending."""
        return self._pending.get(approval, (None, None))[1]

    def resolve(self, approval: str, *, approved: bool) -> None:
        question, _ = self._pending.get(approval, (None, None))
        # The timer stands still while the machine sleeps.
        if question and question.expires_at and question.expires_at < time.time():
            self._settle(approval, "timeout")
        if approval not in self._pending:
            raise StaleApproval
        self._settle(approval, "approved" if approved else "denied")

    def refuse_all(self, decision: Decision) -> None:
        for approval in [*self._pending]:
            self._settle(approval, decision)

    def _settle(self, approval: str, decision: Decision) -> None:
        if approval not in self._pending:
            return
        question, answer = self._pending.pop(approval)
        approved = decision in ("approved", "allowed")
        try:
            self._record(ApprovalResolved(question.approval_id, approved, decision))
            answer.set_result(approved)
        finally:
            if not answer.done():  # a yes that is not on record is none
                answer.set_result(False)
