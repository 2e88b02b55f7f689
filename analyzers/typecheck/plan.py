"""How pyright is started for a project, and how its answer is judged, whether cold or warm."""

import os
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ...core.cache import Cache
from ...core.environment import Interpreter, find_interpreter, interpreter_in
from ...core.errors import NifraError
from ...core.files import Snapshot, SourceFile
from ...core.lenient import text_at
from ...core.stamps import stamp_of
from ...core.workspace import Workspace
from . import failures
from .inputs import Trace, absolute
from .programs import find_node, find_pyright
from .report import TypecheckResult, name_the_interpreter, parse_output, problems_in
from .search_path import SearchPath, search_path_of
from .settings import Settings, default_settings, fallback_roots, own_settings

if TYPE_CHECKING:
    from ...core.processes import Child, Finished

LAUNCHER = Path(__file__).with_name("launch.cjs")
ONCE = LAUNCHER.with_name("once.cjs")
RESIDENT = LAUNCHER.with_name("resident.cjs")

# pyright makes so many short-lived objects that node's 16 MB for them has it collect all the time.
_YOUNG_HEAP = "--max-semi-space-size=64"


class Plan(NamedTuple):
    """All that decides the result, beside the snapshot and what pyright goes on to read."""

    root: Path
    node: Path
    pyright: Path
    settings: Settings | None
    interpreter: Interpreter
    python: SearchPath

    def key(self) -> object:
        """By content: uv's hard links change a file's stamp whenever it is installed elsewhere."""
        scripts = LAUNCHER, ONCE, LAUNCHER.with_name("observe.cjs")
        texts = [text_at(path) for path in (self.pyright.with_name("package.json"), *scripts)]
        return [ascii(self), stamp_of(self.node), texts]

    def identity(self, snapshot: Snapshot, scratch: Path) -> object:
        """While this is the same, a process that is running was started as a new one would be."""
        return self.key(), self._files(snapshot, scratch)

    def launch(self, script: Path, snapshot: Snapshot, scratch: Path, **options: Any) -> "Child":
        from ...core.processes import Child  # a cached answer does not pay for it

        for name, content in self._files(snapshot, scratch).items():
            (scratch / name).write_bytes(content)
        command = [self.node, _YOUNG_HEAP, script, scratch, self.pyright, "--outputjson"]
        command += ["--level", "error", "--pythonpath", self.interpreter.path, "--project"]
        if self.settings is None:
            command.append(scratch / "pyrightconfig.json")
        else:
            command.append(self.settings.file)
            if not self.settings.include and not self.settings.file.is_relative_to(self.root):
                command.append(".")  # not the whole repository
        env = {**os.environ, "TMPDIR": str(scratch), "PYRIGHT_TMPDIR": str(scratch)}
        return Child(command, cwd=self.root, env=env, **options)

    def untraced(self, scratch: Path) -> tuple[str, ...]:
        return str(scratch), f"{self.pyright.parent}{os.sep}"  # the key covers both

    def trace_in(self, scratch: Path) -> Trace | None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode((scratch / "trace.json").read_bytes(), type=Trace)
        return None

    def complaint(self, trace: Trace) -> NifraError | None:
        return failures.complained(trace.complaints, self._settings_file())

    def judge(
        self, snapshot: Snapshot, finished: "Finished", trace: Trace | None, seconds: float
    ) -> TypecheckResult:
        output = None
        with suppress(ValueError, msgspec.DecodeError):
            output = parse_output(finished.stdout)
        error = self.complaint(trace) if trace else None
        if trace is None or output is None or finished.status not in (0, 1):
            stderr = finished.stderr.decode(errors="replace")
            error = error or failures.stopped(finished.status, stderr, seconds)
            return TypecheckResult([], error.cause, error.remedy)
        sources = sources_in(snapshot)
        unread = [path for path in sources if not trace.read.get(absolute(self.root, path))]
        if not output.summary.files_analyzed or len(unread) == len(sources):
            error = error or failures.checked_nothing(self._settings_file())
        elif unread and self.settings is None:
            error = error or failures.skipped(unread)
        problems = problems_in(output, self.root, snapshot)
        name_the_interpreter(problems, self.interpreter, self.python.path, snapshot)
        return TypecheckResult(problems, *((error.cause, error.remedy) if error else ()))

    def _files(self, snapshot: Snapshot, scratch: Path) -> dict[str, bytes]:
        """What pyright starts from."""
        if self.settings:
            return {"python.json": msgspec.json.encode(self.python)}
        path = [*self.python.path, *fallback_roots(self.root, snapshot.files)]
        config = default_settings(
            self.root, snapshot.files, sources_in(snapshot), scratch, self.python.path
        )
        python = msgspec.json.encode(msgspec.structs.replace(self.python, path=path))
        return {"python.json": python, "pyrightconfig.json": config}

    def _settings_file(self) -> str | None:
        return os.path.relpath(self.settings.file, self.root) if self.settings else None


def plan_for(workspace: Workspace, snapshot: Snapshot, cache: Cache) -> Plan:
    settings = own_settings(workspace.root, sources_in(snapshot))
    interpreter = find_interpreter(workspace)
    if settings and settings.venv:
        interpreter = interpreter_in(settings.venv, "pyright's `venv` setting") or interpreter
    node, pyright = find_node(), find_pyright()
    python = search_path_of(interpreter, workspace.root, cache)
    return Plan(workspace.root, node, pyright, settings, interpreter, python)


def sources_in(snapshot: Snapshot) -> list[str]:
    return [file.path for file in snapshot.ending_in(".py") if not file.problem]


def absolute_sources(root: Path, snapshot: Snapshot) -> dict[str, SourceFile]:
    return {absolute(root, path): snapshot.files[path] for path in sources_in(snapshot)}


def scratch_folder(near: Path | None = None) -> AbstractContextManager[Path]:
    from ...core import scratch  # a cached answer does not pay for it

    return scratch.scratch_folder("pyright", near=near)
