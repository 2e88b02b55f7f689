"""The benchmarks take minutes and do not run here. What they need of the product does."""

import importlib
import pkgutil
from pathlib import Path

import click
import pytest

from nifra.commands.catalog import command_names
from nifra.commands.cli import nifra

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_every_command_is_timed_with_arguments_that_it_takes():
    from harness.calls import CALLS, as_words

    assert sorted(CALLS) == sorted(command_names())
    for name, call in CALLS.items():
        command, words = nifra, as_words(name, call.arguments)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command.make_context(name, words).params["as_json"]


def test_every_scenario_loads():
    for module in pkgutil.iter_modules([BENCHMARKS / "scenarios"]):
        assert callable(importlib.import_module(f"scenarios.{module.name}").cases)


def test_a_slow_case_runs_once_and_a_warm_up_never_counts(monkeypatch):
    from harness import measure
    from harness.cases import Case

    monkeypatch.setattr(measure, "_timed", lambda case: (None, case.command(), 0))
    cases = [
        Case("quick", lambda: 1, verify=bool),
        Case("middling", lambda: 4, verify=bool),
        Case("slow", iter([90]).__next__, verify=bool),
        Case("cached", iter([90, 8]).__next__, verify=bool, needs_warm_up=True),
    ]
    results = measure.measure(cases, repeats=3, budget=10)
    assert [result.seconds for result in results] == [[1, 1, 1], [4, 4], [90], [8]]
