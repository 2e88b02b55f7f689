"""`make demo` shows what it says it shows."""

import json
import runpy
import sys
from pathlib import Path
from typing import Any

import pytest

from .checkout import ROOT, SCRIPTS, copy_shop, run

SCRIPT = ROOT / "examples" / "demo.py"
DEMO = runpy.run_path(str(SCRIPT))


@pytest.mark.parametrize("mistake", DEMO["MISTAKES"], ids=lambda mistake: mistake.code)
def test_each_mistake_is_reported_by_itself(tmp_path: Path, mistake: Any) -> None:
    shop = copy_shop(tmp_path)
    DEMO["make_mistake"](shop, mistake)
    flags = [] if mistake.code == "NF-C001" else ["--lints-only"]

    done = run(SCRIPTS / "nifra", "check", "--strict", "--json", *flags, cwd=shop, status=1)

    found = [(each["code"], each["file"]) for each in json.loads(done.stdout)["diagnostics"]]
    assert found == [(mistake.code, mistake.reported_in or mistake.file)]


def test_the_demo_shows_them_all_and_succeeds(tmp_path: Path) -> None:
    _, on_example, on_copy = run(sys.executable, SCRIPT, cwd=tmp_path).stdout.split("$ nifra check")
    assert "NF-" not in on_example
    assert [mistake.code for mistake in DEMO["MISTAKES"] if mistake.code not in on_copy] == []
