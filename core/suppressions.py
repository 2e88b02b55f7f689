"""`nifra: ignore[CODE]` comments, in any language."""

import re

from .diagnostics import Suppression

MARK = "nifra:"
_COMMENT = re.compile(r"(?:#|//|/\*)\s*nifra:\s*ignore\b\s*(?:\[([^\[\]\n]*)\])?")


def suppressions_in(comment: str, line: int, column: int) -> list[Suppression]:
    return [
        Suppression(code.upper(), line, column + match.start())
        for match in _COMMENT.finditer(comment)
        for code in (match[1] or "").replace(",", " ").split() or [""]
    ]
