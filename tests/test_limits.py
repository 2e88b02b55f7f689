"""The limits of docs/limits.md, just under and just over; and input that once took for ever."""

import os
import resource
import subprocess
import sys

import pytest

from nifra.analyzers.routes.patterns import LONGEST_PATTERN
from nifra.analyzers.sql.guard import LONGEST_STATEMENT, Objection, guarded
from nifra.commands.mcp.server import MOST_ARGUMENT_BYTES
from nifra.core import committed
from nifra.core.dotenv_files import app_environment
from nifra.core.errors import NifraError
from nifra.core.files import MAX_FILE_BYTES
from nifra.core.reading import MAX_SETTINGS_BYTES

from .support.mcp import served
from .support.project import NIFRA, fastapi_app

APP = fastapi_app("/a")
BASELINE = '{"version": 1, "findings": []}'


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("big.py", "#", MAX_FILE_BYTES),
        ("big.ts", "//", MAX_FILE_BYTES),
        ("nifra.toml", "#", MAX_SETTINGS_BYTES),
        ("nifra.baseline.json", BASELINE, committed.MAX_BYTES),
    ],
)
def test_the_size_of_a_file(project, name, start, limit):
    project.write({"app.py": APP, name: start.encode().ljust(limit)})
    assert project.run("check", "--lints-only").exit_code == 0
    os.truncate(project.root / name, limit + 1)
    assert "larger than the limit" in project.run("check", "--lints-only").output
    (project.root / name).unlink()


def test_the_size_of_env_files(project):
    project.write({".env": "A=" + "a" * (MAX_SETTINGS_BYTES - 2)})
    assert len(app_environment(project.root, [])["A"]) == MAX_SETTINGS_BYTES - 2
    for text in ("#" * (MAX_SETTINGS_BYTES + 1), "A=a\n" + "A=${A}${A}\n" * 60):
        project.write({".env": text})
        with pytest.raises(NifraError, match="larger than the limit"):
            app_environment(project.root, [])


def test_the_length_of_sql():
    assert guarded("select 1".ljust(LONGEST_STATEMENT), "sqlite")
    with pytest.raises(Objection, match="longer"):
        guarded("select 1".ljust(LONGEST_STATEMENT + 1), "sqlite")


def test_a_path_over_the_limit_is_listed_but_not_matched(project):
    for extra, codes in ((-20, ["NF-R002"]), (1, [])):
        folder = "/".ljust(LONGEST_PATTERN + extra - len("/{x}"), "a")
        project.write({"app.py": fastapi_app(f"{folder}/{{x}}", f"{folder}/me")})
        assert len(project.paths()) == 2
        assert [code for code, *_ in project.findings() if code == "NF-R002"] == codes


@pytest.mark.parametrize("name", ["nifra.toml", "nifra.baseline.json"])
@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to(os.devnull)])
def test_settings_that_are_no_file(project, name, make):
    project.write({"app.py": APP})
    make(project.root / name)
    result = project.run("check", "--lints-only")
    assert (result.exit_code, "not a regular file" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("name", "command", "status"),
    [("db-audit.jsonl", "db audit", 2), ("dev-server.lock", "logs", 0)],
)
def test_a_named_pipe_among_the_state(project, name, command, status):
    project.write({"app.py": APP, ".nifra/.gitignore": "*"})
    os.mkfifo(project.root / ".nifra" / name)
    assert project.run(*command.split()).exit_code == status


def test_the_audit_log_goes_on_after_a_line_that_was_cut(project):
    config = "[dev-database]\nkind = 'sqlite'\nfile = 'a.db'"
    project.write({"nifra.toml": config, "a.db": "", ".nifra/db-audit.jsonl": '{"ti'})
    refused = project.json("db", "schema", "--offset", str(2**64))["refusal"]
    assert "too large" in refused["message"]
    assert len(project.json("db", "audit")["entries"]) == 1


def test_a_baseline_as_powershell_saves_it(project):
    project.write({"app.py": APP, "nifra.baseline.json": BASELINE.encode("utf-16")})
    assert project.lint()["ok"]


def django(*regexes):
    entries = "".join(f"re_path({regex!r}, view)," for regex in regexes)
    urls = f"from django.urls import re_path\ndef view(request): ...\nurlpatterns = [{entries}]"
    return {"app.py": urls, "settings.py": "ROOT_URLCONF = 'app'\nINSTALLED_APPS = []"}


SLEEPS = (f"@app.get('/{n}')\nasync def h{n}(): time.sleep(1)\n" for n in range(2000))
DEEP = "a = " + "[" * 5000 + "]" * 5000
ONCE_ENDLESS = {
    "many routes": {"app.py": fastapi_app(*(f"/v1/{{a}}/r{n}/{{b}}" for n in range(5000)))},
    "many fixes": {"app.py": f"import time\n{APP}{''.join(SLEEPS)}"},
    "much newer syntax": {"b.py": "type X[T] = list[T]\nlazy import a\n" * 15_000},
    "newer strings on one line": {"b.py": 'f"{a["b"]}"; ' * 20_000},
    "strings that are joined": {"b.py": "type X = int\n" + 'f"a" ' * 20_000},
    "open groups": django("(?:" * 9000),
    "open classes": django("[" * 100_000),
    "a regex that backtracks": django("^(a|a)+[bc]$", f"^{'a' * 60}$"),
    "open suppressions": {"b.py": "# nifra: ignore[ " * 3000},
    "open tags": {"a.vue": "<script " * 50_000 + "<script>" * 50_000 + "<!--" * 50_000},
    "a tall comment": {"a.ts": "/*" + "\n" * 200_000 + "*/"},
    "chains of calls": {"a.ts": f"fetch('/a'){'.x(1)' * 300};\n" * 15},
    "deep TOML": {"nifra.toml": "", "pyproject.toml": DEEP, "uv.lock": DEEP, "Pipfile": DEEP},
    "a wide requirement": {"requirements.txt": f"a{' ' * 200_000}b"},
}


def capped():
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # each needs a second or two
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))


@pytest.mark.parametrize("name", ONCE_ENDLESS)
def test_input_that_grows_ends(project, name):
    project.write({"app.py": APP} | ONCE_ENDLESS[name])
    command = [NIFRA, "check", "--lints-only", "--json", "--no-cache"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, preexec_fn=capped)
    assert (done.returncode in (0, 1), done.stderr, b"failed: " in done.stdout) == (
        True,
        b"",
        False,
    )


@pytest.mark.parametrize(
    ("command", "limit", "given"),
    [
        ("explain", 200_000, lambda size: ["x" * size]),
        ("run", 20, lambda size: ["--requests", '{"path": "/a"}'] * size),
    ],
)
def test_the_size_of_an_argument(project, command, limit, given):
    project.write({"app.py": APP})
    assert project.run(command, *given(limit)).exit_code != 2
    assert project.run(command, *given(limit + 1)).exit_code == 2


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_the_size_of_a_tool_call(project, anyio_backend):
    project.write({"app.py": APP})
    text = "x" * (MOST_ARGUMENT_BYTES - len('{"text":""}'))
    async with served(project.root) as server:
        assert "2 MB" not in await server.refused("nifra_explain", text=text)
        assert "2 MB" in await server.refused("nifra_explain", text=f"{text}x")


def test_a_chain_of_operators(project):
    for length, codes in ((500, []), (4000, ["NF-C008"] * 2)):
        chain = f"a{' + a' * length}"
        project.write({"app.py": f"{APP}x = {chain}", "a.ts": f"fetch({chain})"})
        assert [code for code, *_ in project.findings()] == codes


def test_a_syntax_error_does_not_cost_other_files_their_suppressions(project):
    app = "import fastapi, b\napp = fastapi.FastAPI()\napp.include_router(b.router)\n"
    app += "@app.get('/a')  # nifra: ignore[NF-R001]\ndef second(): ...\n"
    router = "import fastapi\nrouter = fastapi.APIRouter()\n@router.get('/a')\ndef first(): ...\n"
    project.write({"app.py": app, "b.py": router})
    assert project.findings() == []
    project.write({"b.py": f"{router}def ("})
    project.run("fix", "--lints-only")
    assert (project.root / "app.py").read_text() == app


@pytest.mark.parametrize("folder", ["", "app/", "app/deep/er/"])
@pytest.mark.parametrize("make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")])
def test_a_gitignore_that_never_ends(project, folder, make):
    project.write({"app/main.py": APP, "app/deep/er/a.py": ""})
    make(project.root / f"{folder}.gitignore")
    finds_apps = "import pathlib, nifra.core.apps as a; a.discover_apps(pathlib.Path.cwd())"
    found, checked = (
        subprocess.run(c, cwd=project.root, capture_output=True, preexec_fn=capped, timeout=120)
        for c in ([sys.executable, "-c", finds_apps], [NIFRA, "check", "--lints-only"])
    )
    assert (found.returncode, checked.returncode) == (0, 2)
    assert f"{folder}.gitignore".encode() in checked.stderr


def test_a_gitignore_that_is_the_null_device_ignores_nothing(project):
    project.write({"app.py": APP})
    (project.root / ".gitignore").symlink_to(os.devnull)
    assert project.paths() == ["/a"]
