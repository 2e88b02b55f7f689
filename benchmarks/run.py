"""Times nifra beside its peers on a real app from PyPI, saves the figures and prints them."""

import argparse
import importlib
import pkgutil
import sys
import sysconfig
import time
from pathlib import Path

import scenarios
from harness import report
from harness.bench import Bench
from harness.cases import BenchmarkError
from harness.downloads import download_wheel, install_peers
from harness.measure import measure
from harness.results import BEFORE, RESULTS, Scenario, load, save

SCENARIOS = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]
BUDGET_SECONDS = 10
OWN = Path(sysconfig.get_path("scripts"), "nifra")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--scenario", action="append", choices=SCENARIOS, help="may be repeated (default: all)")
    option(
        "--app",
        default="prefect==3.9.1",
        metavar="PACKAGE==VERSION",
        help="the wheel to analyse (default: %(default)s)",
    )
    option("--repeats", type=int, default=5, help="most runs of a case (default: %(default)s)")
    option(
        "--budget",
        type=float,
        help=f"seconds for the runs of one case (default: the scenario's, or {BUDGET_SECONDS})",
    )
    option(
        "--nifra",
        type=Path,
        help=f"the command of another installation. Its figures go to {BEFORE.name}, and later"
        " tables show them before an arrow",
    )
    option("--save", type=Path, help=f"where the figures go (default: {RESULTS.name})")
    option("--show", action="store_true", help="print the saved figures, and run nothing")
    arguments = parser.parse_args()
    if not all(arguments.app.partition("==")):
        parser.error("--app needs a pinned version, as in prefect==3.9.1")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.nifra and not arguments.nifra.is_file():
        parser.error("--nifra needs the path of a command, as in ../old/.venv/bin/nifra")
    arguments.save = arguments.save or (BEFORE if arguments.nifra else RESULTS)
    return arguments


def run_scenario(name: str, arguments: argparse.Namespace) -> Scenario:
    start = time.monotonic()
    scenario = importlib.import_module(f"scenarios.{name}")
    extra_peers = getattr(scenario, "PEERS", ())
    budget = arguments.budget or getattr(scenario, "BUDGET_SECONDS", BUDGET_SECONDS)
    nifra = (arguments.nifra or OWN).absolute()
    with Bench(download_wheel(arguments.app), install_peers(extra_peers), nifra) as bench:
        conditions = report.conditions(arguments.app, bench, extra_peers)
        results = measure(scenario.cases(bench), arguments.repeats, budget)
    runs = f"Runs: up to {arguments.repeats} of a case, within {budget:g} s"
    took = f"{runs}; the scenario took {time.monotonic() - start:.0f} s"
    return Scenario(arguments.app, [*conditions, *bench.notes, took], results)


def main() -> None:
    arguments = parse_arguments()
    before = {} if arguments.nifra else load(BEFORE)
    print(report.METHOD)
    for name in arguments.scenario or SCENARIOS:
        if not arguments.show:
            save(arguments.save, name, run_scenario(name, arguments))
        if scenario := load(arguments.save).get(name):
            print(report.section(name, scenario, before.get(name)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"No figures: {error}")
