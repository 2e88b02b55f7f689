"""Requests that follow one another: they share cookies, and may quote earlier answers."""

import re
from email.message import Message
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from typing import Any
from urllib.parse import quote
from urllib.request import Request as UrlRequest
from urllib.response import addinfourl

import msgspec

from ..core.redaction import Redactor
from ..core.walks import with_texts
from .records import Request
from .wire import Response

_QUOTATION = re.compile(r"\{\{(cookie|\d{1,2})\.([^{}]{1,200})\}\}")


class Unquotable(Exception):
    pass


class Browser:
    """`{{0.token}}` is a field of the first body, and `{{cookie.name}}` a cookie's value.

    The caller sees neither where it is a credential, and could not log in without them.
    """

    def __init__(self, origin: str, redactor: Redactor) -> None:
        self._origin = origin
        self.redactor = redactor  # it learns what is quoted without having been shown
        # Browsers send a Secure cookie to localhost too.
        self._jar = CookieJar(DefaultCookiePolicy(secure_protocols=("http", "https")))
        self._responses: list[Response] = []

    def prepare(self, request: Request) -> Request:
        """Raises Unquotable."""
        path = _QUOTATION.sub(lambda found: quote(self._quoted(found), safe=""), request.path)
        headers = self._filled({name.lower(): text for name, text in request.headers.items()})
        carrier = self._carrier(path)
        self._jar.add_cookie_header(carrier)
        if cookies := [*filter(None, (headers.get("cookie"), carrier.get_header("Cookie")))]:
            headers["cookie"] = "; ".join(cookies)
        body, form = self._filled(request.body), self._filled(request.form)
        return msgspec.structs.replace(request, path=path, headers=headers, body=body, form=form)

    def remember(self, request: Request, response: Response) -> None:
        self._responses.append(response)
        headers = Message()
        for name, value in response.headers:
            if name == "set-cookie":  # there is one site here, whatever it calls itself
                headers[name] = re.sub(r"(?i);\s*domain=[^;]*", "", value)
        carrier = self._carrier(request.path)
        received: Any = addinfourl(BytesIO(), headers, carrier.full_url)
        self._jar.extract_cookies(received, carrier)

    def _carrier(self, path: str) -> UrlRequest:
        return UrlRequest(self._origin + path)

    def _filled(self, value: Any) -> Any:
        return with_texts(value, lambda text: _QUOTATION.sub(self._quoted, text))

    def _quoted(self, found: re.Match[str]) -> str:
        source, name = found.groups()
        try:
            if source == "cookie":
                value, shown = {cookie.name: cookie.value for cookie in self._jar}[name], None
            else:
                body = self._responses[int(source)].parsed()
                value, shown = (_field(b, name) for b in (body, self.redactor.value(body)))
        except (LookupError, TypeError, ValueError):
            value = shown = None
        if not isinstance(value, str | int | float):
            raise Unquotable(f"No earlier answer has a text or a number for {found[0]}.")
        if value != shown:
            self.redactor = self.redactor.widened([str(value)])
        return str(value)


def _field(body: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        if isinstance(body, str):
            raise TypeError
        is_list = bool(isinstance(body, list))
        body = body[int(key) if is_list else key]
    return body
