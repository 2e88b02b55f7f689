"""Texts that match a pattern. Hypothesis can find one too, in the time of a hundred requests."""

import re
import string
import warnings
from functools import cache
from importlib import import_module
from typing import Any

_PARSER: Any = import_module("re._parser")
_ALPHABET = f"{string.ascii_letters}123456789 0{string.punctuation}é"
_CATEGORIES = {"DIGIT": r"\d", "WORD": r"\w", "SPACE": r"\s"}
_LONGEST = 2000


@cache
def compiled(pattern: str) -> re.Pattern[str] | None:
    """None for a pattern in another dialect, such as `\\p{L}`."""
    try:
        with warnings.catch_warnings(action="error"):
            return re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return None


def matches(pattern: str, text: str) -> bool:
    """A pattern that cannot be read refuses nothing."""
    regex = compiled(pattern)
    return regex is None or bool(regex.search(text))


def matching(pattern: str, variant: int, length: int) -> str | None:
    """As near to `length` as its repeats allow. Different variants give different texts."""
    if not (regex := compiled(pattern)):
        return None
    parsed = _parsed(pattern)
    shortest = _Writer(variant, 0).text(parsed)
    text = _Writer(variant, min(length, _LONGEST) - len(shortest)).text(parsed)
    return next((found for found in (text, shortest) if regex.search(found)), None)


@cache
def _parsed(pattern: str) -> Any:
    return _PARSER.parse(pattern)


class _Writer:
    def __init__(self, variant: int, spare: int) -> None:
        self._variant = variant
        self._spare = max(spare, 0)

    def text(self, parsed: Any) -> str:
        return "".join(self._piece(kind.name, argument) for kind, argument in parsed)

    def _piece(self, kind: str, argument: Any) -> str:
        if kind == "LITERAL":
            return chr(argument)
        if kind in ("ANY", "NOT_LITERAL"):
            return self._pick([c for c in _ALPHABET if ord(c) != argument])
        if kind == "IN":
            return self._pick(_members(tuple((k.name, a) for k, a in argument)))
        if kind == "BRANCH":
            return self.text(self._pick(argument[1]))
        if kind == "SUBPATTERN":
            return self.text(argument[3])
        if not kind.endswith("_REPEAT"):
            return ""  # an anchor or a look-around
        least, most, inner = argument
        width = max(inner.getwidth()[0], 1)
        more = min(most - least, self._spare // width)
        self._spare -= more * width
        return "".join(self.text(inner) for _ in range(min(least + more, _LONGEST)))

    def _pick(self, options: list[Any]) -> Any:
        self._variant, at = divmod(self._variant, len(options))
        return options[at]


@cache
def _members(items: tuple[tuple[str, Any], ...]) -> list[str]:
    def holds(letter: str, kind: str, argument: Any) -> bool:
        if kind == "RANGE":
            return argument[0] <= ord(letter) <= argument[1]
        if kind == "CATEGORY":
            is_in = re.match(_CATEGORIES[argument.name.rpartition("_")[2]], letter)
            return bool(is_in) != ("NOT" in argument.name)
        return kind == "LITERAL" and ord(letter) == argument

    is_negated = items[0][0] == "NEGATE"
    named = (chr(a[0] if k == "RANGE" else a) for k, a in items if k in ("RANGE", "LITERAL"))
    letters = dict.fromkeys((*_ALPHABET, *named))
    return [c for c in letters if any(holds(c, *item) for item in items) != is_negated] or [""]
