"""pyright's verdict on any number of snippets, from one run."""

import os
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..analyzers.dependencies.installed import requirements_of
from ..analyzers.typecheck.plan import LAUNCHER, Plan, scratch_folder
from ..analyzers.typecheck.programs import find_node, find_pyright
from ..analyzers.typecheck.runner import DEADLINE_SECONDS
from ..analyzers.typecheck.search_path import search_path_of
from ..analyzers.typecheck.settings import Settings
from ..core.cache import Cache
from ..core.environment import normalised
from ..core.errors import NifraError
from ..core.files import Snapshot, SourceFile, read_source
from ..core.lifetime import Cancellation
from .contents import COMPILED
from .packages import UNVERSIONED, Package, Packages
from .pages.records import Example
from .pages.sources import NIFRA, NIFRA_FOLDER, is_nifra

_SETTINGS = {
    "typeCheckingMode": "standard",
    "enableTypeIgnoreComments": False,
    # pyright has stubs of its own for many packages, which need not be installed.
    "reportMissingModuleSource": "error",
}
_PYRIGHT_COMMENT = re.compile(r"(#[ \t]*)pyright:")
_SNIPPETS = "snippets"


class Rejection(NamedTuple):
    message: str
    code: str
    """The line that it is about."""


class Gate:
    def __init__(self, packages: Packages, cancellation: Cancellation) -> None:
        self._packages = packages
        self._cancellation = cancellation

    def judge(self, examples: Sequence[Example]) -> list[Rejection | None]:
        """For each example, its first error. Raises NifraError when pyright gives no verdict."""
        if not examples:
            return []
        try:
            with scratch_folder() as scratch:
                return _run(examples, self._packages, self._cancellation, scratch)
        except OSError as error:
            raise NifraError(
                f"pyright could not be started: {error}",
                "Check that `node --version` works and that TMPDIR is writable.",
            ) from None

    def versions_for(self, example: Example) -> dict[str, str]:
        found = (each for top in example.imports for each in self._providers.get(top, ()))
        return {each.name: each.version for each in found if each.version != UNVERSIONED}

    def reaches_edited(self, example: Example) -> bool:
        """Whether an edit to the project or to an editable install could change its verdict."""
        if self._is_edited_needed or example.package in self._edited:
            return True
        found = (each for top in example.imports for each in self._providers.get(top, ()))
        return any(each.name in self._edited for each in found)

    @cached_property
    def _providers(self) -> dict[str, list[Package]]:
        providers: dict[str, list[Package]] = {}
        for package in (*self._packages.installed, self._packages.project):
            for top in package.tops:
                if top not in sys.stdlib_module_names:
                    providers.setdefault(top, []).append(package)
        return providers

    @cached_property
    def _edited(self) -> set[str]:
        python = (self._packages.project, *self._packages.installed)
        return {each.name for each in python if each.origin != "installed" and not is_nifra(each)}

    @cached_property
    def _is_edited_needed(self) -> bool:
        """By an installed package, through which any example might then reach it."""
        edited = {*map(normalised, self._edited)}
        settled = (each for each in self._packages.installed if each.origin == "installed")
        return any(edited & requirements_of(each.location) for each in settled)


def _run(
    examples: Sequence[Example], packages: Packages, cancellation: Cancellation, scratch: Path
) -> list[Rejection | None]:
    plan = _plan(examples, packages, scratch)
    files: dict[str, SourceFile] = {}
    for number, example in enumerate(examples):
        for name, code in (example.files | {example.file or "-.py": example.code}).items():
            path = f"{_folder(number, example, packages)}/{name}"
            data = _PYRIGHT_COMMENT.sub(r"\1", code).encode(errors="replace")
            files[path] = SourceFile(path, data, b"")
            _write(scratch / path, data)
    snapshot = Snapshot(files)
    with (
        plan.launch(LAUNCHER, snapshot, scratch, seconds=DEADLINE_SECONDS) as child,
        cancellation.stopping(child.kill),
    ):
        finished = child.wait()
    trace = plan.trace_in(scratch)
    if trace:  # a crash on one file is also reported as that file's error
        trace.complaints = [text for text in trace.complaints if f"/{_SNIPPETS}/" not in text]
    result = plan.judge(snapshot, finished, trace, DEADLINE_SECONDS)
    if result.failure or trace is None:
        raise NifraError(
            f"No example can be checked: {result.failure}",
            "Run `nifra doctor`, which looks at node, pyright and the interpreter.",
        )
    verdicts: list[Rejection | None] = [None] * len(examples)
    for path in files:
        if not trace.read.get(str(scratch / path)):
            verdicts[_number(path)] = Rejection("pyright did not read it", "")
    for problem in reversed(result.problems):
        code = b"".join(files[problem.file].data.split(b"\n")[problem.line - 1 : problem.line])
        message = problem.message.partition("\n")[0]
        verdicts[_number(problem.file)] = Rejection(message, code.decode().strip())
    return verdicts


def _folder(number: int, example: Example, packages: Packages) -> str:
    """No folder's name can be imported, so a snippet sees no other."""
    owner = {packages.project.name: "of-project", NIFRA: "of-nifra"}.get(
        example.package, "of-others"
    )
    return f"{_SNIPPETS}/{owner}/n-{number}"


def _number(path: str) -> int:
    return int(path.split("/")[2].removeprefix("n-"))


def _plan(examples: Sequence[Example], packages: Packages, scratch: Path) -> Plan:
    """pyright sees the standard library and the packages whose changes `Packages` notices."""
    root, interpreter = packages.workspace.root, packages.interpreter
    python = search_path_of(interpreter, root, Cache(root))
    sites = [*map(str, interpreter.site_packages)]
    sites = sites or [path for path in python.path if path.endswith("-packages")]
    standard = [path for path in python.path if os.path.isfile(f"{path}/__future__.py")]
    for package in packages.installed:
        if package.origin == "editable":
            _copy_modules(package, scratch / "editable")
    _copy_modules(packages.project, scratch / "project")
    # A rule pack runs in nifra's environment, whether or not that is the project's.
    (scratch / "own").mkdir()
    (scratch / "own" / "nifra").symlink_to(NIFRA_FOLDER)
    first = {"of-project": ["project"], "of-nifra": ["own"], "of-others": []}
    environments: list[object] = []
    for number, example in enumerate(examples):
        if example.files:  # a page's files come before any module of the same name
            folder = _folder(number, example, packages)
            environments.append({"root": folder, "extraPaths": first[folder.split("/")[1]]})
    environments += ({"root": f"{_SNIPPETS}/{k}", "extraPaths": v} for k, v in first.items())
    config = _SETTINGS | {
        "include": [_SNIPPETS],
        "exclude": [],
        "executionEnvironments": environments,
    }
    settings = Settings(scratch / "pyrightconfig.json", [scratch / _SNIPPETS], [], None)
    settings.file.write_bytes(msgspec.json.encode(config))
    path = [*standard, *sites, str(scratch / "editable"), str(scratch / "project")]
    python = msgspec.structs.replace(python, path=path)
    return Plan(scratch, find_node(), find_pyright(), settings, interpreter, python)


def _copy_modules(package: Package, folder: Path) -> None:
    """Under their import names, since pyright follows neither import hooks nor `package-dir`."""
    folder.mkdir(exist_ok=True)
    for file, module in package.modules.items():
        name = file.rpartition("/")[2]
        is_package = name.startswith("__init__.")
        place = module.replace(".", "/") + (f"/{name}" if is_package else name[name.index(".") :])
        data = b"" if name.endswith(COMPILED) else read_source(package.files[file], file).data
        _write(folder / place, data)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
