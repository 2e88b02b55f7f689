"""What the model must not see: files of secrets, and secrets in other files."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from ....core.files import NEVER_SOURCE
from ....core.redaction import MASK, Redactor
from ....core.secret_patterns import Span

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa", "id_ecdsa", "id_ed25519"),
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")


def is_secret_file(name: str) -> bool:
    name = name.lower()
    return not name.endswith(_TEMPLATES) and any(fnmatchcase(name, glob) for glob in SECRET_FILES)


class _Joined(Redactor):
    def __init__(self, *redactors: Redactor) -> None:
        super().__init__()
        self._redactors = redactors

    def spans(self, text: str) -> Iterator[Span]:
        return (span for redactor in self._redactors for span in redactor.spans(text))


def current_redactor(root: Path, of_the_turn: Redactor) -> Redactor:
    """It also knows the .env files of apps in subfolders, and what a command has added since."""
    nested = [
        path
        for glob in ("*/.env*", "*/*/.env*")
        for path in root.glob(glob)
        if is_secret_file(path.name) and NEVER_SOURCE.isdisjoint(path.relative_to(root).parts)
    ]
    folders = {root, *(path.parent for path in nested)}
    return _Joined(of_the_turn, *map(Redactor.for_project, folders))


def visible_lines(text: str, redactor: Redactor) -> list[str]:
    """Each line keeps its number, also below a key of many lines."""
    pieces: list[str] = []
    done = 0
    for start, end in sorted(redactor.spans(text)):
        if start >= done:
            pieces += text[done:start], MASK
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return ("".join(pieces) + text[done:]).removesuffix("\n").split("\n")
