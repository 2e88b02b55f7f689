"""Crashes and restarts: of a component, of nats-server, and of core."""

import asyncio
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest

from nifra.agent.bus import server
from nifra.agent.bus.wire import BusError
from nifra.core.errors import NifraError
from nifra.core.processes import Child

from ...support.project import NIFRA
from ...support.waiting import are_gone, eventually, is_gone, until
from .harness import HOLD, KIT, envelope, new_project, one_tool, source

pytestmark = pytest.mark.anyio
OTHER = source(HOLD.replace("def hold", "def hold_too"))
FRAGILE = "import os\nif os.path.exists('broken'):\n    int('it is broken')\n" + one_tool("fragile")


async def test_a_kill_in_mid_call_fails_only_that_call(shared):
    assert shared.add("other", OTHER)["ok"]
    async with shared.client() as call, shared.wire() as send:
        direct = asyncio.create_task(call("hold", mark="a"))
        passed_on = asyncio.create_task(send("core", envelope("hold", {"mark": "b"})))
        other = asyncio.create_task(call("hold_too", mark="c"))
        pid, _, other_pid = await asyncio.gather(*map(shared.holder, "abc"))
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(BusError, match=r"`kit` died during the call.*signal 9"):
            await direct
        assert (await passed_on)["error"]["code"] == "crashed"
        assert await call("pid") != pid  # it waits for the restart
        (shared.root / "c").unlink()
        assert await other == other_pid


def test_one_that_dies_again_before_it_is_back_is_restarted(shared):
    killed = set()
    for _ in range(3):
        (pid,) = until(lambda: {*shared.component("kit")["pids"]} - killed)
        os.kill(pid, signal.SIGKILL)
        killed.add(pid)
    until(lambda: are_gone(killed))
    assert shared.call("pid")["result"] not in killed


def test_a_component_that_is_stuck_times_out(shared):
    (pid,) = shared.component("kit")["pids"]
    os.kill(pid, signal.SIGSTOP)
    try:
        assert "gave no answer" in shared.call("stall")["error"]["message"]
    finally:
        os.kill(pid, signal.SIGCONT)


async def test_a_replacement_under_load_loses_no_call(shared):
    assert shared.add("version", one_tool("version", "0"))["ok"]
    seen = set()
    async with shared.client() as call:

        async def keep_calling():
            while 2 not in seen:
                seen.add(await call("version"))

        calling = asyncio.gather(*(keep_calling() for _ in range(4)))
        for number in "12":
            added = await asyncio.to_thread(shared.add, "version", one_tool("version", number))
            assert added["ok"]
        await calling
    assert seen == {0, 1, 2}


def test_core_gives_up_on_a_crash_loop_and_says_so(shared):
    assert shared.add("fragile", FRAGILE)["ok"]
    shared.write({"broken": ""})
    os.kill(*shared.component("fragile")["pids"], signal.SIGKILL)
    until(lambda: shared.component("fragile")["state"] == "failed")
    status = shared.run("bus", "status")
    assert status.exit_code == 1 and "7 times in a row" in status.stdout
    assert re.search("(?s)gave up.*it is broken", shared.call("fragile")["error"]["message"])
    (shared.root / "broken").unlink()
    assert shared.bus("add", str(shared.root / "fragile.py"))["ok"]
    assert shared.call("fragile")["result"] == 1


async def test_components_register_again_after_the_server_restarts(shared):
    before, urls = shared.component("kit"), shared.address["urls"]
    (old,) = (process for process in shared.processes() if process.name() == "nats-server")
    async with shared.client() as call:
        waiting = asyncio.create_task(call("hold", mark="d"))
        await shared.holder("d")
        old.kill()
        with pytest.raises(BusError, match="lost"):
            await waiting
    (shared.root / "d").unlink()
    await eventually(lambda: is_gone(old) and shared.component("kit") == before)
    assert [shared.call("pid")["result"]] == before["pids"] and shared.address["urls"] == urls


async def test_a_stop_drains_then_terminates_then_kills(fresh):
    stubborn = """
        import signal, threading, time
        from pathlib import Path
        signal.signal(signal.SIGTERM, lambda *_: Path("terminated").touch())
        threading.Thread(target=time.sleep, args=[1000]).start()
    """
    with fresh.up():
        fresh.add("other", OTHER), fresh.add("stubborn", source(stubborn) + one_tool("stubborn"))
        async with fresh.client() as call:
            running = asyncio.create_task(call("hold_too", mark="a"))
            pid = await fresh.holder("a")
            down = await asyncio.create_subprocess_exec(NIFRA, "bus", "down", cwd=fresh.root)
            await eventually(lambda: not (fresh.root / ".nifra/agent/bus/address.json").exists())
            await asyncio.sleep(0.5)
            (fresh.root / "a").unlink()
            assert await running == pid
        assert await down.wait() == 0 and (fresh.root / "terminated").exists()


async def test_a_removal_in_mid_call_tells_the_caller(shared):
    assert shared.add("other", OTHER)["ok"]
    async with shared.client() as call:
        running = asyncio.create_task(call("hold_too", mark="e"))
        process = psutil.Process(await shared.holder("e"))
        remove = partial(subprocess.call, [NIFRA, "bus", "remove", "other"], cwd=shared.root)
        assert sorted(await asyncio.gather(*map(asyncio.to_thread, [remove] * 2))) == [0, 1]
        with pytest.raises(BusError, match="told to stop"):
            await running
    assert is_gone(process) and shared.call("hold_too")["error"]["code"] == "unknown-tool"


@pytest.mark.parametrize("victim", ["component", "nats-server", "core", "down"])
async def test_whatever_ends_during_a_start_leaves_nothing(fresh, victim):
    fresh.write({"slow.py": source(HOLD) + "hold('starting')\n"})
    with fresh.up():
        command = NIFRA, "bus", "add", "slow.py", "--yes", "--json"
        add = await asyncio.create_subprocess_exec(*command, cwd=fresh.root, stdout=subprocess.PIPE)
        starting = psutil.Process(await fresh.holder("starting"))
        core, *others = fresh.processes()
        if victim == "down":
            assert fresh.bus("down")["ok"] and fresh.bus("down")["ok"]
        else:
            known = {one.name(): one for one in others} | {"core": core, "component": starting}
            known[victim].kill()
        answer = json.loads((await add.communicate())[0])
        assert answer["error"]["code"] in ("start-failed", "disconnected")
        if victim in ("core", "down"):
            until(lambda: are_gone([core, *others]))
    assert is_gone(starting) and not fresh.bus("catalog")["tools"]


def test_after_a_kill_of_core_nothing_is_left_and_the_store_is_whole(fresh):
    spawns = "import subprocess\nsubprocess.Popen(['sleep', '1000'], start_new_session=True)\n"
    with fresh.up():
        fresh.add("one", spawns + one_tool("one")), fresh.add("two", one_tool("two"))
        core, *others = fresh.processes()
        assert {"nats-server", "sleep", "node"} <= {process.name() for process in others}
        core.kill()
        until(lambda: are_gone([core, *others]))
        assert fresh.run("bus", "status").exit_code == 1
    with closing(sqlite3.connect(fresh.root / ".nifra/agent/bus.sqlite")) as store, store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        store.execute(
            'UPDATE builds SET build = replace(build, \'"env":[]\', \'"env":["HOME"]\')'
            " WHERE digest = (SELECT digest FROM components WHERE name = 'two')"
        )
    with fresh.up():
        assert fresh.call("one")["result"] == 1
        assert "not what was approved" in fresh.call("two")["error"]["message"]
    assert fresh.bus("remove", "two")["ok"] and len(fresh.bus("catalog")["tools"]) == 1


def test_the_first_format_of_the_store_still_opens(fresh):
    path = fresh.root / ".nifra/agent/bus.sqlite"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as store:
        store.executescript(Path(__file__).with_name("store-1.sql").read_text())
    path.chmod(0o644)  # as a checkout would leave it
    assert "may not be yours" in fresh.bus("up")["error"]["message"]
    path.chmod(0o600)
    with fresh.up():
        assert fresh.call("old")["result"] == 1


def test_a_damaged_store_is_an_error_with_a_remedy(fresh):
    fresh.write({".nifra/agent/bus.sqlite": "no database " * 100})
    (fresh.root / ".nifra/agent/bus.sqlite").chmod(0o600)
    for command in ("up", "catalog"):
        error = fresh.bus(command)["error"]
        assert "bus.sqlite" in error["message"] and error["fix"]


def test_a_core_whose_starter_was_killed_ends(fresh):
    command = [sys.executable, "-P", "-m", "nifra.agent.bus.daemon"]
    with Child(command, cwd=fresh.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as core:
        core.process.stdout.close()
        core.process.stdin.write(b'{"isDaemon": true}\n')
        core.process.stdin.close()
        assert core.process.wait(120) == 0
    assert not fresh.bus("status")["running"]


def test_one_project_is_one_instance(fresh):
    command = [NIFRA, "bus", "up", "--json"]
    starts = [subprocess.Popen(command, cwd=fresh.root, stdout=subprocess.PIPE) for _ in range(3)]
    with fresh.up():
        pids = {json.loads(start.communicate(timeout=60)[0])["pid"] for start in starts}
        assert pids == {fresh.bus("status")["pid"]}
        assert "cannot take effect" in fresh.bus("up", "--pass-env", "X")["error"]["message"]
    assert "nifra bus up" in fresh.call("add")["error"]["fix"]


def test_a_missing_server_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(server, "DEBIAN_SERVER", tmp_path / "absent")
    with pytest.raises(NifraError, match="apt install nats-server"):
        server.find_server()


@pytest.fixture
def cluster(tmp_path):
    """The URLs of two servers that are no project's own."""
    command = [
        server.find_server(),
        "-a",
        "127.0.0.1",
        "-p",
        "-1",
        "--user",
        "u",
        "--pass",
        "p/ss-word",
    ]
    command += ["--cluster_name", "test", "--cluster", "nats://127.0.0.1:-1"]

    def said(child, pattern):
        return next(filter(None, (re.search(pattern, x.decode()) for x in child.process.stderr)))[1]

    with Child(command, cwd=tmp_path, stderr=subprocess.PIPE) as one:
        first, route = (said(one, rf"{kind} connections on (\S+)") for kind in ("client", "route"))
        command += ["--routes", f"nats://{route}"]
        with Child(command, cwd=tmp_path, stderr=subprocess.PIPE) as two:
            second = said(two, r"client connections on (\S+)")
            said(two, "(Route connection created)")
            yield [f"nats://u:p%2Fss-word@{place}" for place in (first, second)]


async def test_in_a_cluster_only_buses_of_one_prefix_share_calls(cluster, tmp_path):
    url, other_url = cluster
    one, two, apart = (new_project(tmp_path / name) for name in ("one", "two", "apart"))
    refused = apart.bus("up", "--nats-url", url.replace("ss-word", "wrong"))["error"]["message"]
    assert "Authorization" in refused and "wrong" not in refused
    with (
        one.up("--nats-url", url, "--prefix", "shop"),
        two.up("--nats-url", other_url, "--prefix", "shop"),
        apart.up("--nats-url", ",".join(cluster)),
    ):
        assert "ss-word" not in str([one.bus("status"), [p.cmdline() for p in one.processes()]])
        assert all(bus.add("kit", source(KIT))["ok"] for bus in (one, two, apart))
        (first,), (second,), (third,) = (b.component("kit")["pids"] for b in (one, two, apart))
        async with one.client() as call, apart.client() as call_apart:
            assert {await call("pid") for _ in range(60)} == {first, second}
            assert {await call_apart("pid") for _ in range(60)} == {third}
            assert all(one.call("launch", "--yes", mark="m")["ok"] for _ in range(8))
            marks = [str(one.root / f"m{number}") for number in range(30)]
            calls = [asyncio.create_task(call("hold", mark=mark)) for mark in marks]
            holders = await asyncio.gather(*map(one.holder, marks))
            os.kill(second, signal.SIGKILL)
            await asyncio.wait([c for c, pid in zip(calls, holders, strict=True) if pid == second])
            for mark in marks:
                os.unlink(mark)
            outcomes = await asyncio.gather(*calls, return_exceptions=True)
            assert [getattr(o, "code", o) for o in outcomes] == [
                "crashed" if pid == second else first for pid in holders
            ]
