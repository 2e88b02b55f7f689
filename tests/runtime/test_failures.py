"""An app that misbehaves fails one call, and leaves nothing behind."""

import json
import os
import signal

import anyio
import psutil
import pytest

from ..support.mcp import served
from ..support.waiting import are_gone, eventually
from .apps import bare_app

pytestmark = pytest.mark.anyio

WAITS = """
child = subprocess.Popen(["sleep", "600"])
open("started", "w").write(str(child.pid))
time.sleep(600)
"""
FAULTS = {
    "quits": ("print('last words'); os._exit(7)", "Exited", "exited with status 7"),
    "exits": ("sys.exit('bye')", "Exited", "sys.exit('bye')"),
    "dies": ("os.kill(os.getpid(), 9)", "Exited", "signal 9"),
    "closes": ("os.closerange(3, 200); time.sleep(600)", "Exited", "closed its pipe"),
    "prints": ("while True: print('x' * 1000)", "Flooded", "10 MB"),
    "writes": ("while True: os.write(1, b'y' * 1000)", "Flooded", "10 MB"),
    "hangs": ("time.sleep(600)", "TimedOut", "killed"),
}


@pytest.mark.parametrize("warm", [False, True])
async def test_a_fault_fails_that_call_with_its_cause(project, warm):
    project.write(bare_app(**{name: code for name, (code, _, _) in FAULTS.items()}))
    async with served(project.root) as nifra:
        answers = {}
        for name, (_, kind, cause) in FAULTS.items():
            seconds = 3 if name == "hangs" else 60
            answer = await nifra.call("nifra_run", path=f"/{name}", timeout=seconds, warm=warm)
            answers[name] = answer
            assert (answer["ok"], answer["status"]) == (False, None)
            assert answer["errors"][0]["name"] == kind
            assert cause in answer["errors"][0]["message"]
            assert 2 * len(json.dumps(answer)) < 25_000
            assert nifra.process.children() == []
            assert (await nifra.call("nifra_run", path="/", warm=warm))["status"] == 200
    assert answers["quits"]["logs"] == [{"level": "stdout", "text": "last words"}]
    assert answers["hangs"]["errors"][0]["frames"][-1]["code"] == "time.sleep(600)"


@pytest.mark.parametrize(
    ("top", "name", "cause"),
    [
        ("import absent_module", "ModuleNotFoundError", "'absent_module'. The Python is"),
        ("def broken(:", "SyntaxError", "line 2"),
        ("sys.exit(3)", "Exited", "sys.exit(3)"),
        ("os.environ['UNSET_SETTING']", "KeyError", "UNSET_SETTING"),
    ],
)
def test_a_failed_import_gives_its_place(project, top, name, cause):
    project.write(bare_app(top))
    done = project.run("run", "/", "--json")
    (error,) = json.loads(done.stdout)["errors"]
    assert (done.exit_code, error["name"]) == (1, name)
    assert cause in error["message"]
    assert (error["frames"][-1]["file"], error["frames"][-1]["line"]) == ("app.py", 2)


def test_a_failed_lifespan_gives_its_exception(project):
    source = """
        from starlette.applications import Starlette
        def lifespan(app):
            raise ConnectionError("no database")
        app = Starlette(lifespan=lifespan)
    """
    project.write({"main.py": source})
    assert project.json("run", "/")["errors"][0]["message"] == "no database"


def test_what_the_app_prints_cannot_answer_for_it(project):
    forged = """os.write(1, b'{"kind": "reply", "value": 1}\\n\\xff'); return sys.stdin.read()"""
    project.write(bare_app(forges=forged, forks="return os.fork() and os.wait() and 'parent'"))
    assert project.json("run", "/forges")["body"] == ""
    assert project.json("run", "/forks")["body"] == "parent"


@pytest.mark.parametrize("ending", ["client", "sigkill"])
async def test_no_process_outlives_the_server(project, ending):
    spawns = "return subprocess.Popen(['sleep', '600']).pid"
    project.write(bare_app(spawns=spawns, waits=WAITS))

    async def wait_in_vain():
        with pytest.raises(Exception, match="closed"):
            await nifra.client.call_tool("nifra_run", {"path": "/waits", "timeout": 600})

    async with served(project.root) as nifra, anyio.create_task_group() as calls:
        sleeper = (await nifra.call("nifra_run", path="/spawns", warm=True))["body"]
        calls.start_soon(wait_in_vain)
        await eventually((project.root / "started").exists)
        processes = nifra.process.children(recursive=True)
        assert sleeper in [process.pid for process in processes]
        if ending == "sigkill":
            os.kill(nifra.process.pid, signal.SIGKILL)
        else:
            calls.cancel_scope.cancel()
    await eventually(lambda: are_gone([nifra.process, *processes]))


@pytest.mark.parametrize("warm", [False, True])
async def test_cancelling_kills_the_group(project, warm):
    project.write(bare_app(waits=WAITS))
    async with served(project.root) as nifra:
        async with anyio.create_task_group() as calls:
            arguments = {"path": "/waits", "timeout": 600, "warm": warm}
            calls.start_soon(nifra.client.call_tool, "nifra_run", arguments)
            await eventually((project.root / "started").exists)
            processes = nifra.process.children(recursive=True)
            calls.cancel_scope.cancel()
        await eventually(lambda: are_gone(processes))
        assert (await nifra.call("nifra_run", path="/", warm=warm))["ok"]


async def test_a_warm_worker_stays_until_what_it_was_built_from_changes(project, tmp_path):
    library = tmp_path / "library.py"
    library.write_text("N = 1")
    top = f"sys.path.append({str(tmp_path)!r}); import library, local"
    saves = "open(f'{time.time()}.db', 'w').close(); return os.getpid()"
    values = "return [local.N, library.N, os.environ.get('N')]"
    project.write(bare_app(top, saves=saves, values=values))
    project.write({"local.py": "N = 1", ".gitignore": "local.py", ".git/HEAD": ""})
    async with served(project.root) as nifra:

        async def body(path, warm=True):
            return (await nifra.call("nifra_run", path=path, warm=warm))["body"]

        first = await body("/saves")
        assert await body("/saves") == first != await body("/", warm=False)
        project.write({"local.py": "N = 2"})
        assert await body("/values") == [2, 1, None]
        assert not psutil.pid_exists(first)
        project.write({".env": "N=3"})
        assert await body("/values") == [2, 1, "3"]
        library.write_text("N = 4")
        assert await body("/values") == [2, 4, "3"]
        psutil.Process(last := await body("/")).kill()
        await eventually(lambda: psutil.Process(last).status() == psutil.STATUS_ZOMBIE)
        assert await body("/") not in (last, None)


async def test_concurrent_warm_calls_take_turns_in_one_worker(project):
    project.write(bare_app(says="print(environ['QUERY_STRING']); return os.getpid()"))
    answers = {}
    async with served(project.root) as nifra:

        async def say(word):
            answers[word] = await nifra.call("nifra_run", path=f"/says?{word}", warm=True)

        async with anyio.create_task_group() as calls:
            for word in "abcde":
                calls.start_soon(say, word)
    assert len({answer["body"] for answer in answers.values()}) == 1
    assert all(answers[w]["logs"] == [{"level": "stdout", "text": w}] for w in "abcde")


def test_an_app_that_a_syntax_error_hides_is_refused_with_its_place(project):
    project.write({"shop/__init__.py": "", "shop/web.py": "import fastapi\ndef broken(:"})
    assert "shop/web.py:2" in project.run("run", "/").stderr
