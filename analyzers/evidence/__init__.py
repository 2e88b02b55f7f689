"""What really covers each route: who is refused, and what is validated."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from .cover import KINDS, Cover

if TYPE_CHECKING:
    from ..analysis import Analysis
    from ..routes.model import Route

__all__ = ["KINDS", "Cover", "evidence_of", "unknown_evidence"]


def evidence_of(analysis: Analysis) -> Mapping[Route, list[Cover]]:
    """For each route of `analysis.table.routes`. It is worked out once for an analysis."""
    from .survey import Survey

    return analysis.part(Survey).evidence


def unknown_evidence(analysis: Analysis) -> list[str]:
    """The names under `[assurance.evidence]` that name nothing."""
    from .survey import Survey

    return analysis.part(Survey).declared.unknown
