"""From source to a live tool: the check, the approval, and plugins."""

import os
import pty
import subprocess

import pytest

from nifra.agent.bus.builds import Build

from ...support.project import NIFRA
from ...support.waiting import is_gone, until
from .harness import SECRET, one_tool, repository, source

WRONG = "@tool\ndef wrong() -> int:\n    return 'a'"
TYPING = "from typing import TYPE_CHECKING\n"
MARKS = "from pathlib import Path\nPath('ran').touch()\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (source(WRONG), "reportReturnType"),
        (source(f"{WRONG}  # type: ignore"), "reportReturnType"),
        ("# type: ignore\n" + source(WRONG), "reportReturnType"),
        (source(f"{WRONG}  # pyright: ignore"), "loosen"),
        (source(f"{WRONG}  # nifra: ignore[NF-C001]"), "loosen"),
        ("# pyright: reportReturnType=false\n" + source(WRONG), "loosen"),
        ("x = 1\r# pyright: reportReturnType=false\r" + source(WRONG), "loosen"),
        ("from typing import no_type_check as n\n" + source(f"@n\n{WRONG}"), "no_type_check"),
        ("import typing\nif not typing.TYPE_CHECKING:\n  1 + 'a'\n" + one_tool("t"), "branch"),
        ("from typing import TYPE_CHECKING as T\n" + one_tool("t"), "branch"),
        (f"{TYPING}assert not TYPE_CHECKING\n" + source(WRONG), "branch"),
        (f"{TYPING}if TYPE_CHECKING:\n  raise OSError\n" + source(WRONG), "branch"),
        (f"{TYPING}x = 1 if TYPE_CHECKING else 1 + 'a'\n" + one_tool("t"), "branch"),
        ("# @generated: DO NOT EDIT\n" + source(WRONG), "reportReturnType"),
        (one_tool("t", repr(SECRET)), "credential"),
        (one_tool("größe"), "cannot name a tool"),
        ("import no_such_package\n" + one_tool("t"), "could not be resolved"),
        ("import kit\n" + one_tool("t"), "could not be resolved"),
        ("import gdb\n" + one_tool("t"), "could not be resolved"),  # pyright has its stubs
        ("# coding: utf-7\n" + one_tool("t"), "UTF-8"),
        ("# -----BEGIN PRIVATE KEY-----\n" + one_tool("t"), "credential"),
        (source("@tool\ndef t(a, *more: int) -> None: ..."), "no type"),
        (source("@tool(timeout='1')\ndef t() -> None: ..."), "reportArgumentType"),
        (source("def t(:"), "cannot read"),
        (source(""), "no tool"),
    ],
)
def test_nothing_loosens_the_check(shared, text, words):
    shared.write(
        {
            "pyrightconfig.json": '{"typeCheckingMode": "off"}',
            "nifra.toml": 'exclude = ["**"]\n[rules]\nNF-C001 = "off"',
        }
    )
    added = shared.add("bad", text)
    assert not added["ok"] and "digest" not in added
    assert any(words in diagnostic["message"] for diagnostic in added["diagnostics"])


def test_the_check_holds_after_its_pyright_has_died(shared):
    for process in shared.processes():
        if "pyright" in " ".join(process.cmdline()[1:]) and process.name() == "node":
            process.kill()
            until(lambda: is_gone(process))  # noqa: B023
    assert "reportReturnType" in str(shared.add("bad", source(WRONG)))


@pytest.mark.parametrize("blank", "\x1b\x0c\xad\u061c\u202e\u3164\ufeff\ufe01\U000e0041")
def test_what_cannot_be_seen_is_spelled_out(blank):
    files = {"component.py": f"x = 'é{blank}天'".encode()}
    shown = Build(name="a", kind="python", files=files).described()
    assert shown.endswith(f"x = 'é{ascii(blank)[1:-1]}天'")


def test_nothing_runs_before_approval(shared):
    shared.write({"eager.py": MARKS + one_tool("eager")})
    asked = shared.run("bus", "add", str(shared.root / "eager.py"))
    assert asked.exit_code == 1 and "| Path('ran').touch()" in asked.stderr
    assert not (shared.root / "ran").exists()
    assert shared.call("eager")["error"]["code"] == "unknown-tool"
    assert shared.call("core.spawn", "--yes", digest="0" * 64)["error"]["code"] == "unknown-build"


@pytest.mark.parametrize(("typed", "status"), [(b"\n", 1), (b"y\n", 0)])
def test_a_terminal_is_asked(shared, typed, status):
    shared.write({"asked.py": one_tool("asked")})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [NIFRA, "bus", "add", "asked.py"]
    done = subprocess.run(command, cwd=shared.root, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard), os.close(terminal)
    assert done.returncode == status and b"Allow it?" in done.stderr


def test_changed_source_needs_approval_again(shared):
    file = str(shared.root / "word.py")
    assert shared.add("word", "\ufeff" + one_tool("word", "'één'").replace("\n", "\r\n"))["ok"]
    assert shared.bus("add", file)["ok"]
    shared.write({"word.py": one_tool("word", "'two'")})
    assert shared.bus("add", file)["error"]["code"] == "not-approved"
    assert shared.call("word")["result"] == "één"
    assert shared.bus("add", file, "--yes")["ok"] and shared.call("word")["result"] == "two"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (source(WRONG), "reportReturnType"),
        (one_tool("steady") + "int('at import')", "ValueError"),
        (one_tool("steady") + "tool(timeout=0)(len)", "cannot be a tool"),
        (source("@tool(timeout=0)\ndef steady() -> None: ..."), "timeout"),
        (one_tool("steady") + "def add() -> None: ...\ntool(add)", "`add` is taken"),
    ],
)
def test_a_replacement_that_fails_leaves_the_old_one(shared, text, words):
    if "result" not in shared.call("steady"):
        shared.add("steady", one_tool("steady"))
    before = shared.component("steady")
    added = shared.add("steady", text)
    assert not added["ok"] and words in str(added)
    assert shared.component("steady") == before and shared.call("steady")["result"] == 1


@pytest.mark.parametrize("name", ["add", "shell", "core_spawn", "nifra_check", "mcp_a_b"])
def test_a_clash_is_refused_by_name(shared, name):
    error = shared.add("other", one_tool(name))["error"]
    assert error["code"] == "name-clash" and f"`{name}`" in error["message"]


@pytest.mark.parametrize("name", ["core", "a.b", "*", "../up", "a b", "a\n"])
def test_a_name_cannot_reach_other_subjects_or_folders(shared, name):
    assert shared.add("fine", one_tool("t"), "--name", name)["error"]["code"] == "bad-arguments"


PLUGIN = {
    "component.py": "from words.table import WORD\n" + one_tool("greet", "WORD"),
    "words/table.py": "WORD = 'hello'\n",
    "README.md": "A plugin.",
    "bin/helper": "#!/bin/sh\necho helps\n",
    "tests/test_it.py": "import no_such_package\n",
}


def test_a_plugin_is_installed_at_its_commit(shared, tmp_path):
    url, commit = repository(tmp_path / "Greeter", PLUGIN)
    _, later = repository(tmp_path / "Greeter", {"words/table.py": "WORD = 'later'\n"})
    asked = shared.run("bus", "install", url, commit)
    assert asked.exit_code == 1
    assert all(word in asked.stderr for word in (commit, "WORD = 'hello'", "echo helps"))
    assert "Neither checked nor shown: README.md" in asked.stderr
    assert shared.bus("install", url, commit, "--yes")["name"] == "greeter"
    assert shared.bus("install", url, later)["error"]["code"] == "not-approved"
    assert shared.call("greet")["result"] == "hello"


def test_a_plugin_may_have_the_name_of_a_loaded_module(shared, tmp_path):
    url, commit = repository(tmp_path / "dice", {"random.py": one_tool("roll", "4")})
    assert shared.bus("install", url, commit, "--yes")["tools"] == ["roll"]


def test_no_module_of_the_project_runs_on_a_components_approval(fresh, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(fresh.root / "src"), prepend=os.pathsep)
    fresh.write({"src/shop/__init__.py": MARKS})
    late = "import importlib\n" + one_tool("late", "importlib.import_module('shop')")
    with fresh.up():
        early = fresh.add("early", "import shop\n" + one_tool("early", "shop"))
        assert not early["ok"] and "Traceback" not in str(early)
        assert fresh.add("late", late)["ok"]
        assert "without approval" in fresh.call("late")["error"]["message"]
    assert not (fresh.root / "ran").exists()
    assert "Only a person" in fresh.run("bus", "remove", "late", NIFRA_STARTED_BY="a tool").stdout


@pytest.mark.parametrize(
    ("files", "links", "words"),
    [
        (
            {
                "words/table.py": "WORD: int = 'a'\n",
                "pyrightconfig.json": '{"ignore": ["words"]}',
                "words/pyvenv.cfg": "",
                ".gitignore": "words\n",
            },
            [],
            "reportAssignmentType",
        ),
        (
            {"words/table.py": "WORD: int = 'a'\n", "words/bin/activate/a.py": ""},
            [],
            "reportAssignmentType",
        ),
        ({"migrations/0001_pb2.py": "A: int = 'a'\n"}, [], "reportAssignmentType"),
        ({"words/table.pyi": "WORD: str\n"}, [], "stub"),
        ({"fast.so": "x"}, [], "compiled"),
        ({"huge.txt": "x" * 5_000_001}, [], "at most"),
        ({}, [("other.py", "component.py")], "link"),
    ],
)
def test_a_plugin_takes_the_same_gate(shared, tmp_path, files, links, words):
    url, commit = repository(tmp_path, PLUGIN | files, links)
    installed = shared.bus("install", url, commit, "--yes", "--name", "greeter")
    assert not installed["ok"] and words in str(installed)


@pytest.mark.parametrize(
    ("url", "commit"),
    [
        ("ext::touch ran", "0" * 40),
        ("--upload-pack=touch ran", "0" * 40),
        ("ssh://-oProxyCommand=false/x", "0" * 40),
        ("file:///absent", "main"),
        ("file:///absent", "0" * 12),
        ("file:///absent", "--all"),
    ],
)
def test_a_plugin_needs_a_plain_url_and_a_whole_commit(shared, url, commit):
    assert shared.call("builder.fetch", url=url, commit=commit)["error"]["code"] == "bad-arguments"
