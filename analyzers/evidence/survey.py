"""The evidence of every route."""

from ..analysis import Analysis
from ..routes.model import Route
from .contracts import contract_covers
from .cover import Cover


def survey(analysis: Analysis) -> dict[Route, list[Cover]]:
    return {route: [*contract_covers(route)] for route in analysis.table.routes}
