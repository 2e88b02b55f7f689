"""Where an id can be had: the routes that may give it, and the place in their answer."""

import re
from collections.abc import Iterator
from typing import Any

from ...analyzers.contracts.choices import ANY_KIND
from ...analyzers.contracts.model import shape_of
from .executor import Exchange
from .operations import Operation
from .quotes import Quote
from .samples import Slot
from .trees import Place, is_holder, nodes

_ID = re.compile(r"(^|_)(id|pk|uuid|uid|slug|key|code|ref|sku|number)s?$")
_USUAL_KEYS = (
    "id",
    "pk",
    "uuid",
    "uid",
    "slug",
    "key",
    "code",
    "sku",
    "number",
    "username",
    "name",
)
# A page is no id, and nor is what would lead to another route. By whether it goes in the path.
_NO_ID = {False: re.compile(r"[\n<]"), True: re.compile(r"[\n</]")}
_VERBS = ("create", "new", "add", "{}")
_OTHER_NOUNS = {"register": "user", "signup": "user", "people": "person"}
_A_USER = ("owner", "author", "assignee", "member")
_MOST_SOURCES = 4
_MOST_FIELDS = 3


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _singular(word: str) -> str:
    word = re.sub(r"ies$", "y", _words(word))
    return _OTHER_NOUNS.get(word) or re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<!s)s$", "", word)


def noun_of(shape: str) -> str:
    return _singular(next((s for s in reversed(shape.split("/")) if s not in _VERBS), ""))


def is_id(slot: Slot) -> bool:
    return slot.place[0] == "path" or bool(_ID.search(_words(slot.name)))


def collection_of(operation: Operation, parameter: str) -> str:
    return shape_of(operation.path.partition(f"{{{parameter}}}")[0]).rstrip("/")


def sources_of(
    operation: Operation, slot: Slot, operations: list[Operation], *, guessing: bool
) -> list[Operation]:
    """The likeliest first. `guessing` adds routes of whose relevance the name says nothing."""
    stem = _singular(_ID.sub("", _words(slot.name)))
    in_path = slot.place[0] == "path"
    collection = collection_of(operation, slot.name) if in_path else None
    nouns = {stem, stem.rpartition("_")[2], noun_of(collection or "")} - {""}
    nouns |= {noun_of(operation.shape)} if stem == "parent" else set()

    def rank(other: Operation) -> int | None:
        noun, is_collection = noun_of(other.shape), not other.shape.endswith("}")
        if other.method == "PUT":
            return 4 if other.shape == f"{collection}/{{}}" and other is not operation else None
        if other.method not in ("POST", "GET") or not is_collection:
            return None
        is_listing = other.method == "GET"
        if other.shape == collection:
            return 2 * is_listing
        if noun in nouns or (noun == "user" and stem in _A_USER):
            return 1 + 2 * is_listing
        is_possible = is_id(slot) and not (is_listing or other.parameters)
        return 5 if guessing and is_possible and other is not operation else None

    ranked = [(at, len(o.path), o) for o in operations if (at := rank(o)) is not None]
    wanted = [o for *_, o in sorted(ranked, key=lambda entry: entry[:2])]
    return wanted[: _MOST_SOURCES * (1 + 2 * guessing)]


def quotes_for(operation: Operation, slot: Slot, answer: Exchange) -> list[Quote]:
    """The places in the answer that may hold the slot's value, the likeliest first."""
    name, kinds = _words(slot.name), operation.samples.kinds(slot.schema)
    suffix = found[2] if (found := _ID.search(name)) else name.rpartition("_")[2]
    wanted = [name, suffix, f"{noun_of(answer.operation.shape)}_id", *_USUAL_KEYS]

    def ranked() -> Iterator[tuple[tuple[int, ...], Place]]:
        for place, value in nodes(answer.quotable):
            keys = [key for key in place if isinstance(key, str)]
            is_first = all(isinstance(key, str) or key == 0 for key in place)
            if not (is_first and len(place) < 5 and _fits(value, kinds)) or "." in "".join(keys):
                continue
            if _NO_ID[slot.place[0] == "path"].search(str(value)):
                continue
            key = _words(keys[-1])
            if key in wanted:
                yield (keys[0] == "sent" and key != name, len(keys), wanted.index(key)), place
            elif place in (("location",), ("got",), ("got", 0)):
                yield (False, 2, 3), place

    places = [place for _, place in sorted(ranked(), key=lambda entry: entry[0])]
    return [Quote(answer.operation.label, place) for place in places[:_MOST_FIELDS]]


def _fits(value: Any, kinds: set[str]) -> bool:
    if value is None or isinstance(value, bool | float) or is_holder(value) or value == "":
        return False
    takes_text = not kinds.isdisjoint(("string", ANY_KIND))
    return takes_text or (not kinds.isdisjoint(("integer", "number")) and str(value).isdecimal())


def surely_names(quote: Quote, slot: Slot, answer: Exchange) -> bool:
    """Whether the answer itself says that this is the id of something that it made."""
    name, key = _words(slot.name), _words(str(quote.place[-1]))
    is_id_of = key == "id" and name.rpartition("_")[2] in ("id", "pk")
    is_named = quote.place[0] == "got" and len(quote.place) <= 3 and (key == name or is_id_of)
    return is_named or (quote.place == ("location",) and answer.status == 201)
