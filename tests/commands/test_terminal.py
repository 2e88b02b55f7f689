"""What a person sees."""

import os
import pty
import subprocess
from contextlib import suppress

from ..support.project import NIFRA, fastapi_app

RED = "\x1b[31m"


def on_a_terminal(project, *arguments, **variables):
    ours, theirs = pty.openpty()
    environment = os.environ | variables
    with subprocess.Popen(
        [NIFRA, *arguments], cwd=project.root, env=environment, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        output = b""
        with suppress(OSError):  # how Linux says that the other end is closed
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def test_a_diagnostic_has_a_code_frame_evidence_and_a_fix(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    assert project.run("check", "--lints-only").stdout.splitlines() == [
        "error[NF-R001] GET /a is registered twice",
        "  --> app.py:5:2",
        "  4 | def handler_0(): ...",
        '  5 | @app.get("/a")',
        "    |  ^^^^^^^^^^^^^",
        "  6 | def handler_1(): ...",
        "  app.py:3: first registered here, for app.handler_0",
        "  fix: Give one of the two another method or path, or remove it.",
        "",
        "1 error, 0 warnings. Types were not checked.",
    ]


def test_the_route_table(project):
    more = "import os\nif os.getenv('X'): app.post('/debug')(handler_0)\napp.include_router(lost)"
    project.write({"app.py": fastapi_app("/a") + more})
    assert project.run("routes").stdout.splitlines() == [
        "app:app",
        "  GET   /a      app.handler_0  app.py:4",
        "  POST  /debug  app.handler_0  app.py:4 (conditional)",
        "",
        "Unresolved",
        "  app.py:7: what is included here is not known: `lost` is not defined",
        "",
        "2 routes, 1 unresolved.",
    ]
    assert project.run("routes", "--limit", "1").stdout.endswith("2 routes, 1 unresolved.\n")


def test_colour_and_progress_on_a_terminal(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    output = on_a_terminal(project, "check", "--lints-only")
    assert RED in output
    assert "Following the set-up code" in output
    assert RED not in on_a_terminal(project, "check", "--lints-only", NO_COLOR="1")


def test_colour_in_a_pipe_only_when_forced(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    assert "\x1b" not in project.run("check", "--lints-only").output
    assert RED in project.run("check", "--lints-only", FORCE_COLOR="1").stdout


def test_a_projects_text_cannot_control_the_terminal(project):
    clear = "\x1b[2J"
    unknown = f"import os\napp.get(os.environ['{clear}'])(handler_0)"
    project.write({"app.py": fastapi_app(f"/{clear}", f"/{clear}") + unknown})
    assert clear not in project.run("check", "--lints-only", FORCE_COLOR="1").stdout
    assert clear not in project.run("routes", FORCE_COLOR="1").stdout
