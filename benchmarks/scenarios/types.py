"""`check` with its type check beside pyright alone: cold, unchanged, and after an edit.

All of a large app goes through pyright three times: alone, for the command line, and for the
server. An edit adds one type error, so the peer's one run also says what the later answers must be.
"""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from subprocess import CompletedProcess
from typing import Any

from harness.bench import Bench, forget
from harness.cases import Case, Target, expect, require
from harness.edits import TYPE_ERROR
from harness.typed_app import ALL, Errors, TypedApp, errors_in

from .lints import edits_to_time

BUDGET_SECONDS = 15


def cases(bench: Bench) -> list[Case]:
    peer, checked, served = (TypedApp(bench) for _ in range(3))
    edits = edits_to_time(bench, peer.folder, TYPE_ERROR)
    planted = Counter[TypedApp]()
    check = [bench.nifra, "check", "--json", "--limit", str(ALL)]
    server = bench.serve(served.folder)
    warm_up = cache(lambda: server.call("nifra_check"))

    def edit(app: TypedApp, name: str) -> None:
        edits[name](app.folder)
        planted[app] += 1

    def agrees(app: TypedApp, report: dict[str, Any]) -> None:
        found, expected = errors_in(report), peer.errors
        if planted[app]:
            found, expected = _without_lines(found), _without_lines(expected)
        added, lost = found - expected, expected - found
        holds = added.total() == planted[app] and not lost
        expect(holds, "have pyright's errors, and one for each edit", [added, lost])

    def printed(done: CompletedProcess[str]) -> None:
        require(done.returncode in (0, 1) and not done.stderr, "finish", done)
        agrees(checked, json.loads(done.stdout))

    def command(state: str, prepare: Callable[[], None], most: float) -> Case:
        name, target = f"nifra check, {state}", Target("pyright", most)
        return Case(name, check, checked.folder, printed, prepare, target=target)

    def tool(name: str) -> Case:
        return Case(
            f"nifra_check, {name}",
            lambda: server.call("nifra_check", limit=ALL),
            verify=partial(agrees, served),
            prepare=lambda: warm_up() and edit(served, name),
            target=Target("pyright", 1 / 5),
            server_pid=server.pid,
        )

    return [
        peer.peer(),
        command("cold", partial(forget, checked.folder), 1.1),
        command("unchanged", lambda: None, 0.1),
        command("a handler edited", partial(edit, checked, "a handler edited"), 1 / 5),
        *map(tool, edits),
    ]


def _without_lines(errors: Errors) -> Errors:
    return Counter((file, 0, gist) for file, _, gist in errors.elements())
