"""Keeping secrets out of what the model sees."""

from collections.abc import Iterable

from ....core.redaction import MASK
from ....core.secret_patterns import Span


def visible_lines(text: str, secrets: Iterable[Span]) -> list[str]:
    """Each line keeps its number, also below a key of many lines."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(secrets):
        if start >= done:
            pieces += text[done:start], MASK
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return ("".join(pieces) + text[done:]).removesuffix("\n").split("\n")
