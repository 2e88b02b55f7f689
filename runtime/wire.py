"""A request as the child takes it, and a response as it gives it."""

import json
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from ..core.errors import NifraError
from .records import Request

MOST_BODY_BYTES = 1_000_000
STREAM_SECONDS = 3.0

HTTP_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_KEPT_IN_A_URL = "%/?:@!$&'()*+,;=[]"


class Response(NamedTuple):
    status: int
    headers: list[tuple[str, str]]  # names in lower case
    data: bytes
    cut: str  # why it was not read to its end: size, time, count or background

    def header(self, name: str) -> str:
        return next((value for own, value in self.headers if own == name), "")

    def text(self) -> str | None:
        """None for bytes that are no text."""
        charset = re.search(r"charset=\"?([\w-]+)", self.header("content-type"))
        with suppress(LookupError, ValueError):
            is_text = charset or self.cut or self.header("content-type").startswith("text/")
            text = self.data.decode(
                charset[1] if charset else "utf-8", "replace" if is_text else "strict"
            )
            return None if "\0" in text else text
        return None

    def parsed(self) -> Any:
        """JSON as data, and anything else as its text."""
        text = self.text()
        return parsed_json(text) if text and "json" in self.header("content-type") else text


def parsed_json(text: str) -> Any:
    """The text itself where it is no JSON that can be written again."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        return value
    return text


def response_from(reply: dict[str, Any]) -> Response:
    headers = [(str(name).lower(), str(value).strip()) for name, value in reply["headers"]]
    return Response(reply["status"], headers, b64decode(reply["body"]), reply["cut"])


def check_request(request: Request) -> None:
    if not HTTP_TOKEN.fullmatch(request.method):
        raise NifraError(f"`{request.method[:80]}` is no HTTP method.", "Give one such as GET.")
    if not request.path.startswith("/"):
        raise NifraError(
            f"`{request.path[:200]}` is no path.",
            "Give one such as /items?page=2. The app is called directly, without a host.",
        )
    if request.body is not None and request.form is not None:
        raise NifraError("A request has both `body` and `form`.", "Give one of them.")
    for name, value in request.headers.items():
        if not HTTP_TOKEN.fullmatch(name) or re.search(r"[\r\n\0]", value):
            raise NifraError(
                f"The header `{name[:80]}` cannot be sent.",
                "Keep spaces and colons out of its name, and line breaks out of its value.",
            )


def message_of(request: Request, origin: str) -> dict[str, Any]:
    """The arguments of the operations `request` and `websocket`."""
    check_request(request)
    scheme, _, host = origin.partition("://")
    target = quote(request.path.partition("#")[0], _KEPT_IN_A_URL, errors="replace")
    path, _, query = target.partition("?")
    data, media_type = _content(request)
    headers = {"host": host, "user-agent": "nifra", "accept": "*/*"}
    if media_type:
        headers |= {"content-type": media_type, "content-length": str(len(data))}
    headers |= {name.lower(): value for name, value in request.headers.items()}
    return {
        "method": request.method.upper(),
        "scheme": scheme,
        "path": path,
        "query": query,
        "headers": [*headers.items()],
        "body": b64encode(data).decode(),
        "maxBytes": MOST_BODY_BYTES,
        "streamSeconds": STREAM_SECONDS,
    }


def _content(request: Request) -> tuple[bytes, str]:
    body = request.body
    if request.form is not None:
        form = urlencode(request.form, errors="replace")
        return form.encode(), "application/x-www-form-urlencoded"
    if body is None:
        return b"", ""
    if isinstance(body, bytes):
        return body, "application/octet-stream"
    if isinstance(body, str):  # some clients can give JSON only as a string
        is_json = isinstance(parsed_json(body), dict | list)
        media_type = "application/json" if is_json else "text/plain; charset=utf-8"
        return body.encode(errors="replace"), media_type
    return json.dumps(body).encode(), "application/json"
