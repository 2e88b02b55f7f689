"""nifra.baseline.json: findings that a project has accepted, so that only new ones fail."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from ..core.committed import CommittedFile
from ..core.diagnostics import Diagnostic
from ..core.files import Snapshot, digest_of

BASELINE_FILE = "nifra.baseline.json"
_LINE_NUMBER = re.compile(r"(\.[a-z]+):\d+(?::\d+)?|\b(line) \d+")
_TRAILING_COMMENT = re.compile(r"\s(?:#|//)(?:\s.*|[^'\"]*)$")
_LONGEST_LINE = 500  # a longer one is generated, and changes with anything in its file


class Key(NamedTuple):
    file: str
    code: str
    fingerprint: str


Baseline = Counter[Key]


class _Entry(msgspec.Struct):
    file: str
    code: str
    fingerprint: str
    count: Annotated[int, msgspec.Meta(ge=1)]


class _Document(msgspec.Struct):
    findings: list[_Entry]


_FILE = CommittedFile(BASELINE_FILE, 1, _Document, "nifra check --update-baseline")


def is_acceptable(diagnostic: Diagnostic) -> bool:
    """A finding with no file says that a check could not run, which is never a pass."""
    return diagnostic.file != "."


def keys_of(diagnostics: Iterable[Diagnostic], snapshot: Snapshot) -> Iterator[Key]:
    """A digest of the message and of the line's words: either may hold a secret."""
    sources: dict[str, list[str]] = {}
    for found in diagnostics:
        if found.file not in sources:
            file = snapshot.files.get(found.file)
            sources[found.file] = file.lines() if file else []
        line = "".join(sources[found.file][found.line - 1 : found.line])
        code = _TRAILING_COMMENT.sub("", line) if len(line) <= _LONGEST_LINE else ""
        headline = _LINE_NUMBER.sub(r"\1\2", found.message.partition("\n")[0])
        digest = digest_of([headline.encode(errors="replace"), re.findall(r"\w+", code)])
        yield Key(found.file, found.code, digest.hex()[:16])


def not_accepted(
    diagnostics: list[Diagnostic], baseline: Baseline, snapshot: Snapshot
) -> tuple[list[Diagnostic], Baseline]:
    """The new findings, and the entries that matched nothing."""
    left = baseline.copy()
    if not left:
        return diagnostics, left
    new: list[Diagnostic] = []
    for found, key in zip(diagnostics, keys_of(diagnostics, snapshot), strict=True):
        if left[key] and is_acceptable(found):
            left[key] -= 1
        else:
            new.append(found)
    return new, +left


def read_baseline(root: Path) -> Baseline:
    """Empty where the project has none."""
    entries = (_FILE.read(root) or _Document([])).findings
    return Baseline({Key(e.file, e.code, e.fingerprint): e.count for e in entries})


def write_baseline(root: Path, baseline: Baseline) -> None:
    entries = [_Entry(*key, count) for key, count in sorted(baseline.items())]
    _FILE.write(root, _FILE.one_entry_a_line("findings", entries))
