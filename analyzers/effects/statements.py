"""The effects of SQL text, of which parts may not be known."""

import re
from functools import lru_cache

from ..flow.strings import plain_verb
from ..flow.values import UNKNOWN_PART
from .libraries import READ, WRITE, Does

_START = r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*+"
_TOUCHES_NO_DATA = re.compile(
    rf"{_START}(begin|commit|end|rollback|savepoint|release|set|reset|start|attach|detach"
    r"|pragma\s+(?!user_version\s*=|optimize|\w*vacuum))\b[^;]*;?\s*",
    re.I | re.S,
)
_FIRST_WORD = re.compile(rf"{_START}(\w+)", re.S)


def is_a_fragment(text: str) -> bool:
    """As `text("price > 0")` is, in a statement that is built around it."""
    from ..sql.access import VERBS

    first = _FIRST_WORD.match(text)
    return first[2].lower() not in VERBS if first else not text.lstrip().startswith(UNKNOWN_PART)


@lru_cache(maxsize=4096)
def effects_of_sql(text: str) -> Does | None:
    """None if the text does not say."""
    from ..sql.access import access_of

    first = _FIRST_WORD.match(text)
    if first is None or re.search(rf";\s*{UNKNOWN_PART}", text):
        return None
    if _TOUCHES_NO_DATA.fullmatch(text):
        return ()
    if verb := plain_verb(text):  # most are, and sqlglot is slow to import
        return READ if verb == "SELECT" else WRITE
    access = access_of(text.replace(UNKNOWN_PART, " x "))
    if access == "unknown" and UNKNOWN_PART in text:  # a quote may end in the unknown part
        access = access_of(first[2])
    if access == "writes" and re.search(r"\bselect\b", text, re.I):
        return READ + WRITE
    return {"reads": READ, "writes": WRITE}.get(access)
