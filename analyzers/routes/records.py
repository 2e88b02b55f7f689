"""The route table as data: what `nifra routes` prints, and what is cached of it."""

from ...core.diagnostics import Record


class ParameterRecord(Record, rename={"source": "in"}):
    name: str
    source: str
    type: str
    required: bool


class LinkRecord(Record):
    kind: str
    name: str
    file: str | None = None
    line: int | None = None
    conditional: bool = False


class RouteRecord(Record):
    method: str
    path: str
    handler: str
    file: str | None
    line: int | None
    app: str
    conditional: bool
    call: str
    query: str | None = None
    body: str | None = None
    response: str | None = None
    tags: list[str] = []
    parameters: list[ParameterRecord] = []
    chain: list[LinkRecord] = []


class UnresolvedRecord(Record):
    file: str
    line: int
    reason: str
    prefix: str


class AppRecord(Record):
    name: str
    framework: str
    file: str
    routes: int


class TableRecord(Record):
    apps: list[AppRecord]
    routes: list[RouteRecord]
    unresolved: list[UnresolvedRecord]
