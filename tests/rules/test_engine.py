"""Suppressions, levels and config errors."""

import pytest

from ..support.project import fastapi_app

UNMOUNTED = """
    from fastapi import APIRouter
    router = APIRouter()
    @router.get("/lost")
    def lost(): ...
"""


def duplicate(comment=""):
    """NF-R001 is on line 5, which ends in the comment."""
    return fastapi_app("/a") + f'@app.get("/a")  {comment}\ndef again(): ...\n'


@pytest.mark.parametrize(
    ("comment", "codes"),
    [
        ("", ["NF-R001"]),
        ("# nifra: ignore[NF-R001]", []),
        ("#nifra:ignore[nf-r001] kept for old clients", []),
        ("# noqa: E501  # nifra: ignore[NF-R001]", []),
        ("# nifra: ignore[NF-R001, NF-R002]", ["NF-C009"]),
        ("# nifra: ignore[NF-R002]", ["NF-R001", "NF-C009"]),
        ("# nifra: ignore[NF-X999]", ["NF-R001", "NF-C009"]),
        ("# nifra: ignore", ["NF-R001", "NF-C009"]),
    ],
)
def test_a_comment_silences_only_the_codes_that_it_names(project, comment, codes):
    project.write({"app.py": duplicate(comment)})
    assert project.findings() == [(code, "app.py", 5) for code in codes]


def test_a_comment_silences_only_its_own_line(project):
    project.write({"app.py": "# nifra: ignore[NF-R001]\n" + duplicate()})
    assert project.findings() == [("NF-R001", "app.py", 6), ("NF-C009", "app.py", 1)]


def test_text_in_a_string_is_no_suppression(project):
    project.write({"app.py": fastapi_app(*["/# nifra: ignore[NF-R001]"] * 2)})
    assert project.findings() == [("NF-R001", "app.py", 5)]


def test_a_suppression_for_a_rule_that_did_not_run_is_left_alone(project):
    project.write(
        {
            "app.py": "x = 1  # nifra: ignore[NF-C001, NF-R001]\n",
            "nifra.toml": 'rules = { NF-R001 = "off" }',
        }
    )
    assert project.findings() == []


@pytest.mark.parametrize(
    ("level", "severities", "status"),
    [("error", ["error"], 1), ("warning", ["warning"], 0), ("off", [], 0)],
)
@pytest.mark.parametrize(
    ("file", "table"), [("nifra.toml", "rules"), ("pyproject.toml", "tool.nifra.rules")]
)
def test_the_config_sets_a_level(project, file, table, level, severities, status):
    project.write({"app.py": duplicate(), file: f'[{table}]\nNF-R001 = "{level}"'})
    assert [d["severity"] for d in project.lint()["diagnostics"]] == severities
    assert project.run("check", "--lints-only").exit_code == status


def test_a_warning_fails_only_when_strict_or_raised(project):
    project.write({"app.py": fastapi_app("/a"), "lost.py": UNMOUNTED})
    assert project.lint()["ok"]
    assert not project.lint("--strict")["ok"]
    project.write({"nifra.toml": 'rules = { unmounted-router = "error" }'})
    assert not project.lint()["ok"]


def test_nifra_toml_wins_over_pyproject(project):
    off = '[tool.nifra.rules]\nNF-R001 = "off"'
    project.write({"app.py": duplicate(), "nifra.toml": "", "pyproject.toml": off})
    assert project.findings() == [("NF-R001", "app.py", 5)]


@pytest.mark.parametrize(
    ("config", "cause", "remedy"),
    [
        ('exclud = ["x"]', "unknown key `exclud`", "`exclude`"),
        ("app = 3", "app", "Correct the value"),
        ('rules = { NF-R001 = "loud" }', "loud", "error, off, warning"),
        ('rules = { NF-R0001 = "off" }', "no rule `NF-R0001`", "NF-R001"),
        ('rules = { shadowed-rout = "off" }', "no rule", "NF-R002"),
        ("app = ", "nifra.toml cannot be read", "TOML"),
        (b"app = '\xff'", "nifra.toml cannot be read", "UTF-8"),
        ('app = "mian:app"', "no module `mian`", "`main`"),
        ('app = "main:ap"', "does not define `ap`", "`app`"),
    ],
)
def test_a_config_error_names_its_cause_and_remedy(project, config, cause, remedy):
    project.write({"main.py": fastapi_app("/a"), "nifra.toml": config})
    result = project.run("check", "--lints-only")
    assert (result.exit_code, result.stdout) == (2, "")
    error = project.lint()["error"]
    assert cause in error["message"] and error["message"] in result.stderr
    assert remedy in error["fix"] and error["fix"] in result.stderr
