"""Paths, as far as set-up code uses them to build URLs and to find the project's own modules."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from urllib.parse import urljoin, urlparse

from ..arguments import Arguments
from ..imports import PROJECT_FOLDER
from ..library import LIBRARY, LibraryClass
from ..operators import unknown_from
from ..values import Default, External, Object, Seq, Unknown, Value
from .builtin_functions import pure

for _name in ("join", "dirname", "basename", "normpath", "splitext", "split"):
    LIBRARY.function(f"os.{_name}", f"posixpath.{_name}")(partial(pure, getattr(posixpath, _name)))
LIBRARY.function("os.abspath", "os.realpath", "os.fspath")(partial(pure, posixpath.normpath))
LIBRARY.function("urllib.urljoin")(partial(pure, urljoin))
LIBRARY.function("re.escape")(partial(pure, re.escape))


@LIBRARY.function("urllib.urlparse", "urllib.urlsplit")
def _parse_url(arguments: Arguments) -> Value:
    parts = pure(lambda url: tuple(urlparse(url)), arguments)  # pyright: ignore
    if not isinstance(parts, Seq):
        return parts
    attrs: dict[str, Value] = dict(
        zip(("scheme", "netloc", "path"), map(Default, parts), strict=False)
    )
    return Object(External("urllib.parse.ParseResult"), arguments, attrs=attrs)


def module_key(path: Value) -> str | None:
    """The module key of a folder inside the project. A relative path starts at the project."""
    text = path.state if isinstance(path, Object) else path
    if not isinstance(text, str):
        return None
    text = posixpath.normpath(posixpath.join(PROJECT_FOLDER, text))
    return "." + text.removeprefix(PROJECT_FOLDER) if text.startswith(PROJECT_FOLDER) else None


def _listing(arguments: Arguments, folder: Value, deep: bool = False) -> list[str] | None:
    """The Python files and folders in a folder of the project, as absolute paths."""
    index, key = arguments.machine.codebase.index, module_key(folder)
    if key is None or not index.exists(key):
        return None
    found = [f"{PROJECT_FOLDER}{key[1:]}/__init__.py"] * index.is_package(key)
    for child in index.children(key):
        is_folder = index.folder_of(child) == child
        found.append(PROJECT_FOLDER + child[1:] + ("" if is_folder else ".py"))
        if deep and is_folder:
            found += _listing(arguments, found[-1], deep) or []
    return found


@LIBRARY.function("os.listdir")
def _list_folder(arguments: Arguments) -> Value:
    paths = _listing(arguments, arguments.get(0))
    return (
        Unknown("the folder is read at run time")
        if paths is None
        else Seq(map(posixpath.basename, paths))
    )


@LIBRARY.function("glob.glob")
def _glob_files(arguments: Arguments) -> Value:
    pattern = arguments.get(0)
    folder, name = posixpath.split(pattern) if isinstance(pattern, str) else (None, "")
    paths = _listing(arguments, folder) if name.endswith(".py") else None
    if paths is None:
        return Unknown("the folder is read at run time")
    return Seq(path for path in paths if fnmatchcase(posixpath.basename(path), name))


def _exists(folders: bool | None, arguments: Arguments) -> Value:
    path = arguments.get(0)
    key, index = module_key(path), arguments.machine.codebase.index
    if key and (key[2:] in arguments.machine.codebase.facts or index.exists(key)):
        return folders is None or folders != key.endswith(".py")
    return False if key and key.endswith(".py") else Unknown("it depends on the file system")


LIBRARY.function("os.exists")(partial(_exists, None))
LIBRARY.function("os.isdir")(partial(_exists, True))
LIBRARY.function("os.isfile")(partial(_exists, False))


def _path(arguments: Arguments, text: Value) -> Value:
    text = arguments.machine.read(text)
    if not isinstance(text, str):
        return unknown_from(text)
    return Object(External("pathlib.Path"), arguments.replaced(), state=text)


@LIBRARY.function("pathlib.Path", "pathlib.PurePath", "pathlib.PurePosixPath")
def _new_path(arguments: Arguments) -> Value:
    return _path(arguments, pure(posixpath.join, arguments) if arguments.positional else ".")


def _glob(deep: bool, folder: Object, arguments: Arguments) -> Value:
    pattern = arguments.get(0, "pattern", "*")
    if not isinstance(pattern, str):
        return unknown_from(pattern)
    paths = _listing(arguments, folder, deep or "/" in pattern)
    if paths is None or not pattern.endswith((".py", "*")):
        return Unknown("the folder is read at run time")
    name = posixpath.basename(pattern)
    return Seq(_path(arguments, p) for p in paths if fnmatchcase(posixpath.basename(p), name))


def _parents(path: Object) -> Value:
    parts = str(path.state).split("/")
    return Seq(_path(path.arguments, "/".join(parts[:end])) for end in range(len(parts) - 1, 0, -1))


def _derived(change: Callable[..., str], path: Object, arguments: Arguments) -> Value:
    return _path(arguments, pure(change, arguments.prefixed([path])))


def _name_parts(path: Object) -> tuple[str, str]:
    return posixpath.splitext(posixpath.basename(str(path.state)))


LIBRARY.add_class(
    LibraryClass(
        methods={
            "joinpath": partial(_derived, posixpath.join),
            "relative_to": partial(_derived, lambda p, base: p.removeprefix(f"{base}/")),  # pyright: ignore
            "with_suffix": partial(_derived, lambda p, end: posixpath.splitext(p)[0] + end),  # pyright: ignore
            "resolve": lambda path, _: path,
            "absolute": lambda path, _: path,
            "as_posix": lambda path, _: path.state,
            "iterdir": partial(_glob, False),
            "glob": partial(_glob, False),
            "rglob": partial(_glob, True),
            "exists": lambda path, arguments: _exists(None, arguments.replaced(path)),
            "is_dir": lambda path, arguments: _exists(True, arguments.replaced(path)),
            "is_file": lambda path, arguments: _exists(False, arguments.replaced(path)),
        },
        properties={
            "parent": lambda path: _path(path.arguments, posixpath.dirname(str(path.state))),
            "parents": _parents,
            "parts": lambda path: Seq(str(path.state).split("/"), "tuple"),
            "name": lambda path: "".join(_name_parts(path)),
            "stem": lambda path: _name_parts(path)[0],
            "suffix": lambda path: _name_parts(path)[1],
        },
    ),
    "pathlib.Path",
)
