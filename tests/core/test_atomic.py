"""A write that is cut short loses nothing, and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from nifra.core import atomic
from nifra.core.atomic import write_atomically, write_together

from ..support.project import fastapi_app

APP = fastapi_app("/{name}", "/me") + "x = 1  # nifra: ignore[NF-R001]\n"
WRITERS = [
    "fix --lints-only",
    "check --lints-only --update-baseline",
    "capabilities snapshot",
    "manifest emit",
    "init",
    "init-agents",
]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    kept = (f for f in files if f.suffix == ".tmp" or not {".nifra", "__pycache__"} & {*f.parts})
    return {path.name: path.read_bytes() for path in kept}


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(params=["unnamed drafts", "named drafts"])
def folder(request, tmp_path, monkeypatch):
    if request.param == "named drafts":
        monkeypatch.setattr(atomic, "open_unnamed", lambda _: None)
    return tmp_path


@pytest.mark.parametrize("command", WRITERS)
def test_a_writer_that_is_killed(project, command):
    project.write({"app.py": APP, "pyproject.toml": "", "AGENTS.md": "Ours.\n"})
    before = contents(project.root)
    code = """if True:
        import os
        from nifra.commands.entry import main
        os.fsync = lambda _: os.kill(os.getpid(), 9)
        main()"""
    done = subprocess.run([sys.executable, "-c", code, *command.split()], cwd=project.root)
    assert (done.returncode, contents(project.root)) == (-signal.SIGKILL, before)


def test_a_full_disk_leaves_all_the_files_of_one_change(folder):
    write_together({folder / "a": b"old", folder / "b": b"old"})
    with room_for(100), pytest.raises(OSError):
        write_together({folder / "a": b"new", folder / "b": b"new" * 100})
    assert contents(folder) == {"a": b"old", "b": b"old"}


def test_the_next_write_removes_an_abandoned_draft(folder):
    for name in (".a.0123456789ab.tmp", ".a.mine.tmp"):
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    (folder / ".a.ba9876543210.tmp").touch()  # another nifra is writing it
    write_atomically(folder / "a", b"")
    assert {*contents(folder)} == {"a", ".a.mine.tmp", ".a.ba9876543210.tmp"}


def test_mode_owner_and_link_are_kept(folder):
    file, link = folder / ("é" * 127), folder / "link"
    file.touch(0o640)
    link.symlink_to(file)
    owner = 65534 if os.geteuid() == 0 else os.geteuid()
    os.chown(file, owner, -1)
    write_atomically(link, b"a\r\n")
    status = file.stat()
    assert (file.read_bytes(), status.st_mode & 0o777, status.st_uid) == (b"a\r\n", 0o640, owner)


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to(path)])
def test_what_is_no_file_is_not_replaced(folder, make):
    make(folder / "a")
    with pytest.raises(OSError):
        write_atomically(folder / "a", b"")
    assert contents(folder) == {}
