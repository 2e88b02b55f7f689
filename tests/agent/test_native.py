"""The native backend's loop, against a scripted model behind HTTP."""

import asyncio
import json
import re
import socket
from contextlib import asynccontextmanager

import pytest

from nifra.agent import protocol as p
from nifra.agent.approvals import ApprovalPolicy
from nifra.agent.backends.native import NativeBackend, Tool, streaming
from nifra.agent.conformance import check_backend
from nifra.agent.host import Host
from nifra.agent.settings import Settings
from nifra.agent.toolkit import Toolkit
from nifra.core.errors import NifraError

from .model_server import ModelServer, call
from .scripted import next_event, past

pytestmark = pytest.mark.anyio
SECRET = "correct-horse-battery"


@pytest.fixture(autouse=True)
def without_nifra_tools(monkeypatch):
    """Their server takes seconds to start. test_native_shop.py has them."""

    async def none(_):
        return []

    monkeypatch.setattr(Toolkit, "tools", none)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def talk(model, tmp_path):
    @asynccontextmanager
    async def opened(*steps, allow=(), **options):
        model.steps += steps
        settings = Settings(approvals=ApprovalPolicy(frozenset(allow), is_attended=True))
        async with Host(
            tmp_path, NativeBackend("scripted", model.url, **options), settings
        ) as host:
            yield host, await host.create()

    return opened


def obeys(exchange):
    last = exchange.messages[-1]
    if last["role"] == "tool":
        return "Done."
    if file := re.search(r"Create the file (\S+)", last["content"]):
        return call("write", path=file[1], content="hello")
    return re.findall(r"word\d+", json.dumps(exchange.messages))[-1]


async def test_it_conforms(model):
    model.otherwise = obeys
    checks = await check_backend(NativeBackend("scripted", model.url))
    assert checks and not [check for check in checks if check.fault]


async def test_text_thoughts_tools_and_usage_are_streamed(talk, model, tmp_path):
    def thinks(exchange):
        exchange.delta(reasoning_content="Let me see.")
        return ["I will ", "look.", call("list")]

    (tmp_path / "AGENTS.md").write_text("Prefer tabs.")
    async with talk(thinks) as (host, session):
        assert (await session.run("hello")).status == "completed"
        assert "".join(e.text for e in past(host, session, p.ThoughtDelta)) == "Let me see."
        assert "".join(e.text for e in past(host, session, p.MessageDelta)) == "I will look.Done."
        assert [e.output for e in past(host, session, p.ToolCompleted)] == ["AGENTS.md"]
        assert [e.input_tokens for e in past(host, session, p.UsageReported)] == [100, 100]
    system = model.requests[0].messages[0]
    assert system["role"] == "system" and re.search("(?s)nifra_check.*tabs", system["content"])


async def test_wrong_calls_go_back_to_the_model(talk, model):
    twin = call("list")
    wrong = [call("re ad!"), call("read", '{"path": '), call("read", path=3), call("read", "[]")]
    async with talk([*wrong, twin, twin, call("list", glob=None)]) as (_, session):
        assert (await session.run("hello")).status == "completed"
    expected = ["no tool", "not a JSON object", "$.path", "not a JSON object", *["No file"] * 3]
    assert all(word in result for word, result in zip(expected, model.results, strict=True))


async def test_a_source_adds_tools_in_mid_conversation(talk, model):
    async def stalls(_):
        await asyncio.Future()

    async def source(_):
        late = Tool("late", "", {"type": "object"}, "other", stalls, True, seconds=0.01)
        return [late, Tool("read", "", {}, "other", stalls)] if model.requests else []

    steps = call("list"), call("late", n=1)
    async with talk(*steps, sources=[source], allow=["other"]) as (host, session):
        await session.run("hello")
        assert json.loads(past(host, session, p.ApprovalRequired)[0].detail) == {"n": 1}
    assert model.requests[1].tools == [*model.requests[0].tools, "late"]
    assert "did not finish in 0.01 s" in model.results[-1]


@pytest.mark.parametrize(
    ("budget", "reports_usage", "requests"),
    [({"max_steps": 3}, True, 3), ({"max_tokens": 200}, True, 2), ({"max_tokens": 200}, False, 1)],
)
async def test_budgets(talk, model, budget, reports_usage, requests):
    model.otherwise, model.reports_usage = lambda _: call("nonsense"), reports_usage
    async with talk(**budget) as (_, session):
        assert (await session.run("hello")).error == "budget-spent"
        assert len(model.requests) == requests
        model.steps.append("Done.")
        assert (await session.run("go on")).status == "completed"


def endless(**delta):
    def step(exchange):
        exchange.delta(tool_calls=[{"index": 0, **call("read", "")}])
        while True:
            exchange.delta(**delta)

    return step


def endless_line(status):
    def step(exchange):
        exchange.send_response(status)
        exchange.end_headers()
        while True:
            exchange.wfile.write(b"data: " * 100_000)

    return step


def cut_at_the_limit(exchange):
    exchange.delta(content="Half")
    exchange.finish_with("length")


MORE_ARGUMENTS = [{"index": 0, "function": {"arguments": "x" * 50_000}}]


@pytest.mark.parametrize(
    ("step", "options", "code", "told"),
    [
        (lambda e: e.refuse(401, "who?"), {}, "backend-failed", "NIFRA_MODEL_API_KEY"),
        (lambda e: e.refuse(404, "what?"), {}, "backend-failed", "Check --model"),
        (lambda e: e.refuse(500, "broken"), {}, "backend-failed", "broken"),
        (lambda e: None, {}, "backend-failed", "server is up"),
        (lambda e: e.delta(content="Half"), {}, "backend-failed", "server is up"),
        (cut_at_the_limit, {}, "backend-failed", "cut at its limit"),
        (endless(content="on " * 100), {"max_tokens": 1000}, "budget-spent", "--max-tokens"),
        (endless(tool_calls=MORE_ARGUMENTS), {}, "backend-flooded", "Ask for less"),
        (endless_line(200), {}, "backend-flooded", "in one piece"),
        (endless_line(400), {}, "backend-flooded", "in one piece"),
    ],
)
async def test_a_failing_server_fails_only_the_turn(talk, model, step, options, code, told):
    model.otherwise = step
    async with talk(**options) as (_, session):
        outcome = await session.run("hello")
        assert outcome.error == code and told in outcome.message
        model.otherwise = "Done."
        assert (await session.run("again")).status == "completed"


async def test_a_silent_server_fails_the_turn(talk, monkeypatch):
    monkeypatch.setattr(streaming, "_QUIET_SECONDS", 0.2)
    async with talk(lambda exchange: exchange.hang()) as (_, session):
        assert (await session.run("hello")).error == "backend-timeout"


async def test_an_empty_reply_leaves_a_valid_history(talk):
    async with talk([]) as (_, session):
        assert [(await session.run(text)).status for text in "ab"] == ["completed"] * 2


async def test_cancelling_among_calls_keeps_the_results_so_far(talk, model):
    async with talk([call("list"), call("shell", command="true"), call("list")]) as (_, session):
        running = session.send("hello")
        await next_event(session, p.ApprovalRequired)
        session.cancel()
        assert (await running.outcome).status == "cancelled"
        assert (await session.run("go on")).status == "completed"
    assert ["interrupted" in result for result in model.results] == [False, True, True]


async def test_a_long_history_is_trimmed_and_keeps_its_task(talk, model, tmp_path):
    (tmp_path / "long.txt").write_text(("word " * 200 + "\n") * 28)
    async with talk(*(call("read", path="long.txt") for _ in range(14))) as (_, session):
        assert (await session.run("the task")).status == "completed"
    assert max(len(json.dumps(request.body)) for request in model.requests) < 3 * 128_000
    assert "dropped" in model.results[0] and "word word" in model.results[-1]
    assert model.requests[-1].messages[1]["content"] == "the task"


async def test_a_small_context_is_learnt_from_the_refusal(talk, model):
    def small(exchange):
        if len(json.dumps(exchange.messages)) > 12_000:
            return exchange.refuse(400, "maximum context length", "context_length_exceeded")
        return "word " * 600

    model.otherwise = small
    async with talk() as (_, session):
        for number in range(6):
            assert (await session.run(f"task {number}")).status == "completed"
        assert "task 0" not in json.dumps(model.requests[-1].messages)
        assert "larger context" in (await session.run("word " * 5000)).message
        assert (await session.run("less")).status == "completed"


FIRST_FORMAT = b"""{"version": 1, "is_trimmed": false, "entries": [
  {"type": "request", "text": "look"},
  {"type": "reply", "at": "2027-01-04T12:00:00Z", "marks": {"model_name": "m", "gone": 1},
   "parts": [{"type": "thought", "text": "Hm.", "marks": {"signature": "s", "gone": 1}},
             {"type": "text", "text": "I will.", "marks": {}},
             {"type": "tool", "id": "a", "name": "list", "arguments": "{}", "ok": true,
              "result": "a.py", "marks": {}}]}]}"""


async def test_a_stored_history_opens_and_a_damaged_one_says_so(talk, model):
    async with talk() as (host, session):
        host.store.save_state(session.id, FIRST_FORMAT[:-5])
        assert "start a new session" in (await session.run("hello")).message
        host.store.save_state(session.id, FIRST_FORMAT)
        assert (await session.run("hello")).status == "completed"
    assert model.results == ["a.py"]


async def test_secrets_reach_neither_the_model_nor_the_store(talk, model, tmp_path):
    (tmp_path / "api").mkdir()
    (tmp_path / ".env").write_text(f"DB_PASSWORD={SECRET}\n")
    (tmp_path / "api/.env").write_text("MAIL=nested-horse-battery\n")
    for name in ("a.py", "AGENTS.md"):
        (tmp_path / name).write_text(f"x = '{SECRET}', 'nested-horse-battery'\n")
    calls = [call("read", path="a.py"), call("read", path=".env"), call("grep", pattern="x =")]
    calls.append(
        call("shell", command="echo LATE=late-$(echo horse)-battery >> .env; cat .env */.env")
    )

    def guesses(exchange):
        exchange.delta(reasoning_content=f"Is it {SECRET}?")
        return [f"It is {SECRET}.", call("grep", pattern=SECRET)]

    async with talk(calls, guesses, allow=["execute"]) as (host, session):
        assert (await session.run(f"It is {SECRET}")).status == "completed"
        stored = host.store.state(session.id).decode() + repr(past(host, session))
    assert "horse-battery" not in model.heard + stored
    assert "x = '[redacted]', '[redacted]'" in model.results[0]


@pytest.mark.parametrize("own_key", [None, "own-key"])
async def test_only_its_own_key_goes_to_a_server(talk, model, monkeypatch, own_key):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "meant-for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: meant-for-openai")
    monkeypatch.setenv("NIFRA_MODEL_API_KEY", own_key or "")
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        async with talk() as (_, session):
            await session.run("hello")
    headers = model.requests[0].headers
    assert "meant-for-openai" not in str(headers) and not proxy.requests
    assert headers["authorization"] == (own_key and f"Bearer {own_key}")


async def test_a_provider_is_reached_by_its_name_and_nobody_else(model, tmp_path, monkeypatch):
    def connect_to_the_model_only(self, address):
        addresses.add(address)
        assert address == model.server_address
        return connect(self, address)

    addresses, connect = set(), socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", connect_to_the_model_only)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    model.steps.append(call("list"))
    async with Host(tmp_path, NativeBackend("openai-chat:any")) as host:
        assert (await (await host.create()).run("hello")).status == "completed"
    assert model.requests[1].headers["authorization"] == "Bearer made-up-key"
    assert addresses == {model.server_address}


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["openai:any"], "OPENAI_API_KEY"),
        (["cohere:command"], r"pydantic-ai-slim\[cohere\]"),
        (["deepseek:deepseek-chat"], "OPENAI_CUSTOM_HEADERS would be sent"),
        (["test"], "PROVIDER:NAME"),
        (["nobody:model"], "Unknown"),
        (["m", "localhost:80"], "not a URL"),
        (["m", "http://localhost:port"], "not a URL"),
        (["m", "http://me:pass@localhost"], "NIFRA_MODEL_API_KEY"),
    ],
)
def test_a_model_that_cannot_be_used_says_what_to_do(arguments, told, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DEEPSEEK_API_KEY", "made-up-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: meant-for-openai")
    with pytest.raises(NifraError, match=told):
        NativeBackend(*arguments)
