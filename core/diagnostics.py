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


class Edit(Record):
    """Replace a range of a file's text, up to but not including its end. Line ends are `\\n`."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class Fix(Record):
    description: str
    edits: list[Edit] = []
    safe: bool | None = None  # given with edits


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
