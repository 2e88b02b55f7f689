"""What a run reports, and the calls of which a replay consists."""

from typing import Any, Literal

from ...core.diagnostics import Record
from ...runtime.records import Frame

Invariant = Literal[
    "no-server-error",
    "response-conforms",
    "invalid-input-refused",
    "auth-required",
    "created-is-readable",
    "deleted-is-gone",
]
Input = dict[str, Any]
"""By source: `path`, `query`, `header` and `cookie` hold values by name, beside the `body`."""


class Call(Record, forbid_unknown_fields=True):
    """A request without the configured headers. A value may be a quotation; see `quotes`."""

    route: str
    input: Input = {}
    anonymous: bool = False
    expect: Literal["present", "absent"] | None = None  # of what the call before made or deleted


class Sent(Record):
    method: str
    path: str  # with its query
    headers: dict[str, str] = {}
    body: Any = None
    anonymous: bool = False


class Failure(Record, kw_only=True):
    route: str
    invariant: Invariant
    message: str
    status: int | None  # None where the app hung or exited
    request: Sent
    before: list[Sent] = []  # the requests that lead up to it
    frames: list[Frame] = []
    replay: str


def by_cause(failures: list[Failure]) -> list[list[Failure]]:
    """Together, those that one line raises for several routes, as in a shared dependency."""
    groups: dict[object, list[Failure]] = {}
    for at, failure in enumerate(failures):
        raised = failure.frames and (
            failure.message,
            failure.frames[-1].file,
            failure.frames[-1].line,
        )
        groups.setdefault(raised or at, []).append(failure)
    return [*groups.values()]


class Gap(Record):
    route: str
    reason: str
    fix: str


class Report(Record, kw_only=True):
    ok: bool
    seed: int
    routes: int
    requests: int
    failures: list[Failure]
    gaps: list[Gap]
