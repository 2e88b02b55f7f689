"""The dependencies in pyproject.toml, requirements files, Pipfile, setup.py and the like."""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename, dirname, join, normpath
from typing import Any, NamedTuple, cast

from ...core.config import PYPROJECT, parse_toml, table_at
from ...core.entity import Entity
from ...core.environment import normalised
from ...core.files import Snapshot, SourceFile
from ...core.lenient import decoded
from ...core.walks import texts_in

Files = dict[str, SourceFile]

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*+(?:\[([^\]]*)\])?\s*+(?:$|[<>=!~;@(\\#-])")
_REQUIREMENTS_FILE = re.compile(r"(^|/)(requirements/[^/]+|[^/]*requirements[^/]*)\.(txt|in)$")
_FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|test|doc|lint|ci\b|local|typing)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S+)")
_URL_NAME = re.compile(r"egg=([\w.-]+)|://[^@\s]*(?:@[^/\s]*/[^@\s]*)?/([\w.-]+?)(?:\.git|@|$)")
_HEADER_BYTES = 4000
_SCRIPT_BLOCK = re.compile(r"^# /// script\s*$(.*?)^# ///\s*$", re.M | re.S)


class Requirement(NamedTuple):
    name: str
    extras: tuple[str, ...]
    file: str
    is_main: bool  # the app needs it, as against an extra or a tool


class Declared(Entity):
    """What the files of one folder declare."""

    folder: str
    requirements: list[Requirement] = []
    files: list[str] = []
    own_names: list[str] = []
    includes: list[str] = []  # folders whose declarations count too
    members: list[str] = []  # of a uv workspace, as globs
    is_open: bool = False  # some of it could not be read, so nothing is known to be missing

    def add(self, lines: object, file: str, *, is_main: bool = False) -> None:
        """A list of requirement strings, or a table by name as Poetry and Pipenv write it."""
        if not isinstance(lines, list | dict):
            return
        if file not in self.files:
            self.files.append(file)
        for line in cast("list[object]", lines):
            if isinstance(line, str) and (match := _REQUIREMENT.match(line)) and line != "python":
                given = table_at(cast("object", lines), line)
                extras = re.findall(r"[\w.-]+", match[2] or str(given.get("extras", "")))
                name = normalised(match[1])
                self.requirements.append(
                    Requirement(name, (*map(normalised, extras),), file, is_main)
                )


def declared_by_folder(snapshot: Snapshot) -> dict[str, Declared]:
    folders: dict[str, Declared] = {}
    for file in snapshot.ending_in(".txt", ".in", *_READERS):
        folder, name = dirname(file.path), basename(file.path)
        read = _requirements_file if _REQUIREMENTS_FILE.search(file.path) else _READERS.get(name)
        if read is None:
            continue
        if read is _requirements_file and basename(folder) == "requirements":
            folder = dirname(folder)
        declared = folders.setdefault(folder, Declared(folder))
        try:
            read(declared, file, snapshot.files)
        except (ValueError, SyntaxError, RecursionError):
            declared.is_open = True
    return {folder: each for folder, each in folders.items() if each.files or each.is_open}


def tools_declared_in(pyproject: bytes) -> Declared:
    declared = Declared("")
    with suppress(ValueError, RecursionError):
        for lines in _other_lists(parse_toml(pyproject)):
            declared.add(lines, PYPROJECT)
    return declared


def declared_in_script(file: SourceFile) -> Declared | None:
    """A script's inline metadata."""
    is_marked = b"# /// script" in file.data[:_HEADER_BYTES]
    if is_marked and (block := _SCRIPT_BLOCK.search("\n".join(file.lines()))):
        with suppress(ValueError):
            document = parse_toml(re.sub(r"(?m)^# ?", "", block[1]).encode())
            declared = Declared(file.path)
            declared.add(document.get("dependencies"), file.path)
            return declared if declared.files else None
    return None


def _requirements_file(declared: Declared, file: SourceFile, files: Files) -> None:
    _requirements(declared, file.path, files, not _FOR_DEVELOPMENT.search(basename(file.path)))


def _requirements(declared: Declared, path: str, files: Files, is_main: bool) -> None:
    file = files.get(path)
    if file is None or file.problem:
        declared.is_open = True
    if file is None or path in declared.files:
        return
    text = decoded(file.data)
    is_main = is_main and "# via" not in text  # a compiled list holds indirect needs too
    declared.add([], path)
    for line in (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()):
        target = re.sub(r"^(-e|--editable)[\s=]*", "", line)
        if included := _INCLUDE.match(line):
            inner = normpath(join(dirname(path), included[1]))
            _requirements(declared, inner, files, not _FOR_DEVELOPMENT.search(basename(inner)))
        elif target.startswith("."):
            folder = normpath(join(declared.folder, target.partition("[")[0]))
            declared.includes.append("" if folder == "." else folder)
            declared.is_open |= folder.startswith("..") or folder.endswith((".whl", ".gz"))
        elif _REQUIREMENT.match(target) and not target.startswith("git@"):
            declared.add([target], path, is_main=is_main)
        elif target[:1] not in ("", "-"):
            named = [egg or repository for egg, repository in _URL_NAME.findall(target)]
            declared.add(named[-1:], path, is_main=is_main)
            declared.is_open |= not named or named[-1].endswith((".whl", ".gz", ".zip"))


def _pyproject(declared: Declared, file: SourceFile, files: Files) -> None:
    path, document = file.path, parse_toml(file.data)
    project, tool = table_at(document, "project"), table_at(document, "tool")
    poetry = table_at(tool, "poetry")
    declared.own_names += [normalised(str(t["name"])) for t in (project, poetry) if "name" in t]
    declared.add(project.get("dependencies"), path, is_main=True)
    declared.add(poetry.get("dependencies"), path, is_main=True)
    for lines in _other_lists(document):
        declared.add(lines, path)
    members = texts_in(table_at(tool, "uv", "workspace").get("members"))
    declared.members = [normpath(join(declared.folder, glob)) for glob in members]
    dynamic = table_at(tool, "setuptools", "dynamic")
    sources = [dynamic.get("dependencies"), table_at(tool, "hatch", "metadata", "hooks")]
    listed = [name for name in texts_in(sources) if name.endswith((".txt", ".in"))]
    for name in [*listed, *texts_in(dynamic.get("optional-dependencies"))]:
        _requirements(declared, normpath(join(declared.folder, name)), files, name in listed)
    if "dependencies" in texts_in(project.get("dynamic")) and not listed and not poetry:
        declared.is_open = True


def _other_lists(document: dict[str, Any]) -> Iterator[object]:
    tool = table_at(document, "tool")
    yield from table_at(document, "project", "optional-dependencies").values()
    yield from table_at(document, "dependency-groups").values()
    yield from table_at(tool, "pdm", "dev-dependencies").values()
    for name in ("poetry", "uv", "rye"):
        yield table_at(tool, name).get("dev-dependencies")
    groups = table_at(tool, "poetry", "group"), table_at(tool, "hatch", "envs")
    for group in (table_at(tables, name) for tables in groups for name in tables):
        yield from (group.get("dependencies"), group.get("extra-dependencies"))
    yield from (table_at(tool, "pixi").get(key) for key in ("dependencies", "pypi-dependencies"))


def _pipfile(declared: Declared, file: SourceFile, _: Files) -> None:
    for key, table in parse_toml(file.data).items():
        if key not in ("source", "requires", "scripts", "pipenv"):
            declared.add(table, file.path, is_main=key == "packages")


def _setup_cfg(declared: Declared, file: SourceFile, _: Files) -> None:
    if b"_require" not in file.data:
        return
    from configparser import Error, RawConfigParser

    parser = RawConfigParser()
    try:
        parser.read_string(file.data.decode("utf-8-sig"))
    except Error as error:
        raise ValueError from error
    for section in (name for name in parser if name.startswith("options")):
        for key, value in parser[section].items():
            if "_require" in section + key:
                declared.is_open |= value.strip().startswith("file:")
                declared.add(value.split("\n"), file.path, is_main=key == "install_requires")


def _setup_py(declared: Declared, file: SourceFile, files: Files) -> None:
    if b"install_requires" not in file.data:
        return
    import ast
    import warnings

    with warnings.catch_warnings(action="ignore"):
        nodes = [*ast.walk(ast.parse(file.data))]
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg and "_require" in node.arg:
            parts = [*ast.walk(node.value)]
            strings = [part.value for part in parts if isinstance(part, ast.Constant)]
            if not any(isinstance(part, ast.Name) for part in parts):
                declared.add(strings, file.path, is_main=node.arg == "install_requires")
            elif join(declared.folder, "requirements.txt") not in files:
                declared.is_open = True


_READERS = {
    PYPROJECT: _pyproject,
    "Pipfile": _pipfile,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
}
