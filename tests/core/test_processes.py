import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from nifra.core.processes import Child, run

from ..support.waiting import are_gone, until

WITH_GRANDCHILD = "sleep 60 & echo $$ $! > pids.tmp; mv pids.tmp pids"


def started(folder: Path) -> list[int]:
    until((folder / "pids").exists)
    return [*map(int, (folder / "pids").read_text().split())]


def all_end(pids: list[int]) -> bool:
    return until(lambda: are_gone(pids), 10)  # well before they would end by themselves


def test_status_and_output_larger_than_a_pipe(tmp_path: Path) -> None:
    code = "import sys; print('x' * 10**6); sys.exit('no')"
    status, stdout, stderr = run([sys.executable, "-c", code], seconds=30, cwd=tmp_path)
    assert (status, len(stdout), stderr) == (1, 10**6 + 1, b"no\n")


def test_the_deadline_kills_the_group(tmp_path: Path) -> None:
    with Child(["sh", "-c", f"{WITH_GRANDCHILD}; wait"], seconds=0.2, cwd=tmp_path) as child:
        pids = started(tmp_path)
        assert child.wait().status is None
        assert all_end(pids)


def test_what_a_finished_command_left_behind_is_killed(tmp_path: Path) -> None:
    assert run(["sh", "-c", WITH_GRANDCHILD], seconds=30, cwd=tmp_path).status == 0
    assert all_end(started(tmp_path))


def test_leaving_the_block_kills_the_group(tmp_path: Path) -> None:
    with Child(["sh", "-c", f"{WITH_GRANDCHILD}; wait"], seconds=60, cwd=tmp_path):
        pids = started(tmp_path)
        assert os.getpgid(pids[0]) != os.getpgrp()
    assert all_end(pids)


def test_children_die_with_a_killed_parent_whose_forked_worker_lives_on(tmp_path: Path) -> None:
    code = f"""
import os, sys
from nifra.core.processes import Child
child = Child(["sh", "-c", "{WITH_GRANDCHILD}; wait"], seconds=60, cwd=".")
if os.fork() == 0:
    print(flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as parent:
        parent.stdout.readline()
        pids = started(tmp_path)
        parent.kill()
        assert all_end(pids)


def test_a_child_outlives_the_thread_that_started_it(tmp_path: Path) -> None:
    children: list[Child] = []
    command = ["sh", "-c", "sleep 0.2; echo done"]
    thread = threading.Thread(
        target=lambda: children.append(Child(command, seconds=30, cwd=tmp_path))
    )
    thread.start()
    thread.join()
    with children[0] as child:
        assert child.wait() == (0, b"done\n", b"")


def test_a_missing_program_raises_and_leaks_nothing(tmp_path: Path) -> None:
    before = len(os.listdir("/dev/fd"))
    with pytest.raises(FileNotFoundError):
        run([tmp_path / "absent"], seconds=1, cwd=tmp_path)
    assert len(os.listdir("/dev/fd")) == before


DAEMON = """
import os, time
time.sleep(0.3)
if os.fork() == 0:
    os.setsid()
    if pid := os.fork():
        open("pids.tmp", "w").write(str(pid))
        os.rename("pids.tmp", "pids")
    else:
        os.execve("/bin/sleep", ["sleep", "60"], {})
else:
    os.wait()
"""


def test_a_daemon_that_left_the_group_is_killed(tmp_path: Path) -> None:
    assert run([sys.executable, "-c", DAEMON], seconds=30, cwd=tmp_path).status == 0
    assert all_end(started(tmp_path))


def test_a_killed_parent_leaves_neither_a_daemon_nor_its_scratch_folder(tmp_path: Path) -> None:
    code = f"""
import sys
from nifra.core.processes import Child
from nifra.core.scratch import scratch_folder
with scratch_folder("test") as folder:
    (folder / "file").touch()
    child = Child([sys.executable, "-c", {DAEMON!r}], cwd=".")
    sys.stdin.read()
"""
    temporary = tmp_path / "é $(x) *"
    temporary.mkdir()
    options = {"stdin": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(temporary)}}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **options) as parent:
        pids = started(tmp_path)
        assert os.listdir(temporary)
        parent.kill()
    assert all_end(pids)
    until(lambda: not os.listdir(temporary))
