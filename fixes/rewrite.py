"""From a file's new text to the one edit that produces it."""

from ..core.diagnostics import Edit


def edit_between(path: str, old: str, new: str) -> list[Edit]:
    """It never only inserts, so two fixes for one place overlap and are applied in turn."""
    if old == new:
        return []
    start = _shared(old, new)
    kept = _shared(old[start:][::-1], new[start:][::-1])
    start = max(start - 1, 0)
    end = len(old) - kept
    return [Edit(path, *_at(old, start), *_at(old, end), new[start : len(new) - kept])]


def _at(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def _shared(one: str, other: str) -> int:
    """How many characters the two start with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
