"""The one redactor: whatever comes from an app passes it before it is stored or shown."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self, cast, overload
from urllib.parse import quote, quote_plus, unquote

from .dotenv_files import declared_values
from .secret_patterns import (
    Span,
    is_credential_name,
    is_secret_variable,
    named_values_in,
    shapes_in,
)

MASK = "[redacted]"
LONGEST_SECRET = 4096
"""The margin to drop where a text was cut before it was redacted."""

_SHORTEST_SECRET = 4
_SHORTEST_SETTING = 8  # a shorter value would turn up in other words by chance
_DEEPEST = 100
_PUBLIC = re.compile(r"(\w+_)?PUBLIC_|VITE_|REACT_APP_|VUE_APP_|GATSBY_")
_ORDINARY = re.compile(
    r"true|false|none|null|enabled|disabled|dev(elopment)?|prod(uction)?|test(ing)?|staging|local"
    r"|debug|info|warning|error|critical|default|postgres(ql)?|mysql|sqlite3?|redis|root|admin"
    r"|user(name)?|password|secret|token|\d{1,5}|\$\{\w+\}"
    r"|((\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1\]?)(:\d+)?[\w/]*+[, ]*+)++",
    re.I,
)
_NUMBER = re.compile(r"[\d.]{1,10}")
_PLACES = re.compile(r"(^|_)(PATH|DIR|ROOT|FOLDER|MODULE|APP|TZ|TIME_?ZONE|LANG|ENV)$|PYTHONPATH")
_COOKIE_VALUE = re.compile(r"(^|;)([^=;]*+=)?[^;]*+")


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._known = {form for secret in secrets if secret for form in _forms(secret)}

    @classmethod
    def for_project(cls, folder: Path, env_files: Sequence[Path] = ()) -> Self:
        """Reads the .env files now: make a new one for each call."""
        declared = [*declared_values(folder, env_files)]
        names = {name for name, _ in declared}
        return cls(
            secret
            for name, value in (*declared, *os.environ.items())
            for secret in _secrets_of(name, value.strip(), is_declared=name in names)
        )

    def widened(self, secrets: Iterable[str]) -> "Redactor":
        """One that also knows secrets which turned up while the app ran."""
        wider = Redactor(secrets)
        wider._known |= self._known
        return wider

    def text(self, text: str) -> str:
        """Redact before you shorten: half a secret is not recognised."""
        return _masked(text, chain(self.spans(text), named_values_in(text)))

    def code(self, text: str) -> str:
        """For source and messages about it, where `password=...` is seldom a password."""
        return _masked(text, self.spans(text))

    def spans(self, text: str) -> Iterator[Span]:
        """Where the project's own secrets are, and those of a well-known shape."""
        yield from shapes_in(text)
        for secret in self._known:
            start = text.find(secret)
            while start >= 0:
                end = start + len(secret)
                neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
                if len(secret) >= _SHORTEST_SETTING or not any(map(str.isalnum, neighbours)):
                    yield start, end
                start = text.find(secret, end)

    def value(self, value: Any) -> Any:
        """A copy of JSON-like data, in the same shape."""
        return self._value(value, is_secret=False, depth=0)

    @overload
    def headers(self, headers: Mapping[str, str]) -> dict[str, str]: ...  # pyright: ignore[reportOverlappingOverload]
    @overload
    def headers(self, headers: Iterable[Sequence[str]]) -> list[tuple[str, str]]: ...
    def headers(self, headers: Any) -> Any:
        """Cookies keep their names and attributes, which is what one debugs."""
        if hasattr(headers, "items"):
            return dict(self.headers([*headers.items()]))
        return [(name, self._header(name.lower(), value)) for name, value in headers]

    def _header(self, name: str, value: str) -> str:
        if name in ("cookie", "set-cookie"):
            # A front end may have joined several Set-Cookie headers.
            cookies = re.split(r"(,\s?(?=[\w.-]++=)|\n)", value)
            count = int(name == "set-cookie")
            cookies[::2] = (_COOKIE_VALUE.sub(rf"\1\2{MASK}", c, count) for c in cookies[::2])
            return self.code("".join(cookies))
        return MASK if is_credential_name(name) else self.text(value)

    def _value(self, value: Any, *, is_secret: bool, depth: int) -> Any:
        if value is None or isinstance(value, bool) or value == "":
            return value
        if depth > _DEEPEST:
            return MASK
        if isinstance(value, Mapping):
            return {
                self.code(key) if isinstance(key, str) else key: self._value(
                    item, is_secret=is_secret or is_credential_name(str(key)), depth=depth + 1
                )
                for key, item in cast("Mapping[Any, Any]", value).items()
            }
        if isinstance(value, list | tuple):
            items = cast("Sequence[Any]", value)
            return [self._value(item, is_secret=is_secret, depth=depth + 1) for item in items]
        if isinstance(value, str) and not is_secret:
            return self.text(value)
        return MASK if is_secret or str(value) in self._known else value


def _secrets_of(name: str, value: str, *, is_declared: bool) -> Iterator[str]:
    for start, end in shapes_in(value):  # such as the password in a URL, which may turn up alone
        if end - start >= _SHORTEST_SECRET and not _ORDINARY.fullmatch(value[start:end]):
            yield from (value[start:end], unquote(value[start:end]))
    if _PUBLIC.match(name) or _ORDINARY.fullmatch(value):
        return
    if is_secret_variable(name):
        if len(value) >= _SHORTEST_SECRET:
            yield value
            yield from (line for line in value.splitlines() if len(line) >= 2 * _SHORTEST_SETTING)
    elif is_declared and len(value) >= _SHORTEST_SETTING:
        # Masking a folder or a module would garble every traceback.
        is_place = _PLACES.search(name) and "//" not in value
        if not is_place and not _NUMBER.fullmatch(value):
            yield value


def _forms(secret: str) -> set[str]:
    """As it stands in a URL, in JSON, in a repr and in a page."""
    from html import escape

    data = os.fsencode(secret)
    in_json = json.dumps(secret)[1:-1]
    return {
        *(secret, quote(data), quote(data, safe=""), quote_plus(data)),
        *(in_json, in_json.replace("/", r"\/"), json.dumps(secret, ensure_ascii=False)[1:-1]),
        *(repr(secret)[1:-1], repr(data)[2:-1], escape(secret)),
        escape(secret).replace("&#x27;", "&#39;").replace("&quot;", "&#34;"),  # by Jinja
    }


def _masked(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join(pieces) + text[done:]
