"""The store: when it fails, when its host is killed, as it grows, and from an earlier release."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from nifra.agent import protocol as p
from nifra.agent.host import Host
from nifra.agent.storage import StoreFailed, agent_folder
from nifra.core.errors import NifraError

from ..checkout import ROOT
from .scripted import Scripted, past, says, types_of

pytestmark = pytest.mark.anyio


def database(root, name):
    return closing(sqlite3.connect(agent_folder(root) / f"{name}.sqlite"))


def execute(root, name, script):
    with database(root, name) as opened:
        opened.executescript(script)


@pytest.mark.parametrize(
    ("name", "table", "status"),
    [("sessions", "events", "interrupted"), ("checkpoints", "checkpoints", "failed")],
)
async def test_a_store_that_fails_ends_its_streams_and_resumes_later(tmp_path, name, table, status):
    async def fills_the_disk(turn):
        await turn.emit(p.ToolStarted("1", "edit", "write"))
        full = f"BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        execute(tmp_path, name, f"CREATE TRIGGER filled {full}")
        (tmp_path / "a.txt").write_text("new")
        await turn.emit(p.MessageDelta("more\n"))

    async def follow():
        return [event async for event in session.events()]

    async with Host(tmp_path, Scripted(fills_the_disk)) as host:
        session = await host.create()
        follower = asyncio.create_task(follow())
        with pytest.raises(StoreFailed, match="disk is full"):
            await session.run("go")
        assert "tool.started" in types_of(await asyncio.wait_for(follower, 60))
        execute(tmp_path, name, "DROP TRIGGER filled")
        session = await host.resume(session.id)
        assert (await session.run("again")).status == "completed"
        assert [e.status for e in past(host, session, p.TurnCompleted)] == [status, "completed"]
        assert len(past(host, session, p.ToolCompleted)) == 1


KILLED = """
import asyncio, itertools, os, signal, sys
from pathlib import Path
from nifra.agent import protocol as p, restoring
from nifra.agent.checkpoints import Checkpoints
from nifra.agent.host import Host
from nifra.agent.store import Store
from tests.agent.scripted import Scripted

def deadly(function):
    def call(*arguments):
        result = function(*arguments)
        if next(writes) == stage:
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    return call

Store.update, Store.append = deadly(Store.update), deadly(Store.append)
Checkpoints.take = deadly(Checkpoints.take)
restoring.write_atomically = deadly(restoring.write_atomically)

async def step(turn):
    await turn.emit(p.ToolStarted("1", "edit", "write"))
    for name in "ab":
        (root / name).write_text("new")
    await turn.approve("edit", "write")

async def main():
    async with Host(root, Scripted(step)) as host:
        session = await host.create()
        await session.run("go")
        await session.restore("last")

for stage in itertools.count():
    root, writes = Path(sys.argv[1], str(stage)), itertools.count()
    root.mkdir()
    for name in "ab":
        (root / name).write_text("old")
    if not os.fork():
        asyncio.run(main())
        os._exit(0)
    if os.waitstatus_to_exitcode(status := os.wait()[1]) != -signal.SIGKILL:
        sys.exit(os.waitstatus_to_exitcode(status))
"""


async def test_a_host_that_is_killed_after_any_write_resumes_and_restores(tmp_path):
    subprocess.run(
        [sys.executable, "-P", "-c", KILLED, tmp_path],
        check=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    roots = [*tmp_path.iterdir()]
    assert len(roots) > 12
    for root in roots:
        async with Host(root, Scripted()) as host:
            session = await host.resume("last")
            assert (await session.run("again")).status == "completed"
            await session.restore(past(host, session, p.TurnStarted)[0].checkpoint_id, force=True)
            types = types_of(past(host, session))
        assert [(root / name).read_text() for name in "ab"] == ["old", "old"], root
        for begun, ended in ("turn.started", "turn.completed"), ("tool.started", "tool.completed"):
            assert types.count(begun) == types.count(ended), root
        assert types.count("approval.required") == types.count("approval.resolved"), root


async def test_what_a_person_wrote_after_a_kill_is_not_taken_for_the_agent_s(tmp_path):
    async def stops_the_store(turn):
        execute(tmp_path, "sessions", "ALTER TABLE events RENAME TO away")

    async with Host(tmp_path, Scripted(stops_the_store)) as host:
        with pytest.raises(StoreFailed):
            await (await host.create()).run("go")
    execute(tmp_path, "sessions", "ALTER TABLE away RENAME TO events")
    await asyncio.sleep(0.05)  # the clock of files is coarse
    (tmp_path / "mine.py").write_text("a week's work")
    async with Host(tmp_path) as host:
        with pytest.raises(NifraError, match=r"Edited since .*mine\.py"):
            await (await host.resume("last")).restore("last")


async def test_a_second_close_waits_for_the_first(tmp_path):
    async with Host(tmp_path, Scripted(lambda _: asyncio.Future())) as host:
        session = await host.create()
        turn = session.send("go")
        first = asyncio.create_task(session.close())
        await asyncio.sleep(0)
    assert (await turn.outcome).status == "cancelled"
    await first


async def test_no_file_of_secrets_is_copied_and_a_new_secret_is_masked(project):
    project.write({".env": "A=old-horse-battery", "certs/a.pem": "horse", "api/app.py": ""})

    async def adds_a_secret(turn):
        await turn.emit(p.ToolStarted("1", "execute", "shell"))
        project.write({".env": "", "api/.env": "B=new-horse-battery"})
        await turn.emit(p.ToolCompleted("1", True, "new-horse-battery"))
        await turn.emit(p.MessageDelta("From old-horse-battery to new-horse-battery"))

    async with Host(project.root, Scripted(adds_a_secret)) as host:
        session = await host.create()
        await session.run("Replace old-horse-battery")
        assert (await session.restore("last")).skipped == (".env", "api/.env")
    with database(project.root, "checkpoints") as opened:
        copies = [zlib.decompress(data) for (data,) in opened.execute("SELECT data FROM blobs")]
    assert b"horse" not in b"".join(copies)
    assert b"horse" not in (agent_folder(project.root) / "sessions.sqlite").read_bytes()


async def test_it_grows_in_step_with_the_turns(project):
    project.write({f"{number}.py": f"{number}" for number in range(100)})

    async def step(turn):
        (project.root / "0.py").write_bytes(os.urandom(1000))
        await says("word " * 200)(turn)

    sizes = []
    for _ in range(3):
        async with Host(project.root, Scripted(*[step] * 20)) as host:
            session = await (host.resume("last") if sizes else host.create())
            for _ in range(20):
                await session.run("go")
        sizes.append(sum(file.stat().st_size for file in agent_folder(project.root).iterdir()))
    assert sizes[2] - sizes[1] < 1.25 * (sizes[1] - sizes[0])


async def test_the_first_format_opens(tmp_path):
    for dump in (Path(__file__).parent / "store-1").iterdir():
        execute(tmp_path, dump.stem, dump.read_text())
    file = tmp_path / "a.py"
    file.write_text("x = 2  # type: ignore\n")
    backend = Scripted()
    async with Host(tmp_path, backend) as host:
        session = await host.fork("last")
        assert len({*types_of(past(host, session))}) == 14
        assert (await session.run("go on")).status == "completed"
        assert [*session.record.unapproved] == ["a.py"]
        await session.restore(past(host, session, p.TurnStarted)[0].checkpoint_id, force=True)
    assert (backend.opened[0].state, file.read_text()) == (b"state", "x = 1\n")
