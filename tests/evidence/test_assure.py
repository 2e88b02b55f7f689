"""`nifra assure`, and the policy that `nifra init` proposes."""

import re
import shutil
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nifra.core.config import AssuranceRule
from nifra.ladder.assurance_policy import Policy, Request, literal_glob

from ..support.cases import cases_in

SHOP = Path(__file__).parents[2] / "examples" / "shop"
APP = """
from fastapi import Depends, FastAPI, Header, HTTPException
app = FastAPI()
def user(authorization: str | None = Header(None)):
    if not authorization:
        raise HTTPException(401)
def audit(name):
    def record(): ...
    return record
def audited_user(_=Depends(user), entry=Depends(audit("user"))): ...
@app.get("/health", tags=["probe"])
def health(): ...
@app.get("/notes/{key}")
def read(key: int): ...
@app.delete("/notes/{key}", dependencies=[Depends(audited_user)])
def remove(key: int): ...
"""


def policy(*rules, head=""):
    tables = (f'[[assurance.rules]]\nname = "{at}"\n{rule}\n' for at, rule in enumerate(rules))
    return {"nifra.toml": head + "\n" + "".join(tables)}


def matched(glob, path):
    return Policy([AssuranceRule("", (glob,))]).owners(Request("GET", path)) != [None]


def failing(project):
    return [f"{r['method']} {r['path']}" for r in project.json("assure")["routes"] if not r["ok"]]


def test_the_report_says_what_is_required_found_and_missing(project):
    project.write({"app.py": APP} | policy('tags = ["probe"]', 'require = ["authenticated"]'))
    report = project.json("assure")
    failed, _, removal = report["routes"]
    assert (report["ok"], report["checked"], report["failed"]) == (False, 3, 1)
    assert (failed["path"], failed["rule"], failed["line"]) == ("/notes/{key}", "1", 13)
    assert failed["required"] == failed["missing"] == ["authenticated"]
    assert removal["found"] == [
        {"kind": "authenticated", "by": "app.audited_user", "file": "app.py", "line": 14}
    ]
    shown = project.run("assure")
    assert shown.exit_code == 1 and "missing: authenticated" in shown.stdout
    assert project.json("assure", "--path", "/health")["ok"] is False
    assert project.json("assure", "--limit", "1")["omitted"]["count"] == 2


def test_the_first_match_owns_a_route_and_none_fails_it(project):
    project.write({"app.py": APP} | policy('methods = ["get"]', 'paths = ["/health"]'))
    report = project.json("assure")
    assert failing(project) == ["DELETE /notes/{key}"]
    assert report["routes"][0]["rule"] is None and report["unusedRules"] == ["1"]


def test_a_rule_matches_by_effect_and_binds_a_route_that_may_have_it(project):
    more = """
import subprocess
@app.post("/build")
def build(): subprocess.run(["make"])
@app.post("/plugin")
def plugin(name: str): getattr(subprocess, name)()
"""
    rules = policy('effects = ["process"]\nrequire = ["authenticated"]', "")
    project.write({"app.py": APP + more} | rules)
    assert failing(project) == ["POST /build", "POST /plugin"]


def test_forbidden_evidence_fails(project):
    project.write({"app.py": APP} | policy('forbid = ["authenticated"]'))
    assert project.json("assure")["routes"][0]["forbidden"] == ["authenticated"]


def test_a_view_for_any_method_answers_to_the_owner_of_each(project):
    urls = "from django.urls import path\ndef page(request): ...\nurlpatterns = [path('a', page)]"
    project.write({"urls.py": urls} | policy('methods = ["GET"]', 'require = ["authenticated"]'))
    assert failing(project) == ["* /a"]
    project.write(policy('methods = ["GET"]'))
    assert failing(project) == ["* /a"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"app.py": APP}, "nifra init"),
        ({"app.py": "x = 1"} | policy(""), "No route was found"),
        (
            {"app.py": APP + "import plugins\napp.include_router(plugins.router)"} | policy(""),
            "resolved",
        ),
        ({"app.py": APP} | policy("", head='assurance.evidence.csrf = ["app.usr"]'), "app.usr"),
        ({"app.py": APP} | policy("", head='assurance.evidence.csrf = ["ap.user"]'), "ap.user"),
    ],
)
def test_unknown_is_not_a_pass(project, files, reason):
    project.write(files)
    report = project.json("assure")
    assert not report["ok"] and reason in report["reasons"][0]


@pytest.mark.parametrize(
    ("rule", "hint"),
    [
        ('require = ["authenticatd"]', "`authenticated`"),
        ('forbid = ["crsf"]', "`csrf`"),
        ('methods = ["PSOT"]', "`POST`"),
        ('effects = ["db.writes"]', "`db.write`"),
        ('paths = ["health"]', "`/health`"),
        ('require = ["csrf"]\nforbid = ["csrf"]', "Keep one"),
    ],
)
def test_a_policy_that_cannot_be_meant_is_a_config_error(project, rule, hint):
    project.write({"app.py": APP} | policy(rule))
    result = project.run("assure")
    assert result.exit_code == 2 and hint in result.stderr


def test_a_project_names_its_own_evidence_by_its_factory_at_any_depth(project):
    own = 'assurance.evidence.audited = ["app.audit"]'
    project.write({"app.py": APP} | policy('require = ["audited"]', head=own))
    assert failing(project) == ["GET /health", "GET /notes/{key}"]


@pytest.mark.parametrize(
    ("exempt", "uncovered"),
    [
        ('["/health"]', ["GET /health"]),
        ("sso.open_paths()", ["GET /health", "GET /notes/{key}", "DELETE /notes/{key}"]),
    ],
)
def test_named_middleware_counts_only_where_its_exemptions_are_understood(
    project, exempt, uncovered
):
    middleware = f"""
import sso
@app.middleware("http")
async def gate(request, call_next):
    if request.url.path not in {exempt} and not sso.accepts(request):
        return sso.refusal()
    return await call_next(request)
"""
    own = 'assurance.evidence.sso = ["app.gate"]'
    project.write({"app.py": APP + middleware} | policy('require = ["sso"]', head=own))
    assert failing(project) == uncovered


def test_a_gate_too_long_to_follow_proves_nothing(project):
    steps = "".join(f"def step{at}(token):\n" + f"    step{at + 1}(token)\n" * 6 for at in range(8))
    slow = APP.replace("    if not auth", "    step0(authorization)\n    if not auth")
    project.write({"app.py": slow + steps + "def step8(token): ..."})
    assert [route["found"] for route in project.json("assure")["routes"]] == [[]] * 3


@pytest.mark.parametrize(
    ("glob", "path", "matches"),
    [
        ("/docs/**", "/docs", True),
        ("/docs/**", "/docs/a/b", True),
        ("/docs/**", "/docsify", False),
        ("/docs/*", "/docs/a/b", False),
        ("/**/edit", "/a/{b}/edit", True),
        ("/a/*.json", "/a/b.json", True),
        ("/a/{id}", "/a/{key}", True),
        ("/a/{id}", "/a/me", False),
        ("/a/me", "/a/{id}", False),
        ("/a", "/a/", False),
    ],
)
def test_globs(glob, path, matches):
    assert matched(glob, path) == matches


PATHS = st.text("/ab*", max_size=8).map("/".__add__)


@settings(derandomize=True, max_examples=300, database=None)
@given(PATHS, PATHS)
def test_a_listed_path_matches_itself_and_no_other(listed, other):
    assert matched(literal_glob(listed), listed)
    assert matched(literal_glob(listed), other) == (other == listed)


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases")), ids=str)
def test_an_app_meets_the_policy_that_init_proposes(project, case):
    project.write(case.files)
    project.run("init", "--no-hook")
    assert project.json("assure")["reasons"] == []


def test_after_init_a_dropped_guard_and_a_new_open_route_fail(project):
    project.write({"app.py": APP})
    assert project.json("init", "--no-hook")["public"] == ["GET /health", "GET /notes/{key}"]
    dropped = APP.replace("_=Depends(user), ", "")
    project.write({"app.py": dropped + '@app.post("/health")\ndef reset(): ...'})
    assert failing(project) == ["DELETE /notes/{key}", "POST /health"]
    assert project.json("init", "--no-hook")["files"][0]["change"] == "unchanged"


def test_init_adds_a_policy_to_a_config_and_keeps_what_is_there(project):
    old = '[tool.nifra]  # ours\napp = "app:app"\n\n[tool.other]\nkey = 1\n'
    project.write({"app.py": APP, "pyproject.toml": old})
    project.run("init", "--no-hook")
    new = (project.root / "pyproject.toml").read_text()
    assert new.startswith(old) and tomllib.loads(new)["tool"]["other"] == {"key": 1}
    assert project.json("assure")["ok"]


def test_init_says_so_when_the_config_cannot_take_a_policy(project):
    project.write({"app.py": APP, "nifra.toml": "assurance = { rules = [] }\n"})
    result = project.json("init", "--no-hook")
    assert result["files"][0]["change"] == "unchanged" and "inline" in result["notes"][0]


def test_the_shop_holds_until_a_guard_is_dropped(project):
    shutil.copytree(SHOP / "shop", project.root / "shop")
    shutil.copy(SHOP / "pyproject.toml", project.root)
    assert project.run("assure").exit_code == 0
    users = project.root / "shop" / "routers" / "users.py"
    users.write_text(re.sub(r"dependencies=\[.*\],", "", users.read_text()))
    assert failing(project) == ["GET /api/users/{user_id}"]
