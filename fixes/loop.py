"""Applying fixes, round after round, until none is left. Nothing here touches the disk."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import xxhash
from msgspec.structs import astuple

from ..core.diagnostics import Diagnostic, Edit
from ..core.files import Snapshot, SourceFile, digest_of
from .rewriting import lines_of, overlap, rewritten
from .syntax import still_parses

MOST_ROUNDS = 200
Check = Callable[[Snapshot], list[Diagnostic]]


@dataclass
class Outcome:
    snapshot: Snapshot
    remaining: list[Diagnostic]
    applied: list[Diagnostic] = field(default_factory=list[Diagnostic])
    declined: list[tuple[Diagnostic, str]] = field(default_factory=list[tuple[Diagnostic, str]])
    """Each with the reason."""
    is_settled: bool = True
    """If not, the fixes keep making work for each other, and the snapshot is the original."""


class _Refused(Exception):
    def __init__(self, suspect: Diagnostic, reason: str) -> None:
        self.suspect = suspect
        self.reason = reason


def mend(
    snapshot: Snapshot,
    found: list[Diagnostic],
    check: Check,
    wants: Callable[[Diagnostic], bool],
    obstacle: Callable[[str], str | None] = lambda _: None,
) -> Outcome:
    """`found` is what `check` says of the snapshot; `obstacle`, why a file may not be changed."""
    state = Outcome(snapshot, found)
    declined: dict[bytes, str] = {}
    seen = {snapshot.digest}

    def is_open(diagnostic: Diagnostic) -> bool:
        if not (diagnostic.fix.edits and wants(diagnostic)):
            return False
        identity = _identity(diagnostic, state.snapshot)
        if reason := next(filter(None, map(obstacle, files_of(diagnostic))), None):
            declined[identity] = reason
        return identity not in declined

    while batch := _without_overlaps(filter(is_open, state.remaining)):
        while True:
            try:
                state.snapshot, state.remaining = _attempt(state, batch, check)
                break
            except _Refused as refusal:
                if len(batch) > 1:
                    batch = [refusal.suspect]  # alone, it shows whether it was to blame
                    continue
                declined[_identity(batch.pop(), state.snapshot)] = refusal.reason
                break
        if batch:
            state.applied += batch
            if state.snapshot.digest in seen or len(seen) > MOST_ROUNDS:
                why = "the fixes keep undoing or renewing each other, so none was applied"
                return Outcome(snapshot, found, [], [(d, why) for d in batch], is_settled=False)
            seen.add(state.snapshot.digest)
    left = (d for d in state.remaining if declined and d.fix.edits)
    identities = ((d, _identity(d, state.snapshot)) for d in left)
    state.declined = [(d, declined[key]) for d, key in identities if key in declined]
    return state


def files_of(diagnostic: Diagnostic) -> set[str]:
    return {edit.file for edit in diagnostic.fix.edits}


def _identity(found: Diagnostic, snapshot: Snapshot) -> bytes:
    """It stays the same when other fixes move the line."""
    file = snapshot.files.get(found.file)
    line = lines_of(file)[found.line - 1 : found.line] if file else []
    return digest_of([found.code, found.file, found.message, line])


def _without_overlaps(candidates: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The others wait for a later round. Two fixes may share an edit, such as a new import."""
    chosen: list[Diagnostic] = []
    taken: dict[tuple[str, int], list[Edit]] = {}
    for candidate in candidates:
        placed = [
            (edit, taken.setdefault((edit.file, line), []))
            for edit in candidate.fix.edits
            for line in range(edit.line, edit.end_line + 1)
        ]
        if not any(_clash(mine, other) for mine, others in placed for other in others):
            chosen.append(candidate)
            for edit, others in placed:
                others.append(edit)
    return chosen


def _clash(first: Edit, second: Edit) -> bool:
    is_insertion = (first.line, first.column) == (first.end_line, first.end_column)
    return overlap(first, second) and not (is_insertion and first == second)


def _attempt(
    state: Outcome, batch: list[Diagnostic], check: Check
) -> tuple[Snapshot, list[Diagnostic]]:
    files = dict(state.snapshot.files)
    for path in sorted({path for diagnostic in batch for path in files_of(diagnostic)}):
        concerned = [diagnostic for diagnostic in batch if path in files_of(diagnostic)]
        files[path] = _edited(files.get(path), concerned)
    snapshot = Snapshot(files)
    remaining = check(snapshot)
    # Lines move, so findings are counted: each that was mended must be gone, and not renewed.
    for key in (_message_of, _code_of):
        gone = Counter(map(key, state.remaining)) - Counter(map(key, remaining))
        missing = Counter(map(key, batch)) - gone
        if suspect := next((d for d in batch if missing[key(d)]), None):
            raise _Refused(suspect, "the fix did not remove the finding")
    return snapshot, remaining


def _message_of(diagnostic: Diagnostic) -> tuple[str, ...]:
    return diagnostic.code, diagnostic.file, diagnostic.message


def _code_of(diagnostic: Diagnostic) -> tuple[str, ...]:
    return (diagnostic.code,)


def _edited(file: SourceFile | None, concerned: list[Diagnostic]) -> SourceFile:
    if file is None or file.problem:
        raise _Refused(concerned[0], "the fix edits a file that was not read")
    edits: list[Edit] = []
    shared: set[tuple[object, ...]] = set()
    for diagnostic in concerned:
        own = [edit for edit in diagnostic.fix.edits if edit.file == file.path]
        edits += [edit for edit in own if astuple(edit) not in shared]
        shared.update(map(astuple, own))
    try:
        data = rewritten(file.data, edits)
    except ValueError as error:
        raise _Refused(concerned[0], f"the fix does not fit {file.path}: {error}") from None
    edited = SourceFile(file.path, data, xxhash.xxh3_128_digest(data))
    if not still_parses(file, edited):
        raise _Refused(concerned[0], f"{file.path} would no longer parse")
    return edited
