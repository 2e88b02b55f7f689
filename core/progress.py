"""How long work says how far it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much is done, and how much there is (0 if unknown)."""


def silent(activity: str, done: int, total: int) -> None:
    pass
