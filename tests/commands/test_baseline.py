"""Accepting old findings, so that only new ones fail."""

import pytest

from ..support.project import fastapi_app

FILE = "nifra.baseline.json"
TYPE_ERROR = 'token: int = "hunter2-secret"\n'


@pytest.fixture
def accepted(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    assert project.lint("--update-baseline")["ok"]
    return project


def test_old_findings_are_accepted_and_counted(accepted):
    result = accepted.lint()
    assert (result["ok"], result["diagnostics"]) == (True, [])
    assert result["baseline"] == {"accepted": 1, "stale": 0}
    assert not accepted.lint("--no-baseline")["ok"]


@pytest.mark.parametrize(("more", "line"), [(["/a"], 7), (["/b", "/b"], 9)])
def test_a_new_finding_fails_even_if_it_is_identical(accepted, more, line):
    accepted.write({"app.py": fastapi_app("/a", "/a", *more)})
    assert accepted.findings() == [("NF-R001", "app.py", line)]


def test_moving_and_restyling_lines_changes_nothing(accepted):
    before = (accepted.root / FILE).read_bytes()
    restyled = fastapi_app("/a", "/a").replace('"/a")', "'/a')  # noted")
    accepted.write({"app.py": "import os\n\n" + restyled})
    assert accepted.findings() == []
    accepted.lint("--update-baseline")
    assert (accepted.root / FILE).read_bytes() == before


def test_a_mended_finding_is_stale_until_the_next_update(accepted):
    accepted.write({"app.py": fastapi_app("/a")})
    assert accepted.lint()["baseline"] == {"accepted": 0, "stale": 1}
    assert "baseline" not in accepted.lint("--update-baseline")


def test_type_errors_outlive_runs_that_do_not_check_types(project, monkeypatch):
    project.write({"app.py": TYPE_ERROR})
    assert project.json("check", "--update-baseline")["typecheck"] == "pass"
    before = (project.root / FILE).read_text()
    assert "NF-C001" in before and "hunter2" not in before
    assert project.lint("--update-baseline")["baseline"]["stale"] == 0
    monkeypatch.setenv("PATH", "")  # no node
    result = project.json("check", "--update-baseline", "--no-cache")
    assert (result["ok"], result["typecheck"]) == (False, "fail")
    assert (project.root / FILE).read_text() == before


@pytest.mark.parametrize("flags", [[], ["--update-baseline"]])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"<<<<<<< HEAD", "cannot be read"),
        (b"\xff", "cannot be read"),
        (b'{"version": 1, "findings": [{}]}', "cannot be read"),
        (b'{"version": 2}', "Upgrade nifra"),
    ],
)
def test_a_file_that_cannot_be_used_is_an_error_and_is_kept(project, flags, content, words):
    project.write({"app.py": "", FILE: content})
    result = project.run("check", "--lints-only", *flags)
    assert result.exit_code == 2 and words in result.stderr
    assert (project.root / FILE).read_bytes() == content
