"""The files that hold secrets, and text as it may be stored or shown."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from pathlib import Path

from ..core.files import NEVER_SOURCE
from ..core.redaction import Redactor
from ..core.stamps import stamp_of

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa", "id_ecdsa", "id_ed25519"),
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")
_SECRET_FILE = re.compile("|".join(map(translate, SECRET_FILES)))
_LEVELS = 2  # below the root, for the apps of a monorepo
LONGEST_TEXT = 16_000


def is_secret_file(name: str) -> bool:
    name = name.lower()
    return not name.endswith(_TEMPLATES) and bool(_SECRET_FILE.match(name))


def shown(text: str, redactor: Redactor, most: int = LONGEST_TEXT) -> str:
    text = redactor.code(encodable(text))
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most} more characters)"


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


class LiveRedactor(Redactor):
    """An agent may add to a .env file, and print it. A value that is taken out stays a secret."""

    def __init__(self, root: Path, env_files: Sequence[Path] = ()) -> None:
        super().__init__()
        self._root = root
        self._env_files = env_files
        self._stamps: object = None

    def refresh(self) -> None:
        found = [*_env_files_in(str(self._root), _LEVELS)]
        stamps = [(path, stamp_of(path)) for path in (*found, *self._env_files)]
        if stamps != self._stamps:
            for folder in {self._root, *(path.parent for path in found)}:
                read = Redactor.for_project(folder, self._env_files if folder == self._root else ())
                self._known = self._known | read._known  # a thread may be reading the old set
            self._stamps = stamps


def _env_files_in(folder: str, levels: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".env"):
                yield Path(entry)
            elif levels and entry.name[0] != "." and entry.name not in NEVER_SOURCE:
                yield from _env_files_in(entry.path, levels - 1) if entry.is_dir() else ()
