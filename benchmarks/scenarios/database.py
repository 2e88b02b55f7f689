"""`nifra db query` beside a script that only runs the query, and the guard's share of a call."""

import json
import runpy
import sqlite3
import sys
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlglot
from harness.bench import Bench
from harness.cases import Case, Target, expect, require

from nifra.analyzers.sql.guard import guarded

TESTS = Path(__file__).parents[2] / "tests"
QUERY = "SELECT * FROM events"
ROWS = 10_000_000
TABLES = {
    "sqlite": f"""CREATE TABLE events AS WITH n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n
        LIMIT {ROWS}) SELECT id, 'click' AS kind FROM n""",
    "postgres": f"""CREATE UNLOGGED TABLE events AS SELECT generate_series(1, {ROWS}) AS id,
        'click' AS kind""",
}
CURSORS = {
    "sqlite": "import sqlite3; cursor = sqlite3.connect('dev.db').cursor()",
    "postgres": "import psycopg; cursor = psycopg.connect(sys.argv[1]).cursor('page')",
}
BARE = """
import sys, click, dotenv, msgspec, xxhash, sqlglot.dialects.{engine}
{cursor}
print(msgspec.json.encode({{"rows": cursor.execute({query!r}).fetchmany(100)}}).decode())
"""


def cases(bench: Bench) -> list[Case]:
    lite, postgres = bench.empty_folder(), bench.empty_folder()
    with closing(sqlite3.connect(lite / "dev.db")) as connection:
        connection.executescript(TABLES["sqlite"])
    (lite / "nifra.toml").write_text('[dev-database]\nkind = "sqlite"\nfile = "dev.db"\n')

    running_server = runpy.run_path(str(TESTS / "support" / "postgres.py"))["running_server"]
    server = bench.enter_context(running_server())
    url = server.url(server.create(TABLES["postgres"]))
    (postgres / "nifra.toml").write_text('[dev-database]\nkind = "postgres"\nurl-env = "DEV_URL"\n')
    (postgres / ".env").write_text(f"DEV_URL={url}\n")
    return [
        *call_cases(bench, "sqlite", lite, ""),
        *call_cases(bench, "postgres", postgres, url),
        *guard_cases(),
    ]


def call_cases(bench: Bench, engine: str, folder: Path, url: str) -> list[Case]:
    def verify(done) -> None:
        rows = json.loads(done.stdout or "{}").get("rows", [])
        require(len(rows) == 100 and rows[0][1] == "click", "print the first page", done)

    script = BARE.format(engine=engine, cursor=CURSORS[engine], query=QUERY)
    peer = f"bare {engine} script"
    return [
        Case(peer, [sys.executable, "-c", script, url], folder, verify, is_peer=True),
        Case(
            f"nifra db query, first page of 10 million {engine} rows",
            [bench.nifra, "db", "query", "--json", QUERY],
            folder,
            verify,
            target=Target(peer, 1.5),
        ),
    ]


def guard_cases() -> list[Case]:
    """On the test statement that costs the guard the median time. The aim is under 5 ms."""
    text = (TESTS / "database" / "cases" / "both.txt").read_text(encoding="utf-8")
    ordinary = [line.replace("⏎", "\n") for line in text.split("\n== ")[1].splitlines()[1:]]
    ordinary.sort(key=lambda s: min(timeit.repeat(partial(guarded, s, "postgres"), number=1)))
    sql = ordinary[len(ordinary) // 2]
    return [
        Case(
            "sqlglot.parse, median statement",
            partial(sqlglot.parse, sql, "postgres"),
            verify=lambda trees: expect(trees, "hold a tree", trees),
            is_peer=True,
        ),
        Case(
            "the guard, median statement",
            partial(guarded, sql, "postgres"),
            verify=lambda passed: expect(len(passed) == len(sql), "be the statement", passed),
        ),
    ]
