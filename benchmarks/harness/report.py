"""The figures as Markdown."""

import os
import platform
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil

from .bench import Bench
from .downloads import PEERS
from .results import Result, Scenario

METHOD = (
    "Times are wall-clock medians of interleaved runs. Memory is the sampled peak of the whole"
    f" process tree ({'PSS' if psutil.LINUX else 'RSS'}) in a first run, whose time counts only"
    " where no second run fits into the budget."
)


def conditions(app: str, bench: Bench, extra_peers: Sequence[str]) -> list[str]:
    lines = bench.line_counts()
    return [
        f"App: {app}, {len(lines):,} Python files, {sum(lines.values()):,} lines",
        f"Peers: {', '.join([*PEERS.read_text().split(), *extra_peers])}",
        f"Machine: {_processor()}, {_cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; load average {os.getloadavg()[0]:.1f} at the start",
    ]


def section(title: str, scenario: Scenario, before: Scenario | None) -> str:
    before = before if before and before.app == scenario.app else None
    rows = (_grid if all(result.cell for result in scenario.results) else _list)(scenario, before)
    rows.insert(1, ["---", *["---:"] * (len(rows[0]) - 1)])
    notes = (f"- {line}" for line in scenario.conditions)
    return "\n".join([f"\n### {title}\n", *notes, "", *(f"| {' | '.join(r)} |" for r in rows)])


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{seconds * 1000:.2g} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"
    return f"{seconds:.{2 if seconds < 10 else 1}f} s"


def _list(scenario: Scenario, before: Scenario | None) -> list[list[str]]:
    peers = [result for result in scenario.results if result.is_peer]
    header = ["Case", "Median", "Runs", "Range", "CPU", "Memory"]
    return [[*header, *(f"vs {peer.name}" for peer in peers), "Target"]] + [
        [
            result.name,
            _median(result, before),
            str(len(result.seconds)),
            " to ".join(duration(end(result.seconds)) for end in (min, max)),
            f"{statistics.median(result.cpu_seconds):.2f} s",
            f"{result.megabytes} MB" if result.megabytes else "-",
            *(f"{result.median / peer.median:.3g}x" for peer in peers),
            "; ".join(_verdicts(result, scenario)),
        ]
        for result in scenario.results
    ]


def _grid(scenario: Scenario, before: Scenario | None) -> list[list[str]]:
    cells = {r.cell: f"{_median(r, before)} ({len(r.seconds)})" for r in scenario.results if r.cell}
    rows, columns = sorted({row for row, _ in cells}), dict.fromkeys(c for _, c in cells)
    return [["Median (runs)", *columns]] + [
        [f"`{row}`", *(cells.get((row, column), "") for column in columns)] for row in rows
    ]


def _median(result: Result, before: Scenario | None) -> str:
    earlier = before and before.named(result.name)
    return " → ".join(duration(each.median) for each in (earlier, result) if each)


def _verdicts(result: Result, scenario: Scenario) -> Iterable[str]:
    goals: dict[str, bool] = {}
    if (target := result.target) and (ratio := scenario.ratio(result)):
        goals[f"{ratio:.3g}x {target.peer}, at most {target.ratio:.3g}x"] = ratio <= target.ratio
    if megabytes := result.max_megabytes:
        goals[f"under {megabytes} MB"] = result.megabytes < megabytes
    return (f"{goal}: {'met' if met else '**missed**'}" for goal, met in goals.items())


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def _cores() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
