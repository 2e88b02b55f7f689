"""The figures as Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from .bench import Bench
from .downloads import PEERS
from .measure import Result


def conditions(app: str, bench: Bench, repeats: int) -> str:
    lines = bench.line_counts()
    return (
        f"- App: {app}, {len(lines):,} Python files, {sum(lines.values()):,} lines\n"
        f"- Peers: {', '.join(PEERS.read_text().split())}\n"
        f"- Machine: {_processor()}, {_cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}; load average {os.getloadavg()[0]:.1f} at the start\n"
        f"- Time: wall time, the median of {repeats} interleaved runs\n"
        f"- Memory: the sampled peak of the whole process tree "
        f"({'PSS' if psutil.LINUX else 'RSS'}), in one more run"
    )


def table(title: str, results: list[Result], extra_peers: Sequence[str] = ()) -> str:
    peers = {result.case.name: result.median for result in results if result.case.is_peer}
    header = ["Case", "Median", "Range", "Memory", *(f"vs {name}" for name in peers), "Target"]
    rows = [header, ["---", *["---:"] * (len(header) - 2), "---"]]
    rows += [
        [
            result.case.name,
            f"{result.median:.{_digits(result)}f} s",
            " to ".join(f"{end(result.seconds):.{_digits(result)}f}" for end in (min, max)),
            f"{result.megabytes:.0f} MB" if result.megabytes else "-",
            *(f"{result.median / seconds:.3g}x" for seconds in peers.values()),
            _verdicts(result, peers),
        ]
        for result in results
    ]
    named = f"Peers: {', '.join(extra_peers)}\n\n" if extra_peers else ""
    return f"\n### {title}\n\n{named}" + "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _digits(result: Result) -> int:
    return 3 if result.median >= 0.01 else 5


def _verdicts(result: Result, peers: dict[str, float]) -> str:
    goals: dict[str, bool] = {}
    if target := result.case.target:
        limit = target.ratio * peers[target.peer]
        goals[f"at most {target.ratio:g}x {target.peer}"] = result.median <= limit
    if megabytes := result.case.max_megabytes:
        goals[f"under {megabytes} MB"] = result.megabytes < megabytes
    return "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in goals.items())


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def _cores() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
