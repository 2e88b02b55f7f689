"""Keeping secrets out of what the model sees."""

from collections.abc import Iterator
from pathlib import Path

from ....core.files import NEVER_SOURCE
from ....core.redaction import MASK, Redactor
from ....core.secret_patterns import Span
from ...secret_files import is_secret_file


class _Joined(Redactor):
    def __init__(self, *redactors: Redactor) -> None:
        super().__init__()
        self._redactors = redactors

    def spans(self, text: str) -> Iterator[Span]:
        return (span for redactor in self._redactors for span in redactor.spans(text))


def current_redactor(root: Path, of_the_turn: Redactor) -> Redactor:
    """It also knows the .env files of apps in subfolders, and what a command has added since."""
    nested = [
        path
        for glob in ("*/.env*", "*/*/.env*")
        for path in root.glob(glob)
        if is_secret_file(path.name) and NEVER_SOURCE.isdisjoint(path.relative_to(root).parts)
    ]
    folders = {root, *(path.parent for path in nested)}
    return _Joined(of_the_turn, *map(Redactor.for_project, folders))


def visible_lines(text: str, redactor: Redactor) -> list[str]:
    """Each line keeps its number, also below a key of many lines."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(redactor.spans(text)):
        if start >= done:
            pieces += text[done:start], MASK
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return ("".join(pieces) + text[done:]).removesuffix("\n").split("\n")
