"""`[[unchecked]]`: routes that nifra cannot see, and that the team has reviewed by hand.

They are never proved. They only stop failing the ladder, and each rung says what it leaves out.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..analyzers.routes.records import UnresolvedRecord
from ..core.config import AssuranceRule, Unchecked
from ..core.errors import NifraError
from ..core.suggest import first_few
from .assurance_policy import Policy, Request

_TABLE = "[[unchecked]]"
_MOST_GLOBS = 10


class Gaps(NamedTuple):
    open: list[UnresolvedRecord]  # nobody has reviewed these
    stale: list[NifraError]  # entries that accept more than there is
    notes: list[str]  # what is accepted, and why


def gaps_of(unresolved: list[UnresolvedRecord], entries: Sequence[Unchecked]) -> Gaps:
    """A file's gaps are accepted by their number, so that one more needs a review of its own."""
    _check(entries)
    found, allowed = Counter(gap.file for gap in unresolved), Counter[str]()
    for entry in entries:
        allowed.update({entry.file: entry.count} if entry.file else {})
    stale = [
        NifraError(
            f"{_TABLE} accepts {count} unresolved in {file}, which has {found[file]}.",
            "Lower its `count`." if found[file] else "Correct its `file`, or remove it.",
        )
        for file, count in allowed.items()
        if count > found[file]
    ]
    notes = [
        _note(f"the unresolved routes in {entry.file}", entry)
        for entry in entries
        if entry.file and 0 < found[entry.file] <= allowed[entry.file]
    ]
    return Gaps([gap for gap in unresolved if found[gap.file] > allowed[gap.file]], stale, notes)


def how_to_accept_gaps(gaps: list[UnresolvedRecord]) -> str:
    file = gaps[0].file
    count = sum(gap.file == file for gap in gaps)
    return _how_to_accept(f'file = "{file}"' + f", count = {count}" * (count > 1))


def how_to_accept_paths(globs: list[str]) -> str:
    return _how_to_accept(f"paths = {json.dumps(globs[:_MOST_GLOBS], ensure_ascii=False)}")


def _how_to_accept(keys: str) -> str:
    return f"Or review it by hand, and add an {_TABLE} entry with {keys} and a reason."


class Pages:
    """The served paths that are accepted, though the source does not show them."""

    def __init__(self, entries: Sequence[Unchecked]) -> None:
        self._entries = {AssuranceRule(e.reason, e.paths): e for e in entries if e.paths}
        self._policy = Policy(self._entries)
        self._seen: dict[AssuranceRule, set[str]] = {}

    def accept(self, path: str) -> bool:
        if owner := self._policy.owners(Request("", path))[-1]:
            self._seen.setdefault(owner, set()).add(path)
        return owner is not None

    @property
    def notes(self) -> list[str]:
        return [
            _note(first_few(sorted(self._seen[rule])), entry)
            for rule, entry in self._entries.items()
            if rule in self._seen
        ]


def _note(what: str, entry: Unchecked) -> str:
    return f"Not checked: {what} ({' '.join(entry.reason.split()).removesuffix('.')})."


def _check(entries: Sequence[Unchecked]) -> None:
    for entry in entries:
        if not (entry.file or entry.paths):
            raise NifraError(
                f"The {_TABLE} entry `{entry.reason[:80]}` accepts nothing.",
                "Give it the `file` that has unresolved routes, or the `paths` that are served.",
            )
        for glob in entry.paths:
            if not glob.startswith("/"):
                raise NifraError(
                    f"{_TABLE} has the path `{glob}`.", f"Start it with a slash: `/{glob}`."
                )
