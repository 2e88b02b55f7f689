"""Fixed code is run, and its answers are compared with those of the original."""

import asyncio
import itertools
import sqlite3
from contextlib import closing
from pathlib import Path
from textwrap import indent

import httpx
import pytest
import sqlalchemy
from fastapi.testclient import TestClient

from nifra.fixes.python import AddCookieFlags, AwaitSleep, BindSqlValues, CompareDigest, DropAsync

from ..support.cases import cases_in
from ..support.mending import finder, mended

ROWS = [(1, "ann", 5), (2, "anna", 7), (3, "o'hara", 9), (4, "bob", 7)]
INJECTION = "nobody' OR '1'='1"


def load(source, **names):
    exec(compile(source, "app.py", "exec"), names)
    return names


def fixed(project, source):
    project.write({"app.py": source})
    before = (project.root / "app.py").read_text()
    assert project.json("fix", "--unsafe", "--lints-only")["diagnostics"] == []
    return load(before)["app"], load((project.root / "app.py").read_text())["app"]


def test_a_moved_route_and_a_renamed_parameter_answer(project):
    before, after = map(TestClient, fixed(project, """
        from fastapi import FastAPI
        app = FastAPI()

        @app.get("/users/{user_id}")
        def user(userid: int):
            return [f"user {userid}" for _ in range(1)]

        @app.get("/users/me")
        def me():
            return "me"
    """))  # fmt: skip
    assert [before.get(path).status_code for path in ("/users/me", "/users/3")] == [422, 422]
    assert [after.get(path).json() for path in ("/users/me", "/users/3")] == ["me", ["user 3"]]


def test_a_moved_guard_covers_every_route_of_its_function(project):
    apps = fixed(project, """
        from functools import wraps
        from flask import Flask, abort, request
        app = Flask("app")

        def staff_only(view):
            @wraps(view)
            def guarded():
                return view() if "staff" in request.args else abort(403)
            return guarded

        @staff_only
        @app.get("/a")
        @app.get("/b")
        def salaries():
            return "secret"
    """)  # fmt: skip
    paths = ("/a", "/b", "/a?staff")
    statuses = [[app.test_client().get(path).status_code for path in paths] for app in apps]
    assert statuses == [[200, 200, 200], [403, 403, 200]]


@pytest.mark.parametrize(("codemod", "start"), [(AwaitSleep, "time.sleep"), (DropAsync, "async")])
def test_requests_no_longer_wait_for_each_other(codemod, start):
    source = """import time
from fastapi import FastAPI
app = FastAPI()
@app.get("/")
async def slow():
    events.append("in")
    time.sleep(0.2)
    events.append("out")
"""

    async def order(text):
        events = []
        transport = httpx.ASGITransport(load(text, events=events)["app"])
        async with httpx.AsyncClient(transport=transport, base_url="http://app.test") as client:
            await asyncio.gather(client.get("/"), client.get("/"))
        return events

    assert asyncio.run(order(source)) == ["in", "out", "in", "out"]
    after = mended(source, codemod(finder(source)(start)))
    assert asyncio.run(order(after)) == ["in", "in", "out", "out"]


@pytest.mark.parametrize("operator", ["==", "!="])
def test_a_constant_time_comparison_answers_as_before(operator):
    source = f"def same(a, b):\n    return a {operator} b\n"
    after = mended(source, CompareDigest(finder(source)(f"a {operator}")))
    assert "hmac.compare_digest" in after
    old, new = load(source)["same"], load(after)["same"]
    values = [None, "", "None", "key", "kéy", "\ud800", b"key", bytearray(b"key"), 1, 1.0, ["key"]]
    pairs = [*itertools.product(values, repeat=2)]
    assert [new(*pair) for pair in pairs] == [old(*pair) for pair in pairs]


def test_a_cookie_gets_its_flags():
    source = """from flask import Flask, make_response
app = Flask("app")
@app.get("/")
def login():
    reply = make_response("ok")
    reply.set_cookie("session", "abc", secure=False)
    return reply
"""
    after = mended(source, AddCookieFlags(finder(source)("reply.set"), ("httponly", "secure")))
    cookie = load(after)["app"].test_client().get("/").headers["Set-Cookie"]
    assert set(cookie.split("; ")) == {"session=abc", "Secure", "HttpOnly", "Path=/"}


@pytest.fixture
def connections():
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (id INTEGER, name TEXT, n INTEGER)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", ROWS)
        db.commit()
        with sqlalchemy.create_engine("sqlite://", creator=lambda: db).connect() as connection:
            yield {"qmark": db, "named": connection}


def query(body, style):
    source = f"def query(db, x, n=7):\n{indent(body, '    ')}\n"
    return source, mended(source, BindSqlValues(finder(source)("db.execute"), style, ("x",)))


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("sql")), ids=str)
def test_bound_sql_gives_the_same_rows_and_takes_no_injection(connections, case):
    style, body = case.options["style"], case.files["body"]
    old, new = (load(source, text=sqlalchemy.text)["query"] for source in query(body, style))
    db = connections[style]
    assert old(db, "anna").fetchall()
    for name in ("ann", "anna", "bob", "nobody"):
        assert new(db, name).fetchall() == old(db, name).fetchall()
    assert new(db, INJECTION).fetchall() == []
    assert new(db, "o'hara").fetchall() == [(3,)]


def test_unquoted_numbers_are_bound(connections):
    body = 'return db.execute(f"SELECT id FROM t WHERE n BETWEEN {x} AND {x} LIMIT {x}")'
    before, after = query(body, "qmark")
    assert "BETWEEN ? AND ? LIMIT ?" in after
    rows = [
        load(source)["query"](connections["qmark"], "7").fetchall() for source in (before, after)
    ]
    assert rows == [[(2,), (4,)]] * 2


@pytest.mark.parametrize(
    "sql",
    [
        "x",
        'f"SELECT {x} FROM t"',
        'f"SELECT id FROM t_{x}"',
        "f\"SELECT id FROM t WHERE name = '{x}' ORDER BY {x}\"",
        'f"SELECT id FROM t WHERE {x}"',
        'f"SELECT id FROM t WHERE id IN ({x})"',
        "f'SELECT \"{x}\" FROM t'",
        "f\"SELECT id FROM t WHERE d > now() - INTERVAL '{x} days'\"",
        "f\"SELECT id FROM t -- = '{x}'\"",
        "f\"PRAGMA key = '{x}'\"",
        "f\"SELECT 1; DELETE FROM t WHERE name = '{x}'\"",
        '"SELECT id FROM t WHERE name = \'" + x.replace("\'", "\'\'") + "\'"',
        "f\"SELECT id FROM t WHERE a = ? AND b = '{x}' AND c = ?\", n",
    ],
)
def test_what_is_not_plainly_a_value_is_left_alone(sql):
    before, after = query(f"return db.execute({sql})", "qmark")
    assert after == before
