"""An app's .env files. Their values go to its processes, never into nifra's own environment."""

import io
import os
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from .errors import NifraError
from .reading import MAX_SETTINGS_BYTES, decode_marked

_OWN_FILES = (".env", ".env.development", ".env.local", ".env.development.local")
_TEMPLATES = (".example", ".sample", ".template", ".dist")


def app_environment(folder: Path, env_files: Sequence[Path]) -> dict[str, str]:
    """A child's whole environment. A later file wins over an earlier, and the process over all."""
    return _values_in(_texts(folder, env_files)) | dict(os.environ)


def declared_values(folder: Path, env_files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Also the overridden values, and those of other stages: an app may load any of the files."""
    others = (path for path in folder.glob(".env.*") if not path.name.endswith(_TEMPLATES))
    texts = _texts(folder, env_files)
    yield from _values_in(texts).items()
    for text in {*texts, *_readable(sorted(others))}:
        yield from _values_in([text], interpolate=False).items()


def _texts(folder: Path, env_files: Sequence[Path]) -> list[str]:
    texts = _readable([folder / name for name in _OWN_FILES])
    for path in env_files:
        try:
            texts.append(_read(path))
        except OSError as error:
            raise NifraError(
                f"--env-file {path} cannot be read: {error.strerror}.",
                "Name a readable file of NAME=value lines.",
            ) from None
    return texts


def _readable(paths: list[Path]) -> list[str]:
    texts: list[str] = []
    for path in filter(os.path.isfile, paths):  # a folder named .env is a virtual environment
        with suppress(OSError):
            texts.append(_read(path))
    return texts


def _read(path: Path) -> str:
    with open(path, "rb") as file:  # --env-file may name a pipe
        data = file.read(MAX_SETTINGS_BYTES + 1)
    if len(data) > MAX_SETTINGS_BYTES:  # passed over, its secrets would not be redacted
        raise _too_large(f"{path.name} is")
    text = decode_marked(data, errors="replace")
    return text.replace("\r\n", "\n").replace("\0", "")


def _values_in(texts: list[str], *, interpolate: bool = True) -> dict[str, str]:
    if not texts:
        return {}
    from dotenv.parser import parse_stream

    lines = (line for text in texts for line in parse_stream(io.StringIO(text)))
    pairs = [(n.key, n.value) for n in lines if n.key and "=" not in n.key and n.value is not None]
    return _expanded(pairs) if interpolate else dict(pairs)


def _expanded(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """As python-dotenv does it, with a limit: a few lines of `A=${A}${A}` would fill the memory."""
    from dotenv.variables import parse_variables

    values: dict[str, str] = {}
    known, size = ChainMap(dict(os.environ), values), 0
    for name, value in pairs:
        pieces = [atom.resolve(known) for atom in parse_variables(value)]
        if (size := size + sum(map(len, pieces))) > MAX_SETTINGS_BYTES:
            raise _too_large(f"With `{name[:100]}` expanded, the values of the .env files are")
        values[name] = "".join(pieces)
    return values


def _too_large(subject: str) -> NifraError:
    return NifraError(
        f"{subject} larger than the limit of {MAX_SETTINGS_BYTES // 1_000_000} MB.",
        "Keep large values in files of their own, and name those.",
    )
