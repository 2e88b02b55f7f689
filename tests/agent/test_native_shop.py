"""The native backend with nifra's real tools and gates, on the example shop."""

import json
import subprocess

import pytest

from nifra.agent import protocol as p
from nifra.agent.backends.native import NativeBackend
from nifra.agent.host import Host

from ..checkout import SCRIPTS, run
from ..support.waiting import is_gone, until
from .model_server import ModelServer, call
from .scripted import past
from .test_repair import GONE, GUARD, POLICY, codes, gated

USERS = "shop/routers/users.py"


def drop_guard():
    return call("edit", path=USERS, old=GUARD, new=GONE)


@pytest.mark.anyio
async def test_the_gate_is_repaired_and_cannot_be_loosened(shop):
    before = (shop / USERS).read_bytes()
    looks = [call("nifra_routes"), call("nifra_test"), call("nifra_fix")]
    restore = call("edit", path=USERS, old=GONE, new=GUARD)
    loosen = call("edit", path="pyproject.toml", old=POLICY, new='require = ["typed-response"]')
    with ModelServer([*looks, drop_guard()], "Tidied.", restore) as model:
        backend = NativeBackend("scripted", model.url)
        async with Host(shop, backend, gated("assure", 2, ["edit"])) as host:
            session = await host.create()
            assert (await session.run("tidy up")).status == "completed"
            assert (shop / USERS).read_bytes() == before
            assert "lacks authenticated" in model.requests[2].messages[-1]["content"]
            assert "/api/users" in model.results[0] and "not approved" in model.results[1]
            asked = [(e.action, e.capability) for e in past(host, session, p.ApprovalRequired)]
            assert asked[:2] == [("nifra_test", "execute"), ("nifra_fix", "edit")]

            model.steps += drop_guard(), "Tidied.", loosen
            session = await host.create()
            assert (await session.run("tidy up")).error == "gate-failed"
            assert codes(host, session)[:2] == [{"missing-evidence"}, {"config-changed"}]
            assert len(past(host, session, p.RepairStarted)) == 2


def test_the_command_resumes_after_it_was_killed(shop):
    waits = call("shell", command="sleep 600 & echo $! > draft; mv draft pid; wait")
    with ModelServer([call("read", path=USERS), waits]) as model:
        command = [SCRIPTS / "nifra", "agent", "--model", "scripted", "--base-url", model.url]
        command += "--allow", "execute", "--json", "--message", "work"
        with subprocess.Popen(command, cwd=shop, stdout=subprocess.DEVNULL) as host:
            try:
                until((shop / "pid").exists, 120)
            finally:
                host.kill()
        until(lambda: is_gone(int((shop / "pid").read_text())))
        done = run(*command, "--resume", "last", cwd=shop)
    assert json.loads(done.stdout.splitlines()[-1])["status"] == "completed" and not done.stderr
    assert "current_user" in model.results[0] and "interrupted" in model.results[1]
