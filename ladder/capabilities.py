"""L2: each route's effects against capabilities.lock.json, the list that someone reviewed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from ..analyzers.analysis import Analysis
from ..analyzers.contracts.model import operation_key
from ..analyzers.effects import WRITES
from ..core.committed import CommittedFile
from ..core.diagnostics import Evidence, Record
from ..core.errors import NifraError
from ..core.suggest import first_few
from .profiles import Profile, profiles_of
from .unchecked import Gaps, gaps_of, how_to_accept_gaps

SNAPSHOT = "nifra capabilities snapshot"
_REVIEW = f"If that is meant, run `{SNAPSHOT}` and commit the result."


class Locked(Record, forbid_unknown_fields=True):
    method: str
    path: str
    effects: list[str]
    unfollowed: list[str] = []
    app: str = ""  # only where the project has several

    @property
    def key(self) -> tuple[str, str]:
        return self.app, operation_key(self.method, self.path)


class _Document(msgspec.Struct):
    routes: list[Locked]


LOCKFILE = CommittedFile("capabilities.lock.json", 1, _Document, SNAPSHOT)


class Violation(Record):
    kind: Literal["lockfile", "unresolved", "drift", "stale", "write-on-get"]
    message: str
    fix: str
    route: str | None = None
    chain: list[Evidence] = []
    effects: list[str] = []  # those at fault

    @property
    def reason(self) -> str:
        return f"{self.message}. {self.fix}"


def snapshot(analysis: Analysis) -> list[Locked]:
    entries = [entry for entry, _ in _current(profiles_of(analysis))]
    LOCKFILE.write(analysis.workspace.root, LOCKFILE.one_entry_a_line("routes", entries))
    return entries


def violations(analysis: Analysis) -> list[Violation]:
    profiles = profiles_of(analysis)
    accepted = {*analysis.workspace.config.capabilities.accept_writes}
    found = [
        *_against_lockfile(analysis.workspace.root, profiles),
        *(violation for profile in profiles for violation in _writes(profile, accepted)),
    ]
    remedy = "`nifra doctor` gives the remedy."
    gaps = gaps_in(analysis)
    for gap in gaps.open:
        accept = how_to_accept_gaps([other for other in gaps.open if other.file == gap.file])
        message = f"The effects of the routes at {gap.file}:{gap.line} are unknown: {gap.reason}"
        found.append(Violation("unresolved", message, f"{remedy} {accept}"))
    found += [Violation("stale", e.cause.removesuffix("."), e.remedy) for e in gaps.stale]
    return found if profiles else [*found, Violation("unresolved", "No route was found", remedy)]


def gaps_in(analysis: Analysis) -> Gaps:
    return gaps_of(analysis.table_record.unresolved, analysis.workspace.config.unchecked)


def by_cause(found: list[Violation]) -> list[Violation]:
    """One for all the routes that have the same fault from the same code, such as a middleware."""
    groups: dict[object, list[Violation]] = {}
    for v in found:
        what = v.message.removeprefix(v.route or "")
        source = (v.chain[-1].file, v.chain[-1].line) if v.kind == "drift" and v.chain else None
        groups.setdefault((what, source), []).append(v)
    return [_as_one(group) for group in groups.values()]


def _as_one(group: list[Violation]) -> Violation:
    first, labels = group[0], [*dict.fromkeys(v.route for v in group if v.route)]
    if len(labels) < 2:
        return first
    what = first.message.removeprefix(labels[0])
    return msgspec.structs.replace(
        first,
        message=f"Each of {len(labels)} routes ({first_few(labels)}){what}",
        fix=first.fix.replace(f'"{labels[0]}" or ', ""),
    )


def _current(profiles: list[Profile]) -> list[tuple[Locked, Profile]]:
    """Where several handlers share a method and path, it has the effects of them all."""
    several = len({profile.app for profile in profiles}) > 1
    merged: dict[tuple[str, str], Profile] = {}
    for p in sorted(profiles, key=lambda p: (p.app, p.path, p.method)):
        first = merged.setdefault(key := (p.app, operation_key(p.method, p.path)), p)
        effects, unfollowed = p.effects | first.effects, p.unfollowed | first.unfollowed
        merged[key] = msgspec.structs.replace(first, effects=effects, unfollowed=unfollowed)
    return [
        (Locked(p.method, p.path, sorted(p.effects), sorted(p.unfollowed), p.app * several), p)
        for p in merged.values()
    ]


def _against_lockfile(root: Path, profiles: list[Profile]) -> Iterator[Violation]:
    try:
        document = LOCKFILE.read(root)
    except NifraError as error:
        yield Violation("lockfile", error.cause.removesuffix("."), error.remedy)
        return
    if document is None:
        remedy = f"Run `{SNAPSHOT}`, review the file and commit it."
        yield Violation("lockfile", f"There is no {LOCKFILE.name}", remedy)
        return
    locked = {entry.key: entry for entry in document.routes}
    if len(locked) < len(document.routes):
        yield Violation("lockfile", f"{LOCKFILE.name} lists a route twice", LOCKFILE.remedy)
    for entry, profile in _current(profiles):
        yield from _drift(locked.pop(entry.key, None), profile)
    for entry in locked.values():
        yield _stale(f"{entry.method} {entry.path}", "is not a route of the app")


def _drift(locked: Locked | None, profile: Profile) -> Iterator[Violation]:
    label = profile.label
    if locked is None:
        effects = ", ".join(sorted(profile.effects)) or "no effect"
        yield Violation("drift", f"{label}, with {effects}, is not in the lockfile", _REVIEW, label)
        return
    for now, then, gain, what in (
        (profile.effects, locked.effects, "has a new effect", "the effect"),
        (profile.unfollowed, locked.unfollowed, "makes a call that was not followed", "the call"),
    ):
        for name in sorted(now.keys() - then):
            at_fault = [name] if now is profile.effects else []
            yield Violation("drift", f"{label} {gain}: {name}", _REVIEW, label, now[name], at_fault)
        for name in sorted(then - now.keys()):
            yield _stale(label, f"does not have {what} {name}")


def _stale(label: str, what: str) -> Violation:
    """Left in the file, it would let the effect come back unreviewed."""
    message = f"{label} {what}, though the lockfile says so"
    return Violation("stale", message, f"Run `{SNAPSHOT}` and commit the result.", label)


def _writes(profile: Profile, accepted: set[str]) -> Iterator[Violation]:
    for function, chain in profile.writes_on_get.items():
        if accepted.isdisjoint((function, profile.label)):
            yield Violation(
                "write-on-get",
                f"{profile.label} writes, in {function}, though GET and HEAD must only read",
                f'Use another method, or add "{profile.label}" or "{function}" to `accept-writes`'
                " under [capabilities].",
                profile.label,
                chain,
                [effect for effect in WRITES if effect in profile.effects],
            )
