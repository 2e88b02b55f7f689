"""The one shape in which every finding is reported."""

from enum import StrEnum

import msgspec


class Record(msgspec.Struct, rename="camel", omit_defaults=True):
    """Anything that appears in `--json` output."""


class Place(msgspec.Struct, frozen=True, order=True, gc=False):
    """A position in a project file. Lines and columns start at 1."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Evidence(Record):
    message: str
    file: str
    line: int

    @classmethod
    def at(cls, place: Place, message: str) -> "Evidence":
        return cls(message, place.file, place.line)


class Fix(Record):
    description: str


class Diagnostic(Record):
    code: str
    rule: str
    severity: Level
    message: str
    file: str
    line: int
    column: int
    evidence: list[Evidence]
    fix: Fix


class Suppression(msgspec.Struct, frozen=True, array_like=True):
    """One code in a `nifra: ignore[...]` comment; the code is empty where the comment has none."""

    code: str
    line: int
    column: int
