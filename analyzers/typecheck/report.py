"""From pyright's JSON output to the project's type errors."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from ...core.environment import Interpreter
from ...core.files import Snapshot

_UNRESOLVED = re.compile(r'Import "(\w+)[\w.]*" could not be resolved')


class TypeProblem(msgspec.Struct):
    file: str  # relative to the project, with forward slashes
    line: int
    column: int  # from 1, in characters
    message: str
    rule: str  # pyright's name for it; empty for a syntax error


class TypecheckResult(msgspec.Struct):
    problems: list[TypeProblem] = []
    failure: str = ""  # why pyright could not run, or why its run cannot be trusted
    remedy: str = ""


class _Position(msgspec.Struct, frozen=True):
    line: int = 0
    character: int = 0  # in UTF-16 units


class _Range(msgspec.Struct, frozen=True):
    start: _Position = _Position()


class _Diagnostic(msgspec.Struct):
    file: str
    severity: str
    message: str
    range: _Range = _Range()
    rule: str = ""


class _Summary(msgspec.Struct, rename="camel"):
    files_analyzed: int


class Output(msgspec.Struct, rename="camel"):
    general_diagnostics: list[_Diagnostic]
    summary: _Summary


def parse_output(data: bytes) -> Output:
    """Raises ValueError when it is not a report."""
    import json  # unlike msgspec it reads half a surrogate pair, which a shortened literal can hold

    return msgspec.convert(json.loads(data), Output)


def problems_in(output: Output, root: Path, snapshot: Snapshot) -> list[TypeProblem]:
    """The errors in the project's source and stubs; its own settings may take in other files."""

    @cache
    def lines_of(name: str) -> list[bytes]:
        try:
            file = snapshot.files.get(name)
            return (file.data if file else (root / name).read_bytes()).splitlines()
        except OSError:
            return []

    problems: list[TypeProblem] = []
    for found in output.general_diagnostics:
        if Path(found.file).drive.upper() != root.drive.upper():
            continue
        name = Path(os.path.relpath(found.file, root)).as_posix()
        is_stub = name.endswith(".pyi") and not name.startswith("../")
        if found.severity == "error" and (name in snapshot.files or is_stub):
            start = found.range.start
            text = b"".join(lines_of(name)[start.line : start.line + 1])
            column = _column(text.decode(errors="replace"), start.character)
            message = found.message.replace("\xa0", " ").encode(errors="replace").decode()
            problems.append(TypeProblem(name, start.line + 1, column, message, found.rule))
    return sorted(problems, key=msgspec.structs.astuple)


def name_the_interpreter(
    problems: list[TypeProblem],
    interpreter: Interpreter,
    search_path: list[str],
    snapshot: Snapshot,
) -> None:
    """Where a whole package is missing, the likely cause is the environment and not the code."""
    own = {part.removesuffix(".py") for path in snapshot.files for part in path.split("/")}
    for problem in problems:
        missing = _UNRESOLVED.fullmatch(problem.message)
        if missing and missing[1] not in own and not _is_installed(missing[1], search_path):
            problem.message += (
                f": {missing[1]} is not installed for {interpreter.path}"
                f" (from {interpreter.found_by})"
            )


def _is_installed(package: str, folders: Iterable[str]) -> bool:
    return any(os.path.exists(f"{at}/{package}{end}") for at in folders for end in ("", ".py"))


def _column(line: str, units: int) -> int:
    before = line.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "replace")
    return len(before.removeprefix("\ufeff")) + 1
