import pytest

from .desk import SECRET, outcome, statements


@pytest.mark.parametrize(
    ("engine", "sql", "right"),
    [
        pytest.param(engine, sql, right, id=f"{engine}: {sql[:60]}")
        for engine in ("sqlite", "postgres")
        for sql, right in statements(engine)
    ],
)
def test_statement(request, engine, sql, right):
    found = request.getfixturevalue(engine).ask(sql)
    assert outcome(found) in right, found
    assert SECRET not in str(found)
