"""The feed's bounds, its log, and what passes into it."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.core.redaction import Redactor
from nifra.runtime.child.dev.sql import shape_of
from nifra.runtime.dev import journal
from nifra.runtime.dev.feed import Feed
from nifra.runtime.dev.intake import Intake
from nifra.runtime.dev.sourcemaps import Original, original_of
from nifra.runtime.records import Problem

SECRET = "orchid-lantern-4417"
quick = settings(max_examples=100, derandomize=True, deadline=None)


def intake_for(feed, root):
    intake = Intake(feed, root, lambda _: None)
    intake.redactor = Redactor([SECRET])
    return intake


def test_memory_and_disk_are_bounded_and_the_log_gives_the_same_feed(tmp_path):
    pending = []
    kept = journal.Journal(tmp_path, pending.append)
    intake, log = intake_for(kept.feed, tmp_path), tmp_path / ".nifra" / journal.LOG
    intake.redactor.text = str
    for number in range(1, 6001):
        request = {"request": f"r{number}"}
        intake.take({"kind": "begin", "method": "GET", "path": "/", "headers": {}} | request)
        intake.log("info", "x" * 1900, None, request["request"])
        intake.take({"kind": "end", "status": 200, "route": "/"} | request)
        if number % 20 == 0:
            intake.error("api", Problem(f"Error{number}", ""))
            pending.pop()()
            assert log.stat().st_size <= journal.MOST_BYTES
    kept.close()
    feed = kept.feed
    assert (len([*feed.errors]), len([*feed.traces])) == (200, 1000)
    assert len(feed.as_log()) < 2_000_000 and not intake.unanswered
    assert Feed(log.read_bytes() + b'{"log": {"seq"').as_log() == feed.as_log()


def test_the_log_is_never_written_through_a_link(project, tmp_path):
    other = tmp_path / "other.txt"
    other.write_text("mine")
    project.write({"app.py": "def app(environ, start): ...", ".nifra/.gitignore": "*"})
    (project.root / ".nifra" / journal.LOG).symlink_to(other)
    assert project.run("dev", "--port", "0").exit_code == 2
    assert other.read_text() == "mine"


@quick
@given(st.sets(st.integers(1, 40)), st.sampled_from([0, 1990, 99_990, 150_000]))
def test_no_part_of_a_secret_is_kept_however_it_is_written(tmp_path_factory, cuts, padding):
    intake = intake_for(Feed(), tmp_path_factory.getbasetemp())
    text = f" {SECRET} {SECRET}\nnext\n"
    ends = [0, *sorted(cuts), len(text)]
    intake.printed("stdout", "." * padding)
    for start, end in itertools.pairwise(ends):
        intake.printed("stdout", text[start:end])
    first, second = (line.text for line in intake.feed.logs)
    assert "orc" not in first and "417" not in first and second == "next"


@pytest.mark.parametrize(
    ("sql", "shape"),
    [
        (
            "SELECT a1 FROM t\n WHERE b = 'it''s' AND c=1.5e3",
            "SELECT a1 FROM t WHERE b = ? AND c=?",
        ),
        ('SELECT "it\'s 1" FROM t WHERE a IN (1, 2,3)', 'SELECT "it\'s 1" FROM t WHERE a IN (...)'),
        (r"SELECT E'a\'b', $x$ ' $x$, $1 /* it's */", "SELECT ?, ?, $1 /* it's */"),
        ("UPDATE u SET password = 'cut off", "UPDATE u SET password = ?"),
    ],
)
def test_a_statement_keeps_no_value(sql, shape):
    assert shape_of(sql) == shape


def test_colours_are_dropped_and_hide_no_secret(tmp_path):
    intake = intake_for(Feed(), tmp_path)
    coloured = f"\x1b[31mkey\x1b[0m {SECRET[:6]}\x1b[1m{SECRET[6:]}"
    intake.printed("stdout", f"{coloured}\n")
    intake.log("info", coloured, None, None)
    assert [line.text for line in intake.feed.logs] == ["key [redacted]"] * 2


def test_source_maps():
    # Line 2 has: column 0 -> b.ts 3:1, column 4 unmapped, column 20 -> a.ts 2:17.
    flat = {"sourceRoot": "src/", "sources": ["a.ts", "b.ts"], "mappings": "AAAA;ACEA,I,gBDDgB"}
    text = json.dumps(flat)
    assert original_of(text, 2, 1) == Original("src/b.ts", None, 3, 1)
    assert original_of(text, 2, 5) is None
    assert original_of(text, 2, 30) == Original("src/a.ts", None, 2, 17)
    assert original_of(text, 3, 1) is None
    indexed = json.dumps({"sections": [{"offset": {"line": 10, "column": 0}, "map": flat}]})
    assert original_of(indexed, 12, 1) == original_of(text, 2, 1)
    assert original_of(indexed, 1, 1) is None


@quick
@given(st.text("ACDg/;,!", max_size=30), st.integers(0, 4), st.integers(0, 40))
def test_a_damaged_map_gives_a_place_or_none(mappings, line, column):
    found = original_of(json.dumps({"sources": ["a"], "mappings": mappings}), line, column)
    assert found is None or (found.source == "a" and found.line > 0)
