"""`nifra init` and `nifra doctor`."""

import shlex
import subprocess
import tomllib

import pytest
import yaml

from nifra.commands.pre_commit import FILE, entry_for

from ..support.project import fastapi_app

OTHER = "- repo: local\n  hooks:\n  - {id: other, entry: other}  # kept\n"


def test_init_writes_a_config_and_a_hook_that_runs(project):
    (project.root.parent / ".git").mkdir()
    project.write({"app.py": fastapi_app("/a", "/a")})
    project.run("init")
    assert (project.root / "nifra.toml").read_text().startswith('app = "app:app"\n')
    (repo,) = yaml.safe_load((project.root.parent / FILE).read_text())["repos"]
    command = [*shlex.split(repo["hooks"][0]["entry"]), "--lints-only"]
    done = subprocess.run(command, cwd=project.root.parent, capture_output=True, text=True)
    assert repo["repo"] == "local" and "NF-R001" in done.stdout


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "hooks", [f"# top\nrepos:\n{OTHER}\n# last\nci: {{}}\n", "repos: []  # none", "# empty\n"]
)
def test_init_only_adds_and_is_safe_to_run_again(project, hooks, newline):
    files = {"pyproject.toml": "[project]  # ours\nname = 'x'", FILE: hooks}
    project.write({name: text.replace("\n", newline).encode() for name, text in files.items()})
    project.write({"app.py": fastapi_app("/a")})
    assert [file["change"] for file in project.json("init")["files"]] == ["extended"] * 2
    for name, text in files.items():
        lines = (project.root / name).read_bytes().decode().split(newline if "\n" in text else "\n")
        remaining = iter(lines)
        assert all(line in remaining for line in text.replace(" []", "").split("\n"))
        assert not any("\n" in line for line in lines)
    assert (
        yaml.safe_load((project.root / FILE).read_text())["repos"][-1]["hooks"][0]["id"] == "nifra"
    )
    assert [file["change"] for file in project.json("init")["files"]] == ["unchanged"] * 2


def test_init_does_not_choose_among_several_apps(project):
    project.write({"a.py": fastapi_app("/a"), "b.py": fastapi_app("/b")})
    assert "All of these apps are checked" in project.run("init", "--no-hook").stdout
    assert "app" not in tomllib.loads((project.root / "nifra.toml").read_text())
    assert not (project.root / FILE).exists()


@pytest.mark.parametrize("hooks", ["repos: [", "- a", "repos: [{repo: local, hooks: []}]"])
def test_init_writes_nothing_beside_a_hook_file_that_it_cannot_extend(project, hooks):
    project.write({"app.py": fastapi_app("/a"), FILE: hooks})
    result = project.run("init")
    assert result.exit_code == 2 and "id: nifra" in result.stderr
    assert (project.root / FILE).read_text() == hooks
    assert not (project.root / "nifra.toml").exists()


def test_the_hook_of_a_git_install_has_its_commit_and_no_token(tmp_path):
    vcs = {"vcs": "git", "commit_id": "abc"}
    origin = {"url": "https://me:token@example.org/n.git", "vcs_info": vcs}
    assert entry_for(tmp_path, tmp_path / "api", origin) == {
        "repo": "https://example.org/n.git",
        "rev": "abc",
        "hooks": [{"id": "nifra", "args": ["-C", "api"]}],
    }


def checks(project):
    return {check["name"]: check for check in project.json("doctor")["checks"]}


def test_doctor_gives_each_problem_a_remedy(project, monkeypatch):
    app = fastapi_app("/a") + "import yaml, plugins\napp.include_router(plugins.find())\n"
    config = 'python = "missing/python"'
    project.write({"app.py": app, "requirements.txt": "fastapi\nrequests", "nifra.toml": config})
    monkeypatch.setenv("PATH", "")
    found = checks(project)
    assert [c["status"] for c in found.values()] == ["error"] * 3 + ["warning"] * 2
    assert all(check["fix"] for check in found.values())
    assert found["unused"]["details"] == ["requirements.txt: requests"]
    assert project.run("doctor").exit_code == 1


def test_what_is_used_without_an_import_is_not_unused(project):
    project.write(
        {
            "requirements.txt": "django\ngunicorn\npsycopg2-binary\ndjango-cors-headers\n"
            "django-storages\npytest-django\nnever-heard-of\ndjango-filter\n",
            "settings.py": "import django\nAPPS = ['corsheaders']\nS = 'storages.backends.S3'",
        }
    )
    assert checks(project)["unused"]["details"] == ["requirements.txt: django-filter"]


def test_doctor_says_why_the_boundaries_would_stay_silent(project):
    project.write({"web/a.ts": "", "web/tsconfig.json": "{,", "web/jsconfig.json": "// none"})
    assert "boundaries" not in checks(project)
    project.write({"nifra.toml": 'boundaries.frontend = ["web", "wbe"]'})
    assert checks(project)["boundaries"]["details"] == [
        "`wbe` in `frontend` matches no source file",
        "`backend` is not set",
        "web/tsconfig.json is not valid JSON, so its aliases are not followed",
    ]


def test_utf_16_is_read_in_a_tsconfig_and_reported_in_a_script(project):
    project.write(
        {
            "nifra.toml": 'boundaries = { frontend = ["web"], backend = ["server"] }',
            "tsconfig.json": '{"compilerOptions": {"baseUrl": "."}}'.encode("utf-16"),
            "server/db.ts": "export const db = 1",
            "web/a.ts": 'import { db } from "server/db"',
            "web/b.ts": 'import { db } from "server/db"'.encode("utf-16"),
        }
    )
    assert project.findings() == [("NF-C004", "web/a.ts", 1), ("NF-C008", "web/b.ts", 1)]
    assert checks(project)["boundaries"]["status"] == "ok"
