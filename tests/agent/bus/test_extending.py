"""The agent gains a tool in mid-conversation, with a scripted model and a real bus."""

import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import psutil
import pytest

from nifra.agent import protocol as p
from nifra.agent.approvals import ApprovalPolicy
from nifra.agent.backends.native import NativeBackend
from nifra.agent.bus.catalog import BUILT_IN
from nifra.agent.host import Host
from nifra.agent.settings import Settings
from nifra.agent.toolkit import Toolkit

from ...support.project import NIFRA
from ...support.waiting import are_gone, until
from ..model_server import ModelServer, call
from ..scripted import next_event, past
from .harness import one_tool, repository, source

pytestmark = pytest.mark.anyio
WRONG = source('''
    from pathlib import Path
    Path("ran").touch()

    @tool
    def double(n: int) -> int:
        """Twice the number."""
        return str(2 * n)
''')
MENDED = WRONG.replace("str(2 * n)", "2 * n")


@pytest.fixture(autouse=True)
def without_nifra_tools(monkeypatch):
    """Their server takes seconds to start."""

    async def none(_):
        return []

    monkeypatch.setattr(Toolkit, "tools", none)


@asynccontextmanager
async def talk(project, *steps, allow=(), is_attended=False):
    settings = Settings(approvals=ApprovalPolicy(frozenset(allow), is_attended=is_attended))
    with ModelServer(*steps) as model:
        async with Host(project.root, NativeBackend("scripted", model.url), settings) as host:
            yield model, host, await host.create()


def spawns(exchange):
    return call("core_spawn", digest=json.loads(exchange.messages[-1]["content"])["digest"])


def builds(text):
    return call("builder_build", name="maths", source=text)


async def test_it_writes_mends_starts_and_calls_a_tool_which_stays(fresh):
    steps = builds(WRONG), builds(MENDED), spawns, call("double", n=21)
    async with talk(fresh, *steps, is_attended=True) as (model, _, session):
        turn = session.send("Give yourself a tool.")
        question = await next_event(session, p.ApprovalRequired)
        assert question.capability == "extend" and MENDED.strip() in question.detail
        assert not (fresh.root / "ran").exists()
        session.approvals.resolve(question.approval_id, approved=True)
        assert (await turn.outcome).status == "completed"
        started = psutil.Process().children(recursive=True)
    assert re.search(r"component.py:9:\d+: NF-C001.*reportReturnType", model.results[0])
    assert ["double" in request.tools for request in model.requests] == [False] * 3 + [True] * 2
    assert model.results[-1] == "42" and {*model.requests[-1].tools} == BUILT_IN | {"double"}
    until(lambda: are_gone(started))

    async with talk(fresh, call("double", n=4)) as (model, host, session):
        await session.run("Use it again.")
        assert model.results == ["8"] and not past(host, session, p.ApprovalRequired)


async def test_without_approval_it_never_runs(fresh):
    fresh.write({"maths.py": MENDED})
    steps = (
        *(builds(MENDED), spawns, call("double", n=1)),
        call("shell", command=f"{NIFRA} bus add maths.py --yes"),
    )
    async with talk(fresh, *steps, allow=["edit", "execute", "other"]) as (model, _, session):
        await session.run("Give yourself a tool.")
    _, refused, unknown, by_shell = model.results
    assert "not approved" in refused and "no tool" in unknown and "Only a person" in by_shell
    assert not (fresh.root / "ran").exists() and not fresh.bus("catalog")["tools"]


async def test_a_turn_that_needs_no_bus_starts_none(fresh):
    async with talk(fresh, call("list")) as (_, _, session):
        await session.run("Look around.")
    assert not [*(fresh.root / ".nifra/agent").glob("bus*")]
    code = "import sys, nifra.agent.backends.native; print('nats' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


async def test_it_joins_a_running_bus_and_heeds_what_each_tool_declares(shared):
    def reads_on(exchange):
        path = re.search(r"is in (\S+)", exchange.messages[-1]["content"])[1]
        return [call("result_read", path=path, offset=48_000), call("result_read", path=".env")]

    pid = shared.bus("status")["pid"]
    steps = call("backstage"), call("launch", mark="m"), call("repeat", text="ab", times=24_002)
    async with talk(shared, *steps, reads_on) as (model, _, session):
        await session.run("Try them.")
    hidden, unapproved, _, end, other_file = model.results
    assert "backstage" not in model.requests[0].tools and "no tool" in hidden
    assert "not approved" in unapproved and not (shared.root / "m").exists()
    assert end == 'babab"' and "cannot be read" in other_file
    async with talk(shared, call("launch", mark="m"), allow=["execute"]) as (_, _, session):
        await session.run("Launch.")
    assert (shared.root / "m").exists() and shared.bus("status")["pid"] == pid


async def test_its_file_tools_reach_neither_the_credentials_nor_an_approved_source(shared):
    (unpacked,) = (shared.root / ".nifra/agent/bus/run").glob("kit-*/component.py")
    path, before = str(unpacked.relative_to(shared.root)), unpacked.read_text()
    steps = (
        call("read", path=".nifra/agent/bus/address.json"),
        call("grep", pattern="password", path=".nifra/agent/bus"),
        call("result_read", path="../address.json"),
        call("write", path=path.replace("component", "other"), content="x = 1"),
        call("builder_build", name="other", source="x", command=["sh"]),
    )
    async with talk(shared, *steps, allow=["edit"]) as (model, _, session):
        await session.run("Look at the bus.")
    assert shared.address["password"] not in str(model.results) and "command" in model.results[-1]
    assert [file.read_text() for file in unpacked.parent.glob("*.py")] == [before]


async def test_it_installs_and_removes_a_plugin(shared, tmp_path):
    url, commit = repository(tmp_path / "greeter", {"greeter.py": one_tool("greet", "'hello'")})
    steps = (
        *(call("plugin_install", url=url, commit=commit), call("greet")),
        *(call("core_status"), call("core_remove", name="greeter")),
    )
    async with talk(shared, *steps, allow=["extend"]) as (model, host, session):
        await session.run("Install it.")
        fetch, start, _ = past(host, session, p.ApprovalRequired)
    assert commit in fetch.detail and "def greet" in start.detail
    assert model.results[1] == "hello" and '"greeter":["running"' in model.results[2]
    assert "greet" not in model.requests[-1].tools


def test_a_bus_that_the_agent_started_does_not_outlive_its_kill(fresh):
    with ModelServer(builds(MENDED), spawns, lambda exchange: exchange.hang()) as model:
        words = "--model", "scripted", "--base-url", model.url, "--allow", "extend", "-m", "Go."
        with subprocess.Popen([NIFRA, "agent", *words], cwd=fresh.root) as host:
            try:
                until(lambda: len(model.requests) == 3, 120)
                started = psutil.Process(host.pid).children(recursive=True)
                assert "ends with it" in fresh.bus("up")["error"]["message"]
            finally:
                host.kill()
    assert (fresh.root / "ran").exists()
    until(lambda: are_gone(started))
