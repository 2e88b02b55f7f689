import pytest

from nifra.analyzers.sql.access import access_of

CYCLE = "WITH RECURSIVE t(a, b) AS (SELECT 1, 2) CYCLE a, b SET seen USING path"
CASES = {
    "reads": [
        "SELECT * FROM users WHERE id = %s AND name = %(name)s",
        "select 1 from t where a = :a and b = ? and c = $1 and d = {}",
        "-- DELETE\n(SELECT 'DROP TABLE t') UNION (VALUES (1));",
        "SELECT `update`, replace(a, 'b', 'c') FROM t",
        "SELECT id FROM jobs FOR UPDATE SKIP LOCKED",
        "WITH update(a) AS (SELECT 1), b AS NOT MATERIALIZED (TABLE t) SELECT a AS into FROM b",
        f"{CYCLE}, u AS (SELECT 1) SELECT * FROM t",
        "BEGIN; SET search_path = app; SELECT 1; COMMIT",
    ],
    "writes": [
        "INSERT INTO t VALUES (%s)",
        "/* SELECT */ update t set a = ?",
        "REPLACE INTO t VALUES (1)",
        "SELECT 1; DROP TABLE t",
        "WITH gone AS (DELETE FROM t RETURNING id) SELECT * FROM gone",
        "WITH old AS (SELECT 1) DELETE FROM t",
        f"{CYCLE} DELETE FROM t",
        "SELECT a INTO copy FROM t",
        "SELECT nextval('s')",
        "CALL p(); TRUNCATE t",
    ],
    "unknown": ["", ";", "hello", "CALL p()", "DO $$ $$", "PRAGMA x = 1", "SELECT 'a", "WITH a AS"],
}


@pytest.mark.parametrize(("sql", "access"), [(s, a) for a, texts in CASES.items() for s in texts])
def test_access(sql, access):
    assert access_of(sql) == access
