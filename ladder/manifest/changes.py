"""What changed between two manifests, and which of it breaks a caller or a guarantee."""

from collections.abc import Iterator
from typing import Literal

from ...analyzers.contracts.compare import differences
from ...analyzers.contracts.model import operation_key
from ...analyzers.evidence.cover import AUTHENTICATED, AUTHORIZED, CSRF
from ...core.diagnostics import Record
from .document import Entry, Manifest

Subject = Literal["route", "contract", "evidence", "effect"]
_REFUSES_CALLERS = (AUTHENTICATED, AUTHORIZED, CSRF)


class Change(Record):
    route: str
    subject: Subject
    message: str
    breaking: bool
    gained: bool = False  # of evidence or an effect


def changes_between(old: Manifest, new: Manifest) -> list[Change]:
    """The breaking ones first."""
    by_app = all(any(entry.app for entry in side.routes) for side in (old, new))
    before, after = (
        {(e.app * by_app, operation_key(e.method, e.path)): e for e in side.routes}
        for side in (old, new)
    )
    changes: list[Change] = []
    for key, entry in (before | after).items():
        if key not in after:
            changes.append(Change(entry.label, "route", "the route was removed", True))
        elif key not in before:
            changes.append(Change(entry.label, "route", "the route is new", False))
        else:
            changes += _of_route(before[key], entry)
            found = differences(before[key].contract, old.schemas, entry.contract, new.schemas)
            changes += (Change(entry.label, "contract", *difference) for difference in found)
    return sorted(changes, key=lambda change: not change.breaking)


def _of_route(old: Entry, new: Entry) -> Iterator[Change]:
    label = new.label
    if old.path != new.path:
        yield Change(label, "route", f"its parameters were renamed, from {old.path}", False)
    if old.conditional != new.conditional:
        when = "only under a condition" if new.conditional else "always"
        yield Change(label, "route", f"it is now registered {when}", new.conditional)
    for kind in sorted({*old.evidence} - {*new.evidence}):
        yield Change(label, "evidence", f"it lost the evidence `{kind}`", True)
    for kind in sorted({*new.evidence} - {*old.evidence}):
        message = f"it gained the evidence `{kind}`"
        yield Change(label, "evidence", message, kind in _REFUSES_CALLERS, gained=True)
    for effect in sorted({*new.effects} - {*old.effects}):
        yield Change(label, "effect", f"it gained the effect `{effect}`", False, gained=True)
    for effect in sorted({*old.effects} - {*new.effects}):
        yield Change(label, "effect", f"it lost the effect `{effect}`", False)
