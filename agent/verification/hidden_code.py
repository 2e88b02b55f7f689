"""Code that a change put where the gates do not look, or put a stub in front of."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping

from ...core.files import SCRIPT_SUFFIXES, is_test_file, is_wanted
from .sources import Edited, Weakening, outline, parsed, text_of

_CODE = (".py", *SCRIPT_SUFFIXES)
_IMPORTING = re.compile(rb"^[ \t]*from\b.*|\bimport\b[ \t]*(?:\([^()]*\)|(?:.*\\\r?\n)*.*)", re.M)


def hidden_code(
    files: Mapping[str, Edited], is_skipped: Callable[[str], bool]
) -> Iterator[Weakening]:
    """`is_skipped` says that there is such a file, and that the rules do not read it."""
    arrived = {file.new: path for path, file in files.items() if file.new and file.old is None}
    for path, file in files.items():
        if file.is_newly_ignored and is_wanted(path) and not _is_prose(path):
            yield Weakening("file-hidden", "the gates skip this file now", path)
        elif file.new is None and path.endswith(_CODE) and is_wanted(path):
            to = arrived.get(file.old or b"")
            if to and not is_test_file(path) and to.endswith(_CODE) and is_skipped(to):
                yield Weakening("file-hidden", f"it is now {to}, which the gates skip", path)
    yield from _new_imports(files, is_skipped)
    yield from _new_stubs(files)


def module_files(module: str, folders: tuple[str, ...] = ("", "src")) -> list[str]:
    stem = module.replace(".", "/")
    return [posixpath.join(f, stem + end) for f in folders for end in (".py", "/__init__.py")]


def _is_prose(path: str) -> bool:
    return path.endswith(".txt") and "requirements" not in path


def _new_imports(
    files: Mapping[str, Edited], is_skipped: Callable[[str], bool]
) -> Iterator[Weakening]:
    sources = {  # only those whose imports changed, since parsing is slow
        path: file
        for path, file in files.items()
        if path.endswith(".py") and not is_test_file(path)
        if _IMPORTING.findall(file.old or b"") != _IMPORTING.findall(file.new or b"")
    }
    known = {to for path, file in sources.items() for to, _ in _imported(path, file.old)}
    for path, file in sources.items():
        for to, line in _imported(path, file.new):
            if to not in known and is_skipped(to) and not is_skipped(path):
                yield Weakening("file-hidden", f"it imports {to}, which the gates skip", path, line)
                break


def _imported(path: str, data: bytes | None) -> Iterator[tuple[str, int]]:
    """Each file that an import may mean, with the import's line."""
    parts = path.split("/")
    above = tuple("/".join(parts[:depth]) for depth in range(len(parts)))
    for node in ast.walk(parsed(data) or ast.Pass()):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = node.module if isinstance(node, ast.ImportFrom) else None
            level = node.level if isinstance(node, ast.ImportFrom) else 0
            folders = above[-level:][:1] if level else (*above, "src")
            names = [f"{origin}.{a.name}" if origin else a.name for a in node.names]
            for module in filter(None, (*names, origin)):
                yield from ((file, node.lineno) for file in module_files(module, folders))


def _new_stubs(files: Mapping[str, Edited]) -> Iterator[Weakening]:
    """pyright believes a stub rather than the code. One that moved or was laid out is not new."""

    def meaning(data: bytes | None) -> str:
        module = parsed(data)
        return ast.dump(module) if module else text_of(data)

    stubs = {path: file for path, file in files.items() if path.endswith(".pyi")}
    known = {meaning(file.old) for file in stubs.values() if file.old is not None}
    for path, file in stubs.items():
        if file.new is not None and meaning(file.new) not in known:
            yield Weakening("stub-changed", "pyright believes it rather than the code", path)


def changed_executor(files: Mapping[str, Edited], executor: str) -> Iterator[Weakening]:
    for path in module_files(executor.partition(":")[0]):
        if path in files and outline(files[path].old) != outline(files[path].new):
            yield Weakening("executor-changed", "the app that L4 tests was changed", path)
