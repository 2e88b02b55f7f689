"""Times nifra beside its peers on a real app from PyPI, and prints the figures as Markdown."""

import argparse
import importlib
import pkgutil
import sys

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
    wheel = download_wheel(arguments.app)
    conditions = report.conditions(arguments.app, Bench(wheel, install_peers()), arguments.repeats)
    print(conditions, flush=True)
    for name in arguments.scenario or SCENARIOS:
        scenario = importlib.import_module(f"scenarios.{name}")
        extra_peers = getattr(scenario, "PEERS", ())
        with Bench(wheel, install_peers(extra_peers)) as bench:
            results = measure(scenario.cases(bench), arguments.repeats)
        print(report.table(name, results, extra_peers), flush=True)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"No figures: {error}")
