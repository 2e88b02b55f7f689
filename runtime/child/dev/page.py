"""The script's way into an HTML response, which may be streamed or compressed."""

from __future__ import annotations

import hashlib
import html
import re
import zlib
from base64 import b64encode
from pathlib import Path
from typing import NamedTuple

from .policy import admitting, is_loopback
from .ties import Served

Headers = list[tuple[str, str]]

# One line, so that the page's own inline scripts keep their line numbers.
SCRIPT = " ".join(
    line
    for line in map(str.strip, Path(__file__).with_name("reporter.js").read_text().splitlines())
    if line and not line.startswith("//")
)
SCRIPT_HASH = f"'sha256-{b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}'"

_MOST_SCANNED = 2_000_000  # in all, since the head is read again with each piece
_MOST_KEPT = 300_000
_WINDOW_BITS = {"gzip": 31, "deflate": 15}
_POLICIES = ("content-security-policy", "content-security-policy-report-only")
# A kept copy would report under the id of an earlier request, or outlive the dev server.
_DROPPED = ("etag", "last-modified", "expires", "cache-control", "accept-ranges", "content-length")
_ATTRIBUTES = r"""(?:[^>"']|"[^"]*"|'[^']*')*>"""
_IN_THE_HEAD = re.compile(
    r"\s+|\xef\xbb\xbf|<!--.*?-->|<(\?xml|!doctype|html|head|meta|link|base)(?![\w-])"
    rf"{_ATTRIBUTES}|<(script|style|title|noscript|template)(?![\w-]).*?</\2\s*>",
    re.I | re.S | re.A,
)
_UNFINISHED = re.compile(
    r"<!--|<(script|style|title|noscript|template|meta|link|base|html|head)[\s>/]|<[^>]*\Z"
    r"|\xef\xbb?\Z|\Z",
    re.I | re.A,
)
_IS_POLICY = re.compile(r"""(?i)\shttp-equiv\s*=\s*["']?content-security-policy["'\s/>]""")
_CONTENT = re.compile(r"""(?i)(?<=\s)content\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")


class _Head(NamedTuple):
    is_whole: bool
    is_document: bool  # and not a fragment
    place: int  # for the script: before any other, but not before the charset
    policies: list[re.Match[str]]


def readable_encodings(request: dict[str, str]) -> str | None:
    """A narrower Accept-Encoding for a page, since the standard library has no brotli."""
    offered = request.get("accept-encoding")
    if not offered or "text/html" not in request.get("accept", ""):
        return None
    kept = [c for c in offered.split(",") if c.partition(";")[0].strip() in _WINDOW_BITS]
    return ",".join(kept) or "identity"


def page_for(served: Served, method: str, status: int, headers: Headers) -> Page | None:
    """None for a response that is to be left alone."""
    named = {name.lower(): value.lower() for name, value in headers}
    kind, request = named.get("content-type", ""), served.headers
    if not kind.startswith("text/html") or "utf-16" in kind:
        return None
    encoding = named.get("content-encoding", "identity")
    is_page = (
        method != "HEAD"
        and status not in (204, 205, 206)
        and not 300 <= status < 400
        and encoding in (*_WINDOW_BITS, "identity")
        and not named.get("content-disposition", "").startswith("attachment")
        and request.get("sec-fetch-dest", "document") in ("document", "iframe", "frame")
        and "hx-request" not in request
        and is_loopback(request.get("host", ""))
    )
    return Page(served, headers, _WINDOW_BITS.get(encoding), named) if is_page else None


class Page:
    """Holds the response back until the document's head has been seen."""

    def __init__(
        self, served: Served, headers: Headers, bits: int | None, named: dict[str, str]
    ) -> None:
        self.headers = headers  # final once `is_decided`
        self.is_decided = False
        self._served = served
        self._length = named.get("content-length", "").strip()
        self._held = self._text = b""
        self._scanned = 0
        self._packer = None
        self._bits = bits
        self._unpacker = zlib.decompressobj(bits) if bits else None

    def feed(self, data: bytes, *, is_last: bool) -> bytes:
        if self.is_decided:
            is_readable = self._packer or not self._unpacker
            return self._packed(self._unpacked(data), is_last) if is_readable else data
        self._held += data
        try:
            self._text += self._unpacked(data)
        except zlib.error:
            self.is_decided = True
            return self._held
        text = self._text.decode("latin-1")  # keeps the bytes of any charset that extends ASCII
        head = _head_of(text)
        self._scanned += len(text)
        if not (head.is_whole or is_last or self._scanned > _MOST_SCANNED):
            return b""
        self.is_decided = True
        held, self._held, self._text = self._held, b"", b""
        if (changed := self._with_script(text, head)) is None:
            return held
        self._packer = zlib.compressobj(1, wbits=self._bits) if self._bits else None
        data = self._packed(changed.encode("latin-1", "xmlcharrefreplace"), is_last)
        if self._length.isdecimal() and (is_last or not self._packer):
            self.headers.append(("content-length", str(int(self._length) - len(held) + len(data))))
        return data

    def _with_script(self, text: str, head: _Head) -> str | None:
        request = self._served.headers
        is_shown = head.is_document or "text/html" in request.get("accept", "")
        if not (text and is_shown) or text.startswith(("\xff\xfe", "\xfe\xff")):
            return None
        headers = [("cache-control", "no-store")]
        for name, value in self.headers:
            if name.lower() in _POLICIES:
                widened = admitting(value, SCRIPT_HASH, request["host"])
                if widened is None and name.lower() == _POLICIES[0]:
                    return None
                value = widened or value
            if name.lower() not in _DROPPED:
                headers.append((name, value))
        script = f'<script data-nifra="{self._served.id}">{SCRIPT}</script>'
        edits = [(head.place, head.place, script)]
        for content in head.policies:
            written = content[1][1:-1] if content[1][0] in "\"'" else content[1]
            widened = admitting(html.unescape(written), SCRIPT_HASH, request["host"])
            if widened is None:
                return None
            quoted = html.escape(widened, quote=False).replace('"', "&quot;")
            edits.append((*content.span(1), f'"{quoted}"'))
        for start, end, new in sorted(edits, reverse=True):
            text = text[:start] + new + text[end:]
        self.headers = headers
        return text

    def _unpacked(self, data: bytes) -> bytes:
        whole = b""
        while self._unpacker and self._bits and data:
            if self._unpacker.eof:  # gzip may come in several members
                self._unpacker = zlib.decompressobj(self._bits)
            whole += self._unpacker.decompress(data)
            data = self._unpacker.unused_data
        whole += data
        self._served.html += whole[: _MOST_KEPT - len(self._served.html)]
        return whole

    def _packed(self, data: bytes, is_last: bool) -> bytes:
        if not self._packer:
            return data
        mode = zlib.Z_FINISH if is_last else zlib.Z_SYNC_FLUSH
        return self._packer.compress(data) + self._packer.flush(mode)


def _head_of(text: str) -> _Head:
    at, place, is_document, has_script = 0, 3 * text.startswith("\xef\xbb\xbf"), False, False
    policies: list[re.Match[str]] = []
    while found := _IN_THE_HEAD.match(text, at):
        at, tag = found.end(), (found[1] or found[2] or "").lower()
        is_outer = tag in ("?xml", "!doctype", "html", "head")
        is_document |= is_outer
        has_script |= tag == "script"
        if not has_script and (is_outer or (tag == "meta" and "charset" in found[0].lower())):
            place = at
        if tag == "meta" and _IS_POLICY.search(found[0]):
            policies += filter(None, [_CONTENT.search(text, found.start(), at)])
    return _Head(not _UNFINISHED.match(text, at), is_document, place, policies)
