"""`nifra agent` as a script would run it, with an ACP agent behind it."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from ..checkout import run
from ..support.project import NIFRA, fastapi_app
from ..support.waiting import are_gone, until
from .test_repair import GONE, GUARD, POLICY

DROP_GUARD = f"do: await replace('shop/routers/users.py', {GUARD!r}, {GONE!r})"


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def start(folder, *arguments):
    pipe = subprocess.PIPE
    command = [NIFRA, "agent", *arguments]
    return subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def test_one_turn_from_stdin_and_then_its_session(project, home):
    with start(project.root, *home.options()) as host:
        out, err = host.communicate("do: await write('a.txt', 'é'); await say('done \\x1b[2J')")
    assert (host.returncode, out) == (0, "done \ufffd[2J\n")
    assert "--allow edit approves it" in err and not (project.root / "a.txt").exists()

    again = ("--resume", "last", "--allow", "edit", "--json", "-m", "do: await write('a.txt', 'é')")
    printed = run(NIFRA, "agent", *home.options(), *again, cwd=project.root).stdout
    events = events_in(printed)
    assert [event["type"] for event in events] == [
        *("session.resumed", "turn.started", "tool.started", "approval.required"),
        *("approval.resolved", "tool.completed", "turn.completed"),
    ]
    cursor = str(events[0]["seq"] - 1)
    assert project.run("agent", "events", "last", "--after", cursor).stdout == printed
    assert "a.txt" not in project.run("agent", "events", "last", "--no-content").stdout

    (session,) = project.json("agent", "sessions")["sessions"]
    assert (session["id"], session["turns"]) == (events[0]["sessionId"], 2)
    _, checkpoint = project.json("agent", "checkpoints", "last")["checkpoints"]
    assert checkpoint["id"] in project.run("agent", "checkpoints", "last").stdout
    restored = project.json("agent", "restore", session["id"], checkpoint["id"])
    assert restored["files"] == ["a.txt"] and not (project.root / "a.txt").exists()
    assert "restored a.txt" in project.run("agent", "restore", "last", "last").stdout
    assert (project.root / "a.txt").read_text() == "é"
    elsewhere = run(NIFRA, "agent", "-C", project.root, "sessions", cwd=home.folder)
    assert session["id"] in elsewhere.stdout


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("-m hi", "No agent is named"),
        ("--acp-command= -m hi", "command is empty"),
        ("--acp-command ' -m hi", "Mend its quotes"),
        ("--acp-command x --max-steps 3 -m hi", "means nothing"),
        ("--acp-command x --message=", "message is empty"),
        ("--acp-command x -m hi --allow edits", "Did you mean `edit`"),
        ("--acp-command x -m hi --approval-timeout 25h", "24 hours"),
        ("--acp-command x -m hi --approval-timeout soon", "is not a time"),
        ("--acp-command x -m hi --max-repair-attempts -1", "from 0 to"),
        ("--acp-command x -m hi --verify-after-turn tests", "Did you mean `test`"),
        ("--acp-command x -m hi --resume last", "has no session"),
        ("--acp-command x -m hi --rpc", "contradicts"),
        ("--acp-command x -m hi --port 0", "needs --rpc"),
        ("--allow edit sessions", "means nothing"),
        ("events s-1", "has no session"),
    ],
)
def test_wrong_usage(project, arguments, told):
    done = project.run("agent", *arguments.split())
    assert done.exit_code == 2 and told in done.stderr


def test_a_backend_that_does_not_conform_is_named(project):
    done = project.run("agent", "conformance", "--acp-command", "false", "--json")
    assert done.exit_code == 1
    assert all("exited with status 1" in c["fault"] for c in json.loads(done.stdout)["checks"])


def test_the_shop_is_repaired_but_not_by_editing_its_policy(shop, home):
    gated = (*home.options(), "--allow", "edit", "--verify-after-turn", "assure", "-m", DROP_GUARD)
    users = shop / "shop/routers/users.py"
    before = users.read_text()
    (home.folder / "repair.py").write_text(f"await replace({str(users)!r}, {GONE!r}, {GUARD!r})")
    told = run(NIFRA, "agent", *gated, cwd=shop).stderr
    assert "gates fail: assure" in told and "lacks authenticated" in told
    assert told.endswith("gates pass: integrity, assure\n") and users.read_text() == before

    loosen = f"await replace('pyproject.toml', {POLICY!r}, 'require = []')"
    (home.folder / "repair.py").write_text(loosen)
    told = run(NIFRA, "agent", *gated, "--max-repair-attempts", "1", cwd=shop, status=1).stderr
    assert "config-changed pyproject.toml" in told and told.count("repair attempt") == 1


def test_a_killed_host_leaves_no_process_and_its_session_resumes(project, home):
    project.write({"app.py": fastapi_app("/ping")})
    script = """word7 do: import subprocess
subprocess.Popen(["sleep", "999"], start_new_session=True)
async with nifra() as server:
    await say(json.dumps((await server.call_tool("nifra_routes", {})).structured_content) + "\\n")
    await update("ToolCallStart", tool_call_id="a", title="Wait")
    await asyncio.Future()"""
    options = (*home.options("load"), "--json")
    with start(project.root, *options, "--verify-after-turn", "check", "-m", script) as host:
        try:
            said = ""
            while (event := json.loads(host.stdout.readline()))["type"] != "tool.started":
                assert event["type"] != "turn.completed", event
                said += event.get("text", "")
            assert json.loads(said)["routes"][0]["path"] == "/ping"
            family = psutil.Process(host.pid).children
            until(lambda: any(p.name() == "node" for p in family(recursive=True)), 180)
            started = family(recursive=True)
        finally:
            host.kill()
    until(lambda: are_gone(started))
    done = run(NIFRA, "agent", *options, "--resume", "last", "-m", "again", cwd=project.root)
    events = events_in(done.stdout)
    assert [e["status"] for e in events if "status" in e] == ["interrupted", "completed"]
    assert [e["text"] for e in events if "text" in e] == ["word7"]
    assert "session/load" in home.log("method")


def test_ctrl_c_cancels_one_turn(project, home):
    script = "do: await say('working\\n'); await cancelled.wait()"
    with start(project.root, *home.options(), "-m", script) as host:
        assert host.stdout.readline() == "working\n"
        host.send_signal(signal.SIGINT)
        assert host.wait(60) == 130 and "ended as cancelled" in host.stderr.read()
    assert are_gone(home.log("pid"))


WITHOUT_EXTRA = """
import sys
from nifra.agent.cli import _OF_THE_EXTRA
sys.modules.update(dict.fromkeys({missing}))
from nifra.commands.entry import main
main()
"""


@pytest.mark.parametrize("missing", ["_OF_THE_EXTRA", "['acp']"])
def test_without_the_extra_it_says_how_to_install_it(project, missing):
    nifra = (sys.executable, "-c", WITHOUT_EXTRA.format(missing=missing))
    done = run(*nifra, "agent", "--acp-command", "x", "-m", "hi", cwd=project.root, status=2)
    assert "[agent]" in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["check", "--lints-only"]])
def test_other_commands_import_nothing_of_the_extra(project, arguments):
    from nifra.agent.cli import _OF_THE_EXTRA

    project.write({"app.py": fastapi_app("/ping")})
    log = run(NIFRA, *arguments, cwd=project.root, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported and imported.isdisjoint([*_OF_THE_EXTRA, "nifra.agent.host"])
    assert "--help" in arguments or "nifra.agent" not in imported
