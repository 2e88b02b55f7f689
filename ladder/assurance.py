"""L1, route assurance: each route's evidence against what the policy asks of it."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..analyzers.analysis import Analysis
from ..analyzers.effects import effects_of
from ..analyzers.evidence import Cover, evidence_of, unknown_evidence
from ..analyzers.evidence.cover import CSRF, SAFE_METHODS, methods_of
from ..analyzers.routes.records import UnresolvedRecord
from ..core.config import AssuranceRule
from ..core.diagnostics import Record
from ..core.suggest import first_few
from .assurance_policy import Policy, Request, check_policy
from .unchecked import gaps_of, how_to_accept_gaps

if TYPE_CHECKING:
    from ..analyzers.routes.model import Route


class Found(Record):
    kind: str
    by: str
    file: str
    line: int


class RouteAssurance(Record):
    ok: bool
    method: str
    path: str
    app: str
    file: str
    line: int
    rule: str | None  # none where no rule matches
    required: list[str]
    found: list[Found]
    missing: list[str]
    forbidden: list[str]  # found, though its rule forbids it

    @property
    def label(self) -> str:
        return f"{self.method} {self.path}"


class AssuranceReport(Record):
    ok: bool
    reasons: list[str]  # why not, each with its remedy
    routes: list[RouteAssurance]
    unresolved: list[UnresolvedRecord]  # but for those that are accepted
    unused_rules: list[str]
    unchecked: list[str]


def assure(analysis: Analysis) -> AssuranceReport:
    """Raises NifraError for a policy that cannot mean what it says."""
    check_policy(analysis.workspace.config)
    return analysis.memo("assurance", AssuranceReport, partial(_assess, analysis))


def _assess(analysis: Analysis) -> AssuranceReport:
    from ..analyzers.routes.describe import tags_of

    rules = analysis.workspace.config.assurance.rules
    policy = Policy(rules)
    effects = effects_of(analysis) if any(rule.effects for rule in rules) else None
    uses_tags = any(rule.tags for rule in rules)
    routes, used = list[RouteAssurance](), set[AssuranceRule | None]()
    for route, covers in evidence_of(analysis).items():
        request = Request("", route.path, tags_of(route) if uses_tags else ())
        if effects:
            done = effects[route]
            request = request._replace(effects=done.chains, may_do_more=bool(done.unfollowed))
        owners = [
            (method, rule)
            for method in methods_of(route.method)
            for rule in policy.owners(request._replace(method=method))
        ]
        used.update(rule for _, rule in owners)
        routes.append(_judged(route, covers, owners))
    unresolved = [
        UnresolvedRecord(entry.place.file, entry.place.line, entry.reason, entry.prefix)
        for entry in analysis.table.unresolved
    ]
    gaps = gaps_of(unresolved, analysis.workspace.config.unchecked)
    reasons = _reasons(routes, gaps.open, has_policy=bool(rules))
    reasons += [stale.as_reason for stale in gaps.stale]
    reasons += [
        f"`{name}`, under [assurance.evidence], names no function, class or object."
        " Correct it or remove it."
        for name in unknown_evidence(analysis)
    ]
    unused = [rule.name for rule in rules if rule not in used]
    return AssuranceReport(not reasons, reasons, routes, gaps.open, unused, gaps.notes)


def _judged(
    route: Route, covers: list[Cover], owners: list[tuple[str, AssuranceRule | None]]
) -> RouteAssurance:
    """A view that takes any method must satisfy the owner of each, and every possible owner."""
    rules = [*dict.fromkeys(rule for _, rule in owners if rule)]
    required = [
        kind
        for method, rule in owners
        for kind in (rule.require if rule else ())
        if not (kind == CSRF and method in SAFE_METHODS)  # no CSRF check applies to those
    ]
    required, kinds = [*dict.fromkeys(required)], {cover.kind for cover in covers}
    missing = [kind for kind in required if kind not in kinds]
    forbidden = sorted(kinds.intersection(kind for rule in rules for kind in rule.forbid))
    is_owned = all(rule for _, rule in owners)
    place = route.handler_place or route.registration
    return RouteAssurance(
        is_owned and not (missing or forbidden),
        route.method,
        route.path,
        route.app.name,
        place.file,
        place.line,
        ", ".join(rule.name for rule in rules) if is_owned else None,
        required,
        [Found(cover.kind, cover.by, cover.place.file, cover.place.line) for cover in covers],
        missing,
        forbidden,
    )


def _reasons(
    routes: list[RouteAssurance], unresolved: list[UnresolvedRecord], *, has_policy: bool
) -> list[str]:
    reasons: list[str] = []
    if not routes:
        reasons.append("No route was found. Set `app` in the config; `nifra doctor` says more.")
    elif not has_policy:
        reasons.append("There is no assurance policy. `nifra init` proposes one.")
    elif unowned := [route for route in routes if route.rule is None]:
        reasons.append(f"No rule matches {_some(unowned)}. Add one under [[assurance.rules]].")
    for kind in dict.fromkeys(kind for route in routes for kind in route.missing):
        lacking = _some([route for route in routes if kind in route.missing])
        reasons.append(
            f"`{kind}` is missing on {lacking}. Add it, or name what supplies it under"
            " [assurance.evidence]."
        )
    for kind in dict.fromkeys(kind for route in routes for kind in route.forbidden):
        having = _some([route for route in routes if kind in route.forbidden])
        reasons.append(f"`{kind}` is forbidden on {having}. Remove it, or change the rule.")
    if unresolved:
        first, more = unresolved[0], len(unresolved) - 1
        reasons.append(
            f"Some routes could not be resolved, at {first.file}:{first.line}"
            f"{f' and {more} more' if more else ''}. `nifra doctor` gives each remedy."
            f" {how_to_accept_gaps(unresolved)}"
        )
    return reasons


def _some(routes: list[RouteAssurance]) -> str:
    return first_few([route.label for route in routes])
