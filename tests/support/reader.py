"""Follows a page of the manual as its reader would: in a shell, in a copy of the example shop."""

import os
import re
import shlex
import shutil
import subprocess
import tomllib
import venv
from contextlib import ExitStack
from importlib.metadata import distribution
from pathlib import Path

import click
import yaml
from packaging.requirements import Requirement

from nifra.commands.cli import nifra
from nifra.core.config import CONFIG_FILE, PYPROJECT, config_from

from ..checkout import ROOT, SCRIPTS, commit_all, copy_files, replace, run, site_packages
from .fences import SHELLS, Command, Fence, commands_of, is_shown_by, nifra_calls

SHOP = ROOT / "examples" / "shop"
_USUAL_SERVER = "http://127.0.0.1:8000"
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Reader" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "reader@example.com" for who in ("AUTHOR", "COMMITTER")},
}


def make_shop_environment(folder: Path) -> Path:
    """What `pip install ".[dev]"` gives the shop, copied from the environment of the tests."""
    venv.create(folder, symlinks=True)
    project = tomllib.loads((SHOP / PYPROJECT).read_text())["project"]
    wanted, copied = [*project["dependencies"], *project["optional-dependencies"]["dev"]], set()
    for requirement in map(Requirement, wanted):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        package = distribution(requirement.name)
        if package.name not in copied:
            copied.add(package.name)
            wanted += package.requires or []
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                source = package.locate_file(top)
                copy = shutil.copytree if source.is_dir() else shutil.copy2
                copy(source, site_packages(folder) / top)
    return folder


def parse_call(arguments: list[str]) -> None:
    """Raises click's error unless the real command line accepts them. Nothing is run."""
    command, context = nifra, None
    while isinstance(command, click.Group):
        # A group's own parse_args would hide the words that it leaves over.
        context = click.Context(command, context, allow_extra_args=True)
        rest = click.Command.parse_args(command, context, list(arguments))
        if not rest and command.invoke_without_command:
            return
        _, command, arguments = command.resolve_command(context, rest)
    command.make_context(command.name, arguments, context, allow_extra_args=False)


def check_unrun(fence: Fence) -> None:
    """What can be known of a fence without running it."""
    scripts = []
    if fence.language in SHELLS:
        scripts = [command.text for command in commands_of(fence)]
    elif fence.language == "yaml":
        yaml.safe_load(fence.text)
        scripts = re.findall(r"^[ -]*(?:(?:run|entry): )?((?:\S*/)?nifra .*)", fence.text, re.M)
    elif fence.language == "toml":
        document = tomllib.loads(fence.text)
        is_pyproject = "project" in document or "nifra" in document.get("tool", ())
        config_from(PYPROJECT if is_pyproject else CONFIG_FILE, document)
    for script in scripts:
        for arguments in nifra_calls(script):
            parse_call(arguments)
    assert fence.language, "name the fence's language"


class Reader(ExitStack):
    def __init__(self, folder: Path, environment: Path) -> None:
        super().__init__()
        self._folder, self._server = folder, None
        self._place = copy_files(SHOP, folder / "shop")
        commit_all(self._place)
        run("git", "branch", "-M", "main", cwd=self._place)
        kept = {name: os.environ[name] for name in ("HOME", "TMPDIR") if name in os.environ}
        path = os.pathsep.join([str(environment / "bin"), str(SCRIPTS), os.environ["PATH"]])
        self._variables = kept | _GIT | {"PATH": path, "VIRTUAL_ENV": str(environment)}

    def follow(self, fence: Fence) -> None:
        if fence.skipped:
            return
        if fence.language in SHELLS:
            for command in commands_of(fence):
                printed = self.type(command)
                assert not command.output.strip() or is_shown_by(command.output, printed), (
                    f"$ {command.text}really prints:\n{printed}"
                )
        elif fence.language == "diff":
            assert fence.file, "end the paragraph above a diff with its file: `app.py`:"
            lines = [line or " " for line in fence.text.splitlines()]
            old, new = ("".join(f"{x[1:]}\n" for x in lines if x[0] != sign) for sign in "+-")
            replace(self._place / fence.file, old, new)
        elif fence.file:
            path = self._place / fence.file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text((path.read_text() + "\n" if path.exists() else "") + fence.text)

    def type(self, command: Command) -> str:
        """Runs the command, and returns what a terminal would show."""
        if command.text.rstrip().endswith("&"):
            return self._serve(command.text.rstrip("& \n"))
        text = command.text
        if _USUAL_SERVER in text:  # that port may be another program's
            assert self._server, "start the server first, with `&`"
            text = text.replace(_USUAL_SERVER, self._server)
        place = self._folder / "place"
        remember = shlex.quote(f"pwd > {shlex.quote(str(place))}")  # so that `cd` lasts
        shell = self._start(f"set -o pipefail; trap {remember} EXIT\n{text}")
        printed = shell.communicate(timeout=600)[0]
        assert shell.returncode == command.status, f"$ {text}exits {shell.returncode}:\n{printed}"
        self._place = Path(place.read_text().rstrip("\n"))
        return printed.replace(self._server or _USUAL_SERVER, _USUAL_SERVER)

    def _serve(self, text: str) -> str:
        """A server is ready when it prints its URL, and is stopped at the end of the page."""
        printed = ""
        for line in self._start(f"exec {text}").stdout:
            printed += line
            if url := re.search(r"http://127\.0\.0\.1:\d+", line):
                self._server = url[0]
                return printed.replace(url[0], _USUAL_SERVER)
        raise AssertionError(f"$ {text}\nended:\n{printed}")

    def _start(self, script: str) -> subprocess.Popen[str]:
        shell = subprocess.Popen(
            ["bash", "-c", script],
            cwd=self._place,
            env=self._variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.enter_context(shell)
        self.callback(shell.terminate)
        return shell
