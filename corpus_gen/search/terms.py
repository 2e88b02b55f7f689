"""A question as FTS5 terms. Only its words get through, so nothing in it is ever an operator."""

import re
from itertools import pairwise

from ...core.errors import NifraError

LONGEST_QUERY = 500
_MOST_TERMS = 12
_WORD = re.compile(r"[^\W_]+(?:(?:_+|-)[^\W_]+)*")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_FILLER = frozenset(
    """a about an and any are as at be been by can could do does for from has have how i if in
    into is it its may me my of on or our should so that the their them then there this to use
    using want was we what when where which why will with would you your""".split()  # noqa: SIM905
)
_ALSO = {
    "auth": "authentication",
    "config": "configuration",
    "db": "database",
    "directory": "folder",
    "env": "environment",
    "folder": "directory",
    "job": "task",
    "login": "log-in",
    "mock": "override",
    "paging": "pagination",
    "param": "parameter",
    "signin": "login",
    "sse": "server-sent",
    "suppress": "silence",
    "ws": "websocket",
}


def terms_of(query: str) -> list[str]:
    """Each is an FTS5 expression for one word of the question."""
    if len(query) > LONGEST_QUERY:
        raise NifraError(
            f"A query has at most {LONGEST_QUERY} characters.", "Give a few words for the topic."
        )
    words = [*dict.fromkeys(_WORD.findall(query.lower()))]
    telling = [word for word in words if word not in _FILLER] or words
    return [*dict.fromkeys(map(_term, telling[:_MOST_TERMS]))]


def adjacent_terms(terms: list[str]) -> str:
    """An FTS5 expression for any two neighbours of the question, side by side."""
    plain = [term if term[0] == '"' else term[1:].partition(" ")[0] for term in terms]
    return " OR ".join(f"{first} + {second}" for first, second in pairwise(plain))


def _term(word: str) -> str:
    other = _ALSO.get(word) or _ALSO.get(word.removesuffix("s"))
    return f'("{word}" OR "{other}")' if other else f'"{word}"'


def with_parts(title: str) -> str:
    """`HTTPBearer` is also found by `bearer`."""
    names = (word for word in _WORD.findall(title) if _HUMP.search(word))
    return " ".join([title, *(_HUMP.sub(" ", name) for name in names)])
