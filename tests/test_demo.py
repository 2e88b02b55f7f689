"""`make demo` shows what it says it shows."""

import re
import sys

from .checkout import ROOT, run


def test_the_demo_shows_each_mistake_and_succeeds(tmp_path):
    shown = run(sys.executable, ROOT / "examples" / "demo.py", cwd=tmp_path).stdout
    _, on_example, checked, climbed = shown.split("$ nifra ")
    assert "NF-" not in on_example
    assert {"C001", "C005", "R002", "S008", "S009"} <= {*re.findall(r"\[NF-(\w+)\]", checked)}
    assert "`authenticated` is missing on GET /api/users/{user_id}" in climbed
