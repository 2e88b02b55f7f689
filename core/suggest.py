"""Spelling suggestions for error messages."""

from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.0) -> str | None:
    """The choice that is spelt most like `word`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, sorted(choices), n=1, cutoff=cutoff)), None)
