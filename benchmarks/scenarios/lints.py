"""`nifra check --lints-only` beside other linters: cold, unchanged, and after one edit."""

import json
import sys
from collections import Counter
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from harness.bench import Bench, forget
from harness.cases import BenchmarkError, Case, Target, require
from harness.edits import HARMLESS, Edits, add_function, edit_handler, first_definition
from harness.measure import run

BUDGET_SECONDS = 35  # bandit takes a third of that
MAX_MEGABYTES = 400

PARSE_ALL = """
import ast, pathlib
paths = list(pathlib.Path().rglob("*.py"))
for path in paths:
    ast.parse(path.read_bytes())
print(len(paths))
"""


def cases(bench: Bench) -> list[Case]:
    return [*peer_cases(bench), *nifra_cases(bench)]


def peer_cases(bench: Bench) -> list[Case]:
    app = bench.fresh_copy()
    files = len(bench.line_counts())

    def peer(name: str, command: list[str | Path], *endings: str) -> Case:
        def verify(done: CompletedProcess[str]) -> None:
            finished = done.returncode in (0, 1) and any(text in done.stdout for text in endings)
            require(finished, f"print one of {endings}", done)

        return Case(name, command, app, verify, is_peer=True)

    ruff = [bench.peers / "ruff", "check", "--no-cache", "--isolated", "."]
    ruff_endings = ("\nFound ", "All checks passed")
    return [
        peer("bandit", [bench.peers / "bandit", "-r", "."], "Files skipped (0)"),
        # The targets use ruff at its fastest: its defaults print thousands of findings.
        peer("ruff", [*ruff, "--select", "E4,E7,E9,F"], *ruff_endings),
        peer("ruff with default rules", ruff, *ruff_endings),
        peer("ast.parse", [sys.executable, "-I", "-c", PARSE_ALL], f"{files}\n"),
    ]


def nifra_cases(bench: Bench) -> list[Case]:
    check = [bench.nifra, "check", "--lints-only"]
    levels = [bench.nifra, "levels", "--min", "2", "--lints-only"]
    cold, unchanged, climbed = (bench.fresh_copy() for _ in range(3))
    edits = edits_to_time(bench, cold)
    checked = uncached(check, cold)

    def after_editing(name: str) -> Case:
        app = bench.fresh_copy()
        same(run(check, app), checked)
        return Case(
            f"nifra check, {name}",
            check,
            app,
            verify=lambda done: same(done, uncached(check, app)),
            prepare=lambda: edits[name](app),
            target=Target("ruff", 5),
            max_megabytes=MAX_MEGABYTES,
        )

    same(run(check, unchanged), checked)
    for step in (["init"], ["capabilities", "snapshot"]):
        done = run([bench.nifra, *step], climbed)
        require(done.returncode == 0, "succeed", done)
    held = run(levels, climbed)
    require("L2 capability lockfile" in held.stdout, "judge L2", held)
    return [
        Case(
            "nifra check, cold",
            check,
            cold,
            verify=lambda done: same(done, checked),
            prepare=lambda: forget(cold),
            is_peer=True,
            target=Target("bandit", 0.1),
            max_megabytes=MAX_MEGABYTES,
        ),
        Case(
            "nifra check, unchanged",
            check,
            unchanged,
            verify=lambda done: same(done, checked),
            target=Target("ruff", 2),
            max_megabytes=MAX_MEGABYTES,
        ),
        *map(after_editing, edits),
        Case(
            "nifra levels, L0's lints to L2, cold",
            levels,
            climbed,
            verify=lambda done: same(done, held),
            prepare=lambda: forget(climbed),
            target=Target("nifra check, cold", 1.3),
        ),
    ]


def uncached(command: list[str | Path], app: Path) -> CompletedProcess[str]:
    done = run([*command, "--no-cache"], app)
    # A crash also exits with 1, but writes to stderr.
    require(done.returncode in (0, 1) and done.stdout and not done.stderr, "finish", done)
    return done


def main_routes(bench: Bench, app: Path) -> list[dict[str, Any]]:
    """Of the app that has the most: a package may hold small ones too."""
    listing = uncached([bench.nifra, "routes", "--json"], app)
    routes = json.loads(listing.stdout)["routes"]
    if not routes:
        raise BenchmarkError("nifra finds no route in this app.")
    ((name, _),) = Counter(route["app"] for route in routes).most_common(1)
    return [route for route in routes if route["app"] == name]


def same(done: CompletedProcess[str], expected: CompletedProcess[str]) -> None:
    holds = (done.returncode, done.stdout, done.stderr) == (
        expected.returncode,
        expected.stdout,
        "",
    )
    require(holds, "answer as it does with --no-cache", done)


def edits_to_time(bench: Bench, app: Path, value: bytes = HARMLESS) -> Edits:
    """In the file with the most routes, and in one of median length among those with none."""
    routes = json.loads(uncached([bench.nifra, "routes", "--json"], app).stdout)["routes"]
    counts = Counter(route["file"] for route in routes if route["file"])
    if not counts:
        raise BenchmarkError("nifra finds no route in this app.")
    lines = bench.line_counts()
    others = [file for file in lines if file not in counts and first_definition(app / file)]
    others.sort(key=lambda file: (lines[file], file))
    busiest, ordinary = counts.most_common(1)[0][0], others[len(others) // 2]
    handler = next(r["handler"] for r in routes if r["file"] == busiest).rpartition(".")[2]
    return {
        "a function added": lambda folder: add_function(folder / ordinary, value),
        "a handler edited": lambda folder: edit_handler(folder / busiest, handler, value),
    }
