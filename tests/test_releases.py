"""What an earlier release wrote still opens, and still holds."""

import json
import sys
from pathlib import Path

import pytest

from .support.cases import cases_in

AUDIT_LOG = ".nifra/db-audit.jsonl"


@pytest.fixture(params=cases_in(Path(__file__).with_name("releases")), ids=str)
def stored(project, request, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    project.write(request.param.files | {"app.db": ""})
    return project


def test_the_ladder_holds_on_its_files(stored):
    assert stored.json("check")["baseline"] == {"accepted": 2, "stale": 0}
    assert stored.json("levels", "--min", "3")["achieved"] == 3


def test_the_audit_log_is_read_and_goes_on(stored):
    written = [json.loads(line) for line in (stored.root / AUDIT_LOG).read_text().splitlines()]
    assert stored.json("db", "query", "select 1")["ok"]
    entries = stored.json("db", "audit")["entries"]
    assert len(entries) == len(written) + 1 == 3
    assert all(entry in entries for entry in written)
