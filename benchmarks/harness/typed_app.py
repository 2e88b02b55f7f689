"""The app with its dependencies installed, and pyright run on it without nifra."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from nifra.analyzers.typecheck.programs import find_node, find_pyright

from .bench import Bench
from .cases import Case, require
from .downloads import install_dependencies

ALL = 1_000_000  # a `limit` that leaves no finding out

Errors = Counter[tuple[str, int, str]]


class TypedApp:
    def __init__(self, bench: Bench) -> None:
        self.folder = bench.fresh_copy()
        python = install_dependencies(bench.wheel) / "bin" / "python"
        (self.folder / "nifra.toml").write_text(f"python = {json.dumps(str(python))}\n")
        self.errors = Errors()  # what the peer's latest run found
        # pyright at its fastest: without its Python wrapper, and printing no warnings.
        flags = ["--outputjson", "--level", "error", "--pythonpath", python]
        self.pyright: list[str | Path] = [find_node(), find_pyright(), *flags]

    def peer(self) -> Case:
        return Case("pyright", self.pyright, self.folder, self._note_errors, is_peer=True)

    def _note_errors(self, done: CompletedProcess[str]) -> None:
        require(done.returncode in (0, 1) and "generalDiagnostics" in done.stdout, "report", done)
        self.errors = Counter(
            (os.path.relpath(d["file"], self.folder), d["range"]["start"]["line"] + 1, _gist(d))
            for d in json.loads(done.stdout)["generalDiagnostics"]
            if d["severity"] == "error"
        )


def errors_in(report: dict[str, Any]) -> Errors:
    """`report` is that of `nifra check`, with nothing omitted."""
    diagnostics = [d for d in report["diagnostics"] if d["code"] == "NF-C001"]
    return Counter((d["file"], d["line"], _gist(d)) for d in diagnostics)


def _gist(diagnostic: dict[str, Any]) -> str:
    """The first words: nifra adds to the end, and how pyright names a module varies."""
    return " ".join(re.sub(r"\w+\.(?=\w)", "", diagnostic["message"]).split()[:2])
