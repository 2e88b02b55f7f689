"""Wall time and peak memory of cases, taken in turns so that a busy moment hits them alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from .cases import DEADLINE_SECONDS, BenchmarkError, Case

SAMPLE_SECONDS = 0.005


@dataclass
class Result:
    case: Case
    megabytes: float
    seconds: list[float] = field(default_factory=list)

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


def measure(cases: list[Case], repeats: int) -> list[Result]:
    # Sampling memory costs time, so it has a round of its own, which also warms the disk cache.
    print("Memory and warm-up", file=sys.stderr)
    results = [Result(case, _peak_megabytes(case)) for case in cases]
    for repeat in range(1, repeats + 1):
        print(f"Round {repeat} of {repeats}", file=sys.stderr)
        for result in results:
            result.seconds.append(_seconds(result.case))
    return results


def run(command: Sequence[str | Path], folder: Path | None) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=DEADLINE_SECONDS
        )
    except subprocess.TimeoutExpired:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"`{words}` did not end within {DEADLINE_SECONDS} s.") from None


def _perform(case: Case) -> object:
    return case.command() if callable(case.command) else run(case.command, case.folder)


def _seconds(case: Case) -> float:
    case.prepare()
    start = time.perf_counter()
    done = _perform(case)
    elapsed = time.perf_counter() - start
    case.verify(done)
    return elapsed


def _peak_megabytes(case: Case) -> float:
    case.prepare()
    peak = 0
    of_other_cases = {p for p in psutil.Process().children() if p.pid != case.server_pid}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(_perform, case)
        while not running.done():
            time.sleep(SAMPLE_SECONDS)
            peak = max(peak, _bytes_of_descendants(of_other_cases))
    case.verify(running.result())
    return peak / 1e6


def _bytes_of_descendants(left_out: set[psutil.Process]) -> int:
    total = 0
    for child in {*psutil.Process().children()} - left_out:
        with suppress(psutil.NoSuchProcess):
            total += sum(map(_bytes_of, [child, *child.children(recursive=True)]))
    return total


def _bytes_of(process: psutil.Process) -> int:
    try:
        # RSS counts a page that forked workers share once for each; only Linux has PSS.
        return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return 0
