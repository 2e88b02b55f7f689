"""What `nifra prove` answers."""

from typing import Literal

from ...core.diagnostics import Record
from ..levels import Rung
from ..manifest.changes import Change


class Touched(Record):
    route: str
    through: list[str]  # the changed definitions that it reaches
    changes: list[Change]


class Proof(Record, kw_only=True):
    ok: bool
    since: str
    changed_files: int
    scope: Literal["touched", "all"]  # the routes that the gates were run for
    gates: list[Rung]
    ungated: list[Change]  # risky changes for which the project has no gate
    edited_gates: list[str]
    unlinked: list[str]  # changed, and not known to be reached by just some routes
    routes: list[Touched]
