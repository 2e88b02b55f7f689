"""The credentials that requests carried, which the app may print without their names."""

import json
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from urllib.parse import parse_qsl

from ...core.redaction import MASK, Redactor
from ...core.secret_patterns import is_credential_name

Field = tuple[str, str]

_MOST_REQUESTS = 1000
_MOST_OF_A_REQUEST = 100
_RECENT_REQUESTS = 20
_SHORTEST = 6
_SHORTEST_COOKIE = 8  # shorter ones are preferences
_VAGUE_NAMES = ("code", "key", "sig", "signature")  # a credential only with a value like one
_RANDOM = re.compile(r"(?=\D*\d)\S{16}")
_MAY_BE_A_TOKEN = re.compile(r"(?<=/)(?=[^/]*[\dA-Z])[^/]{8,}")
_FORM_PART = re.compile(r'; name="([^"\r\n]{1,80})"\r\n\r\n([^\r\n]*)')


class Credentials:
    def __init__(self) -> None:
        self._carried: OrderedDict[str, frozenset[str]] = OrderedDict()

    def __contains__(self, request: str) -> bool:
        return request in self._carried

    def note(self, request: str, fields: Iterable[Field]) -> None:
        if found := frozenset(islice(_credentials_in(fields), _MOST_OF_A_REQUEST)):
            self._carried[request] = found.union(self._carried.get(request, ()))
            if len(self._carried) > _MOST_REQUESTS:
                self._carried.popitem(last=False)

    def redactor(self, base: Redactor, request: str | None) -> Redactor:
        """Text without a request may still come from one, by way of a queue or a subprocess."""
        recent = islice(reversed(self._carried.values()), _RECENT_REQUESTS)
        secrets = self._carried.get(request) if request else frozenset[str]().union(*recent)
        return _widened(base, secrets) if secrets else base


def fields_of_query(target: str) -> list[Field]:
    return parse_qsl(target.partition("?")[2]) if "?" in target else []


def fields_of_body(body: str) -> list[Field]:
    """JSON or a form, whatever its content type says."""
    fields: list[Field] = []

    def collect(pairs: list[tuple[str, object]]) -> None:
        fields.extend((name, value) for name, value in pairs if isinstance(value, str))

    with suppress(ValueError, RecursionError):
        json.loads(body.removeprefix("\ufeff"), object_pairs_hook=collect, parse_int=str)
    return fields or _FORM_PART.findall(body) or parse_qsl(body)


def before_routing(target: str) -> str:
    """Only the route tells which part of a path is a token."""
    path, mark, query = target.partition("?")
    return _MAY_BE_A_TOKEN.sub(MASK, path) + mark + query


@lru_cache(maxsize=32)
def _widened(base: Redactor, secrets: frozenset[str]) -> Redactor:
    return base.widened(secrets)


def _credentials_in(fields: Iterable[Field]) -> Iterator[str]:
    for name, written in fields:
        value = written.encode(errors="replace").decode()  # JSON may hold half a character
        if name == "cookie":
            cookies = (pair.partition("=")[2].strip(' "') for pair in value.split(";"))
            yield from (cookie for cookie in cookies if len(cookie) >= _SHORTEST_COOKIE)
        elif is_credential_name(name) or (name.lower() in _VAGUE_NAMES and _RANDOM.match(value)):
            secret = value.rpartition(" ")[2] if "authorization" in name.lower() else value
            if len(secret) >= _SHORTEST:
                yield secret
