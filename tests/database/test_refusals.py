import re
import sys
from pathlib import Path

import pytest

from nifra.database.postgres.address import local_address
from nifra.database.refusals import Code, Refused

from .desk import Desk, outcome, postgres_desk, sqlite_desk

SMALL = "CREATE TABLE t (a integer); INSERT INTO t VALUES (1)"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture(params=["sqlite", "postgres"])
def small(request, project) -> Desk:
    if request.param == "sqlite":
        return sqlite_desk(project.root, SMALL)
    return postgres_desk(project.root, request.getfixturevalue("server"), SMALL)


def refusal(project, *arguments):
    found = project.json("db", *(arguments or ("query", "SELECT 1")))
    assert found["ok"] is False
    return found["refusal"]


def test_every_code_has_a_fix_and_a_section():
    page = (Path(__file__).parents[2] / "docs" / "database.md").read_text(encoding="utf-8")
    assert re.findall(r"^### (NIFRA_DB_\w+)$", page, re.M) == list(Code)
    assert len(Code) == 14
    for code in Code:
        found = Refused(code, "why").refusal
        assert found.fix
        assert found.docs == f"docs/database.md#{code.lower()}"


def test_database_url_is_never_read_on_its_own(project, postgres, monkeypatch):
    url = postgres.server.url(postgres.name)
    monkeypatch.setenv("DATABASE_URL", url)
    project.write({".env": f"DATABASE_URL={url}"})
    for command in (["query", "SELECT 1"], ["schema"], ["role"]):
        assert refusal(project, *command)["code"] == Code.NOT_DECLARED
    project.write({"nifra.toml": '[dev-database]\nkind = "postgres"'})
    assert refusal(project)["code"] == Code.CONFIG


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('kind = "sqlite"\nfile = "a.db"\nexclued = ["t"]', "Did you mean `exclude`?"),
        ('kind = "mysql"', "postgres, sqlite"),
        ('kind = "sqlite"', "needs `file`"),
        ('kind = "sqlite"\nfile = "a.db"\ntimeout-ms = 0', "timeout-ms"),
        ('kind = "sqlite"\nfile = "a\\u0000"', "NUL"),
        ('kind = "postgres"\nurl-env = "NOT_SET_ANYWHERE"', "is not set"),
        ('kind = "postgres"\nurl-env = "postgresql://a:hunter2@localhost/b"', "name of a variable"),
        ('kind = "postgres"\nurl-env = "BROKEN"', "libpq"),
    ],
)
def test_a_wrong_declaration(project, table, words):
    project.write(
        {"pyproject.toml": f"[tool.nifra.dev-database]\n{table}", ".env": "BROKEN=a hunter2"}
    )
    found = refusal(project)
    assert found["code"] == Code.CONFIG
    assert words in found["message"] + found["fix"]
    assert "hunter2" not in str(found)


def test_a_file_outside_the_project(project, tmp_path):
    sqlite_desk(tmp_path, SMALL)
    (project.root / "link.db").symlink_to(tmp_path / "dev.db")
    (project.root / "data").symlink_to(tmp_path)
    for file in ("link.db", "data/dev.db", "../dev.db", tmp_path / "dev.db"):
        project.write({"nifra.toml": f'[dev-database]\nkind = "sqlite"\nfile = "{file}"\n'})
        assert refusal(project)["code"] == Code.OUTSIDE_ROOT
    with (project.root / "nifra.toml").open("a") as config:
        config.write('allow-files = ["../dev.db"]')
    assert project.json("db", "query", "SELECT a FROM t")["rows"] == [[1]]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://db.example/a",
        "postgresql://localhost/a?host=db.example",
        "postgresql://localhost/a?hostaddr=192.0.2.1",
        "postgresql:///a?host=/tmp&hostaddr=192.0.2.1",
        "postgresql://localhost/a?%68ost=db.example",
        "postgresql://localhost,db.example/a",
        "postgresql://localhost@db.example/a",
        "postgresql://localhost.db.example/a",
        "postgresql://127.0.0.1.example/a",
        "postgresql://notlocalhost/a",
        "postgresql://[2001:db8::1]/a",
        "postgresql://[::ffff:192.0.2.1]/a",
        "postgresql+asyncpg://db.example/a",
        "postgresql:///a?service=live",
        "host=localhost host=db.example",
    ],
)
def test_a_host_that_is_not_local(url):
    with pytest.raises(Refused) as raised:
        local_address(url, ["other.example"])
    assert raised.value.refusal.code == Code.REMOTE_HOST


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("postgresql://", {}),
        ("postgres://LOCALHOST", {"host": "LOCALHOST"}),
        ("postgresql+psycopg://127.0.0.2", {"host": "127.0.0.2"}),
        ("postgresql://[::1]", {"host": "::1"}),
        ("postgresql://%2Frun%2Fpg", {"host": "/run/pg"}),
        ("postgresql://db.localhost", {"host": "db.localhost", "hostaddr": "127.0.0.1"}),
        ("postgresql://Other.example", {"host": "Other.example"}),
    ],
)
def test_a_local_or_allowed_host(url, address):
    assert local_address(url, ["other.example"]) == address


def test_libpqs_variables_cannot_redirect_a_call(postgres, monkeypatch):
    monkeypatch.setenv("PGSERVICE", "no_such_service")
    monkeypatch.setenv("PGPORT", "1")
    assert postgres.query("SELECT 1")["ok"]


@pytest.mark.parametrize(
    ("role", "grant"),
    [
        ("mighty", "ALTER ROLE mighty SUPERUSER"),
        ("heir", "GRANT owner TO heir"),
        ("filer", "GRANT pg_read_server_files TO filer"),
        ("runner", "GRANT pg_execute_server_program TO runner"),
        ("lister", "GRANT EXECUTE ON FUNCTION pg_ls_dir(text) TO lister"),
    ],
)
def test_a_role_with_power_over_the_server(project, server, role, grant):
    desk = postgres_desk(
        project.root, server, f"{SMALL}; CREATE ROLE {role} LOGIN NOINHERIT; {grant}"
    )
    desk.declare("", role)
    assert outcome(desk.ask("SELECT 1")) == "SUPERUSER"
    assert desk.ask(tool="schema")["tableCount"] == 1


FILE_TABLE = """
    CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE lines (line text) SERVER files OPTIONS (filename 'PG_VERSION')
"""
UNTRUSTED = """
    CREATE LANGUAGE plrisky HANDLER plpgsql_call_handler;
    CREATE FUNCTION risky() RETURNS integer LANGUAGE plrisky AS 'BEGIN RETURN 1; END'
"""
WRAPPER = (
    "CREATE EXTENSION postgres_fdw; GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO reader"
)


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("dblink", "CREATE EXTENSION dblink"),
        ("postgres_fdw", WRAPPER),
        ("file_fdw", FILE_TABLE),
        ("plrisky", UNTRUSTED),
    ],
)
def test_a_way_out_of_the_database(project, server, name, script):
    desk = postgres_desk(project.root, server, script)
    found = desk.ask("SELECT 1")
    assert outcome(found) == "EXTENSION"
    assert name in found["refusal"]["message"]
    desk.declare(f'allow-extensions = ["{name}"]')
    assert desk.ask("SELECT 1")["ok"]


def test_a_view_does_not_lend_a_foreign_table(project, server):
    view = "CREATE VIEW v AS TABLE lines; CREATE ROLE viewer LOGIN; GRANT SELECT ON v TO viewer"
    desk = postgres_desk(project.root, server, f"{FILE_TABLE}; {view}")
    desk.declare("", "viewer")
    assert [outcome(desk.ask(sql)) for sql in ("SELECT 1", "TABLE v")] == ["ok", "EXTENSION"]


def test_queries_can_be_turned_off(project):
    desk = sqlite_desk(project.root, SMALL, "query = false")
    assert refusal(desk)["code"] == Code.QUERY_OFF
    assert desk.json("db", "schema")["ok"]


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("DELETE FROM tags", Code.WRITE_REFUSED),
        ("SELECT load_extension('x')", Code.FUNCTION_REFUSED),
        ("SELECT * FROM sessions", Code.TABLE_EXCLUDED),
        ("SELECT * FROM agents", Code.COLUMN_REFUSED),
        ("SELECT nope", Code.QUERY_FAILED),
        ("SELECT ?", Code.QUERY_FAILED),
        ("SELECT '\udc80'", Code.QUERY_FAILED),
        ("SELECT 1\0; DROP TABLE tags", Code.QUERY_FAILED),
        pytest.param("SELECT " + "1" * 100_000, Code.QUERY_FAILED, id="long"),
        pytest.param("SELECT " + "(" * 10_000, Code.QUERY_FAILED, id="deep"),
    ],
)
def test_a_refused_statement_in_a_terminal(sqlite, sql, code):
    done = sqlite.run("db", "query", sql)
    assert done.exit_code == 1
    assert f"refused[{code}]" in done.stdout
    assert f"docs/database.md#{code.lower()}" in done.stdout


def test_a_runaway_query(small):
    small.declare("timeout-ms = 300")
    assert refusal(small, "query", ENDLESS)["code"] == Code.TIMEOUT


def test_a_call_that_the_engine_cannot_interrupt_is_killed(project):
    desk = sqlite_desk(project.root, SMALL, "timeout-ms = 100")
    one_step = "SELECT instr(printf('%.*c', 40000000, 'a'), printf('%.*c', 20000000, 'a') || 'b')"
    assert refusal(desk, "query", one_step)["code"] == Code.TIMEOUT


def test_a_locked_database(small):
    small.declare("timeout-ms = 2000")
    with small.as_owner() as writer:
        writer.execute("BEGIN; LOCK TABLE t" if small.server else "BEGIN EXCLUSIVE")
        found = small.ask("SELECT a FROM t")
    assert outcome(found) == "TIMEOUT"
    assert small.server or "locked" in found["refusal"]["message"]
    assert small.ask("SELECT a FROM t")["ok"]


def test_a_file_that_is_no_database(project):
    desk = Desk(project.root, "sqlite", "")
    assert refusal(desk)["code"] == Code.DRIVER
    assert not (project.root / "dev.db").exists()
    desk.write({"dev.db": "not a database, " * 20})
    assert "not a database" in refusal(desk)["message"]


def test_a_server_that_is_not_running(project, tmp_path):
    desk = Desk(project.root, "postgres", "")
    desk.write({".env": f"DEV_URL=postgresql://me:hunter2hunter@/a?host={tmp_path}"})
    found = refusal(desk)
    assert found["code"] == Code.DRIVER
    assert "hunter2" not in str(found)


def test_a_process_that_ends_unanswered(sqlite, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    found = refusal(sqlite)
    assert (found["code"], "status 1" in found["message"]) == (Code.DRIVER, True)
