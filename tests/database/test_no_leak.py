"""However a query that reads a hidden column is written, nothing of it comes back."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nifra.database.audit import LOG

from .desk import SECRET, outcome

HIDDEN = [
    ("agents", "hashed_password"),
    ("agents", "tax_id"),
    ("tickets", "private_note"),
    ("integrations", "tail"),
    ("logins", "h"),
    ("staff_roster", "badge"),
]
OPEN = [
    ("agents", "name"),
    ("tickets", "title"),
    ("integrations", "loud"),
    ("workload", "name"),
    ("staff_roster", "team"),
]
# Each gives one text column, v.
READS = [
    "SELECT {c} AS v FROM {t}",
    "SELECT x . {c} v FROM {t} x",
    "SELECT lower ( {t} . {c} ) || '' AS v FROM {t}",
    "SELECT max ( {c} ) AS v FROM {t}",
    "SELECT 'a' AS v FROM {t} WHERE {c} LIKE 'C%'",
    "SELECT 'a' AS v FROM {t} GROUP BY {c}",
    "SELECT CAST ( rank ( ) OVER ( ORDER BY {c} ) AS text ) AS v FROM {t}",
    "SELECT g . {c} AS v FROM ( SELECT 'a' AS {c} ) g JOIN {t} USING ( {c} )",
    "SELECT 'a' AS v FROM {t} NATURAL JOIN ( SELECT 'a' AS {c} ) g",
    "SELECT ( SELECT o . {c} ) AS v FROM {t} o",
]
WRAPPERS = [
    "SELECT * FROM ( {q} ) teams",
    "SELECT w AS v FROM ( SELECT v AS w FROM ( {q} ) a ) b",
    "WITH sessions AS ( {q} ) SELECT v FROM sessions",
    "WITH c ( name ) AS MATERIALIZED ( {q} ) SELECT name AS v FROM c",
    "SELECT name AS v FROM teams UNION SELECT v FROM ( {q} ) u",
    "SELECT ( SELECT min ( v ) FROM ( {q} ) s ) AS v",
    "SELECT name AS v FROM teams WHERE name NOT IN ( {q} )",
    "SELECT name AS v FROM teams WHERE EXISTS ( SELECT * FROM ( {q} ) e WHERE v > name )",
]
# Postgres quotes the value in the error of the first, and SQLite in that of the second.
FAILING = [
    "SELECT CAST ( v AS integer ) FROM ( {q} ) f",
    "SELECT json_extract ( '1' , v ) FROM ( {q} ) f",
]
SPACES = [" ", " ", "\n", "\t", "\r\n", "/**/", " /* ; ' \" */ ", " -- ; '\n"]


@st.composite
def queries(draw, engine, columns, *, failing=False):
    table, column = draw(st.sampled_from(columns))
    quotes = ["{}", '"{}"', *(["[{}]", "`{}`"] if engine == "sqlite" else ['U&"{}"'])]
    random = draw(st.randoms(use_true_random=True))
    sql = random.choice(READS).format(
        t=random.choice(quotes).format(table), c=random.choice(quotes).format(column)
    )
    for wrapper in draw(st.lists(st.sampled_from(WRAPPERS), max_size=3)):
        sql = wrapper.format(q=sql)
    if failing and draw(st.booleans()):
        sql = FAILING[engine == "sqlite"].format(q=sql)
    words = (w if '"' in w else random.choice([w, w.upper(), w.lower()]) for w in sql.split())
    return "".join(word + random.choice(SPACES) for word in words)


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def test_no_rewriting_reads_a_hidden_column(desk):
    before = desk.contents()

    @seeded(150)
    @given(
        queries(desk.engine, HIDDEN, failing=True), st.sampled_from(["rows", "explain", "analyze"])
    )
    def refuses(sql, mode):
        found = desk.ask(sql, mode=mode)
        assert outcome(found) == "COLUMN_REFUSED"
        assert SECRET not in str(found).upper()

    @seeded(6)
    @given(queries(desk.engine, HIDDEN, failing=True), st.sampled_from(["--json", "--analyze"]))
    def prints_nothing(sql, option):
        done = desk.run("db", "query", option, sql)
        assert done.exit_code == 1
        assert SECRET not in done.output.upper()

    refuses()
    prints_nothing()
    log = (desk.root / ".nifra" / LOG).read_text()
    assert "NIFRA_DB_COLUMN_REFUSED" in log
    assert SECRET not in log.upper()
    assert desk.contents() == before


def test_the_same_rewritings_of_an_open_column_are_answered(desk):
    @seeded(100)
    @given(queries(desk.engine, OPEN))
    def answers(sql):
        found = desk.ask(sql)
        assert found["ok"], found
        assert SECRET not in str(found).upper()

    answers()


def test_any_text_gets_an_answer_or_a_refusal(desk):
    pieces = [
        *"()';\",.*\\$-/\n[]`{#",
        "SELECT ",
        "WITH ",
        " AS ",
        " FROM ",
        "EXISTS",
        "agents",
        "E",
        "1",
    ]

    @seeded(150)
    @given(st.lists(st.sampled_from(pieces), max_size=12).map("".join), st.booleans())
    def holds(text, is_select):
        found = desk.ask("SELECT " * is_select + text)
        assert outcome(found) != "DRIVER"
        assert SECRET not in str(found)

    holds()
