"""From a browser's stack to the project's own source."""

import http.client
import re
from base64 import b64decode
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

from ..child.dev.policy import is_loopback
from ..child.dev.watcher import UNWATCHED
from ..records import Frame
from .access import LOOPBACK
from .diagnosis import frame_at, source_of
from .sourcemaps import original_of
from .tracebacks import MOST_FRAMES, Position, is_installed, namesakes, path_of, script_positions

_SCRIPT = re.compile(r"\.([cm]?[jt]s|[jt]sx|vue|svelte)$")
_MAP = re.compile(r"^//[#@] sourceMappingURL=(\S+)\s*$", re.M)
_COMPONENT = re.compile(r"^[ \t+>-]*(?:at )?<([A-Z]\w{0,80})[\s>]", re.M)
_MOST_POSITIONS = 40
_MOST_BYTES = 30_000_000
_FETCH_SECONDS = 3
_SHORTEST_TELLING_LINE = 8


class Scripts:
    """For one report. It blocks, and asks only the dev server's own port."""

    def __init__(self, root: Path, files: list[str], port: int, page: str, html: str) -> None:
        self._root = root
        self._files = files
        self._port = port
        self._page = unquote(page)
        self._html = html.replace("\r\n", "\n").split("\n")
        self._fetch = cache(self._fetched)
        self._source = cache(lambda file: source_of(str(file), root))  # pyright: ignore
        self._frame = cache(self._framed)

    def frames(self, stack: str) -> list[Frame]:
        positions = script_positions(stack)[-_MOST_POSITIONS:]
        return [*filter(None, map(self._frame, positions))][-MOST_FRAMES:]

    def components(self, message: str) -> list[Frame]:
        """A mismatch is found deep in the framework, but its message names the components."""
        names = _COMPONENT.findall(message)
        for name in (names if "[Vue warn]" in message else names[::-1])[:MOST_FRAMES]:
            written = re.compile(rf"\b(?:function|const|let|class) {name}\b")
            places = [
                (file, text.count("\n", 0, found.start()) + 1)
                for file in filter(_SCRIPT.search, self._files)
                if (found := written.search(text := self._source(file)))
                and "sourceMappingURL" not in text
            ] or [(file, 1) for file in self._files if f"/{file}".endswith(f"/{name}.vue")]
            if len(places) == 1:
                return [frame_at(*places[0], None, name, self._root)]
        return []

    def _framed(self, position: Position) -> Frame | None:
        url, line, column, function = position
        path = path_of(url)
        if is_installed(path):
            return None
        if not _SCRIPT.search(path):
            return self._inline(position) if path == self._page else None
        text, map_url = self._fetch(url)
        written = _MAP.findall(text)
        map_url = written[-1] if written else map_url
        if not map_url:
            file = self._file(path, text, is_exact=True)
            return frame_at(file, line, column, function, self._root) if file else None
        try:
            is_inline = map_url.startswith("data:")
            base = url if is_inline else urljoin(url, map_url)
            map_text = _data_of(map_url) if is_inline else self._fetch(base)[0]
            found = original_of(map_text, line, column or 1)
            source = found and path_of(urljoin(base, found.source))
        except ValueError:
            return None
        if not (found and source) or is_installed(source):
            return None
        file = self._file(source, found.content, is_exact=False)
        return frame_at(file, found.line, found.column, function, self._root) if file else None

    def _file(self, path: str, content: str | None, *, is_exact: bool) -> str | None:
        """A URL tells how a file's path ends, but not where it begins."""
        name = path.rpartition("/")[2]
        wanted = (content or "").removeprefix("\ufeff").replace("\r\n", "\n")
        files = [file for file in self._files if file.rpartition("/")[2] == name]
        same = [file for file in files if wanted and self._source(file) == wanted]
        best = namesakes(path, same or ([] if is_exact else files))
        return min(best, key=len) if same or len(best) == 1 else None

    def _inline(self, position: Position) -> Frame | None:
        """A script in the page itself: the one template that holds its line."""
        _, line, column, function = position
        before, own = (["", *self._html][at : at + 1] or [""] for at in (line - 1, line))
        wanted = own[0].strip()
        if len(wanted) < _SHORTEST_TELLING_LINE:
            return None
        places = [
            (file, number, lines[number - 2].strip() == before[0].strip())
            for file in self._files
            if not _SCRIPT.search(file) and wanted in self._source(file)
            for lines in [self._source(file).split("\n")]
            for number, text in enumerate(lines, 1)
            if wanted in text
        ]
        places = [place for place in places if place[2]] if len(places) > 1 else places
        if len(places) != 1:
            return None
        file, number, _ = places[0]
        is_same = self._source(file).split("\n")[number - 1] == own[0]
        column = column if is_same and column and column <= len(own[0]) else None
        return frame_at(file, number, column, function, self._root)

    def _fetched(self, url: str) -> tuple[str, str]:
        """Its text, and its SourceMap header."""
        connection = http.client.HTTPConnection(LOOPBACK, self._port, _FETCH_SECONDS)
        with suppress(OSError, ValueError, http.client.HTTPException), closing(connection):
            parts = urlsplit(url)
            is_script = _SCRIPT.search(parts.path) or parts.path.endswith(".map")
            if is_script and parts.scheme == "http" and is_loopback(parts.netloc):
                target = quote(
                    parts._replace(scheme="", netloc="", fragment="").geturl(), "%/?=&@:+,"
                )
                headers = {"host": parts.netloc, "sec-fetch-dest": "script", UNWATCHED: "1"}
                connection.request("GET", f"/{target.lstrip('/')}", headers=headers)
                response = connection.getresponse()
                if response.status == 200:
                    text = response.read(_MOST_BYTES).decode(errors="replace")
                    return text, response.getheader("sourcemap", "")
        return "", ""


def _data_of(url: str) -> str:
    kind, _, data = url.partition(",")
    return b64decode(data).decode(errors="replace") if kind.endswith(";base64") else unquote(data)
