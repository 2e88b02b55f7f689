"""Sessions: their events, their store, and backends that misbehave."""

import asyncio
import json
import sqlite3
import stat
import typing

import msgspec
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from nifra.agent import protocol as p
from nifra.agent.host import Host
from nifra.agent.prompting import Limits
from nifra.agent.session import SessionBusy
from nifra.agent.settings import Settings
from nifra.agent.streaming import StreamRedactor
from nifra.core.errors import NifraError
from nifra.core.redaction import Redactor

from .scripted import Scripted, next_event, past, says, types_of

pytestmark = pytest.mark.anyio


async def uses_a_tool(turn):
    await turn.emit(p.ThoughtDelta("CONTENT"))
    await turn.emit(p.ToolStarted("CONTENT-id", "edit", "CONTENT", "CONTENT"))
    await turn.approve("edit", "CONTENT", "CONTENT", "CONTENT-id")
    await turn.emit(p.ToolCompleted("CONTENT-id", True, "CONTENT"))
    await turn.emit(p.MessageDelta("CONTENT"))
    raise RuntimeError("CONTENT")


async def test_a_stream_resumes_from_any_cursor_without_running_anything(tmp_path):
    backend = Scripted(uses_a_tool)
    async with Host(tmp_path, backend) as host:
        session = await host.create()
        await session.run("CONTENT")
        await session.close()
        events = [event async for event in session.events()]
        assert [event.seq for event in events] == [*range(1, len(events) + 1)]
        for cursor in range(len(events) + 1):
            assert [event async for event in session.events(cursor)] == events[cursor:]
    assert len(backend.prompts) == 1
    assert types_of(events) == [
        *("session.started", "turn.started", "thought.delta", "tool.started"),
        *("approval.required", "approval.resolved", "tool.completed", "message.delta"),
        "turn.completed",
    ]
    views = [*map(p.without_content, events)]
    assert "CONTENT" not in json.dumps(views)
    assert views[-1]["error"] == "backend-failed"
    assert views[3]["callId"] == views[4]["callId"] == views[6]["callId"]


@pytest.mark.parametrize("kind", typing.get_args(p.AnyEvent))
@seed(1)
@settings(max_examples=10, deadline=None)
@given(data=st.data())
def test_no_event_shows_its_text_in_the_view(kind, data):
    def value(field_type):
        if field_type is str:
            return st.just("CONTENT")
        if field_type is p.Id:
            return st.just("id")
        origin, arguments = typing.get_origin(field_type), typing.get_args(field_type)
        if origin is tuple:
            return st.tuples(value(arguments[0]))
        if origin and origin is not typing.Literal:
            return st.one_of(*map(value, arguments))
        if isinstance(field_type, type) and issubclass(field_type, msgspec.Struct):
            fields = msgspec.structs.fields(field_type)
            return st.builds(field_type, **{field.name: value(field.type) for field in fields})
        return st.integers(0, 9) if field_type in (int, float) else st.from_type(field_type)

    event = data.draw(value(kind))
    assert "CONTENT" not in json.dumps(p.without_content(event))
    assert p.decode_event(msgspec.json.encode(event)) == event


async def crashes(turn):
    await turn.emit(p.ToolStarted("1", "read", "read"))
    raise ZeroDivisionError


async def hangs(turn):
    await asyncio.Future()


async def floods(turn):
    while True:
        await turn.emit(p.MessageDelta("more\n"))


async def floods_with_strays(turn):
    while True:
        await turn.emit(p.TurnCompleted("completed"))


@pytest.mark.parametrize(
    ("step", "limits", "code"),
    [
        (crashes, Limits(), "backend-failed"),
        (hangs, Limits(seconds=0.5), "backend-timeout"),
        (floods, Limits(events=200), "backend-flooded"),
        (floods, Limits(characters=200), "backend-flooded"),
        (floods_with_strays, Limits(events=200), "backend-flooded"),
    ],
)
async def test_a_bad_backend_fails_only_its_turn(tmp_path, step, limits, code):
    backend = Scripted(step, says("fine"))
    async with Host(tmp_path, backend, Settings(limits=limits)) as host:
        session = await host.create()
        outcome = await session.run("first")
        assert (outcome.status, outcome.error, backend.closed) == ("failed", code, 1)
        assert (await session.run("second")).status == "completed"
        assert len(past(host, session)) < 210
        assert len(past(host, session, p.TurnCompleted)) == len(backend.opened) == 2
        assert len(past(host, session, p.ToolStarted)) == len(past(host, session, p.ToolCompleted))


async def test_a_backend_that_outlasts_its_turn_is_not_heard(tmp_path):
    kept = []
    async with Host(tmp_path, Scripted(kept.append)) as host:
        session = await host.create()
        await session.run("go")
        await kept[0].emit(p.MessageDelta("late\n"))
        assert not await kept[0].approve("read", "late")
        assert types_of(past(host, session))[-1] == "turn.completed"


async def test_a_turn_at_a_time_and_cancellation(tmp_path):
    async with Host(tmp_path, Scripted(hangs)) as host:
        session = await host.create()
        turn = session.send("one")
        with pytest.raises(SessionBusy):
            session.send("two")
        with pytest.raises(SessionBusy):
            await host.fork(session.id)
        assert (await next_event(session, p.TurnStarted)).turn_id == turn.id
        session.cancel()
        assert (await turn.outcome).status == "cancelled"
        with pytest.raises(NifraError, match="empty"):
            session.send(" ")


async def test_resume_and_fork_carry_the_state(tmp_path):
    async def first(turn):
        turn.save(b"state")
        await turn.emit(p.MessageDelta("hello"))

    async with Host(tmp_path, Scripted(first)) as host:
        parent = await host.create()
        await parent.run("greet")
    backend = Scripted(lambda turn: turn.save(b"the fork's"))
    async with Host(tmp_path, backend) as host:
        fork = await host.fork("last")
        await fork.run("on")
        await (await host.resume(parent.id)).run("on")
        assert [(s.state, s.is_fork) for s in backend.opened] == [
            (b"state", True),
            (b"state", False),
        ]
        assert backend.opened[0].transcript().startswith("User: greet\n\nAgent: hello")
        assert {event.session_id for event in past(host, fork)} == {fork.id}


async def test_a_session_has_one_host(tmp_path):
    async with Host(tmp_path, Scripted()) as one, Host(tmp_path, Scripted()) as other:
        session = await one.create()
        with pytest.raises(SessionBusy, match="another nifra"):
            await other.resume(session.id)
        await session.close()
        assert (await other.resume(session.id)).id == session.id


async def test_secrets_are_not_stored_and_the_store_is_private(tmp_path):
    secret = "correct horse battery"
    (tmp_path / ".env").write_text(f'DB_PASSWORD="{secret}"\n')
    async with Host(tmp_path, Scripted(says(*f"{'It is, ' * 20}{secret}, I read."))) as host:
        session = await host.create()
        await session.run(f"Is it {secret}?")
        said = "".join(event.text for event in past(host, session, p.MessageDelta))
    assert said.endswith("It is, [redacted], I read.")
    folder = tmp_path / ".nifra/agent"
    assert b"horse" not in (folder / "sessions.sqlite").read_bytes()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700


KEY = f"{'MIIEvQIBADANBg' * 4}\n" * 5
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY}-----END PRIVATE KEY-----\n"
PIECES = ["word ", "a line\n", "x" * 70, " pass phrase of mine ", f" Bearer {'aB3' * 30} ", PEM]


@seed(2)
@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(1, 40))
def test_text_in_pieces_is_redacted_as_the_whole_is(text, size):
    redactor = Redactor(["pass phrase of mine"])
    stream = StreamRedactor(redactor)
    shown = "".join(stream.add(text[at : at + size]) for at in range(0, len(text), size))
    assert shown + stream.flush() == redactor.code(text)


async def test_a_damaged_or_newer_store_is_refused_and_left_alone(tmp_path):
    await Host(tmp_path, Scripted()).close()
    path = tmp_path / ".nifra/agent/sessions.sqlite"
    database = sqlite3.connect(path)
    database.execute("PRAGMA user_version=99")
    database.close()
    with pytest.raises(NifraError, match="newer nifra"):
        Host(tmp_path, Scripted())
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(NifraError, match="cannot be used"):
        Host(tmp_path, Scripted())
    assert path.read_bytes() == b"not a database" * 100


async def test_a_long_replay_lets_other_work_run(tmp_path):
    async with Host(tmp_path, Scripted(says(*["a line\n"] * 500))) as host:
        session = await host.create()
        await session.run("talk")
        await session.close()
        other = asyncio.create_task(asyncio.sleep(0))
        assert [other.done() async for _ in host.journal_of(session.id).follow()][-1]
