"""Slow calls, cancelled calls, many calls, and the end of the server."""

import os
import stat

import anyio
import pytest

from nifra.core.parallel import map_on_all_cores

from ..support.mcp import are_gone, served, until
from ..support.project import fastapi_app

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
        await until(lambda: any(message.startswith("Reading files") for message in said))
        workers = nifra.process.children()
        await nifra.client.send_ping()
        calls.cancel_scope.cancel()
        with anyio.CancelScope(shield=True):
            await until(lambda: are_gone(workers))
            # Analyses take turns, so this one is answered only when the first has ended.
            project.write({"small/pyproject.toml": "", "small/app.py": fastapi_app("/b")})
            assert (await nifra.call("nifra_routes", dir="small"))["routes"]
    assert not (project.root / ".nifra/cache/python-facts").exists()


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

        early = await megabytes_after(50)
        assert await megabytes_after(200) < early + 8


def test_a_forked_worker_holds_no_pipe_of_its_parent():
    ours, theirs = os.pipe()
    parent = os.getpid()

    def holds_it(task):
        return b"%d" % (os.getpid() != parent and stat.S_ISFIFO(os.fstat(theirs).st_mode))

    assert {held for _, held in map_on_all_cores(holds_it, 4, 2)} == {b"0"}
    os.close(ours)
    os.close(theirs)
