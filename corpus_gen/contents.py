"""The files of a package, and a key that changes when they do."""

import csv
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..analyzers.typecheck.inputs import Inputs, stamped
from ..core.files import digest_of, is_foreign_folder, read_source
from ..core.ignoring import NEVER_SOURCE, unignored
from ..core.lenient import names_at, text_at
from ..core.stamps import stamp_of

COMPILED = (".so", ".pyd")
_WANTED = re.compile(
    r".*\.(pyi?|so|pyd|mdx?|markdown|rst|txt|d\.[cm]?ts)|package\.json|pyproject\.toml|METADATA"
    r"|PKG-INFO|README",
    re.S,
)
_CLOCK_TICK_NS = 20_000_000  # file times lag the clock


@dataclass(frozen=True)
class Contents:
    key: bytes
    files: dict[str, str] = field(compare=False)


_FOLDERS: dict[tuple[str, tuple[str, ...]], tuple[Inputs, Contents]] = {}


def names_in(folder: str | Path) -> list[str]:
    return [*filter(str.isprintable, names_at(folder))]


def recorded_files(info: str) -> list[str]:
    """What an installer put beside this `.dist-info` or `.egg-info` folder."""
    site = os.path.dirname(info)
    with suppress(csv.Error):
        if rows := [row[0] for row in csv.reader(text_at(f"{info}/RECORD").split("\n")) if row]:
            return [name for name in rows if not name.startswith(("..", "/"))]
    # System package managers remove the list.
    tops = text_at(f"{info}/top_level.txt").split() or [os.path.basename(info).partition("-")[0]]
    found = [name for name in names_in(site) if "." in name and name.partition(".")[0] in tops]
    for top in (*tops, os.path.basename(info)):
        found += (f"{top}/{name}" for name in files_under(f"{site}/{top}"))
    return found


def files_under(top: str) -> list[str]:
    found: list[str] = []
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in NEVER_SOURCE]
        found += (f"{folder}/{name}"[len(top) + 1 :].replace(os.sep, "/") for name in names)
    return found


def installed_contents(base: str, names: Iterable[str]) -> Contents:
    wanted = (n for n in names if _WANTED.fullmatch(n.rpartition("/")[2]) and n.isprintable())
    stamps = {name: stamp_of(f"{base}/{name}") for name in sorted(wanted)}
    present = {name: f"{base}/{name}" for name, stamp in stamps.items() if any(stamp)}
    return Contents(digest_of(stamps), present)


def working_contents(folder: str, exclude: tuple[str, ...] = ()) -> Contents:
    """Of a folder that is being edited. It is read again only when something in it was touched."""
    known = _FOLDERS.get((folder, exclude))
    if known and known[0].unchanged():
        return known[1]
    started = time.time_ns() - _CLOCK_TICK_NS
    folders, files = _walk(Path(folder), exclude)
    digests = {
        name: stamp_of(path) if name.endswith(COMPILED) else read_source(path, name).digest
        for name, path in files.items()
    }
    contents = Contents(digest_of(digests), files)
    ignores = filter(os.path.exists, (f"{inside}/.gitignore" for inside in folders))
    if inputs := stamped([*folders, *ignores, *files.values()], started):
        _FOLDERS[folder, exclude] = inputs, contents
    return contents


def _walk(root: Path, exclude: tuple[str, ...]) -> tuple[list[str], dict[str, str]]:
    folders, files = [str(root)], dict[str, str]()
    with suppress(OSError, ValueError):
        for entry in unignored(root, exclude, _is_foreign, hidden=True):
            if os.path.isdir(entry):
                folders.append(str(entry))
            elif (name := entry.relative_to(root).as_posix()).isprintable():
                files[name] = str(entry)
    return folders, dict(sorted(files.items()))


def _is_foreign(path: Path) -> bool:
    name = path.name
    if name.endswith(".egg-info") or (name[0] == "." and name != ".agents"):
        return True
    return is_foreign_folder(path) if os.path.isdir(path) else _WANTED.fullmatch(name) is None
