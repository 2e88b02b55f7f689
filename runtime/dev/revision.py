"""The state of the project's files, by content, so that saving an unchanged file is no change."""

import os
import re
from pathlib import Path

from ...core.files import digest_of, read_source
from ...core.stamps import Stamp
from ..sources import Sources

# Not data files, which the app itself may write.
_WATCHED = re.compile(
    r"\.env.*|.*\.(py|so|env|toml|ya?ml|ini|cfg|mo|g(raph)?ql|html?|jinja2?|j2|mako|tmpl"
    r"|[cm]?[jt]s|[jt]sx|vue|svelte|s?css)",
    re.S,
)
_OF_THE_BROWSER = re.compile(r"\.([cm]?[jt]s|[jt]sx|vue|svelte|s?css)$|^(?!.*template).*\.html?$")


class Revision:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._digests: dict[str, tuple[Stamp, bytes]] = {}
        self._read()

    def update(self) -> bool:
        """Whether any file is different now."""
        earlier = self.whole
        if self._sources.have_changed():
            self._read()
        return self.whole != earlier

    def _read(self) -> None:
        self._sources = Sources(self._root, _WATCHED)
        known, start = self._digests, len(os.path.join(self._root, ""))
        self._digests = {}
        for path, stamp in sorted(self._sources.files.items()):
            name = os.fsencode(path[start:]).decode(errors="replace")
            is_known = name in known and known[name][0] == stamp
            self._digests[name] = known[name] if is_known else (stamp, _digest(path, stamp))
        digests = [(name, digest) for name, (_, digest) in self._digests.items()]
        self.files = [*self._digests]
        self.folders = [*self._sources.folders]
        self.whole = digest_of(digests).hex()
        self.of_the_server = digest_of([d for d in digests if not _OF_THE_BROWSER.search(d[0])])


def _digest(path: str, stamp: Stamp) -> bytes:
    file = read_source(path, "")
    return digest_of(stamp) if file.problem else file.digest


def is_env_file(file: str) -> bool:
    return bool(re.search(r"(^|/)\.env(?!.*\.(example|sample|template|dist)$)[^/]*$", file))
