"""`nifra agent --rpc`, through HTTP."""

import json
import signal
import socket
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from nifra.agent.rpc import MOST_REQUEST_BYTES

from ..support.project import NIFRA
from ..support.waiting import are_gone


class Client(httpx.Client):
    def ask(self, method, **params):
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        answer = self.post("/rpc", json=call).json()
        return answer["result"] if "result" in answer else answer["error"]["data"]["reason"]

    def follow(self, session, kind, headers=None, **query):
        """The events up to one of that type, after which the connection is dropped."""
        events = []
        with self.stream("GET", f"/sessions/{session}/events", params=query, headers=headers) as r:
            for line in r.iter_lines():
                if line.startswith("id: "):
                    cursor = int(line[4:])
                elif line:
                    events.append(json.loads(line.removeprefix("data: ")))
                    assert events[-1]["seq"] == cursor
                    if events[-1]["type"] == kind:
                        break
        return events


@contextmanager
def serving(root, *options):
    command, pipe = [NIFRA, "agent", "--rpc", *options], subprocess.PIPE
    with subprocess.Popen(command, cwd=root, stdout=pipe, stderr=pipe) as host:
        try:
            hello = json.loads(host.stdout.readline())
            assert hello["url"].startswith("http://127.0.0.1:")
            token = {"Authorization": f"Bearer {hello['token']}"}
            with Client(
                base_url=hello["url"], headers=token, timeout=90, trust_env=False
            ) as client:
                yield client, host
        finally:
            host.kill()
        assert host.stderr.read() == b""


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("idle"), "--acp-command", "false") as (client, _):
        yield client


def test_every_method(project, home):
    with serving(project.root, *home.options("resume")) as (client, host):
        ask, session = client.ask, client.ask("session.create")["sessionId"]
        at = {"sessionId": session}
        turn = ask("turn.send", **at, message="do: await write('plan.txt', 'private')")
        *_, question = client.follow(session, "approval.required", after=turn["cursor"])
        assert ask("approval.list", **at) == {"approvals": [question]}
        assert question["turnId"] == turn["turnId"] and not (project.root / "plan.txt").exists()
        assert ask("turn.send", **at, message="more") == ask("session.fork", **at) == "session-busy"
        answer = {**at, "approvalId": question["approvalId"]}
        assert ask("approval.resolve", **answer, approved="yes") == "bad-params"
        assert ask("approval.resolve", **answer, approved=True) == {}
        assert ask("approval.resolve", **answer, approved=True) == "stale-approval"
        rest = client.follow(session, "turn.completed", {"Last-Event-ID": str(question["seq"])})
        assert (rest[0]["type"], rest[-1]["status"]) == ("approval.resolved", "completed")
        assert home.log("method").count("session/prompt") == 1

        view = client.follow(session, "turn.completed", view="status")
        assert "private" not in str(view) and "plan.txt" not in str(view)
        page = ask("session.events", **at, after=1, limit=2, view="status")
        assert page == {"events": view[1:3], "cursor": 3, "more": True}
        (checkpoint,) = ask("checkpoint.list", **at)["checkpoints"]
        assert ask("checkpoint.restore", **at, checkpointId=checkpoint["id"])["files"] == [
            "plan.txt"
        ]

        turn = ask("turn.send", **at, message="do: await write('plan.txt', '')")
        client.follow(session, "approval.required", after=turn["cursor"])
        assert ask("turn.cancel", **at) == {}
        *_, end = client.follow(session, "turn.completed", after=turn["cursor"])
        assert end["status"] == "cancelled"
        fork = ask("session.fork", **at)["sessionId"]
        assert ask("session.close", **at) == {}
        assert ask("turn.send", **at, message="hi") == "refused"
        assert client.follow(session, None)[-1] == end
        assert [s["id"] for s in ask("session.list")["sessions"]] == [fork, session]
        assert ask("session.resume", **at) == {**at, "cursor": end["seq"] + 1, "busy": False}

        turn = ask("turn.send", **at, message="do: await write('plan.txt', '')")
        *_, question = client.follow(session, "approval.required", after=turn["cursor"])
        with client.stream("GET", f"/sessions/{session}/events?after={question['seq']}") as last:
            host.terminate()
            said = last.read().decode()
        assert '"decision":"closed"' in said and '"status":"cancelled"' in said
        assert host.wait(60) == -signal.SIGTERM
    assert are_gone(home.log("pid")) and not (project.root / "plan.txt").exists()


@pytest.mark.parametrize("path", ["/rpc", "/sessions/last/events", "/"])
@pytest.mark.parametrize("given", [b"", b"Bearer", b"Bearer wrong", "Bearer é".encode()])
def test_nothing_is_answered_without_the_token(idle, path, given):
    assert idle.post(path, headers={"Authorization": given}).status_code == 401


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b"{", -32700),
        (b'{"jsonrpc": "2.0", "method": "\xff"}', -32700),
        (b'{"jsonrpc": "2.0", "method": "x", "params": {"a": ' + b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'{"method": "host.describe", "id": 1}', -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "host.explode"}', -32601),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "turn.send"}', -32602),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "session.list", "params": {"x": 1}}', -32602),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "session.list", "params": {"limit": 0}}', -32602),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_request(idle, body, code):
    assert idle.post("/rpc", content=body).json()["error"]["code"] == code


def test_other_odd_requests(idle):
    assert idle.post("/rpc", content=b" " * (MOST_REQUEST_BYTES + 1)).status_code == 413
    assert idle.post("/rpc", json={"jsonrpc": "2.0", "method": "session.list"}).status_code == 204
    assert idle.get("/rpc").status_code == 405
    assert idle.get("/sessions/s-1/events").status_code == 404
    session = idle.ask("session.create")["sessionId"]
    for query in ("after=-1", f"after={10**30}", "view=all"):
        assert idle.get(f"/sessions/{session}/events?{query}").status_code == 400
    assert idle.ask("turn.send", sessionId=session, message=" ") == "refused"
    assert "turn.send" in idle.ask("host.describe")["methods"]


def test_a_port_that_is_taken(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = project.run("agent", "--acp-command", "x", "--rpc", "--port", port)
    assert done.exit_code == 2 and "another --port" in done.stderr
