"""Restoring undoes what the session did, and nothing else."""

import os
import shutil
import subprocess

import pytest

from nifra.agent import checkpoints
from nifra.agent import protocol as p
from nifra.agent.host import Host
from nifra.core.errors import NifraError

from .scripted import Scripted, past

pytestmark = pytest.mark.anyio


def state_of(folder, *, but=(".nifra", ".git")):
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
        if path.relative_to(folder).parts[0] not in but
    }


async def after_turns(host, count=1):
    session = await host.create()
    for _ in range(count):
        assert (await session.run("go")).status == "completed"
    return session, [event.checkpoint_id for event in past(host, session, p.TurnStarted)]


async def test_every_kind_of_change_is_undone_and_git_is_untouched(project):
    root = project.root
    project.write({"crlf.py": b"a\r\n", "run.sh": "x", "a/é b%20.py": "1", "was-file": "1"})
    (root / "link").symlink_to("crlf.py")
    for words in (["init", "-q"], ["add", "crlf.py"]):
        subprocess.run(["git", *words], cwd=root, check=True)
    before, git_before = state_of(root), state_of(root / ".git")

    def one(_):
        (root / "crlf.py").write_bytes(b"b\n")
        (root / "run.sh").chmod(0o755)
        shutil.rmtree(root / "a")
        (root / "was-file").unlink()
        project.write({"new/deep/file.py": "2", "was-file/inside": "3", "a": "a file now"})

    def two(_):
        (root / "link").unlink()
        project.write({"link": "no link", "crlf.py": "c"})

    backend = Scripted(one, two)
    async with Host(root, backend) as host:
        session, (first, _) = await after_turns(host, 2)
        changed = state_of(root)
        restored = await session.restore(first)
        assert state_of(root) == before
        await session.restore(restored.undo_checkpoint_id)
        assert state_of(root) == changed
        await session.run("next")
    assert "put these files back" in backend.prompts[-1]
    assert state_of(root / ".git") == git_before


async def test_a_person_s_edits_are_kept(project):
    project.write({"agent.py": "0", "mine.py": "0"})
    async with Host(project.root, Scripted(lambda _: project.write({"agent.py": "1"}))) as host:
        session, (first,) = await after_turns(host)
        project.write({"agent.py": "mine too", "mine.py": "1", "also-mine.py": "1"})
        with pytest.raises(NifraError, match=r"Edited since .*agent\.py"):
            await session.restore(first)
        assert (project.root / "agent.py").read_text() == "mine too"
        assert (await session.restore(first, force=True)).files == ("agent.py",)
        with pytest.raises(NifraError, match="no checkpoint"):
            await session.restore("c-other")
    texts = [(project.root / n).read_text() for n in ("agent.py", "mine.py", "also-mine.py")]
    assert texts == ["0", "1", "1"]


async def test_a_change_to_gitignore_neither_hides_a_file_nor_costs_one(project):
    project.write({".gitignore": "local.db\n", "local.db": "precious", "app.py": "0"})
    before = state_of(project.root)
    backend = Scripted(lambda _: project.write({".gitignore": "app.py\n", "app.py": "1"}))
    async with Host(project.root, backend) as host:
        session, (first,) = await after_turns(host)
        await session.restore(first)
    assert state_of(project.root) == before


async def test_a_file_that_is_too_large_is_named_and_left(project, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_FILE_BYTES", 10)
    project.write({"big": "x" * 11})
    async with Host(project.root, Scripted(lambda _: project.write({"big": "y" * 12}))) as host:
        session, (first,) = await after_turns(host)
        assert (await session.restore(first)).skipped == ("big",)
    assert (project.root / "big").read_text() == "y" * 12


COMMIT = "git add -A; git add -f built.py; git -c user.name=a -c user.email=a@b commit -qm a"


@pytest.mark.parametrize(
    "change",
    [
        "echo new > built.py",  # tracked, though ignored
        "echo new > nested/file; rm nested/other",
        "echo new > $'caf\\xe9'; rm $'d\\xe9/file'; touch $'d\\xe9/new'",
        "touch empty/new",
        "mv src lib; ln -s lib src",
        "mv src ../away; ln -s ../away src",
        "rm src/a.py; mkdir src/a.py",
        ": > ../.gitignore",  # what comes into view is not the agent's
        ": > ../.git/info/exclude",
        "git init -q src",
    ],
)
async def test_in_a_subfolder_of_a_repository(tmp_path, change):
    root = tmp_path / "app"
    root.mkdir()

    def shell(script):
        subprocess.run(["bash", "-ec", script], cwd=root, check=True)

    shell(
        "git init -q ..; echo 'built.py\n*.db' > ../.gitignore; echo data > ../.git/info/exclude;"
        "mkdir src data empty $'d\\xe9'; touch built.py src/{a.py,a.db} data/a $'d\\xe9/file';"
        f"touch $'caf\\xe9'; {COMMIT}; git init -q nested; touch nested/{{file,other}}"
    )
    if change.startswith("mv"):
        (root / "src/a.db").unlink()  # no checkpoint holds an ignored file

    def state():
        return {path: it for path, it in state_of(root).items() if not path.startswith("src/.git")}

    before, index = state(), (tmp_path / ".git/index").read_bytes()
    async with Host(root, Scripted(lambda _: shell(change))) as host:
        session, (first,) = await after_turns(host)
        await session.restore(first)
    assert state() == before and (tmp_path / ".git/index").read_bytes() == index
