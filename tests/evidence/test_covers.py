"""The evidence of each project in `cases/`, against its `expected.txt` and the running app.

Each line of that file is a route, then its evidence. Further words there:
    closed       a stranger is refused, but that is not shown, or not for want of credentials
    at=/a/path   the path to call, where a particular one matters
A case's options are `live`, as for the route cases, and `shows`: the kinds compared, if not guards.
Handlers answer "reached". A member sends `Authorization: Bearer member`, and has no rights.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from ..support.cases import cases_in

CASES = cases_in(Path(__file__).with_name("cases"))
CONTRACTS = {"validated-body", "typed-response"}


def expected(case):
    rows = (line.split() for line in case.files["expected.txt"].splitlines() if line)
    return {(method, path): set(words) for method, path, *words in rows}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_evidence(case, project):
    project.write(case.files)
    report = project.json("assure")
    shows_contracts = case.options.get("shows") == "contracts"
    found = {
        (route["method"], route["path"]): {
            cover["kind"]
            for cover in route["found"]
            if (cover["kind"] in CONTRACTS) == shows_contracts
        }
        for route in report["routes"]
    }
    assert report["unresolved"] == []
    assert found == {
        route: {word for word in words if word != "closed" and "=" not in word}
        for route, words in expected(case).items()
    }


@pytest.mark.parametrize("case", [case for case in CASES if "live" in case.options], ids=str)
def test_the_running_app_refuses_just_those_callers(case, project):
    project.write(case.files)
    requests = [
        (
            "POST" if method == "*" else method,
            next((w[3:] for w in words if w.startswith("at=")), re.sub(r"\{\w+\}", "1", path)),
        )
        for (method, path), words in expected(case).items()
    ]
    script = Path(__file__).with_name("callers.py")
    command = [sys.executable, "-BP", script, case.options["live"], json.dumps(requests)]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    for (route, words), reached in zip(expected(case).items(), answers, strict=True):
        refuses_stranger = words & {"authenticated", "authorized", "csrf", "closed"}
        assert reached["stranger"] != bool(refuses_stranger), route
        if "closed" not in words:
            assert reached["member"] != bool(words & {"authorized", "csrf"}), route
        if reached["member"]:
            assert reached["flooder"] != ("rate-limited" in words), route
