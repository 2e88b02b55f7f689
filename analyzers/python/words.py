"""The words of a block: what it may do, known without opening it."""

from collections.abc import Iterable, Iterator, Set
from functools import cached_property

import msgspec

_EVERY_WORD = ""
_asked: dict[object, Set[str]] = {}


class Words(msgspec.Struct, array_like=True, dict=True):
    """The last name of everything that is called or inherited from, as it was imported; `@name`
    for a decorator, and `@/` if it is given a path; `name=` for a keyword argument or an attribute
    that is set; `[]=`; `import`; `await`; and `SECRET_WORD`, if the text may name a secret.

    Each question is noted, so that a later edit can be shown not to change any answer.
    """

    spaced: str

    @classmethod
    def of(cls, words: Iterable[str]) -> "Words":
        return cls(" ".join(words))

    @cached_property
    def _all(self) -> frozenset[str]:
        return frozenset(self.spaced.split())

    def any_of(self, words: Set[str]) -> bool:
        _asked[id(words)] = words
        return not self._all.isdisjoint(words)

    def __contains__(self, word: str) -> bool:
        _asked[word] = {word}
        return word in self._all

    def __iter__(self) -> Iterator[str]:
        """Prefer `any_of`: after this, any new word counts as a change."""
        _asked[_EVERY_WORD] = {_EVERY_WORD}
        return iter(self._all)

    def among(self, asked: frozenset[str]) -> frozenset[str]:
        return self._all if _EVERY_WORD in asked else self._all & asked


def asked_words() -> frozenset[str]:
    return frozenset[str]().union(*_asked.values())


def forget_questions() -> None:
    _asked.clear()
