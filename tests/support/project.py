"""A project on disk, and nifra's command line run on it in this process."""

import json
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any

from click.testing import CliRunner, Result

from nifra.commands.cli import nifra

NIFRA = Path(sysconfig.get_path("scripts")) / "nifra"


def invoke(*arguments: str, **variables: str) -> Result:
    return CliRunner().invoke(
        nifra, arguments, env=variables, prog_name="nifra", catch_exceptions=False
    )


def fastapi_app(*paths: str) -> str:
    """The route for `paths[n]` is registered on line 3 + 2n."""
    routes = (f'@app.get("{path}")\ndef handler_{at}(): ...\n' for at, path in enumerate(paths))
    return "from fastapi import FastAPI\napp = FastAPI()\n" + "".join(routes)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, files: Mapping[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(dedent(content).lstrip("\n").encode() if is_text else content)

    def run(self, *arguments: str, **variables: str) -> Result:
        return invoke("-C", str(self.root), *arguments, **variables)

    def json(self, *arguments: str) -> dict[str, Any]:
        return json.loads(self.run(*arguments, "--json").stdout)

    def lint(self, *arguments: str) -> dict[str, Any]:
        return self.json("check", "--lints-only", *arguments)

    def findings(self) -> list[tuple[str, str, int]]:
        return [(d["code"], d["file"], d["line"]) for d in self.lint()["diagnostics"]]

    def paths(self, *arguments: str) -> list[str]:
        return [route["path"] for route in self.json("routes", *arguments)["routes"]]
