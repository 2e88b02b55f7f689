"""The native backend's tools, through their dispatcher."""

import asyncio
import codecs
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.agent.approvals import why_unshowable
from nifra.agent.backend import Surroundings
from nifra.agent.backends.native import editing, git, reading, shell
from nifra.agent.backends.native.hiding import visible_lines
from nifra.agent.backends.native.tools import LONGEST_RESULT, dispatch
from nifra.agent.environment import filtered_environment
from nifra.agent.secrecy import LiveRedactor
from nifra.core.redaction import Redactor

from ..checkout import commit_all, run
from ..support.waiting import eventually, is_gone

pytestmark = pytest.mark.anyio
TOOLS = {tool.name: tool for tool in (*reading.TOOLS, *editing.TOOLS, shell.TOOL, git.TOOL)}
SECRET = "correct-horse-battery"
KEY = "-----BEGIN PRIVATE KEY-----\nabc\ndef\n-----END PRIVATE KEY-----"


class User:
    """Stands for the turn."""

    def __init__(self, root):
        self.root, self.redactor = root, LiveRedactor(root)
        self.asked, self.answer = [], lambda: True

    async def emit(self, event):
        pass

    async def approve(self, capability, action, detail, call_id):
        if why_unshowable(capability, action, detail):
            return False
        self.asked.append((capability, detail))
        return self.answer()

    async def __call__(self, name, **arguments):
        where = Surroundings(self.root, None, filtered_environment(), None, False, str, None)
        return await dispatch(TOOLS, name, json.dumps(arguments), where, self)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "outside.txt").write_text("private\n")
    (tmp_path / "project/a.txt").write_text("one\ntwo\n")
    (tmp_path / "project/.env").write_text(f"DB_PASSWORD={SECRET}\n")
    return tmp_path / "project"


@pytest.fixture
def use(root):
    return User(root)


async def test_files_outside_the_project_and_closed_ones_are_refused(use, root):
    for folder in (".git", ".nifra"):
        (root / folder).mkdir()
        (root / folder / "config").write_text("private\n")
    links = {"out": "../outside.txt", "up": "..", "g": ".git", "env": ".env", "lost": "../new.txt"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    paths = ["../outside.txt", str(root.parent / "outside.txt"), "up/outside.txt", "up/new.txt"]
    paths += [".git/config", ".GIT/config", "g/config", ".nifra/config", ".env", "a\0", *links]
    for path in paths:
        assert not (await use("read", path=path)).ok
        assert not (await use("write", path=path, content="x")).ok
        assert not (await use("edit", path=path, old="private", new="x")).ok
        assert "private" not in (await use("grep", path=path, pattern="")).text
    assert (await use("grep", pattern="")).text == "a.txt:1:one\na.txt:2:two"
    assert "config" not in (await use("list")).text and not (await use("list", path="up")).ok
    assert not use.asked and (await use("read", path=str(root / "a.txt"))).ok


async def test_what_is_not_a_small_text_is_refused(use, root):
    os.mkfifo(root / "pipe")
    (root / "binary").write_bytes(b"one\0")
    (root / "huge").write_bytes(b"one\n" * 600_000)
    for path in ("pipe", "binary", "huge", ".", "a.txt/b"):
        assert not (await use("read", path=path)).ok
        assert not (await use("write", path=path, content="x")).ok
    assert (await use("grep", pattern="one")).text == "a.txt:1:one"


@pytest.mark.parametrize(
    ("mark", "encoding", "end"),
    [
        (b"", "utf-8", "\r\n"),
        (codecs.BOM_UTF8, "utf-8", "\n"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "\r\n"),
        (b"", "latin-1", "\n"),
    ],
)
async def test_a_file_keeps_its_form(use, root, mark, encoding, end):
    def form(text):
        return mark + text.replace("\n", end).encode(encoding)

    file = root / "é.txt"
    file.write_bytes(form("café\ntwo\n"))
    file.chmod(0o750)
    assert (await use("read", path="é.txt")).text == "1\tcafé\n2\ttwo"
    await use("edit", path="é.txt", old="é\ntwo", new="è\n2\n3")
    assert file.read_bytes() == form("cafè\n2\n3\n")
    await use("write", path="é.txt", content="à\nb\n")
    assert file.read_bytes() == form("à\nb\n") and file.stat().st_mode & 0o777 == 0o750


async def test_mixed_line_ends_and_a_declared_encoding_stay(use, root):
    (root / "a.py").write_bytes(b"# coding: cp1251\na\r\nb\nc\r\nb\n")
    assert "2 times" in (await use("edit", path="a.py", old="b", new="я")).text
    assert "cp1251" in (await use("edit", path="a.py", old="a", new="日")).text
    await use("edit", path="a.py", old="b", new="я", all=True)
    assert (root / "a.py").read_bytes() == b"# coding: cp1251\na\r\n\xff\nc\r\n\xff\n"


async def test_an_edit_shows_its_diff_and_needs_the_file_unchanged(use, root):
    use.answer = lambda: (root / "a.txt").write_text("one\ntwo\nmine\n")
    assert "changed while" in (await use("edit", path="a.txt", old="two", new="2")).text
    assert use.asked == [("edit", "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2")]
    assert (root / "a.txt").read_text() == "one\ntwo\nmine\n"
    use.answer = lambda: (root / "new").symlink_to("..") or True
    assert not (await use("write", path="new/b.txt", content="x")).ok
    assert not (root.parent / "b.txt").exists()
    assert "smaller parts" in (await use("write", path="b.txt", content="x\n" * 100_000)).text


async def test_a_secret_is_neither_overwritten_nor_guessed(use, root):
    text = f"a = '{SECRET}'  # not [redacted]\n{KEY}\nb = 1\n"
    (root / "s.py").write_text(text)
    assert (await use("read", path="s.py", offset=6)).text == "6\tb = 1"
    for outcome in (
        await use("write", path="s.py", content="a = '[redacted]'\n"),
        await use("write", path="copy.py", content="a = '[redacted]'\n"),
        await use("edit", path="s.py", old="a = '[redacted]'", new="c = '[redacted]'"),
        await use("shell", command="echo \"a = '[redacted]'\" > s.py"),
    ):
        assert "stands for a secret" in outcome.text
    assert "not in the file" in (await use("edit", path="s.py", old="'correct", new="x")).text
    assert "Nothing matches" in (await use("grep", pattern="'correct")).text
    assert (await use("edit", path="s.py", old="a = ", new="c = ")).ok
    assert (root / "s.py").read_text() == text.replace("a = ", "c = ")
    assert SECRET not in str(use.asked)


async def test_nothing_is_approved_behind_a_mask(use):
    text = "# -----BEGIN PRIVATE KEY-----\ntouch made"
    for outcome in (
        await use("shell", command=text),
        await use("write", path="a.sh", content=text),
    ):
        assert "cannot be shown" in outcome.text
    assert not use.asked and (await use("shell", command="true postgres://me:hunter22@db/x")).ok


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["\n", " x ", SECRET, KEY, "battery\nlow"])))
def test_hiding_secrets_keeps_the_line_numbers(pieces):
    text = " ".join([*pieces, "end"])
    lines = visible_lines(text, Redactor([SECRET, "battery\nlow"]).spans(text))
    assert len(lines) == text.count("\n") + 1 and not any("horse" in line for line in lines)


async def test_answers_are_bounded_and_a_pattern_cannot_hang(use, root):
    (root / "long.txt").write_text(("a" * 5000 + "!\n") * 300)
    page = (await use("read", path="long.txt")).text
    assert len(page) < LONGEST_RESULT and page.endswith("Go on at offset 15.]")
    assert "There are more" in (await use("grep", pattern="a", glob="**/*.txt")).text
    assert "Nothing matches" in (await use("grep", pattern="^(a+)+$")).text
    for pattern in ("(", "(?=a)", "((a{999}){999}){999}"):
        assert "not valid" in (await use("grep", pattern=pattern)).text


async def test_a_command_is_approved_filtered_and_bounded(use, root, monkeypatch):
    monkeypatch.setenv("SOME_SETTING", "seen")
    assert await use("shell", command="echo [$SOME_SETTING]; exit 3") == (
        False,
        "[]\n\nIt exited with 3.",
    )
    flood = (await use("shell", command="yes")).text
    assert flood.endswith("2 MB of output.") and len(flood) < LONGEST_RESULT + 100
    assert "after 1 s" in (await use("shell", command="sleep 600", seconds=1)).text
    assert is_gone(int((await use("shell", command="sleep 600 & echo $!")).text))
    use.answer = lambda: False
    assert not (await use("shell", command="touch made")).ok and not (root / "made").exists()
    assert use.asked[-1] == ("execute", "touch made")


async def test_cancelling_a_command_kills_its_children(use, root):
    command = "sleep 600 & echo $! > draft; mv draft pid; wait"
    running = asyncio.create_task(use("shell", command=command))
    await eventually((root / "pid").exists)
    running.cancel()
    await asyncio.wait([running])
    await eventually(lambda: is_gone(int((root / "pid").read_text())))


async def test_git_shows_the_project_and_nothing_else(use, root):
    commit_all(root.parent)
    for file in (root / ".env", root.parent / "outside.txt", root / "a.txt"):
        file.write_text("changed\n")
    assert "M a.txt" in (await use("git", action="status")).text
    assert (await use("git", action="log", limit=1)).text.endswith("Test: All\n")
    for action in ("status", "diff", "show"):
        ok, text = await use("git", action=action)
        assert ok and "a.txt" in text and "outside" not in text and "DB_PASSWORD" not in text
    assert "DB_PASSWORD" not in (await use("git", action="show", path=".env")).text
    assert "outside" not in (await use("git", action="diff", path=":/outside.txt")).text
    assert not (await use("git", action="diff", path="../outside.txt")).ok
    blob = run("git", "rev-parse", "HEAD:outside.txt", cwd=root).stdout.strip()
    for revision in ("--output=made", "HEAD:outside.txt", blob, f"{blob}..{blob}", "HEAD^{tree}"):
        assert not (await use("git", action="show", revision=revision)).ok
    assert not use.asked and not (root / "made").exists()


async def test_git_runs_no_program_and_writes_nothing(use, root):
    commit_all(root)
    (root / ".gitattributes").write_text("* diff=x filter=x\n")
    (root / "a.txt").write_text("one\ntoo\n")
    programs = "diff.external diff.x.command diff.x.textconv core.fsmonitor core.pager"
    for setting in (*programs.split(), "filter.x.clean", "filter.x.process"):
        run("git", "config", setting, "touch ran; cat", cwd=root)
    run("git", "config", "filter.x.required", "true", cwd=root)
    index = (root / ".git/index").read_bytes()
    for action in ("status", "log", "show", "diff"):
        ok, text = await use("git", action=action)
        assert ok, text
    assert "+too" in text and not (root / "ran").exists()
    assert (root / ".git/index").read_bytes() == index


async def test_git_outside_a_repository_says_so(use):
    for action in ("status", "diff"):
        ok, text = await use("git", action=action)
        assert not ok and "git repository" in text and len(text) < 300
