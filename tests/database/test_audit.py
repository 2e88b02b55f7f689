from concurrent.futures import ThreadPoolExecutor

import pytest

from nifra.database import audit

from .desk import sqlite_desk


@pytest.fixture
def desk(project):
    return sqlite_desk(project.root)


def test_calls_are_recorded_without_rows_or_secrets(desk):
    desk.write({".env": "SERVICE_TOKEN=very-private-value"})
    desk.query("SELECT email FROM agents WHERE name <> 'very-private-value'")
    desk.query("select email\nfrom agents where name <> 'Bo';")
    desk.query("SELECT id FROM agents WHERE tax_id IN ('078-05', 1120)")
    desk.query("SELECT id FROM agents WHERE tax_id = '078-05")
    desk.json("db", "schema", "teams")
    schema, _, refused, second, first = desk.json("db", "audit")["entries"]
    assert first["sql"] == "SELECT email FROM agents WHERE name <> '[redacted]'"
    assert (first["rowCount"], first["ok"], first["durationMs"] > 0) == (3, True, True)
    assert first["fingerprint"] == second["fingerprint"] != refused["fingerprint"]
    assert refused["sql"] == "SELECT id FROM agents WHERE tax_id IN (?, ?)"
    assert refused["code"] == "NIFRA_DB_COLUMN_REFUSED"
    assert (schema["tool"], schema["table"]) == ("schema", "teams")
    log = desk.root / ".nifra" / audit.LOG
    assert not any(text in log.read_text() for text in ("example.com", "very-private", "078-05"))
    assert log.stat().st_mode & 0o777 == 0o600
    newest, omitted = desk.run("db", "audit", "--limit", "1").stdout.splitlines()
    assert "schema" in newest
    assert omitted.startswith("4 not shown")


def test_a_guess_is_not_recorded_from_a_comment_or_double_quotes(desk):
    desk.query('SELECT a."id" FROM "agents" a /* 078 */ WHERE (tax_id = "078-05") -- or 078)')
    (entry,) = audit.entries(desk.root)
    assert " ".join(entry.sql.split()) == 'SELECT a."id" FROM "agents" a WHERE (tax_id = ?)'


def test_the_log_rotates_and_loses_nothing_to_writers_at_once(project):
    def record(number):
        audit.Log(project.root).append(audit.Entry("", "query", True, number, sql="x" * 4000))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record, range(400)))
    assert sorted(entry.duration_ms for entry in audit.entries(project.root)) == list(range(400))
    for number in range(400, 800):
        record(number)
    logs = [path.stat() for path in (project.root / ".nifra").glob("db-audit*")]
    assert [(s.st_size <= audit.ROTATES_AT, s.st_mode & 0o777) for s in logs] == [(True, 0o600)] * 2
    assert audit.entries(project.root)[0].duration_ms == 799


def test_a_log_that_is_a_link_is_not_followed(desk):
    desk.write({"notes.txt": "mine", ".nifra/.gitignore": "*"})
    (desk.root / ".nifra" / audit.LOG).symlink_to(desk.root / "notes.txt")
    assert desk.run("db", "query", "SELECT 1").exit_code == 2
    assert (desk.root / "notes.txt").read_text() == "mine"


def test_a_damaged_or_missing_log(project):
    assert project.run("db", "audit").stdout == "No calls.\n"
    project.write({f".nifra/{audit.LOG}": b'{"time": "\xff\n'})
    assert project.json("db", "audit") == {"entries": []}
