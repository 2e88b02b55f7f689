"""Times nifra beside its peers on a real app from PyPI, and prints the figures as Markdown."""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

import scenarios
from harness import report
from harness.bench import Bench
from harness.cases import BenchmarkError
from harness.downloads import download_wheel, install_peers
from harness.measure import measure

SCENARIOS = [module.name for module in pkgutil.iter_modules(scenarios.__path__)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--app",
        default="prefect==3.9.1",
        metavar="PACKAGE==VERSION",
        help="the wheel to analyse (default: %(default)s)",
    )
    parser.add_argument(
        "--scenario", action="append", choices=SCENARIOS, help="may be repeated (default: all)"
    )
    parser.add_argument(
        "--repeats", type=int, default=5, help="timed runs of each case (default: %(default)s)"
    )
    arguments = parser.parse_args()
    if not all(arguments.app.partition("==")):
        parser.error("--app needs a pinned version, as in prefect==3.9.1")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    wheel, peers = download_wheel(arguments.app), install_peers()
    # Outside the checkout, whose .gitignore and settings the tools would otherwise obey.
    with tempfile.TemporaryDirectory(prefix="nifra-benchmark-") as folder:
        bench = Bench(wheel, peers, Path(folder))
        print(report.conditions(arguments.app, bench, arguments.repeats), flush=True)
        for name in arguments.scenario or SCENARIOS:
            cases = importlib.import_module(f"scenarios.{name}").cases(bench)
            print(report.table(name, measure(cases, arguments.repeats)), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"No figures: {error}")
