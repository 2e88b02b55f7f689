"""The project's files, read once, so that every analysis sees the same bytes."""

import os
import re
import stat
from collections.abc import Callable, Iterable
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

import msgspec
import rignore
import xxhash

from .errors import NifraError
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
NEVER_SOURCE = frozenset({"node_modules", "site-packages", "__pycache__", "__pypackages__"})
_BUILD_OUTPUT = frozenset({"build", "dist"})
_ASSET = re.compile(
    r"(^|/)(vendor(ed|s)?|third[_-]party|bower_components|dist|_nuxt|_next|_app/immutable)/"
    r"|(^|/)(assets|static)/(.*/)?[^/]*[.-](?=[\w-]*[A-Z\d][\w-]*[A-Z\d])([\w-]{8}|[\da-f]{8,})\.js$"
)
_GLOB_ATOM = re.compile(r"\\.|\[[!^]?\]?[^\]]*\]")
_UNDECODABLE = re.compile(r"[\udc80-\udcff].*\.py$")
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


def unignored(
    root: Path, exclude: Iterable[str], is_skipped: Callable[[Path], bool], *, hidden: bool = False
) -> Iterable[Path]:
    """The files and folders that neither git nor `exclude` leaves out."""
    in_repository = any((folder / ".git").exists() for folder in (root, *root.parents))
    return rignore.walk(
        root,
        ignore_hidden=not hidden,
        require_git=in_repository,
        read_parents_ignores=in_repository,
        read_ignore_files=False,
        overrides=[f"!{pattern}" for pattern in exclude],
        should_exclude_entry=is_skipped,
    )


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
            "Make the folder readable, or correct `exclude` in the config.",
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
    """Python files whose names are not UTF-8, which the walker cannot give."""
    try:
        names = [name for name in os.listdir(folder) if not name.isascii()]
    except OSError:
        return []
    return [os.path.join(folder, name) for name in names if _UNDECODABLE.search(name)]


def _is_foreign(path: Path) -> bool:
    """Files that no analysis reads, environments, installed packages and build output."""
    name = path.name
    if name in NEVER_SOURCE:
        return True
    if not os.path.isdir(path):
        return _WANTED.fullmatch(name) is None
    if name in _BUILD_OUTPUT and not (path / "__init__.py").exists():
        return any(
            path.with_name(n).exists() for n in ("pyproject.toml", "setup.py", "package.json")
        )
    return is_environment(path)


def read_source(path: str, name: str) -> SourceFile:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            problem = "it is not a regular file"
        elif status.st_size > MAX_FILE_BYTES:
            problem = f"it is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB"
        else:
            with open(path, "rb", buffering=0) as file:
                data = file.read()
            return source_file(name, data)
    except OSError as error:
        problem = (error.strerror or "it cannot be opened").lower()
    return SourceFile(name, b"", digest_of(["unread", problem]), problem)
