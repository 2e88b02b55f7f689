"""Parts of messages: spelling suggestions, and short lists."""

from collections.abc import Iterable, Sequence

NEAR = 0.6
_MOST_NAMED = 3


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.0) -> str | None:
    """The choice that is spelt most like `word`."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, sorted(choices), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The start of a remedy; empty where no choice is near, since a wild guess misleads."""
    best = nearest(word, choices, NEAR)
    return f"Did you mean `{best}`? " if best else ""


def first_few(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
