"""Help, completion, exit status, JSON fields, filters and paging."""

import json
import os
import signal
import subprocess
from importlib.metadata import version

import pytest

from nifra.commands.catalog import command_names
from nifra.rules.registry import all_rules

from ..support.project import NIFRA, fastapi_app, invoke

STAFF = """
    from fastapi import FastAPI
    app = FastAPI()
    @app.post("/users", tags=["people"])
    def add_user(): ...
"""


def test_help_lists_every_command():
    result = invoke("--help")
    assert result.exit_code == 0
    for *group, name in map(str.split, [*command_names(), "completion"]):
        assert f"\n  {name} " in invoke(*group, "--help").stdout
    assert "...\n" not in result.stdout.partition("Commands:")[2]


@pytest.mark.parametrize("name", command_names())
def test_a_command_has_help(name):
    result = invoke(*name.split(), "-h")
    usage, summary, *_ = result.stdout.split("\n\n")
    assert result.exit_code == 0
    assert usage.startswith(f"Usage: nifra {name}") and summary.endswith(".")
    assert "--json" in result.stdout


def test_help_describes_positional_arguments():
    assert "A name or a glob." in invoke("db", "schema", "--help").stdout


def test_version():
    assert invoke("--version").stdout == f"nifra {version('nifra-toolkit')}\n"


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_script(shell):
    result = invoke("completion", shell)
    assert result.exit_code == 0
    assert f"_NIFRA_COMPLETE={shell}_complete" in result.stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("rou", "routes"), ("check --lin", "--lints-only"), ("rule NF-R006", "NF-R006")],
)
def test_completion(typed, offered):
    words = {"COMP_WORDS": f"nifra {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert invoke(_NIFRA_COMPLETE="bash_complete", **words).stdout == f"plain,{offered}\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("chek", "Did you mean `check`?"),
        ("frobnicate", "No such command `frobnicate`.\n"),
        ("check app.py", "takes the whole project"),
        ("check --strikt", "--strict"),
        ("routes --limit 0", "--limit"),
        ("rule NF-R0002", "NF-R002"),
        ("routes", "no source files"),
        ("routes -C missing", "missing is not a folder"),
    ],
)
def test_wrong_usage_exits_with_2(project, arguments, words):
    result = project.run(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(("paths", "status"), [(["/a"], 0), (["/a", "/a"], 1)])
def test_exit_status(project, paths, status):
    project.write({"app.py": fastapi_app(*paths)})
    assert project.run("check", "--lints-only").exit_code == status
    assert project.run("check", "--lints-only", "--json").exit_code == status
    assert project.run("routes").exit_code == 0


def test_the_project_is_the_nearest_folder_with_a_config(project, monkeypatch):
    project.write({"pyproject.toml": "", "pkg/app.py": fastapi_app("/a")})
    monkeypatch.chdir(project.root / "pkg")
    assert json.loads(invoke("routes", "--json").stdout)["routes"][0]["file"] == "pkg/app.py"


def test_the_fields_of_check(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    result = project.lint()
    (found,) = result["diagnostics"]
    assert (result["ok"], result["typecheck"]) == (False, "skipped")
    expected = {"code": "NF-R001", "rule": "duplicate-route", "severity": "error"}
    assert found.items() >= (expected | {"file": "app.py", "line": 5}).items()
    assert found["column"] >= 1 and "GET /a" in found["message"] and found["fix"]["description"]
    assert [(entry["file"], entry["line"]) for entry in found["evidence"]] == [("app.py", 3)]


def test_the_fields_of_routes(project):
    project.write({"app.py": fastapi_app("/a")})
    route = {"method": "GET", "path": "/a", "handler": "app.handler_0", "file": "app.py", "line": 4}
    route |= {"app": "app:app", "conditional": False, "call": 'client.GET("/a")'}
    result = project.json("routes")
    assert result["routes"][0].items() >= route.items()
    assert result["unresolved"] == []


@pytest.mark.parametrize(
    ("filters", "paths"),
    [
        ("--path item", ["/items", "/items/new"]),
        ("--path /items/*", ["/items/new"]),
        ("--method post", ["/users"]),
        ("--app staff", ["/users"]),
        ("--file public.py", ["/items", "/items/new"]),
        ("--tag people", ["/users"]),
        ("--tag people --method GET", []),
    ],
)
def test_route_filters(project, filters, paths):
    project.write({"public.py": fastapi_app("/items", "/items/new"), "staff.py": STAFF})
    assert project.paths(*filters.split()) == paths


def test_a_page_says_what_it_left_out_and_how_to_ask(project):
    project.write({"app.py": fastapi_app("/a", "/b", "/c")})
    assert project.paths("--limit", "1", "--offset", "1") == ["/b"]
    assert project.paths("--offset", "9") == []
    assert "omitted" not in project.json("routes", "--limit", "3")
    assert project.json("routes", "--limit", "2")["omitted"]["count"] == 1
    assert "--offset 2" in project.run("routes", "--limit", "2").stdout


def test_paging_shows_errors_first_and_keeps_the_verdict(project):
    project.write({"a.py": "x = 1  # nifra: ignore[NF-R001]", "b.py": "def ("})
    assert [d["code"] for d in project.lint("--limit", "1")["diagnostics"]] == ["NF-C008"]
    assert project.lint("--offset", "1")["ok"] is False


def test_rule_lists_every_rule():
    assert [line.split()[0] for line in invoke("rule").stdout.splitlines()] == [*all_rules()]


@pytest.mark.parametrize("name", ["NF-R002", "r002", "shadowed-route"])
def test_rule_shows_a_page(name):
    page = invoke("rule", name).stdout
    assert page.startswith("# NF-R002 shadowed-route (error)")
    assert "## Wrong" in page and "## Right" in page


def test_filters_that_match_nothing_say_so(project):
    project.write({"app.py": STAFF})
    assert "note" not in project.json("routes")
    assert project.json("routes", "--path", "/usres")["note"].startswith("Did you mean `/users`?")
    assert "none of the project's 1 route." in project.run("routes", "--method", "FETCH").stdout
    project.write({"app.py": "x = 1"})
    assert "No app was found" in project.json("routes")["note"]


@pytest.mark.parametrize(
    ("config", "remedy"),
    [
        ('[tool.nifra]\napp = "app:app"', "Keys go at the top"),
        ("colour = true", "`colour`.\nThe keys are: app, python,"),
        ('exclude = "legacy"', "Write a list"),
    ],
)
def test_a_mistake_in_the_config_gets_a_remedy_that_fits(project, config, remedy):
    project.write({"app.py": STAFF, "nifra.toml": config})
    assert remedy in project.run("routes").stderr


@pytest.mark.parametrize(("redirect", "status", "said"), [(">&-", 0, 0), (">/dev/full", 2, 2)])
def test_output_that_cannot_be_written_gives_no_traceback(redirect, status, said):
    done = subprocess.run(["sh", "-c", f'"$0" rule {redirect}', NIFRA], capture_output=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, said)


def test_a_reader_that_has_gone_is_no_verdict():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([NIFRA, "rule"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


def test_ctrl_c_is_no_verdict(project):
    interrupt = "import os, time\nos.kill(int(os.environ['NIFRA_PID']), 2)\ntime.sleep(60)\n"
    project.write({"app.py": fastapi_app("/users") + interrupt})
    line = 'NIFRA_PID=$$ exec "$0" run /users'
    done = subprocess.run(
        ["sh", "-c", line, NIFRA],
        cwd=project.root,
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, b"\n")


def test_accents_in_paths_and_variables_in_an_ascii_locale(project):
    app = fastapi_app("/a") + "import os\nassert os.environb[b'NAME'].decode() == 'Zoë'\n"
    project.write({"é/app.py": app, "é/.env": "NAME=Zoë"})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [NIFRA, "run", "/a"], cwd=project.root / "é", env=ascii_only, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
