"""The project's files, read once, so that every analysis sees the same bytes."""

import os
import re
import stat
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

import msgspec
import xxhash

from .errors import NifraError
from .ignoring import NEVER_SOURCE, unignored
from .reading import read_bounded
from .workspace import Workspace

MAX_FILE_BYTES = 5_000_000
_JAVASCRIPT = (".js", ".mjs", ".cjs")
SCRIPT_SUFFIXES = (*_JAVASCRIPT, ".jsx", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")

_WANTED = re.compile(
    r".*\.py|Makefile"
    r"|pyproject\.toml|setup\.cfg|Pipfile|(uv|poetry|pdm)\.lock|.*\.(txt|in)"
    r"|(?!.*[.-](min|bundle|chunk)\.).*\.([cm]?[jt]s|[jt]sx|vue|svelte)|package\.json|[jt]sconfig.*\.json"
    r"|openapi\.(json|ya?ml)|nifra\.manifest\.json",
    re.S,
)
_BUILD_OUTPUT = frozenset({"build", "dist"})
_ASSET = re.compile(
    r"(^|/)(vendor(ed|s)?|third[_-]party|bower_components|dist|_nuxt|_next|_app/immutable)/"
    r"|(^|/)(assets|static)/(.*/)?[^/]*[.-](?=[\w-]*[A-Z\d][\w-]*[A-Z\d])([\w-]{8}|[\da-f]{8,})\.js$"
)
_GLOB_ATOM = re.compile(r"\\.|\[[!^]?\]?[^\]]*\]")
_UNDECODABLE = re.compile(r"[\udc80-\udcff]")
_LARGEST_SCRIPT = 500_000
_MINIFIED_LINE = 250
_TEST_FILE = re.compile(r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|tests|conftest)\.py$)")


class SourceFile(msgspec.Struct, gc=False):
    path: str
    data: bytes
    digest: bytes
    problem: str = ""  # why `data` is not the file's content

    def lines(self) -> list[str]:
        """The text as an editor shows it; no lines when it is not text."""
        try:
            return decode_source(self.data).split("\n")
        except (SyntaxError, ValueError, LookupError):
            return []


class Snapshot:
    """Files by their path relative to the project, with forward slashes, in sorted order."""

    def __init__(self, files: dict[str, SourceFile]) -> None:
        self.files = files

    @cached_property
    def digest(self) -> bytes:
        """Changes with any file's name or content."""
        return digest_of([(file.path, file.digest) for file in self.files.values()])

    def ending_in(self, *suffixes: str) -> list[SourceFile]:
        return [file for path, file in self.files.items() if path.endswith(suffixes)]


def source_file(path: str, data: bytes) -> SourceFile:
    return SourceFile(path, data, xxhash.xxh3_128_digest(data))


def is_wanted(path: str) -> bool:
    """Whether a snapshot would hold the file, as far as its path tells."""
    *folders, name = path.split("/")
    is_hidden = any(part.startswith(".") or part in NEVER_SOURCE for part in (*folders, name))
    return not is_hidden and _WANTED.fullmatch(name) is not None


def digest_of(value: object) -> bytes:
    return xxhash.xxh3_128_digest(msgspec.msgpack.encode(value, order="deterministic"))


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def take_snapshot(workspace: Workspace) -> Snapshot:
    start = len(str(workspace.root).rstrip(os.sep)) + 1
    files: dict[str, SourceFile] = {}
    for path in sorted(_walk(workspace)):
        name = os.fsencode(path[start:]).decode(errors="replace").replace(os.sep, "/")
        if not (name.endswith(_JAVASCRIPT) and _is_asset(path, name)):
            files[name] = read_source(path, name)
    return Snapshot(files)


def _is_asset(path: str, name: str) -> bool:
    """JavaScript that is bundled, minified or someone else's, told without reading all of it."""
    if _ASSET.search(name):
        return True
    try:
        status = os.stat(path)
        if status.st_size > _LARGEST_SCRIPT or not stat.S_ISREG(status.st_mode):
            return True
        with open(path, "rb", buffering=0) as file:
            file.seek(status.st_size // 2)  # past any licence
            sample = file.read(8_000)
    except OSError:
        return False
    return len(sample) > _MINIFIED_LINE * (sample.count(b"\n") + 3)


def is_foreign_folder(folder: Path) -> bool:
    """Build output, or an environment."""
    if folder.name in _BUILD_OUTPUT and not (folder / "__init__.py").exists():
        return any(
            folder.with_name(n).exists() for n in ("pyproject.toml", "setup.py", "package.json")
        )
    return is_environment(folder)


def is_environment(folder: Path) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.exists(f"{folder}/conda-meta")


def _walk(workspace: Workspace) -> list[str]:
    _check_globs(workspace.config.exclude)
    try:
        entries = unignored(workspace.root, workspace.config.exclude, _is_foreign)
        return [
            file
            for path in map(str, entries)
            for file in (_undecodable_in(path) if os.path.isdir(path) else (path,))
        ]
    except (OSError, ValueError) as error:
        raise NifraError(
            f"The project's files cannot be listed: {error}",
            "Make that a readable folder or a plain file, or correct `exclude` in the config.",
        ) from None


def _check_globs(patterns: tuple[str, ...]) -> None:
    """The walker drops a glob that it cannot read, and says nothing."""
    for pattern in patterns:
        rest = _GLOB_ATOM.sub("", pattern)
        if "[" in rest or "\\" in rest or rest.count("{") != rest.count("}"):
            raise NifraError(
                f"`{pattern}` in `exclude` is not a valid glob.",
                "Close each `[` and `{`, or escape it with a backslash.",
            )


def _undecodable_in(folder: str) -> list[str]:
    """Python files whose paths stop being UTF-8 in this folder, which the walker cannot give."""
    try:
        names = [name for name in os.listdir(folder) if not name.isascii()]
    except OSError:
        return []
    found = [Path(folder, name) for name in names if _UNDECODABLE.search(name)]
    inner = (path for top in found if not top.is_symlink() for path in top.rglob("*.py"))
    return [
        str(path)
        for path in (*found, *inner)
        if path.suffix == ".py" and is_wanted(path.relative_to(folder).as_posix())
    ]


def _is_foreign(path: Path) -> bool:
    """Files that no analysis reads, environments and build output."""
    if _WANTED.fullmatch(path.name):
        return False
    return not os.path.isdir(path) or is_foreign_folder(path)


def read_source(path: str, name: str) -> SourceFile:
    try:
        return source_file(name, read_bounded(path, MAX_FILE_BYTES))
    except OSError as error:
        cause = error.strerror or "It cannot be opened"
        problem = cause[0].lower() + cause[1:]
    return SourceFile(name, b"", digest_of(["unread", problem]), problem)
