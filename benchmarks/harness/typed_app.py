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
from .cases import Case, expect, require
from .downloads import install_dependencies
from .measure import run

ALL = 1_000_000  # a `limit` that leaves no finding out

Errors = Counter[tuple[str, int, str]]


class TypedApp:
    def __init__(self, bench: Bench) -> None:
        self.folder = bench.fresh_copy()
        python = install_dependencies(bench.wheel) / "bin" / "python"
        (self.folder / "nifra.toml").write_text(f"python = {json.dumps(str(python))}\n")
        # pyright at its fastest: without its Python wrapper, and printing no warnings.
        flags = ["--outputjson", "--level", "error", "--pythonpath", python]
        self.pyright: list[str | Path] = [find_node(), find_pyright(), *flags]

    def peer(self) -> Case:
        return Case("pyright", self.pyright, self.folder, self._errors_in, is_peer=True)

    def errors(self) -> Errors:
        """What a fresh pyright finds now."""
        return self._errors_in(run(self.pyright, self.folder))

    def _errors_in(self, done: CompletedProcess[str]) -> Any:
        require(done.returncode in (0, 1) and "generalDiagnostics" in done.stdout, "report", done)
        return Counter(
            (os.path.relpath(d["file"], self.folder), d["range"]["start"]["line"] + 1, _gist(d))
            for d in json.loads(done.stdout)["generalDiagnostics"]
            if d["severity"] == "error"
        )


def same_errors(report: dict[str, Any], expected: Errors) -> None:
    """`report` is that of `nifra check`, with nothing omitted."""
    diagnostics = [d for d in report["diagnostics"] if d["code"] == "NF-C001"]
    found = Counter((d["file"], d["line"], _gist(d)) for d in diagnostics)
    difference = {"only nifra": found - expected, "only pyright": expected - found}
    expect(found == expected, "hold pyright's errors", difference)


def _gist(diagnostic: dict[str, Any]) -> str:
    """The first words: nifra adds to the end, and how pyright names a module varies."""
    return " ".join(re.sub(r"\w+\.(?=\w)", "", diagnostic["message"]).split()[:2])
