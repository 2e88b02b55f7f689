"""What the source says of each route, as data that outlives the analysis."""

from ...analyzers.analysis import Analysis
from ...analyzers.contracts.from_source import contracts_of
from ...analyzers.contracts.model import Contract, Schema, operation_key
from ...analyzers.contracts.type_schemas import TypeSchemas
from ...analyzers.evidence import evidence_of
from ...analyzers.evidence.cover import AUTHENTICATED, methods_of
from ...analyzers.routes.describe import tags_of
from ...analyzers.routes.model import Route
from ...analyzers.routes.registry import Passing
from ...core.diagnostics import Record
from ...core.secret_patterns import is_credential_name
from ..assurance_policy import Policy, Request
from .code import Reach
from .constants import Hint, hints_in
from .preloading import inert_modules
from .reads import Read, reads_in


class RouteFacts(Record):
    method: str
    path: str
    app: str = ""
    framework: str = ""
    is_optional: bool = False  # an executor need not serve it
    patterns: dict[str, str] = {}  # what the router takes for each parameter of the path
    contract: Contract | None = None
    is_enforced: bool = False  # the framework itself holds requests to that contract
    authenticated: list[str] = []  # the methods that the evidence or the policy calls so
    hints: list[Hint] = []
    reads: list[Read] = []


class Facts(Record):
    routes: list[RouteFacts]
    schemas: dict[str, dict[str, Schema]]  # by app
    inert_modules: list[str]


def facts_of(analysis: Analysis) -> Facts:
    return analysis.memo("invariants", Facts, lambda: _facts(analysis))


def _facts(analysis: Analysis) -> Facts:
    contracts, covers, reach = contracts_of(analysis), evidence_of(analysis), Reach(analysis)
    schemas = {app: {**known.schemas} for app, known in contracts.items()}
    models = {app: TypeSchemas(analysis.machine, named) for app, named in schemas.items()}
    policy = Policy(analysis.workspace.config.assurance.rules)
    routes: list[RouteFacts] = []
    for route in analysis.table.routes:
        app, framework = route.app.name, route.entry.framework
        guards = {cover.by for cover in covers[route] if cover.kind == AUTHENTICATED}
        handler = {route.callable.function.name} if route.callable.function else set[str]()
        bodies = reach.of(route, guards - handler)
        hints = [h for h in hints_in(bodies) if guards.isdisjoint(handler) or _is_no_key(h)]
        injected = [item.name for item in route.signature.inputs if item.source == "body"]
        routes.append(
            RouteFacts(
                route.method,
                route.path,
                app,
                framework.name,
                is_optional=route.is_conditional or not route.is_own,
                patterns={part.name: part.regex for part in route.pattern if part.name},
                contract=contracts[app].operations[operation_key(route.method, route.path)],
                is_enforced=framework.passing is Passing.INJECTED or not route.callable.function,
                authenticated=[*methods_of(route.method)]
                if guards
                else _guarded_by_policy(analysis, policy, route),
                hints=hints,
                reads=reads_in(bodies, models[app], injected),
            )
        )
    return Facts(routes, schemas, inert_modules(analysis, {route.framework for route in routes}))


def _is_no_key(hint: Hint) -> bool:
    """In a handler that checks credentials itself, any text may be one."""
    is_plain_number = not (isinstance(hint.value, str) or is_credential_name(hint.name))
    return hint.is_length or bool(hint.name and is_plain_number)


def _guarded_by_policy(analysis: Analysis, policy: Policy, route: Route) -> list[str]:
    effects: list[str] = []
    if any(rule.effects for rule in analysis.workspace.config.assurance.rules):
        from ...analyzers.effects import effects_of

        effects += effects_of(analysis)[route].chains
    requests = (Request(m, route.path, tags_of(route), effects) for m in methods_of(route.method))
    owners = ((request.method, policy.owners(request)[-1]) for request in requests)
    return [method for method, rule in owners if rule and AUTHENTICATED in rule.require]
