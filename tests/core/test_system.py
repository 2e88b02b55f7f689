"""What differs between systems stays in core/system, so that the rest runs on all of them."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from nifra.analyzers.typecheck.programs import find_node
from nifra.core import system

from ..support.project import fastapi_app

ROOT = Path(__file__).parents[2]
LAYERS = "analyzers commands core corpus_gen database fixes ladder rules runtime"
SPECIFIC = re.compile(
    r"(fcntl|resource|select|selectors|termios|pty|pwd|grp|msvcrt|winreg|_winapi|ctypes)(\.(?!close).*)?"
    r"|os\.(name|fork|register_at_fork|kill(pg)?|wait\w*|exec\w+|setsid|nice|[gs]et\w*[ug]id"
    r"|f?ch(mod|own)|sched_\w+|mkfifo|set_blocking|pread|sysconf|O_(NO\w+|TMPFILE|BINARY))"
    r"|signal\.(SIG(?!INT|TERM|_)\w+|alarm|setitimer|pthread_\w+)|sys\.platform"
    r"|.*\.(chmod|st_ctime(_ns)?|add_reader|add_signal_handler)"
    r"|'(/proc|/dev|/bin)/.*"
)
ELSEWHERE = {
    # It runs in the project's interpreter, and can import nothing of nifra.
    "runtime/child/": ".*",
    # They talk to that child or to Chromium over inherited pipes, after `require_posix`.
    "runtime/worker.py": r"selectors.*|os\.set_blocking|signal\.SIGUSR2",
    "runtime/dev/process.py": r"os\.set_blocking|.*\.add_reader",
    "runtime/dev/chromium.py": "'/bin/sh'",
    "commands/catalog/dev.py": r".*\.add_signal_handler",
    # It says which branch of a library's source holds here.
    "corpus_gen/declarations/python/": r"os\.name|sys\.platform",
    "core/system/": ".*",
}


def names_in(source: str):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, 0):
                yield from (f"{module}.{alias.name}" for alias in names)
            case ast.Attribute(value, name):
                yield f"{getattr(value, 'id', '?')}.{name}"
            case ast.Constant(str(text)):
                yield repr(text)


def test_specific_calls_stay_in_one_place():
    files = (file for layer in LAYERS.split() for file in (ROOT / layer).rglob("*.py"))
    strays = {
        (path, name)
        for path in (file.relative_to(ROOT).as_posix() for file in files)
        for name in filter(SPECIFIC.fullmatch, names_in((ROOT / path).read_text("utf-8")))
        if not any(path.startswith(p) and re.fullmatch(ok, name) for p, ok in ELSEWHERE.items())
    }
    assert strays == set()


def test_reading_commands_need_no_posix_module(project):
    project.write({"app.py": fastapi_app("/a", "/a")})
    code = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios"]))
        from nifra.commands.catalog import command_names, load_command
        from nifra.commands.entry import main
        [*map(load_command, command_names())]
        main()"""
    command = [sys.executable, "-c", code, "check", "--lints-only"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True)
    assert (done.stderr, "NF-R001" in done.stdout) == ("", True)


@pytest.mark.parametrize("command", ["run GET /a", "dev", "openapi", "db schema"])
def test_on_windows_the_others_say_what_they_need(project, monkeypatch, command):
    project.write({"app.py": fastapi_app("/a")})
    monkeypatch.setattr(system, "IS_WINDOWS", True)
    result = project.run(*command.split())
    assert (result.exit_code, "use WSL" in result.stderr) == (2, True)


def test_ctrl_c_during_the_imports_prints_no_traceback():
    code = """if True:
        import signal, sys
        from nifra.commands.entry import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def interrupt(event, about):
            if event == "import" and about[0] == "msgspec":
                signal.raise_signal(signal.SIGINT)
        sys.addaudithook(interrupt)
        main()"""
    done = subprocess.run([sys.executable, "-c", code, "routes"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_probe_of_the_scratch_folder_does_not_spoil_pyrights_trace(tmp_path):
    """As pyright's own does where names are not case-sensitive."""
    (tmp_path / "python.json").write_text("{}")
    probe = """
        const fs = require("fs"), path = `${process.argv[1]}/probe`;
        const { saveTrace } = require(process.env.LAUNCHER);
        fs.existsSync(path); fs.writeFileSync(path, ""); fs.existsSync(path); saveTrace();"""
    launcher = {"LAUNCHER": str(ROOT / "analyzers/typecheck/launch.cjs")}
    command = [find_node(), "-e", probe, tmp_path, tmp_path, "unused"]
    subprocess.run(command, env=launcher, check=True)
    assert json.loads((tmp_path / "trace.json").read_text())["unstable"] is False
