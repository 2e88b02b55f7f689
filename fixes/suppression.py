"""Taking a code out of a `nifra: ignore` comment, in any language."""

import re

from ..core.diagnostics import Edit, Place
from ..core.files import Snapshot
from .codemod import Codemod
from .rewriting import lines_of

_PARTS = re.compile(r"(?P<opener>#|//|/\*).*?ignore(?:\s*\[(?P<codes>[^\]]*)\])?[ \t:,;-]*")


class RemoveSuppression(Codemod, frozen=True):
    comment: Place
    code: str
    names_a_rule: bool
    """Any other comment is a slip of the pen, or is meant for a pack that is not installed."""

    @property
    def is_safe(self) -> bool:
        return self.names_a_rule

    def depends_on(self, snapshot: Snapshot) -> object:
        return snapshot.files[self.comment.file].digest

    def edits(self, snapshot: Snapshot) -> list[Edit]:
        path, number, start = self.comment.file, self.comment.line, self.comment.column - 1
        lines = lines_of(snapshot.files[path])
        line = lines[number - 1]
        found = _PARTS.match(line, start)
        if found is None:
            return []

        def replace(start: int, end: int, text: str = "") -> list[Edit]:
            return [Edit(path, number, start + 1, number, end + 1, text)]

        codes = (found["codes"] or "").replace(",", " ").split()
        if kept := [code for code in codes if code.upper() != self.code]:
            return replace(*found.span("codes"), ", ".join(kept))
        opener, end = found["opener"], found.end()
        if opener == "/*" and line.startswith("*/", end):
            end += 2
            if line[end:].strip():
                return replace(start, end)
        elif line.startswith(opener, end):
            return replace(start, end)
        elif line[end:] or opener == "/*":
            return replace(start, end, f"{opener} ")  # the reason stays, as a comment
        if code := line[:start].rstrip():
            return replace(len(code), len(line))
        if number == len(lines):
            return replace(0, len(line))
        return [Edit(path, number, 1, number + 1, 1, "")]
