"""The point between setting the app up and following its requests."""

from ...core.files import digest_of
from ..analysis import Analysis
from ..observations import Observations, observations_of


class SetUp:
    def __init__(self, analysis: Analysis) -> None:
        m = self._m = analysis.machine
        table, relevance = analysis.table, m.relevance
        _ = table.unmounted  # it may set up further apps
        routes = [
            (route.handler, [link.kind for link in route.chain if link.kind != "dependency"])
            for route in table.routes
        ]
        m.is_set_up = True
        chosen = (relevance.words, relevance.app_words, relevance.import_at_once)
        ran = [*m.modules], len(m.entered), len(m.registered), relevance.subclass_hooks
        self.digest = digest_of([routes, ran, [*map(sorted, chosen)], _quart_users(analysis)])
        """Differs if an edit, as by a new import, led the set-up code elsewhere."""
        if analysis.focus and analysis.focus.last.set_up != self.digest:
            analysis.focus = None
        is_recorded = analysis.cache.is_enabled and not analysis.focus
        self._seen = observations_of(m.codebase) if is_recorded else None

    def common_ground(self) -> Observations:
        """What any route may depend on: all that set-up saw, and that the interpreter ran since."""
        assert self._seen, "only a full run is recorded"
        since = observations_of(self._m.codebase, self._m.entered | self._m.studied)
        since.words = frozenset(self._m.relevance.searched)
        return self._seen | since


def _quart_users(analysis: Analysis) -> list[str]:
    """The one thing that flows take from the imports inside functions."""
    if not any(name.startswith("quart") for name in analysis.machine.relevance.packages):
        return []
    return [
        path
        for path, facts in analysis.codebase.facts.items()
        if any(item.module.startswith("quart") for item in facts.imports)
    ]
