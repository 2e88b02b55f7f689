"""Slow calls, cancelled calls, many calls, and the end of the server."""

import os
import signal
import stat

import anyio
import pytest

from nifra.analyzers.typecheck.plan import RESIDENT
from nifra.core.parallel import map_on_all_cores

from ..support.mcp import served
from ..support.project import fastapi_app
from ..support.waiting import are_gone, eventually

pytestmark = pytest.mark.anyio


def write_large_app(project, files):
    body = "".join(f"def f{n}(a, b):\n    return [a + x for x in b if x]\n" for n in range(300))
    modules = {f"module{n}.py": f"N = {n}\n{body}" for n in range(files)}
    project.write({"app.py": fastapi_app("/a"), **modules})


@pytest.mark.filterwarnings("ignore:.*ping")
async def test_a_slow_analysis_reports_progress_answers_pings_and_can_be_cancelled(project):
    write_large_app(project, 600)
    said = []

    async def on_progress(done, total, message):
        said.append(message)

    async with served(project.root, mode="legacy") as nifra, anyio.create_task_group() as calls:
        arguments = {"lintsOnly": True}
        calls.start_soon(nifra.client.call_tool, "nifra_check", arguments, None, on_progress)
        await eventually(lambda: any(message.startswith("Reading files") for message in said))
        workers = nifra.process.children()
        await nifra.client.send_ping()
        calls.cancel_scope.cancel()
        with anyio.CancelScope(shield=True):
            await eventually(lambda: are_gone(workers))
            # Analyses take turns, so this one is answered only when the first has ended.
            project.write({"small/pyproject.toml": "", "small/app.py": fastapi_app("/b")})
            assert (await nifra.call("nifra_routes", dir="small"))["routes"]
    assert not (project.root / ".nifra/cache/python-facts").exists()


def pyrights_of(nifra):
    return [child for child in nifra.process.children() if str(RESIDENT) in child.cmdline()]


async def test_pyright_stays_warm_and_sees_each_change(project):
    project.write({"a.py": "def get(): return 1", "b.py": "import a\nn: int = a.get()"})
    async with served(project.root) as nifra:

        async def failing_files():
            return [found["file"] for found in (await nifra.call("nifra_check"))["diagnostics"]]

        assert await failing_files() == []
        (first,) = pyrights_of(nifra)
        project.write({"a.py": "def get(): return ''"})
        assert await failing_files() == ["b.py"]
        (project.root / "b.py").rename(project.root / "c.py")
        assert await failing_files() == ["c.py"]
        assert pyrights_of(nifra) == [first]
        project.write({"pyrightconfig.json": '{"reportAssignmentType": false}'})
        assert await failing_files() == []
        assert len(pyrights_of(nifra)) == 1


async def test_cancelling_a_type_check_ends_pyright(project):
    write_large_app(project, 60)
    said = []

    async def on_progress(done, total, message):
        said.append(message)

    async with served(project.root) as nifra:
        async with anyio.create_task_group() as calls:
            calls.start_soon(nifra.client.call_tool, "nifra_check", {}, None, on_progress)
            await eventually(lambda: "Checking types" in said)
            (working,) = pyrights_of(nifra)
            calls.cancel_scope.cancel()
        await eventually(lambda: are_gone([working]))
        assert (await nifra.call("nifra_routes"))["routes"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT, None])
async def test_neither_pyright_nor_the_app_outlives_the_server(project, ending):
    project.write({"app.py": fastapi_app("/a")})
    async with served(project.root) as nifra:
        await nifra.call("nifra_check")
        await nifra.call("nifra_run", path="/a", warm=True)
        started = nifra.process.children(recursive=True)
        assert pyrights_of(nifra) and any("python" in child.name() for child in started)
        if ending:
            nifra.process.send_signal(ending)
            await eventually(lambda: are_gone(started))
    await eventually(lambda: are_gone([nifra.process, *started]))


async def test_concurrent_analyses_agree(project):
    write_large_app(project, 30)
    project.write({"app.py": fastapi_app("/a", "/a")})
    answers = []
    async with served(project.root) as nifra:

        async def check():
            answers.append(await nifra.call("nifra_check", lintsOnly=True, noCache=True))

        async with anyio.create_task_group() as calls:
            for _ in range(3):
                calls.start_soon(check)
    assert answers == [project.lint()] * 3


async def test_memory_stays_flat(project):
    project.write({"app.py": fastapi_app(*(f"/a{n}" for n in range(40)))})
    async with served(project.root) as nifra:

        async def megabytes_after(calls):
            for _ in range(calls):
                await nifra.call("nifra_check", lintsOnly=True, noCache=True)
            return nifra.process.memory_info().rss / 1e6

        early = await megabytes_after(30)
        assert await megabytes_after(100) < early + 5


def test_a_forked_worker_holds_no_pipe_of_its_parent():
    ours, theirs = os.pipe()
    parent = os.getpid()

    def holds_it(task):
        return b"%d" % (os.getpid() != parent and stat.S_ISFIFO(os.fstat(theirs).st_mode))

    assert {held for _, held in map_on_all_cores(holds_it, 4, 2)} == {b"0"}
    os.close(ours)
    os.close(theirs)
