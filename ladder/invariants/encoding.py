"""An input as an HTTP request, and which inputs have none that means the same."""

import json
import re
from typing import Any
from urllib.parse import quote, urlencode

from ...analyzers.contracts.model import FORM, MULTIPART, PATH_PARAMETER
from ...runtime.records import Request
from ...runtime.wire import HTTP_TOKEN
from .operations import Operation
from .quotes import MALFORMED, Quote
from .records import Input
from .regexes import matches
from .trees import ABSENT, is_holder, members

_BOUNDARY = "nifra-3f9c1a7e"
_PLAIN = {
    "header": re.compile(r"[!-~]([ -~]*[!-~])?"),
    "cookie": re.compile(r"[\w!#$%&'*+./:@^|~-]+", re.ASCII),
}


def can_send(operation: Operation, given: Input) -> bool:
    """An empty list in a query would arrive as none, and a `/` in a path at another route."""
    in_path = dict(members(given.get("path")))
    if not all(_fits_path(operation, n, in_path.get(n)) for n in operation.parameters):
        return False
    for source, plain in _PLAIN.items():
        for name, value in members(given.get(source)):
            text = "quoted" if Quote.parse(value) else as_text(value)
            if not (
                _is_scalar(value) and plain.fullmatch(text) and HTTP_TOKEN.fullmatch(str(name))
            ):
                return False
    fields = members(given.get("query"))
    body = given.get("body", ABSENT)
    if operation.media_type in (FORM, MULTIPART) and body is not ABSENT:
        if not isinstance(body, dict):
            return False
        fields += members(body)
    return all(_items(value) and all(map(_is_scalar, _items(value))) for _, value in fields)


def _fits_path(operation: Operation, name: str, value: Any) -> bool:
    if Quote.parse(value):
        return True
    text = as_text(value)
    if not _is_scalar(value) or text in ("", ".", "..", *operation.taken.get(name, ())):
        return False
    taken_by_router = matches(f"^(?:{operation.facts.patterns.get(name, '.*')})$", text)
    return taken_by_router and "/" not in text and "\n" not in text


def _is_scalar(value: Any) -> bool:
    return value is not None and not is_holder(value)


def _items(value: Any) -> list[Any]:
    return [item for _, item in members(value)] if isinstance(value, list) else [value]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _pairs(fields: Any) -> list[tuple[str, str]]:
    return [(name, as_text(item)) for name, value in members(fields) for item in _items(value)]


def _escaped(value: Any) -> str:
    """A quotation is left only in a request that is shown."""
    return value if Quote.parse(value) else quote(as_text(value), safe="", errors="replace")


def target_of(operation: Operation, given: Input) -> str:
    path = PATH_PARAMETER.sub(lambda found: _escaped(given["path"][found[1]]), operation.path)
    query = "&".join(f"{_escaped(k)}={_escaped(v)}" for k, v in _pairs(given.get("query")))
    return f"{path}?{query}" if query else path


def headers_of(given: Input) -> dict[str, str]:
    headers = {name.lower(): text for name, text in _pairs(given.get("header"))}
    cookies = "; ".join(f"{name}={text}" for name, text in _pairs(given.get("cookie")))
    return headers | ({"cookie": cookies} if cookies else {})


def request_of(operation: Operation, given: Input, *fixed: dict[str, str]) -> Request:
    """Later headers win, but cookies add up."""
    layers = [{k.lower(): v for k, v in some.items()} for some in (headers_of(given), *fixed)]
    headers = {name: value for layer in layers for name, value in layer.items()}
    if "cookie" in headers:
        headers["cookie"] = "; ".join(layer["cookie"] for layer in layers if "cookie" in layer)
    data = None
    if "body" in given:
        data, headers["content-type"] = _content(operation, given["body"])
    method = operation.method.replace("WS", "GET")
    return Request(method=method, path=target_of(operation, given), headers=headers, body=data)


def _content(operation: Operation, body: Any) -> tuple[bytes, str]:
    kind = operation.media_type
    if kind == FORM:
        text = urlencode(_pairs(body), errors="replace")
    elif kind == MULTIPART:
        text, kind = _multipart(operation, body), f"{kind}; boundary={_BOUNDARY}"
    elif "json" in kind:
        text = "{" if body == MALFORMED else json.dumps(body, default=str)
    else:
        text = as_text(body)
    return text.encode(errors="replace"), kind


def _multipart(operation: Operation, body: Any) -> str:
    files = {
        slot.name
        for slot in operation.slots
        for _, one in operation.samples.choices(slot.schema)
        if one.get("format") == "binary" or "contentMediaType" in one
    }
    as_file = '; filename="sample.txt"\r\nContent-Type: text/plain'
    parts = (
        f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{quote(name)}"'
        f"{as_file * (name in files)}\r\n\r\n{text}\r\n"
        for name, text in _pairs(body)
    )
    return f"{''.join(parts)}--{_BOUNDARY}--\r\n"
