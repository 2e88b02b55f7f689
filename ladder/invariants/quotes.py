"""Values that a call only names, so that a replay works on new ids and shows no secret.

`{{POST /items#got.id}}` quotes the latest answer of a route that succeeded: `got` is its body,
`sent` its input and `location` the end of that header. `~1` after it means the one before.
`{{POST /login#example.password}}` is from the config, and `{{a*300}}` is a letter 300 times.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ...core.walks import with_texts
from .trees import Place, dotted, nodes

MALFORMED = "{{malformed JSON}}"

_QUOTE = re.compile(r"\{\{([A-Z]+ /.*)#((?:got|sent|location|example)\b.*?)(?:~(1))?\}\}")
_REPEATED = re.compile(r"\{\{(.)\*(\d{1,6})\}\}")
_LONGEST_SHOWN = 64


class Quote(NamedTuple):
    route: str
    place: Place
    back: int = 0

    @staticmethod
    def parse(value: object) -> "Quote | None":
        return _parsed(value) if isinstance(value, str) and value.startswith("{{") else None

    @property
    def text(self) -> str:
        return f"{{{{{self.route}#{dotted(self.place)}{'~1' * self.back}}}}}"

    @property
    def is_example(self) -> bool:
        return self.place[0] == "example"


@lru_cache(maxsize=1024)
def _parsed(text: str) -> Quote | None:
    if (found := _QUOTE.fullmatch(text)) is None:
        return None
    place = tuple(int(key) if key.isdecimal() else key for key in found[2].split("."))
    return Quote(found[1], place, int(found[3] or 0))


def answers_quoted(tree: Any) -> Iterator[Quote]:
    quotes = (Quote.parse(value) for _, value in nodes(tree))
    return (quote for quote in quotes if quote and not quote.is_example)


def expanded(text: str) -> str:
    found = _REPEATED.fullmatch(text)
    return found[1] * int(found[2]) if found else text


def abridged(tree: Any) -> Any:
    def short(text: str) -> str:
        is_run = len(text) > _LONGEST_SHOWN and len({*text}) == 1
        return f"{{{{{text[0]}*{len(text)}}}}}" if is_run else text

    return with_texts(tree, short)
