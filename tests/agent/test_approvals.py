"""A tool runs only after a yes."""

import pytest

from nifra.agent import protocol as p
from nifra.agent.approvals import ApprovalPolicy, StaleApproval
from nifra.agent.host import Host
from nifra.agent.prompting import Limits
from nifra.agent.settings import Settings
from nifra.core.errors import NifraError

from .scripted import Scripted, next_event, past

pytestmark = pytest.mark.anyio
ATTENDED = ApprovalPolicy(is_attended=True, seconds=None)


def answer(approved):
    async def act(session, approval):
        session.approvals.resolve(approval, approved=approved)

    return act


async def cancel(session, _):
    session.cancel()


async def close(session, _):
    await session.close()


async def wait(*_):
    pass


@pytest.mark.parametrize(
    ("policy", "act", "decision"),
    [
        (ATTENDED, answer(True), "approved"),
        (ATTENDED, answer(False), "denied"),
        (ATTENDED, cancel, "cancelled"),
        (ATTENDED, close, "closed"),
        (ApprovalPolicy(is_attended=True, seconds=0.05), wait, "timeout"),
        (ApprovalPolicy(), wait, "unattended"),
        (ApprovalPolicy(frozenset({"edit"})), wait, "unattended"),
        (ApprovalPolicy(frozenset({"execute"})), wait, "allowed"),
    ],
)
async def test_each_way_that_a_question_ends(tmp_path, policy, act, decision):
    ran = []

    async def step(turn):
        if await turn.approve("execute", "shell", "rm -r build"):
            ran.append(past(host, session)[-1])

    async with Host(tmp_path, Scripted(step), Settings(approvals=policy)) as host:
        session = await host.create()
        turn = session.send("clean up")
        question = await next_event(session, p.ApprovalRequired)
        with pytest.raises(StaleApproval):
            session.approvals.resolve("a-guessed", approved=True)
        await act(session, question.approval_id)
        await turn.outcome
        with pytest.raises(StaleApproval):
            session.approvals.resolve(question.approval_id, approved=True)
        (resolved,) = past(host, session, p.ApprovalResolved)
    assert resolved.decision == decision
    assert ran == ([resolved] if decision in ("approved", "allowed") else [])


async def test_waiting_for_a_person_does_not_spend_the_backend_s_time(tmp_path):
    backend = Scripted(lambda turn: turn.approve("edit", "write"))
    policy = ApprovalPolicy(is_attended=True, seconds=2)
    async with Host(tmp_path, backend, Settings(approvals=policy, limits=Limits(1))) as host:
        assert (await (await host.create()).run("go")).status == "completed"


@pytest.mark.parametrize("seconds", [0, -1, 24 * 3600 + 1, float("nan"), float("inf")])
def test_the_timeout_is_bounded(seconds):
    with pytest.raises(NifraError, match="24 hours"):
        ApprovalPolicy(seconds=seconds)


@pytest.mark.parametrize(
    ("capability", "detail", "decision"),
    [
        ("execute", "# -----BEGIN PRIVATE KEY-----\ntouch made", "masked"),
        ("execute", "echo a://b:c;reboot;@d", "masked"),
        ("gate", "+# [parameters: x]  # nifra: ignore[NF-S008]", "masked"),
        ("edit", "+x\n" * 70_000, "too-long"),
        ("execute", "psql postgres://me:hunter22@db/x", "timeout"),
        ("fetch", "+x\n" * 70_000, "allowed"),
    ],
    ids=range(6),
)
async def test_nobody_is_asked_about_what_they_cannot_see(tmp_path, capability, detail, decision):
    policy = ApprovalPolicy(frozenset({"fetch"}), 0.01, is_attended=True)
    backend = Scripted(lambda turn: turn.approve(capability, "Do it", detail))
    async with Host(tmp_path, backend, Settings(approvals=policy)) as host:
        session = await host.create()
        await session.run("go")
        assert [event.decision for event in past(host, session, p.ApprovalResolved)] == [decision]
        assert "hunter22" not in repr(past(host, session))
