"""Wall time and peak memory of cases, taken in turns so that a busy moment hits them alike."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil

from .cases import DEADLINE_SECONDS, BenchmarkError, Case
from .results import Result

LEAST_PAUSE_SECONDS = 0.005
PAUSE_SHARE = 0.03  # of the time so far: sampling must not slow a long run, whose time counts
LEAST_COUNTED_SECONDS = 2


def measure(cases: list[Case], repeats: int, budget: float) -> list[Result]:
    """Each case runs in order: `repeats` times, or as often as fits into `budget` seconds."""
    # Sampling memory slows a short run, so it has a round of its own, which also warms the disk.
    print("Memory and warm-up", file=sys.stderr)
    results = [_first_run(case, budget) for case in cases]
    for repeat in range(1, repeats + 1):
        print(f"Round {repeat} of {repeats}", file=sys.stderr)
        for case, result in zip(cases, results, strict=True):
            taken = result.seconds
            if not taken or (len(taken) < repeats and sum(taken) + taken[-1] <= budget):
                case.prepare()
                done, seconds, cpu = _timed(case)
                case.verify(done)
                result.add(seconds, cpu)
    return results


def run(
    command: Sequence[str | Path], folder: Path | None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=DEADLINE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        words = " ".join(map(str, command))
        raise BenchmarkError(f"`{words}` did not end within {DEADLINE_SECONDS} s.") from None


def _timed(case: Case) -> tuple[object, float, float]:
    """The answer, the wall time and the CPU time."""
    cpu = _cpu_seconds(case)
    start = time.perf_counter()
    done = case.command() if callable(case.command) else run(case.command, case.folder, case.env)
    return done, time.perf_counter() - start, _cpu_seconds(case) - cpu


def _cpu_seconds(case: Case) -> float:
    """Of the children that have ended, and of the case's server and its children."""
    total = sum(os.times()[2:4])
    if case.server_pid:
        server = psutil.Process(case.server_pid)
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def _first_run(case: Case, budget: float) -> Result:
    case.prepare()
    peak, start = 0, time.perf_counter()
    of_other_cases = {p for p in psutil.Process().children() if p.pid != case.server_pid}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(_timed, case)
        while not running.done():
            wait([running], max(LEAST_PAUSE_SECONDS, (time.perf_counter() - start) * PAUSE_SHARE))
            peak = max(peak, _bytes_of_descendants(of_other_cases))
    done, seconds, cpu = running.result()
    case.verify(done)
    print(f"{seconds:8.3f} s, {cpu:6.2f} s of CPU: {case.name}", file=sys.stderr)
    result = Result.of(case, peak / 1e6)
    if seconds > max(budget / 2, LEAST_COUNTED_SECONDS) and not case.needs_warm_up:
        result.add(seconds, cpu)  # no second run would fit
    return result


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
