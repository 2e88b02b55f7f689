"""Ten copies of the app with their frontends, beside one: cold, unchanged, and after an edit."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from harness.bench import Bench, forget
from harness.cases import Case, Target, require
from harness.edits import edit_handler
from harness.large_project import write_large_project
from harness.measure import run
from harness.typed_app import ALL

from .lints import main_routes

BUDGET_SECONDS = 10
COPIES = 10
MOST_TIMES = 12
MAX_MEGABYTES = 2000

COMMANDS = {
    "check": ["check", "--lints-only", "--limit", str(ALL)],
    "routes": ["routes", "--limit", str(ALL)],
    "levels to L2": ["levels", "--min", "2", "--lints-only"],
}


def cases(bench: Bench) -> list[Case]:
    routes = main_routes(bench, bench.fresh_copy())
    one, ten = (Project(bench, routes, copies) for copies in (1, COPIES))
    return [
        case
        for command in COMMANDS
        for pair in zip(one.cases(command, None), ten.cases(command, one), strict=True)
        for case in pair
    ]


class Project:
    def __init__(self, bench: Bench, routes: list[dict[str, Any]], copies: int) -> None:
        self.bench, self.copies, self.routes = bench, copies, len(routes)
        self.folder = bench.empty_folder()
        parts = write_large_project(self.folder, bench.wheel, routes, copies)
        for step in (["init"], ["capabilities", "snapshot"]):
            done = run([bench.nifra, *step], self.folder)
            require(done.returncode == 0, "succeed", done)
        busiest = Counter(route["file"] for route in routes if route["file"]).most_common(1)[0][0]
        self._handler = next(r["handler"] for r in routes if r["file"] == busiest).split(".")[-1]
        self._file = self.folder.joinpath(parts[0], *Path(busiest).parts[1:])
        self.tallies: dict[str, dict[str, Any]] = {}
        self._answered: set[str] = set()  # the commands that have run since the last change
        bench.notes.append(
            f"{copies}x: {self._size('*.py')} of Python, {self._size('*.ts*')} of TS"
        )

    def _size(self, pattern: str) -> str:
        lines = [path.read_bytes().count(b"\n") for path in self.folder.rglob(pattern)]
        return f"{sum(lines):,} lines in {len(lines):,} files"

    def cases(self, command: str, small: "Project | None") -> list[Case]:
        words = [self.bench.nifra, *COMMANDS[command], "--json"]

        def cold() -> None:
            self._answered.clear()
            forget(self.folder)

        def unchanged() -> None:
            if command not in self._answered:
                run(words, self.folder)

        def edited() -> None:
            unchanged()
            self._answered.clear()
            edit_handler(self._file, self._handler)

        def verify(done: CompletedProcess[str]) -> None:
            require(done.returncode in (0, 1) and not done.stderr, "finish", done)
            self._answered.add(command)
            tally = self._tally(command, done)
            expected = (small or self).tallies.setdefault(command, tally)
            require(tally == expected, f"have {expected} for each copy, not {tally}", done)

        def case(state: str, prepare: Callable[[], None]) -> Case:
            return Case(
                f"{command}, {state}, {self.copies}x",
                words,
                self.folder,
                verify,
                prepare,
                target=small and Target(f"{command}, {state}, 1x", MOST_TIMES),
                max_megabytes=MAX_MEGABYTES,
            )

        return [case("cold", cold), case("unchanged", unchanged), case("a handler edited", edited)]

    def _tally(self, command: str, done: CompletedProcess[str]) -> dict[str, Any]:
        """What is the same for any number of copies."""
        answer = json.loads(done.stdout)
        if command == "levels to L2":
            return {rung["name"]: rung["status"] for rung in answer["levels"]}
        if command == "routes":
            counts = Counter(route["method"] for route in answer["routes"])
            require(counts.total() == self.routes * self.copies, "list every copy's routes", done)
        else:
            counts = Counter(found["code"] for found in answer["diagnostics"])
            require(counts["NF-C002"], "match the frontend's calls to routes", done)
        return {kind: count / self.copies for kind, count in counts.items()}
