"""Each layer refuses with the other two left out."""

import pytest

from nifra.analyzers.sql.guard import Objection, guarded
from nifra.database.postgres.nodes import NotUnderstood
from nifra.database.postgres.tree import reads_in_log
from nifra.database.refusals import Code, Refused

from .desk import postgres_desk, sqlite_desk, statements

WRITES = [
    "DELETE FROM tags",
    "UPDATE teams SET name = 'x' RETURNING id",
    "WITH a AS (SELECT 1) INSERT INTO tags VALUES (9, 'x')",
    "CREATE TABLE x AS SELECT 1",
    "CREATE TEMP TABLE x AS SELECT 1",
    "DROP VIEW workload",
    "SELECT 1; DELETE FROM tags",
    "COMMIT; DELETE FROM tags",
]
OWN_WRITES = {
    "sqlite": [
        "VACUUM",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS o",
        "PRAGMA user_version = 9",
    ],
    "postgres": [
        "WITH a AS (DELETE FROM tags RETURNING 1) SELECT * FROM a",
        "SELECT 1 AS a INTO x",
        "SELECT id FROM teams FOR UPDATE",
        "SET transaction_read_only = off",
    ],
}
OUTSIDE = {
    "sqlite": ["SELECT load_extension('x')", "SELECT \"FTS3_tokenizer\"('simple')"],
    "postgres": [
        "SELECT nextval('ticket_numbers')",
        "SELECT (1::bigint).pg_advisory_lock",
        "SELECT set_config('a.b', 'c', true)",
        "SELECT pg_read_file('no_such_file')",
    ],
}


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_guard_alone(engine):
    kinds = {"write": WRITES + OWN_WRITES[engine], "function": OUTSIDE[engine]}
    for kind, texts in kinds.items():
        for sql in texts:
            with pytest.raises(Objection) as raised:
                guarded(sql, engine)
            assert raised.value.kind == kind, sql


def refusal_by_account(desk, sql):
    with desk.connected() as database, pytest.raises(Refused) as raised:
        database.check(sql)
    return raised.value.refusal.code


def test_the_engines_account_alone(desk):
    for sql in WRITES + OWN_WRITES[desk.engine]:
        assert refusal_by_account(desk, sql) == Code.WRITE_REFUSED, sql
    for sql in OUTSIDE[desk.engine]:
        assert refusal_by_account(desk, sql) == Code.FUNCTION_REFUSED, sql


def test_the_engines_account_alone_refuses_all_that_the_guard_does(desk):
    for sql, right in statements(desk.engine):
        if right in (["WRITE_REFUSED"], ["FUNCTION_REFUSED"]):
            assert refusal_by_account(desk, sql), sql


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_the_read_only_engine_alone(engine, project, request, monkeypatch):
    monkeypatch.chdir(project.root)
    texts, modes = WRITES + OWN_WRITES[engine], ["rows"]
    if engine == "sqlite":
        desk = sqlite_desk(project.root)
    else:
        desk = postgres_desk(project.root, request.getfixturevalue("server"))
        desk.declare("", role="owner")  # who has every privilege
        texts += ["SELECT nextval('ticket_numbers')", "SELECT purge()"]
        modes.append("analyze")
    before = desk.contents()
    for sql in texts:
        for mode in modes:
            with desk.connected("schema") as database, pytest.raises(Refused):
                list(database.run(sql, mode)[1])
    assert desk.contents() == before


def test_sqlite_stays_read_only_without_query_only(sqlite):
    with sqlite.connected() as database:
        database.run("PRAGMA query_only = OFF", "rows")
        with pytest.raises(Refused, match="readonly"):
            database.run("DELETE FROM tags", "rows")


def test_a_plan_runs_no_function_before_the_check(postgres):
    with postgres.connected() as database:
        plan = database.run("SELECT 1 FROM teams WHERE name = peek_opaque()", "explain")[1]
        assert "CANARY" in str(plan)  # what planning alone would show
    found = postgres.query("SELECT 1 FROM teams WHERE name = peek_opaque()", "--explain")
    assert found["refusal"]["code"] == Code.FUNCTION_REFUSED
    assert "CANARY" not in str(found)


QUERY = "({QUERY :commandType 1 :hasForUpdate false :rtable %s})"


@pytest.mark.parametrize(
    "tree",
    [
        "",
        "({PLANNEDSTMT :commandType 1 })",
        "({QUERY :commandType 1 :hasForUpdate false})",
        (QUERY % "<>")[:-2],
        QUERY % "({NEWTHING :relid 5})",
        QUERY % "({RANGETBLENTRY :rtekind 12})",
        QUERY % "({RANGETBLENTRY :rtekind 0 :relid 5 :inh true})",
        QUERY % "({RANGETBLENTRY :rtekind 0 :relid 5 :inh true :perminfoindex 1})",
        QUERY % "({RANGETBLENTRY :rtekind 0 :relid 5 :inh true :selectedCols 3})",
    ],
)
def test_a_tree_that_is_not_understood_is_no_pass(tree):
    assert reads_in_log(QUERY % "<>").is_query
    with pytest.raises(NotUnderstood):
        reads_in_log(tree)


def test_a_missing_tree_is_no_pass(postgres, monkeypatch):
    monkeypatch.setattr("nifra.database.postgres.session._SHOW_TREE", "SELECT 1")
    assert postgres.ask("SELECT 1")["refusal"]["code"] == Code.DRIVER


def test_a_name_cannot_forge_the_tree(postgres):
    for length in range(30, 64):
        for sign in "}{)":
            found = postgres.ask(
                f'SELECT tax_id FROM agents AS "{"a" * (length % 2)}{sign * length}"'
            )
            assert not found["ok"]
