"""Redaction of text that arrives in pieces, any of which may hold a part of a secret."""

from ..core.redaction import Redactor

_HELD_BACK = 64  # enough of a secret to know it by its shape
_MOST_HELD = 16_000


class StreamRedactor:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.held = ""

    def add(self, piece: str) -> str:
        """What can be shown by now."""
        held = self.held = self.held + piece
        cut = max(held.rfind("\n"), held.rfind(" ", 0, -_HELD_BACK)) + 1
        if cut:
            end = max((end for _, end in self._redactor.spans(held)), default=0)
            is_unfinished = end and " " not in held[end:] and "\n" not in held[end:-1]
            cut = 0 if is_unfinished else max(cut, end)
        if len(held) - cut > _MOST_HELD:
            return self.flush()
        self.held = held[cut:]
        return self._redactor.code(held[:cut])

    def flush(self) -> str:
        held, self.held = self.held, ""
        return self._redactor.code(held)
