"""`nifra fix` on projects on disk."""

import codecs
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ..support.project import Project, fastapi_app

FIX = ("fix", "--lints-only")
IDLE = "  # nifra: ignore[NF-R001]"
HEAD = "from fastapi import FastAPI\napp = FastAPI()\n"
WIDE = '@app.get("/{name}")\ndef wide(name): ...\n'
NARROW = '@app.get("/me")\ndef narrow(): return "é"\n'


def read(project, name="app.py"):
    return (project.root / name).read_bytes()


def codes(entries):
    return [entry["code"] for entry in entries]


def test_unsafe_fixes_wait_for_the_flag(project):
    project.write({"app.py": f"{HEAD}x = 1{IDLE}\n{WIDE}{NARROW}"})
    first = project.json(*FIX)
    assert (codes(first["applied"]), codes(first["diagnostics"])) == (["NF-C009"], ["NF-R002"])
    assert (first["ok"], first["unsafeFixes"]) == (False, 1)
    done = project.run(*FIX, "--unsafe")
    assert (done.exit_code, "fixed[NF-R002] app.py:6" in done.stdout) == (0, True)
    assert read(project).decode() == f"{HEAD}x = 1\n{NARROW}{WIDE}"


def test_code_chooses_the_rule(project):
    project.write({"app.py": f"{HEAD}x = 1{IDLE}\n{WIDE}{NARROW}"})
    assert project.run(*FIX, "--code", "NF-R999").exit_code == 2
    assert codes(project.json(*FIX, "--unsafe", "--code", "r002")["applied"]) == ["NF-R002"]


def test_the_diff_holds_all_rounds_and_writes_nothing(project):
    source = fastapi_app("/a/b", "/c") + WIDE + NARROW + '@app.get("/us")\ndef us(): ...'
    project.write({"app.py": source})
    preview = project.json(*FIX, "--unsafe", "--diff")
    assert (preview["ok"], preview["fixed"], read(project).decode()) == (False, 2, source)
    subprocess.run(["git", "apply"], input=preview["diff"].encode(), cwd=project.root, check=True)
    patched = read(project)
    project.write({"app.py": source})
    assert project.json(*FIX, "--unsafe")["ok"]
    assert read(project) == patched


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(WIDE, WIDE.replace("\n", "\r\n")).encode(),
        lambda text: text.replace(NARROW, NARROW.replace("\n", "\r\n")).encode(),
    ],
    ids=["bom", "latin-1", "crlf", "cr", "mixed", "mixed-moved"],
)
def test_encoding_line_ends_and_mode_are_kept(project, stored):
    project.write({"app.py": stored(f"{HEAD}{WIDE}{NARROW}x = 'é'{IDLE}\n")})
    (project.root / "app.py").chmod(0o750)
    assert project.json(*FIX, "--unsafe")["diagnostics"] == []
    assert read(project) == stored(f"{HEAD}{NARROW}{WIDE}x = 'é'\n")
    assert (project.root / "app.py").stat().st_mode & 0o777 == 0o750


def test_links_out_of_the_project_and_read_only_files_are_left_alone(project):
    source = f"x = 1{IDLE}\n"
    project.write({"../outside.py": source, "locked.py": source, "real.py": source})
    (project.root / "locked.py").chmod(0o444)
    (project.root / "away.py").symlink_to("../outside.py")
    (project.root / "near.py").symlink_to("real.py")
    assert [entry["reason"] for entry in project.json(*FIX)["skipped"]] == [
        "away.py is a link to a file outside the project",
        "locked.py is read-only",
    ]
    assert read(project, "away.py") == read(project, "locked.py") == source.encode()
    assert (project.root / "near.py").is_symlink()
    assert read(project, "near.py") == b"x = 1\n"


def test_what_remains_honours_the_baseline(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    project.lint("--update-baseline")
    for options in ((), ("--diff",)):
        result = project.json(*FIX, *options)
        assert (result["ok"], result["diagnostics"]) == (True, [])


def test_several_sleeps_leave_no_unused_import(project):
    handlers = (f'@app.get("/{n}")\nasync def {n}():\n    time.sleep(1)\n' for n in "abc")
    project.write({"app.py": f"import time\n{HEAD}{''.join(handlers)}"})
    assert codes(project.json(*FIX)["applied"]) == ["NF-R005"] * 3
    assert b"time" not in read(project)


_HANDLER = st.tuples(
    st.sampled_from(["", "\n", "# note\n", "\n\n# note\n"]),
    st.sampled_from(["", "@login_required\n"]),
    st.sampled_from(["/u/{item_id}", "/u/me", "/u/é", "/{item_id}/x", "/v/x", "/w"]),
    st.sampled_from(["item_id: str", "itemid: str"]),
    st.sampled_from(
        [
            "time.sleep(1)",
            f"x = 'é'{IDLE}",
            "return ARG == os.environ['API_TOKEN']",
            "reply.set_cookie('session', ARG)",
            "sqlite3.connect('db').execute(f\"SELECT 1 FROM t WHERE a = '{ARG}'\")",
        ]
    ),
)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    st.lists(_HANDLER, min_size=2, max_size=5, unique_by=lambda handler: handler[2]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n"]),
)
def test_fixes_settle_and_their_output_parses(handlers, line_end, last):
    source = "import os, sqlite3, time\nfrom fastapi import Response\n"
    source += f"from flask_login import login_required\n{HEAD}"
    for at, (lead, guard, path, parameter, body) in enumerate(handlers):
        source += f'{lead}{guard}@app.get("{path}")\nasync def h{at}({parameter}, reply: Response):'
        source += f"\n    {body.replace('ARG', parameter.partition(':')[0])}\n"
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.write({"app.py": (source[:-1] + last).replace("\n", line_end).encode()})
        result = project.json(*FIX, "--unsafe")
        once = read(project)
        compile(once, "app.py", "exec")
        assert [d for d in result["diagnostics"] if "edits" in d["fix"]] == []
        assert once.count(b"# note") == source.count("# note")
        assert once.count(b"\n") == once.count(line_end.encode())
        assert (project.json(*FIX, "--unsafe")["applied"], read(project)) == ([], once)
