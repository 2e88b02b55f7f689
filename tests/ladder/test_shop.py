"""The example holds L4, and each mistake in it is caught at its own rung."""

import json
import runpy

import pytest

from ..checkout import ROOT, SCRIPTS, copy_shop, run

MISTAKES = runpy.run_path(str(ROOT / "examples" / "mistakes.py"))["MISTAKES"]


def levels(shop, status):
    done = run(SCRIPTS / "nifra", "levels", "--min", "4", "--json", cwd=shop, status=status)
    return json.loads(done.stdout)


def test_it_holds_the_top_rung_and_checking_rewrites_nothing(tmp_path):
    shop = copy_shop(tmp_path)
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in shop.glob("*.json")}
    report = levels(shop, 0)
    assert (report["achieved"], [rung["ok"] for rung in report["levels"]]) == (4, [True] * 5)
    assert len(before) == 2
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in before}


@pytest.mark.parametrize("mistake", MISTAKES, ids=lambda mistake: mistake.what)
def test_a_mistake_is_caught_at_its_rung(tmp_path, mistake):
    shop = copy_shop(tmp_path)
    mistake.make(shop)
    report = levels(shop, 1)
    assert report["achieved"] == mistake.level - 1
    assert mistake.says in "\n".join(report["levels"][mistake.level]["reasons"])
    assert not any(rung["ok"] for rung in report["levels"][mistake.level :])
