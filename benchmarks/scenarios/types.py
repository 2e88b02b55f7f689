"""`nifra check` with its type check, on the command line, beside pyright alone."""

import json
import shutil
from subprocess import CompletedProcess

from harness.bench import Bench
from harness.cases import Case, Target, require
from harness.measure import run
from harness.typed_app import ALL, TypedApp, same_errors


def cases(bench: Bench) -> list[Case]:
    cold, unchanged = TypedApp(bench), TypedApp(bench)
    check = [bench.nifra, "check", "--json", "--limit", str(ALL)]
    expected = cold.errors()

    def verify(done: CompletedProcess[str]) -> None:
        require(done.returncode in (0, 1) and not done.stderr, "finish", done)
        same_errors(json.loads(done.stdout), expected)

    verify(run(check, unchanged.folder))
    return [
        cold.peer(),
        Case(
            "nifra check, cold",
            check,
            cold.folder,
            verify,
            prepare=lambda: shutil.rmtree(cold.folder / ".nifra", ignore_errors=True),
            target=Target("pyright", 1.1),
        ),
        Case(
            "nifra check, unchanged", check, unchanged.folder, verify, target=Target("pyright", 0.1)
        ),
    ]
