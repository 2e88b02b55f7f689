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

from .cases import BenchmarkError, Case

SAMPLE_SECONDS = 0.005
DEADLINE_SECONDS = 300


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


def run(command: Sequence[str | Path], folder: Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=DEADLINE_SECONDS
        )
    except subprocess.TimeoutExpired:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"`{words}` did not end within {DEADLINE_SECONDS} s.") from None


def _seconds(case: Case) -> float:
    case.prepare()
    start = time.perf_counter()
    done = run(case.command, case.folder)
    elapsed = time.perf_counter() - start
    case.verify(done)
    return elapsed


def _peak_megabytes(case: Case) -> float:
    case.prepare()
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, case.command, case.folder)
        while not running.done():
            time.sleep(SAMPLE_SECONDS)
            peak = max(peak, _bytes_of_descendants())
    case.verify(running.result())
    return peak / 1e6


def _bytes_of_descendants() -> int:
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            # RSS counts a page that forked workers share once for each; only Linux has PSS.
            total += process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
    return total
