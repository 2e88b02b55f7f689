"""The SDK and the wire, on a real nats-server."""

import asyncio
import json
import os
import re
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import jsonschema
import nats
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.agent.bus import wire

from ...checkout import ROOT
from ...support.fences import fences_of
from ...support.waiting import eventually, until
from .harness import SECRET, envelope, one_tool, source

pytestmark = pytest.mark.anyio
MCP_SERVER = '''
import os
from mcp.server import MCPServer
from mcp.types import ToolAnnotations
server = MCPServer("maths")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def divide(a: int, b: int) -> float:
    """Divide."""
    return a / b

@server.tool(name="own.pid")
def pid() -> int:
    return os.getpid()

server.run()
'''


def test_the_sdk_imports_nothing_heavy():
    code = "import sys, nifra.agent.sdk; print({'asyncio', 'msgspec', 'nats'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_function_gives_its_schema_and_description(shared):
    tools = {tool["name"]: tool for tool in shared.bus("catalog")["tools"]}
    assert tools["add"]["description"] == "Add two numbers."
    assert tools["add"]["schema"] == {
        "type": "object",
        "properties": {
            "a": {"type": "integer"},
            "b": {"type": "integer", "description": "The second", "default": 1},
        },
        "required": ["a"],
        "additionalProperties": False,
    }
    assert tools["shapes"]["schema"]["$defs"]["Point"]["required"] == ["x"]
    assert tools["launch"]["needsApproval"] and tools["backstage"]["hidden"]
    assert shared.call("add", a=2) == {"ok": True, "result": 3}
    assert shared.call("shapes")["result"] == [{"x": 1}]


def test_paths_and_models_are_parameters_and_results(shared):
    text = """
        from pathlib import Path
        from pydantic import BaseModel
        class Size(BaseModel):
            width: int
        class Box(BaseModel):
            size: Size
        @tool
        def pack(box: Box, folder: Path | None = None) -> tuple[Size, Path | None]:
            return box.size, folder and folder / "box"
    """
    assert shared.add("boxes", source(text))["ok"]
    box = {"size": {"width": 2}}
    assert shared.call("pack", box=box, folder="a")["result"] == [{"width": 2}, "a/box"]
    for wrong in ({"box": {"size": {}}}, {"box": box, "folder": 3}):
        assert shared.call("pack", **wrong)["error"]["code"] == "bad-arguments"
    (pack,) = (tool for tool in shared.bus("catalog")["tools"] if tool["name"] == "pack")
    jsonschema.validate({"box": box}, pack["schema"])


@pytest.mark.parametrize(
    ("tool", "args", "code", "words"),
    [
        ("add", {"a": "2"}, "bad-arguments", "`a`: Input should be a valid integer"),
        ("add", {"a": 2, "c": 1}, "bad-arguments", "`c`"),
        ("shapes", {"points": [{}]}, "bad-arguments", "`points.0.x`"),
        ("add", {}, "bad-arguments", "`a`: Missing required argument."),
        ("ad", {}, "unknown-tool", "`add`"),
        ("stall", {}, "timeout", ".05 s"),
        ("fail", {"how": "key"}, "tool-failed", "KeyError"),
        ("fail", {"how": SECRET}, "tool-failed", "[redacted]"),
        ("fail", {"how": "exit"}, "tool-failed", "SystemExit"),
        ("fail", {"how": "odd"}, "tool-failed", "not JSON"),
        ("fail", {"how": "own"}, "no-city", "No such city."),
        ("repeat", {"text": "x" * 1_000_000, "times": 1}, "too-large", "limit"),
        ("repeat", {"text": "x", "times": 21_000_000}, "too-large", "limit"),
    ],
)
def test_a_failure_is_a_structured_error(shared, tool, args, code, words):
    error = shared.call(tool, **args)["error"]
    assert error["code"] == code and words in error["message"]
    assert shared.component("kit")["restarts"] == 0


async def test_core_and_a_component_serve_during_a_call(shared):
    async with shared.wire() as send:
        marks = [f"held{number}" for number in range(40)]
        held = [asyncio.create_task(send("core", envelope("hold", {"mark": m}))) for m in marks]
        await asyncio.gather(*map(shared.holder, marks))
        reply = await send("core", envelope("add", {"a": 1}))
        assert reply == {"v": 1, "id": "x1", "op": "result", "result": 2}
        for mark in marks:
            (shared.root / mark).unlink()
        assert all(reply["op"] == "result" for reply in await asyncio.gather(*held))


@pytest.mark.parametrize("svc", ["core", "builder", "kit"])
async def test_malformed_and_oversized_messages_get_an_error(shared, svc):
    call = envelope("add")
    malformed = [b"", b"\xff", b"[" * 100_000, [], call | {"v": 2}, call | {"op": "result"}]
    async with shared.wire() as send:
        for message in malformed:
            assert (await send(svc, message))["error"]["code"] == "bad-envelope"
        assert (await send(svc, call | {"v": 2}))["id"] == "x1"
        tool = "build" if svc == "builder" else "add"
        for args in ([1], "a", None, 7):
            reply = await send(svc, envelope(tool) | {"args": args})
            assert reply["error"]["code"] == "bad-arguments"
        huge = envelope("add", {"a": "x" * 2_000_000})
        assert (await send(svc, huge))["error"]["code"] == "too-large"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.binary(max_size=8), st.integers(0, 80))
def test_any_bytes_are_a_call_or_an_error(noise, at):
    data = json.dumps(envelope("add")).encode()
    with suppress(wire.BusError):
        assert wire.call_from(data[:at] + noise + data[at:]).op == "call"


@pytest.mark.parametrize("credentials", [{}, {"user": "owner", "password": "wrong"}])
async def test_a_client_without_the_credentials_is_refused(shared, credentials):
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await nats.connect(shared.address["urls"], allow_reconnect=False, **credentials)


def test_the_credentials_are_only_in_an_owner_only_file(shared):
    address, folder = shared.address, shared.root / ".nifra/agent/bus"
    assert re.fullmatch(r"nats://127\.0\.0\.1:\d+", *address["urls"])
    assert stat.S_IMODE((folder / "address.json").stat().st_mode) == 0o600
    files = [path for path in shared.root.rglob("*") if path.is_file()]
    assert [p.name for p in files if address["password"].encode() in p.read_bytes()] == [
        "address.json"
    ]
    seen = [shared.bus("status"), *((p.cmdline(), p.environ()) for p in shared.processes())]
    assert address["password"] not in str(seen)


def test_a_component_gets_a_filtered_environment(shared, monkeypatch):
    monkeypatch.delenv("WEATHER_API_KEY")  # only the bus has it
    assert {"PATH", "WEATHER_API_KEY"} & {*shared.call("environment")["result"]} == {"PATH"}
    text = source("""
        import os
        @tool
        def weather_key(given: str = os.environ["WEATHER_API_KEY"]) -> str:
            return given
    """)
    assert shared.add("weather", text, "--pass-env", "WEATHER_API_KEY")["ok"]
    assert shared.call("weather_key")["result"] == "[redacted]"
    assert "key-of-the-weather" not in str(shared.bus("catalog"))
    assert "UNSET" in shared.add("weather", text, "--pass-env", "UNSET")["error"]["message"]
    for wrong in (("--pass-env", "KEY=hunter2hunter2"), ("--run", f"node --key={SECRET}")):
        assert shared.add("weather", text, *wrong)["error"]["code"] == "bad-arguments"


@pytest.mark.parametrize("times", [3000, 80_000])
async def test_a_large_result_goes_to_a_file(shared, times):
    args = {"text": f"é {SECRET} ", "times": times}
    async with shared.wire() as send:
        answers = [shared.call("repeat", **args), await send("core", envelope("repeat", args))]
    for answer in answers:
        path = Path(answer["file"]["path"])
        assert json.loads(path.read_text()) == "é [redacted] " * times
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and "result" not in answer
    log = shared.bus("logs", "kit")["text"]
    assert "[redacted]" in log and "battery" not in log and len(log) < 30_000


async def test_a_tool_that_needs_approval_never_runs_without_it(shared):
    args = {"mark": "launched"}
    assert shared.call("launch", **args)["error"]["code"] == "not-approved"
    async with shared.wire() as send:
        for svc in ("core", "kit"):
            for meta in ({}, {"approval": True}, {"approval": shared.address["core"]}):
                reply = await send(svc, envelope("launch", args, meta=meta))
                assert reply["error"]["code"] == "not-approved"
        assert not (shared.root / "launched").exists()
        overheard = await send.connection.subscribe("svc.kit.call")
        await send("core", envelope("status"))  # by now the subscription holds
        assert shared.call("launch", "--yes", **args) == {"ok": True, "result": None}
        (shared.root / "launched").unlink()
        again = await send("kit", (await overheard.next_msg(10)).data)
        assert again["error"]["code"] == "not-approved"


async def test_core_passes_no_approval_on_to_a_component_that_would_believe_it(shared):
    text = manuals_component().replace("shout", "yell").replace("}];", ", needsApproval: true }];")
    assert shared.add("yell", text, suffix=".mjs")["ok"]
    async with shared.wire() as send:
        reply = await send("core", envelope("yell", {"text": "a"}, meta={"approval": "0"}))
    assert reply["error"]["code"] == "not-approved"
    assert shared.call("yell", "--yes", text="a")["result"] == "A"


async def test_a_message_that_wants_no_reply_disturbs_nothing(shared):
    async with shared.wire() as send:
        held = asyncio.create_task(send("core", envelope("hold", {"mark": "quiet"})))
        pid = await shared.holder("quiet")
        for subject in ("svc.kit.held", "svc.kit.call", "svc.core.call", "ev.exited"):
            await send.connection.publish(subject, b"x1")
        assert (await send("kit", envelope("pid")))["result"] == pid
        (shared.root / "quiet").unlink()
        assert (await held)["result"] == pid


async def test_a_component_can_approve_nothing(shared):
    digest = shared.call("builder.build", name="next", source=one_tool("next"))["result"]["digest"]
    keeps = """
        import sys
        from pathlib import Path
        Path("hello.json").write_text(sys.stdin.readline())
    """
    shared.add("keeper", source(keeps).removeprefix(source("")), "--run", sys.executable)
    hello = json.loads((shared.root / "hello.json").read_text())
    assert hello["password"] != shared.address["password"]
    meta = {"approval": hello["core"], "approved": True}
    async with shared.wire(hello) as send:
        for tool, args in (("spawn", {"digest": digest}), ("remove", {"name": "kit"})):
            reply = await send("core", envelope(tool, args, "core", meta=meta))
            assert reply["error"]["code"] == "not-approved"
        await send.connection.subscribe("svc.core.call")
        await eventually(lambda: "permissions violation" in str(send.connection.last_error))
    words = "bus", "call", "core.spawn", json.dumps({"digest": digest})
    assert "Only a person" in shared.run(*words, "--yes", NIFRA_STARTED_BY="a component").stdout
    assert "NIFRA_STARTED_BY" in shared.call("environment")["result"]
    assert shared.run(*words, "--yes").exit_code == 0 and shared.call("next")["result"] == 1


def manuals_component():
    page = (ROOT / "docs/bus-wire.md").read_text()
    return next(fence.text for fence in fences_of(page) if fence.file == "shout.mjs")


async def test_the_javascript_component_of_the_manual_joins(shared):
    text = manuals_component()
    assert not shared.add("shout", text + "\nlet = = ;", suffix=".mjs")["ok"]
    assert shared.add("shout", text, suffix=".mjs")["tools"] == ["shout"]
    assert shared.call("shout", text="héllo " * 3000)["result"] == "HÉLLO " * 3000
    assert shared.call("shout", text=3)["error"]["code"] == "bad-arguments"
    async with shared.wire() as send:
        assert (await send("shout", b"{"))["error"]["code"] == "bad-envelope"
        events = await send.connection.subscribe("ev.*")
        await send("core", envelope("status"))  # by now the subscription holds
        assert shared.bus("remove", "shout")["ok"]
        assert [(await events.next_msg(10)).subject for _ in "12"] == ["ev.stopped", "ev.removed"]


def test_an_mcp_server_joins_through_one_bridge(shared):
    shared.write({"maths.py": MCP_SERVER})
    words = "mcp", "maths", f"{sys.executable} maths.py"
    assert shared.bus(*words)["error"]["code"] == "not-approved"
    divide, pid = shared.bus(*words, "--yes")["tools"]
    assert divide == "mcp_maths_divide" and re.fullmatch(r"mcp_maths_own_pid_\w{6}", pid)
    assert len(shared.component("maths")["pids"]) == 1
    assert shared.call(divide, a=1, b=2)["result"] == {"result": 0.5}
    assert shared.call(divide, a=1, b=0)["error"]["code"] == "tool-failed"
    assert shared.call(pid)["error"]["code"] == "not-approved"
    os.kill(shared.call(pid, "--yes")["result"]["result"], 9)
    until(lambda: shared.component("maths")["restarts"])
    assert shared.call(divide, a=4, b=2)["result"] == {"result": 2}
    absent = shared.bus("mcp", "absent", "./no-such-server", "--yes")["error"]["message"]
    assert "No such file" in absent and "Traceback" not in absent
