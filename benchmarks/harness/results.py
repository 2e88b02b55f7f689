"""The figures, as they are saved."""

import statistics
from pathlib import Path
from typing import Self

import msgspec

from .cases import Case, Target

RESULTS = Path(__file__).resolve().parent.parent / "results.json"
BEFORE = RESULTS.with_name("before.json")


class Result(msgspec.Struct, rename="camel", omit_defaults=True):
    name: str
    megabytes: int
    is_peer: bool = False
    target: Target | None = None
    max_megabytes: int | None = None
    cell: tuple[str, str] | None = None
    seconds: list[float] = []
    cpu_seconds: list[float] = []

    @classmethod
    def of(cls, case: Case, megabytes: float) -> Self:
        about = case.is_peer, case.target, case.max_megabytes, case.cell
        return cls(case.name, round(megabytes), *about)

    def add(self, seconds: float, cpu_seconds: float) -> None:
        self.seconds.append(float(f"{seconds:.4g}"))
        self.cpu_seconds.append(round(cpu_seconds, 2))

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


class Scenario(msgspec.Struct):
    app: str
    conditions: list[str]
    results: list[Result]

    def named(self, name: str) -> Result | None:
        return next((result for result in self.results if result.name == name), None)

    def ratio(self, result: Result) -> float | None:
        """To the peer that its target names."""
        peer = result.target and self.named(result.target.peer)
        return result.median / peer.median if peer else None


def load(path: Path) -> dict[str, Scenario]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, Scenario]) if path.exists() else {}


def save(path: Path, name: str, scenario: Scenario) -> None:
    """The other scenarios in the file stay."""
    scenarios = dict(sorted((load(path) | {name: scenario}).items()))
    path.write_bytes(msgspec.json.format(msgspec.json.encode(scenarios), indent=1) + b"\n")
