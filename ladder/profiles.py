"""Each route with what covers it and what it does, as data that outlives the analysis."""

from ..analyzers.analysis import Analysis
from ..core.diagnostics import Evidence, Record


class Profile(Record):
    method: str
    path: str
    app: str
    handler: str
    file: str | None
    line: int | None
    conditional: bool
    evidence: dict[str, list[Evidence]]  # by kind, what covers it
    effects: dict[str, list[Evidence]]  # by name, the chain from the handler
    unfollowed: dict[str, list[Evidence]]  # calls that may hide an effect, each with its chain
    writes_on_get: dict[str, list[Evidence]]  # by the function that writes

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"


def profiles_of(analysis: Analysis) -> list[Profile]:
    return analysis.memo("profiles", list[Profile], lambda: _profiles(analysis))


def _profiles(analysis: Analysis) -> list[Profile]:
    from ..analyzers.effects import effects_of
    from ..analyzers.evidence import evidence_of

    covers, effects = evidence_of(analysis), effects_of(analysis)
    profiles: list[Profile] = []
    for route in analysis.table.routes:
        evidence: dict[str, list[Evidence]] = {}
        for cover in covers[route]:
            evidence.setdefault(cover.kind, []).append(Evidence.at(cover.place, cover.by))
        place = route.handler_place
        profiles.append(
            Profile(
                route.method,
                route.path,
                route.app.name,
                route.handler,
                place and place.file,
                place and place.line,
                route.is_conditional,
                evidence,
                effects[route].chains,
                effects[route].unfollowed,
                effects[route].writes_on_get,
            )
        )
    return profiles
