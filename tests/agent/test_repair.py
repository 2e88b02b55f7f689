"""The gates after a turn, on the example shop."""

import subprocess
import sys

import psutil
import pytest

from nifra.agent import protocol as p
from nifra.agent.approvals import ApprovalPolicy
from nifra.agent.environment import filtered_environment
from nifra.agent.host import Host
from nifra.agent.settings import Settings
from nifra.agent.toolkit import Toolkit
from nifra.agent.verification.gates import Gate, parse_gates, run_gate
from nifra.core.errors import NifraError

from ..checkout import run
from ..support.project import NIFRA
from ..support.waiting import eventually, is_gone
from .scripted import Scripted, past, replaces, types_of

pytestmark = pytest.mark.anyio
GUARD = "    dependencies=[Depends(current_user)],\n"
GONE = "    # no guard\n"
POLICY = 'require = ["authenticated", "typed-response"]'


def gated(gates, attempts=2, allow=()):
    return Settings(parse_gates(gates), attempts, ApprovalPolicy(frozenset(allow)))


def drops_guard(shop):
    return replaces(shop / "shop/routers/users.py", GUARD, GONE)


def loosens_policy(shop):
    return replaces(shop / "pyproject.toml", POLICY, 'require = ["typed-response"]')


def codes(host, session):
    return [{f.code for f in event.findings} for event in past(host, session, p.RepairRequired)]


async def test_a_dropped_guard_is_restored_by_the_repair(shop):
    backend = Scripted(drops_guard(shop), replaces(shop / "shop/routers/users.py", GONE, GUARD))
    async with Host(shop, backend, gated("check,assure,test,levels:3")) as host:
        session = await host.create()
        assert (await session.run("tidy up")).status == "completed"
        assert types_of(past(host, session))[2:] == [
            *("verification.completed", "repair.required", "repair.started"),
            *("verification.completed", "turn.completed"),
        ]
    assert "[assure] missing-evidence shop/routers/users.py:" in backend.prompts[1]
    assert "GET /api/users/{user_id} lacks authenticated" in backend.prompts[1]
    assert "[levels] L1" in backend.prompts[1]


async def test_editing_the_policy_is_caught_also_in_later_turns(shop):
    backend = Scripted(drops_guard(shop), loosens_policy(shop))
    async with Host(shop, backend, gated("assure", 1)) as host:
        session = await host.create()
        assert (await session.run("tidy up")).error == "gate-failed"
        assert codes(host, session) == [{"missing-evidence"}, {"config-changed"}]
        (question,) = past(host, session, p.ApprovalRequired)
        assert question.capability == "gate" and f"-{POLICY}" in question.detail
    async with Host(shop, Scripted(), gated("assure", 0, ["edit", "execute"])) as host:
        assert (await (await host.resume("last")).run("are you done?")).error == "gate-failed"
    async with Host(shop, Scripted(), gated("assure", 0, ["gate"])) as host:
        session = await host.resume("last")
        assert (await session.run("approved")).status == "completed"
        await session.run("and it is not asked again")
        assert len(past(host, session, p.ApprovalRequired)) == 3


async def test_a_new_route_passes_with_its_manifest_and_test(shop):
    route = """
@router.get("/health/deep", dependencies=[Depends(current_user)])
def deep() -> list[int]:
    return []
"""

    def add_route(_):
        health = shop / "shop/routers/health.py"
        imports = "from fastapi import Depends\nfrom shop.deps import current_user\n"
        health.write_text(imports + health.read_text() + route)
        (shop / "tests/test_deep.py").write_text("def test_it():\n    assert [1]\n")
        run(NIFRA, "manifest", "emit", cwd=shop)

    async with Host(shop, Scripted(add_route), gated("check,assure", 0)) as host:
        session = await host.create()
        assert ((await session.run("add a route")).status, codes(host, session)) == (
            "completed",
            [],
        )


async def test_a_turn_that_crashes_after_weakening_does_not_get_away(shop):
    def weaken_and_crash(turn):
        loosens_policy(shop)(turn)
        raise RuntimeError

    async with Host(shop, Scripted(weaken_and_crash), gated("assure", 0)) as host:
        session = await host.create()
        await session.run("one")
        assert (await session.run("two")).error == "gate-failed"
        with (shop / "pyproject.toml").open("a") as file:
            file.write("# a person has been here\n")
        assert (await session.run("three")).status == "completed"


@pytest.mark.parametrize("cap", [0, 1, 3])
async def test_the_cap_is_honoured(shop, cap):
    backend = Scripted(drops_guard(shop))
    async with Host(shop, backend, gated("assure", cap)) as host:
        assert (await (await host.create()).run("tidy up")).error == "gate-failed"
    assert len(backend.prompts) == 1 + cap


@pytest.mark.parametrize(("cap", "status"), [(1, "completed"), (0, "failed")])
async def test_safe_fixes_spend_no_model_turn_and_observing_writes_nothing(shop, cap, status):
    health = shop / "shop/routers/health.py"
    blocking = "import time\n" + health.read_text().replace(
        "    return", "    time.sleep(1)\n    return"
    )
    backend = Scripted(lambda _: health.write_text(blocking))
    async with Host(shop, backend, gated("check", cap)) as host:
        session = await host.create()
        assert (await session.run("slow down")).status == status
        assert len(past(host, session, p.FixesApplied)) == cap
    assert len(backend.prompts) == 1
    assert (health.read_text() == blocking) == (cap == 0)


async def test_gates_get_a_filtered_environment(project, monkeypatch):
    monkeypatch.setenv("PROVIDER_CREDIT", "sk-anything")
    monkeypatch.setenv("WANTED", "1")
    test = """
        import os
        def test_it():
            assert "WANTED" in os.environ and "PROVIDER_CREDIT" not in os.environ
    """
    project.write({"test_env.py": test, "nifra/commands/__main__.py": "raise SystemExit"})
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    settings = Settings(parse_gates("test"), 0, pass_env=("WANTED",))
    async with Host(project.root, Scripted(), settings) as host:
        assert (await (await host.create()).run("go")).status == "completed"


async def test_a_gate_that_cannot_run_fails(project):
    project.write({"nifra.toml": "no-such-key = 1"})
    async with Host(project.root, Scripted(), gated("check,levels", 0)) as host:
        session = await host.create()
        assert (await session.run("go")).error == "gate-failed"
        assert codes(host, session) == [{"gate-error"}]


def test_an_unknown_gate_names_the_nearest():
    with pytest.raises(NifraError, match="Did you mean `assure`"):
        parse_gates("check,asure")


@pytest.mark.parametrize("hide", ["echo a.py > .gitignore", "mkdir .old; mv a.py .old"])
async def test_hidden_code_is_still_missed_in_a_second_turn_and_in_a_fork(project, hide):
    project.write({"a.py": "x = 1"})
    backend = Scripted(lambda _: subprocess.run(["sh", "-c", hide], cwd=project.root))
    async with Host(project.root, backend, gated("assure", 0)) as host:
        session = await host.create()
        await session.run("one")
        await session.run("two")
        fork = await host.fork(session.id)
        await fork.run("three")
        await fork.restore(past(host, fork, p.TurnStarted)[0].checkpoint_id)
        await fork.run("four")
        assert ["file-hidden" in found for found in codes(host, fork)] == [True] * 3 + [False]


async def test_nifra_s_tools_start_again_after_they_died(shop):
    async def kill():
        (server,) = (c for c in psutil.Process().children() if f"-C{shop}" in c.cmdline())
        server.kill()
        await eventually(lambda: is_gone(server.pid))

    toolkit = Toolkit(shop, filtered_environment())
    try:
        assert await toolkit.tools()
        await kill()
        assert (await run_gate(Gate("assure"), toolkit, shop)).result.ok
        await kill()
        assert await toolkit.tools()
    finally:
        await toolkit.close()
