"""The dependencies that a project's files declare, folder by folder."""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import basename, dirname, join, normpath
from typing import Any, NamedTuple, cast

from ...core.config import PYPROJECT, parse_toml, table_at
from ...core.entity import Entity
from ...core.environment import normalised
from ...core.files import Snapshot, SourceFile, is_test_file

_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*(?:$|[<>=!~;@(\\#-])")
_REQUIREMENTS_FILE = re.compile(r"(^|/)(requirements/[^/]+|[^/]*requirements[^/]*)\.(txt|in)$")
_FOR_DEVELOPMENT = re.compile(r"(?<![a-z])(dev|test|doc|lint|ci\b|local|typing)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S+)")
_URL_NAME = re.compile(r"egg=([\w.-]+)|://[^@\s]*(?:@[^/\s]*/[^@\s]*)?/([\w.-]+?)(?:\.git|@|$)")
_HEADER_BYTES = 4000
_SCRIPT_BLOCK = re.compile(r"^# /// script\s*$(.*?)^# ///\s*$", re.M | re.S)
# Their requirements add to the project's, where a service's replace them.
_AUXILIARY = re.compile(r"(^|/)(tests?|docs?|benchmarks?|e2e)(/|$)")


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
                given = table_at(cast("Any", lines), line) if isinstance(lines, dict) else {}
                extras = re.findall(r"[\w.-]+", match[2] or str(given.get("extras", "")))
                name = normalised(match[1])
                self.requirements.append(
                    Requirement(name, (*map(normalised, extras),), file, is_main)
                )


class Declarations:
    def __init__(self, snapshot: Snapshot, enclosing: bytes) -> None:
        """`enclosing` is the pyproject.toml above the project, if its repository has one."""
        self._outer_tools = Declared("")
        with suppress(ValueError, RecursionError):
            for lines in _other_lists(parse_toml(enclosing)):
                self._outer_tools.add(lines, PYPROJECT)
        self._files = snapshot.files
        self.folders: dict[str, Declared] = {}
        for file in snapshot.ending_in(".toml", ".txt", ".in", "setup.py", "setup.cfg", "Pipfile"):
            self._read(file)
        self.folders = {k: d for k, d in self.folders.items() if d.files or d.is_open}
        self._governing: dict[tuple[str, bool], list[Declared]] = {}

    def governing(self, path: str) -> list[Declared]:
        """The nearest declarations first, then those that add to them."""
        file = self._files[path]
        if b"# /// script" in file.data[:_HEADER_BYTES] and (script := _script(file)):
            return [script]
        key = dirname(path), is_test_file(path)
        if key not in self._governing:
            self._governing[key] = self._gather(*key)
        return self._governing[key]

    def _gather(self, folder: str, is_test: bool) -> list[Declared]:
        above = [
            declared
            for name, declared in sorted(self.folders.items(), reverse=True)
            if not name or f"{folder}/".startswith(f"{name}/")
        ]
        found = above[:1]
        for outer in above[1:]:
            inner = found[-1]
            has_main = any(r.is_main for r in inner.requirements)
            if not inner.own_names and (not has_main or _AUXILIARY.search(inner.folder)):
                found.append(outer)
            elif is_test:  # a repository's test tools are often declared once, at its top
                tools = [r for r in outer.requirements if not r.is_main]
                found.append(Declared(inner.folder, tools))
        if len(found) == 1 and found[0].folder and _AUXILIARY.search(found[0].folder):
            return found if found[0].own_names else []  # the project's own are not here
        for declared in found:  # grows, to follow includes
            for other in self.folders.values():
                if other not in found and _includes(declared, other):
                    found.append(other)
        return [*found, self._outer_tools] if found and is_test else found

    def _read(self, file: SourceFile) -> None:
        folder, name = dirname(file.path), basename(file.path)
        is_list = _REQUIREMENTS_FILE.search(file.path)
        if is_list and basename(folder) == "requirements":
            folder = dirname(folder)
        if not is_list and name not in (PYPROJECT, "Pipfile", "setup.py", "setup.cfg"):
            return
        declared = self.folders.setdefault(folder, Declared(folder))
        try:
            if is_list:
                self._requirements(declared, file.path, not _FOR_DEVELOPMENT.search(name))
            elif name == PYPROJECT:
                self._pyproject(declared, file.path, parse_toml(file.data))
            elif name == "Pipfile":
                for key, table in parse_toml(file.data).items():
                    if key not in ("source", "requires", "scripts", "pipenv"):
                        declared.add(table, file.path, is_main=key == "packages")
            elif name == "setup.cfg":
                _setup_cfg(declared, file)
            else:
                _setup_py(declared, file, self._files)
        except (ValueError, SyntaxError, RecursionError):
            declared.is_open = True

    def _requirements(self, declared: Declared, path: str, is_main: bool) -> None:
        file = self._files.get(path)
        if file is None or file.problem:
            declared.is_open = True
        if file is None or path in declared.files:
            return
        is_wide = file.data[:2] in (b"\xff\xfe", b"\xfe\xff")  # PowerShell's `pip freeze >`
        text = file.data.decode("utf-16" if is_wide else "utf-8-sig", "replace")
        is_main = is_main and "# via" not in text  # a compiled list holds indirect needs too
        declared.add([], path)
        for line in (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines()):
            target = re.sub(r"^(-e|--editable)[\s=]*", "", line)
            if included := _INCLUDE.match(line):
                inner = normpath(join(dirname(path), included[1]))
                self._requirements(declared, inner, not _FOR_DEVELOPMENT.search(basename(inner)))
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

    def _pyproject(self, declared: Declared, path: str, document: dict[str, Any]) -> None:
        project, tool = table_at(document, "project"), table_at(document, "tool")
        poetry = table_at(tool, "poetry")
        declared.own_names += [normalised(str(t["name"])) for t in (project, poetry) if "name" in t]
        declared.add(project.get("dependencies"), path, is_main=True)
        declared.add(poetry.get("dependencies"), path, is_main=True)
        for lines in _other_lists(document):
            declared.add(lines, path)
        members = _strings(table_at(tool, "uv", "workspace").get("members"))
        declared.members = [normpath(join(declared.folder, glob)) for glob in members]
        dynamic = table_at(tool, "setuptools", "dynamic")
        sources = [dynamic.get("dependencies"), table_at(tool, "hatch", "metadata", "hooks")]
        listed = [name for name in _strings(sources) if name.endswith((".txt", ".in"))]
        for name in [*listed, *_strings(dynamic.get("optional-dependencies"))]:
            self._requirements(declared, normpath(join(declared.folder, name)), name in listed)
        if "dependencies" in _strings(project.get("dynamic")) and not listed and not poetry:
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


def _strings(value: object) -> list[str]:
    """Every string in a TOML value, however it is nested."""
    if isinstance(value, dict):
        value = [*cast("dict[str, object]", value).values()]
    if isinstance(value, list):
        return [text for item in cast("list[object]", value) for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _includes(declared: Declared, other: Declared) -> bool:
    from fnmatch import fnmatchcase

    # A workspace's root installs its members when it is no project itself, or names them.
    is_wanted = not declared.own_names or any(
        r.name in other.own_names for r in declared.requirements
    )
    is_member = any(fnmatchcase(other.folder, glob) for glob in declared.members)
    return other.folder in declared.includes or (is_wanted and is_member)


def _script(file: SourceFile) -> Declared | None:
    """A script's inline metadata."""
    if block := _SCRIPT_BLOCK.search("\n".join(file.lines())):
        with suppress(ValueError):
            document = parse_toml(re.sub(r"(?m)^# ?", "", block[1]).encode())
            declared = Declared(file.path)
            declared.add(document.get("dependencies"), file.path)
            return declared if declared.files else None
    return None


def _setup_cfg(declared: Declared, file: SourceFile) -> None:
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


def _setup_py(declared: Declared, file: SourceFile, files: dict[str, SourceFile]) -> None:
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
