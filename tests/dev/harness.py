"""`nifra dev` in a process of its own, on a port that the system chooses."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import psutil

from ..support.project import NIFRA, Project
from ..support.waiting import until

PAGE = {"accept": "text/html"}
REQUEST_ID = "x-nifra-request-id"


class Dev:
    def __init__(self, project: Project, process: subprocess.Popen, terminal: Path) -> None:
        self.project = project
        self.process = process
        self.terminal = terminal
        self.address = until(self._address)
        self.url = self.address["url"]
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self.http = httpx.Client(base_url=self.url, timeout=60, limits=limits, trust_env=False)

    def _address(self) -> dict[str, Any] | None:
        assert self.process.poll() is None, self.terminal.read_text()
        path = self.project.root / ".nifra" / "dev-server.json"
        address = json.loads((path.exists() and path.read_text()) or "{}")
        return address if address.get("pid") == self.process.pid else None

    @property
    def app(self) -> psutil.Process:
        children = psutil.Process(self.process.pid).children()
        (app,) = (child for child in children if "_nifra_child" in " ".join(child.cmdline()))
        return app

    def id_of(self, path: str, **others: Any) -> str:
        return self.http.get(path, **others).headers[REQUEST_ID]

    def errors(self, *options: str) -> list[dict[str, Any]]:
        return self.project.json("errors", *options)["errors"]

    def lines(self, *options: str) -> list[str]:
        return [line["text"] for line in self.project.json("logs", *options)["logs"]]

    def trace(self, request: str) -> dict[str, Any]:
        (trace,) = self.project.json("inspect", "--request-id", request)["traces"]
        return trace


@contextmanager
def serving(project: Project, *options: str, stderr: int | None = None) -> Iterator[Dev]:
    terminal = project.root.parent / f"{project.root.name}-terminal.txt"
    with terminal.open("wb") as output:
        process = subprocess.Popen(
            [NIFRA, "dev", "--port", "0", *options],
            cwd=project.root,
            env=os.environ | {"VIRTUAL_ENV": sys.prefix},
            stdout=output,
            stderr=stderr or output,
        )
    try:
        dev = Dev(project, process, terminal)
        with dev.http:
            yield dev
    finally:
        process.terminate()
        try:
            process.wait(30)
        finally:
            process.kill()
    assert "Traceback (most" not in terminal.read_text(), terminal.read_text()


def place_of(error: dict[str, Any]) -> tuple[str, str]:
    """The file and the text of the marked line."""
    frame = error["diagnostic"]["codeframe"]
    (text,) = (line["text"] for line in frame["lines"] if line["line"] == frame["line"])
    return frame["file"], text.strip()
