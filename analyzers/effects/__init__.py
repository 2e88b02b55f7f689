"""What each route can do, inferred from the call graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ...core.diagnostics import Evidence

if TYPE_CHECKING:
    from ..analysis import Analysis
    from ..evaluation.values import Function
    from ..routes.model import Route

EFFECTS = ("db.read", "db.write", "net", "fs.read", "fs.write", "process", "email", "queue")
WRITES = ("db.write", "fs.write")


class RouteEffects(NamedTuple):
    """Each chain leads from the handler, or from what runs before it, to the call."""

    chains: dict[str, list[Evidence]]  # by effect
    unfollowed: dict[str, list[Evidence]]  # by a name for the call that holds no line number
    writes_on_get: dict[str, list[Evidence]]  # by the dotted name of the function that writes
    functions: set[Function]  # all that a request reaches


def effects_of(analysis: Analysis) -> Mapping[Route, RouteEffects]:
    """For each route of `analysis.table.routes`. It is worked out once for an analysis."""
    from .survey import survey

    return analysis.part(survey)
