"""The ACP backend, against an agent process that is built on the SDK."""

import sys

import pytest
from acp import schema

from nifra.agent import protocol as p
from nifra.agent.approvals import ApprovalPolicy
from nifra.agent.backends.acp import AcpBackend, conversation, process
from nifra.agent.backends.acp.tool_calls import capability_of
from nifra.agent.conformance import check_backend
from nifra.agent.host import Host
from nifra.agent.prompting import Limits
from nifra.agent.settings import Settings

from ..support.waiting import are_gone, eventually
from .scripted import next_event, past, types_of

pytestmark = pytest.mark.anyio
ATTENDED = Settings(approvals=ApprovalPolicy(is_attended=True))
MAY_EDIT = Settings(approvals=ApprovalPolicy(frozenset(["edit"])))
SECRET = "9f8Kq2LmZx7Rt4Vb1Nc6"


async def events_of(host, session, message):
    cursor = session.journal.cursor
    await session.run(message)
    return past(host, session)[cursor:]


async def reply(host, session, message):
    events = await events_of(host, session, message)
    assert events[-1].status == "completed", events[-1].message
    return "".join(event.text for event in events if isinstance(event, p.MessageDelta))


async def test_it_passes_the_conformance_check(home):
    checks = await check_backend(home.backend("resume", "fork"))
    assert [check for check in checks if check.fault] == []
    assert {"session/resume", "session/fork"} <= {*home.log("method")}
    assert are_gone(home.log("pid"))


async def test_a_session_is_loaded_and_else_told_its_past(project, home):
    async with Host(project.root, home.backend("load")) as host:
        session = await host.create()
        await session.run("word1")
        await session.close()
        session = await host.resume(session.id)
        assert await reply(host, session, "again") == "word1"
        assert home.log("params")[-1]["prompt"][0]["text"] == "again"
        assert await reply(host, await host.fork(session.id), "again") == "word1"
        await session.close()
        (home.folder / host.store.state(session.id).decode()).unlink()
        assert await reply(host, await host.resume(session.id), "again") == "word1"
    opened = [m for m in home.log("method") if m not in ("initialize", "session/prompt")]
    assert [m.removeprefix("session/") for m in opened] == ["new", "load", "new", "load", "new"]


async def test_updates_become_events_in_their_order(project, home):
    script = """do: await say("hm", "AgentThoughtChunk")
done = dict(tool_call_id="a", status="completed", raw_output=[1])
await update("ToolCallStart", title="Look", kind="execute", **done)
await update("ToolCallProgress", **done)
await update("ToolCallStart", tool_call_id="b", title="Forgotten", raw_input={"x": "é"})
put(b"a banner\\n[1]\\n" + raw({"sessionUpdate": "of_the_future"}))
put(raw({"sessionUpdate": "token_usage", "usage": {"totalTokens": 7, "inputTokens": 7}}))
await say("not ours", session="another")
piece = lambda t: {"sessionUpdate": "agent_message_chunk", "content": dict(type="text", text=t)}
put(b"".join(raw(piece(f"{n}\\n")) for n in range(300)) + raw(piece("\\ud83d")))"""
    async with Host(project.root, home.backend()) as host:
        events = await events_of(host, await host.create(), script)
    assert types_of(events[1:6]) == [
        *("thought.delta", "tool.started", "tool.completed", "tool.started", "usage.reported")
    ]
    assert (events[2].capability, events[3].ok, events[3].output) == ("execute", True, "[1]")
    assert (events[4].input, events[5].input_tokens) == ('{"x": "é"}', 7)
    assert "".join(e.text for e in events[6:-2]).split() == [*map(str, range(300)), "?"]
    assert (events[-2].ok, events[-1].status) == (False, "completed")


async def test_a_permission_is_given_once_or_not_at_all(project, home):
    project.write({"a.py": "old\n"})
    edit = 'kind="edit", raw_input={"path": "a.py"}'
    cases = {
        f"ask({edit})": "allow_once",
        f'ask("allow_always", "reject_once", {edit})': "allow_always",
        f'ask("reject_once", {edit})': "reject_once",
        f'ask("allow_once", "allow_once", {edit})': "cancelled",
        'ask(kind="execute")': "reject_once",
        'ask("allow_once", "reject_always", kind="edit")': "cancelled",
    }
    async with Host(project.root, home.backend(), MAY_EDIT) as host:
        session = await host.create()
        for call, answer in cases.items():
            assert await reply(host, session, f"do: await say(await {call})") == answer
        await reply(host, session, 'do: await ask(); agent.stop = "cancelled"')
        await reply(host, session, 'do: await write("a.py", "new\\n")')
        first, always, *_, last = past(host, session, p.ApprovalRequired)
        assert '"path": "a.py"' in first.detail and "may not ask again" in always.detail
        assert (last.action, last.capability) == ("Write a.py", "edit")
        assert "-old\n+new" in last.detail
        assert last.call_id == past(host, session, p.ToolStarted)[-1].call_id
        script = """do: for call in (
    client.create_terminal(session_id=session, command="true"),
    client.write_text_file(session_id=session, path="a.py", content=""),
    client.read_text_file(session_id=session, path="a.py"),
):
    try: await call
    except acp.RequestError as error: await say(f"{error.code} ")"""
        assert await reply(host, session, script) == "-32601 " * 3
    assert (project.root / "a.py").read_text() == "new\n"


@pytest.mark.parametrize(
    ("call", "capability"),
    [
        ({"kind": "search", "locations": [{"path": "."}]}, "read"),
        ({"kind": "move", "rawInput": {"source": "a", "destination": "b/c"}}, "edit"),
        ({"kind": "read", "content": [{"type": "diff", "path": "a", "newText": ""}]}, "edit"),
        ({"kind": "move", "rawInput": {"source": "a", "destination": "../a"}}, "other"),
        ({"kind": "edit", "locations": [{"path": "a"}], "rawInput": {"file_path": "/a"}}, "other"),
        ({"kind": "edit", "rawInput": {"edits": [{"filePath": ".GIT/config"}]}}, "other"),
        *(
            ({"kind": "read", "locations": [{"path": path}]}, "other")
            for path in (".nifra/agent", "api/.env", "link/a", "~/a", "file:///a", "a\0")
        ),
        ({"kind": "edit"}, "other"),
        ({"kind": "switch_mode"}, "other"),
    ],
)
def test_only_the_projects_files_are_read_or_edited(project, call, capability):
    (project.root / "link").symlink_to(project.root.parent)
    wanted = schema.ToolCallUpdate.model_validate({"toolCallId": "a", **call})
    assert capability_of(wanted, project.root) == capability


async def test_cancelling_tells_the_agent_and_then_kills_it(project, home):
    async with Host(project.root, home.backend(), ATTENDED) as host:
        session = await host.create()
        turn = session.send("do: import time; await ask(); await cancelled.wait(); time.sleep(999)")
        asked = await next_event(session, p.ApprovalRequired | p.TurnCompleted)
        assert isinstance(asked, p.ApprovalRequired)
        session.cancel()
        assert (await turn.outcome).status == "cancelled"
        assert home.log("result") == [{"outcome": {"outcome": "cancelled"}}]
        assert "session/cancel" in home.log("method") and are_gone(home.log("pid"))


HOLDS_PIPES = "import subprocess; note(pid=subprocess.Popen(['sleep', '999'], stdout=OUT).pid)"
REQUEST = """b'{"jsonrpc": "2.0", "id": 1, "method": "%s"}\\n' % (b"x" * 9000)"""


@pytest.mark.parametrize(
    ("script", "code", "told"),
    [
        ("agent.stop = 'max_tokens'", "budget-spent", "limit of tokens"),
        ("agent.stop = 'refusal'", "backend-failed", "refused"),
        ("raise acp.RequestError.overloaded()", "backend-failed", "Overloaded"),
        (
            f"{HOLDS_PIPES}; os.write(2, b'x' * 60000); print('y' * 10**7, 'no credit for',"
            " os.environ['MODEL_API_KEY'], file=sys.stderr, flush=True); os._exit(3)",
            "backend-failed",
            "yyy no credit for",
        ),
        ("put(b'junk\\n' * 1000)", "backend-failed", "is not ACP"),
        ("""put(b'50% {"jsonrpc": "2.0"}\\n')""", "backend-failed", "50%"),
        ("""put(b'{"jsonrpc": "2.0", "id": 2, "result": 1}\\n')""", "backend-failed", "not ACP"),
        ("put(b'x' * 40_000_000)", "backend-flooded", "a line of more than"),
        (
            "for n in range(99): await update('ToolCallStart', tool_call_id=str(n), title='',"
            " raw_output='x' * 10**6)",
            "backend-flooded",
            "unfinished tool calls",
        ),
        ("while True: put(raw({}))", "backend-flooded", "2,000 messages"),
        (f"while True: put({REQUEST})", "backend-flooded", "requests at once"),
    ],
    ids=lambda value: value[:20],
)
async def test_a_fault_fails_only_its_turn(project, home, monkeypatch, caplog, script, code, told):
    monkeypatch.setenv("MODEL_API_KEY", SECRET)
    monkeypatch.setattr(process, "MOST_MESSAGES", 2000)
    async with Host(project.root, home.backend()) as host:
        outcome = await (await host.create()).run(f"do: {script}")
        assert outcome.error == code and told in outcome.message
        assert SECRET not in (home.folder / "log").read_text()  # the MCP server does not get it
        assert SECRET not in outcome.message and len(outcome.message) < 3000
        await eventually(lambda: are_gone(home.log("pid")))
    assert not caplog.records


async def test_the_session_goes_on_after_a_crash_or_an_exit_between_turns(project, home):
    async with Host(project.root, home.backend("resume")) as host:
        session = await host.create()
        outcome = await session.run("word5 do: await say('hi'); os.kill(os.getpid(), 9)")
        assert "killed by signal 9" in outcome.message
        await session.run("do: asyncio.get_running_loop().call_later(0.1, os._exit, 0)")
        await eventually(lambda: are_gone(home.log("pid")))
        assert await reply(host, session, "again") == "word5"
    assert home.log("method").count("session/resume") == 2


@pytest.mark.parametrize(("trait", "told"), [("future", "version 99"), ("locked", "An API key")])
async def test_an_agent_that_opens_no_session(project, home, trait, told):
    async with Host(project.root, home.backend(trait)) as host:
        assert told in (await (await host.create()).run("hello")).message


@pytest.mark.parametrize(
    ("command", "seconds", "code", "told"),
    [
        (["./no-such-agent"], 60, "backend-failed", "Install it"),
        (["sh", "-c", "echo bad flag >&2; exit 2"], 60, "backend-failed", "bad flag"),
        (["sh", "-c", "exec >&-; sleep 999"], 60, "backend-failed", "closed its stdin or stdout"),
        (["sleep", "999"], 60, "backend-timeout", "did not open a session"),
        ([sys.executable, "-c", "while 1: print()"], 0.3, "backend-timeout", "--max-seconds"),
    ],
)
async def test_a_command_that_is_no_agent(project, monkeypatch, command, seconds, code, told):
    monkeypatch.setattr(conversation, "START_SECONDS", 0.3 if command[0] == "sleep" else 60)
    async with Host(project.root, AcpBackend(command), Settings(limits=Limits(seconds))) as host:
        outcome = await (await host.create()).run("hello")
    assert outcome.error == code and told in outcome.message
