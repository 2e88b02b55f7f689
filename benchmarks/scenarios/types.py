"""`check` with its type check beside pyright alone: cold, unchanged, and after an edit.

All of a large app goes through pyright three times: alone, for the command line, and for the
server. An edit adds one type error, so the peer's one run also says what the later answers must be.
"""

import json
from collections import Counter
from functools import cache
from subprocess import CompletedProcess
from typing import Any

from harness.bench import Bench, forget
from harness.cases import Case, Target, expect, require
from harness.edits import TYPE_ERROR
from harness.typed_app import ALL, TypedApp, errors_in

from .lints import edits_to_time

BUDGET_SECONDS = 20


def cases(bench: Bench) -> list[Case]:
    app, edited = TypedApp(bench), TypedApp(bench)
    check = [bench.nifra, "check", "--json", "--limit", str(ALL)]

    def verify(done: CompletedProcess[str]) -> None:
        require(done.returncode in (0, 1) and not done.stderr, "finish", done)
        found = errors_in(json.loads(done.stdout))
        expect(found == app.errors, "be pyright's", [found - app.errors, app.errors - found])

    return [
        app.peer(),
        Case(
            "nifra check, cold",
            check,
            app.folder,
            verify,
            prepare=lambda: forget(app.folder),
            target=Target("pyright", 1.1),
        ),
        Case("nifra check, unchanged", check, app.folder, verify, target=Target("pyright", 0.1)),
        *server_cases(bench, edited, peer=app),
    ]


def server_cases(bench: Bench, app: TypedApp, peer: TypedApp) -> list[Case]:
    server = bench.serve(app.folder)
    edits = edits_to_time(bench, app.folder, TYPE_ERROR)
    warm_up = cache(lambda: server.call("nifra_check"))
    made: list[str] = []

    def verify(report: dict[str, Any]) -> None:
        """Edits move lines, so those are left out."""
        found, before = (
            Counter((file, gist) for file, _, gist in errors.elements())
            for errors in (errors_in(report), peer.errors)
        )
        added, lost = found - before, before - found
        expect(added.total() == len(made) and not lost, "gain an error an edit", [added, lost])

    def after_editing(name: str) -> Case:
        def prepare() -> None:
            warm_up()
            edits[name](app.folder)
            made.append(name)

        return Case(
            f"nifra_check, {name}",
            lambda: server.call("nifra_check", limit=ALL),
            verify=verify,
            prepare=prepare,
            target=Target("pyright", 1 / 5),
            server_pid=server.pid,
        )

    return [*map(after_editing, edits)]
