"""The routes to test: what the executor serves, with its contract and what the source adds."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ...analyzers.contracts.model import (
    PATH_PARAMETER,
    Contract,
    Contracts,
    Schema,
    operation_key,
    shape_of,
)
from ...core.config import Invariants
from ..manifest.router import Running
from .constants import Hint
from .facts import Facts, RouteFacts
from .inputs import add_reads, guessed_media_type, request_schema
from .records import Gap
from .samples import Samples, Slot

if TYPE_CHECKING:
    from .validation import Validators


_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_OWN_HEADERS = ("host", "content-type", "content-length", "accept", "cookie", "authorization")


@dataclass(eq=False)
class Operation:
    method: str
    path: str
    facts: RouteFacts
    contract: Contract
    named: dict[str, Schema]
    promised: Schema  # of a whole input; empty where nothing says what must be refused
    guessed: Schema  # the same, with the names that the code reads
    media_type: str
    is_authenticated: bool
    hints: list[Hint]
    taken: dict[str, set[str]] = field(default_factory=dict[str, set[str]])
    """For each parameter of the path, the values that lead to another route."""

    @cached_property
    def label(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def listed_as(self) -> str:
        """Its label in `nifra routes`, where a view for any method has one."""
        return f"{self.facts.method} {self.path}"

    @property
    def writes(self) -> bool:
        return self.method not in ("GET", "WS")

    @cached_property
    def shape(self) -> str:
        return shape_of(self.path).rstrip("/")

    @cached_property
    def parameters(self) -> list[str]:
        return PATH_PARAMETER.findall(self.path)

    @cached_property
    def samples(self) -> Samples:
        return Samples(self.named)

    @cached_property
    def validators(self) -> "Validators":
        from .validation import Validators

        return Validators(self.named)

    @cached_property
    def slots(self) -> list[Slot]:
        return self.samples.slots(self.guessed)

    def is_text(self, source: object) -> bool:
        """Whether values lose their JSON type on the way."""
        return source != "body" or "json" not in self.media_type


def operations_of(
    running: Running, facts: Facts, config: Invariants, is_public: Callable[[str], bool]
) -> tuple[list[Operation], list[Gap]]:
    """The gaps are routes of the source that the executor lacks."""
    served = {operation_key(route.method, route.path): route for route in running.routes}
    shapes = {shape_of(route.path) for route in running.routes}
    apps = Counter(r.app for r in facts.routes if shape_of(r.path) in shapes)
    app = max(apps, key=apps.__getitem__, default=facts.routes[0].app if facts.routes else "")
    known: dict[str, RouteFacts] = {}
    gaps: list[Gap] = []
    for route in (route for route in facts.routes if route.app == app):
        key, shape = operation_key(route.method, route.path), shape_of(route.path)
        if key in served or f"* {shape}" in served or (route.method == "*" and shape in shapes):
            known.setdefault(key, route)
        elif not route.is_optional and route.method not in ("HEAD", "OPTIONS"):
            reason = "The executor does not serve it."
            gaps.append(Gap(f"{route.method} {route.path}", reason, "Give it the whole app."))
    covered = {shape_of(route.path) for route in known.values()}
    libraries = [r.path for r in facts.routes if r.method == "*" and r.is_optional]
    # A route that only the router shows needs what its neighbours do, such as Django's CSRF pair.
    framework = next((route.framework for route in facts.routes if route.app == app), "")
    for key, route in served.items():
        shape = shape_of(route.path)
        is_known = f"* {shape}" in known or (route.method == "*" and shape in covered)
        if not (is_known or route.is_within(libraries)):
            known.setdefault(key, RouteFacts(route.method, route.path, framework=framework))
    operations = [
        _operation(method, route, running.documents, facts.schemas.get(app, {}), config)
        for route in known.values()
        for method in _methods(route)
    ]
    for operation in operations:
        operation.hints = [h for h in operation.hints if is_public(str(h.value))]
        operation.taken = _taken(operation, operations)
    return [*{operation.label: operation for operation in operations}.values()], gaps


def _methods(route: RouteFacts) -> list[str]:
    if route.method != "*":
        return [route.method] * (route.method in (*_METHODS, "WS"))
    if route.path.endswith("/{path}") and (route.is_optional or not route.app):
        return []  # a mounted app of a library, such as static files
    mentioned = {hint.value for hint in route.hints} | {"GET", "POST"}
    return [method for method in _METHODS if method in mentioned]


def _operation(
    method: str,
    route: RouteFacts,
    documents: list[Contracts],
    schemas: dict[str, Schema],
    config: Invariants,
) -> Operation:
    key = operation_key(method, route.path)
    document = next((document for document in documents if key in document.operations), None)
    contract = document.operations[key] if document else route.contract or Contract()
    contract = Contract(contract.parameters) if method == "WS" else contract
    named = document.schemas if document else schemas
    path = PATH_PARAMETER.sub(lambda found: f"{{{found[1].partition(':')[0]}}}", route.path)
    fixed = {*_OWN_HEADERS, *map(str.lower, config.headers)}
    promised = request_schema(path, contract, fixed)
    guessed = request_schema(path, contract, fixed)
    media_type = contract.body.media_type if contract.body else guessed_media_type(route)
    # A document's names never end as those from the source do, such as `Item.input`.
    named = {**schemas, **named}
    add_reads(guessed["properties"], method, route, fixed, Samples(named))
    is_authenticated = contract.secured or method in route.authenticated
    promised = promised if (document or route.is_enforced) and method != "WS" else {}
    return Operation(
        method,
        path,
        route,
        contract,
        named,
        promised,
        guessed,
        media_type,
        is_authenticated,
        route.hints,
    )


def _taken(operation: Operation, operations: list[Operation]) -> dict[str, set[str]]:
    own = operation.path.rstrip("/").split("/")

    def literals(at: int) -> Iterator[str]:
        for other in (other.shape.split("/") for other in operations):
            pairs = zip(own, other, strict=False)
            if len(other) == len(own) and all(a == b or "{" in a + b for a, b in pairs):
                yield other[at]

    return {
        name: {*literals(at)}
        for at, part in enumerate(own)
        for name in PATH_PARAMETER.findall(part)
    }
