"""One type check: answered from the cache, or by pyright in the background."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec

from ...core.cache import Cache
from ...core.environment import Interpreter, find_interpreter, interpreter_in
from ...core.errors import NifraError
from ...core.files import Snapshot
from ...core.workspace import Workspace
from . import failures
from .inputs import Inputs, Trace, stamp_of, traced
from .programs import find_node, find_pyright
from .report import TypecheckResult, name_the_interpreter, parse_output, problems_in
from .search_path import SearchPath, search_path_of
from .settings import Settings, default_settings, fallback_roots, own_settings

if TYPE_CHECKING:
    from ...core.processes import Finished

DEADLINE_SECONDS = 900

_CACHE_NAME = "typecheck"
_LAUNCHER = Path(__file__).with_name("launch.cjs")


class _Plan(NamedTuple):
    """All that decides the result, beside the snapshot and what pyright goes on to read."""

    root: Path
    node: Path
    pyright: Path
    settings: Settings | None
    interpreter: Interpreter
    python: SearchPath

    def key(self, snapshot: Snapshot) -> object:
        programs = (self.node, self.pyright, self.pyright.with_name("package.json"), _LAUNCHER)
        return [ascii(self), snapshot.digest, [stamp_of(path) for path in programs]]


class Typecheck:
    """Entering starts pyright and returns at once, `result` waits for it, and leaving kills it."""

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        cache: Cache,
        *,
        seconds: float = DEADLINE_SECONDS,
    ) -> None:
        self._workspace = workspace
        self._snapshot = snapshot
        self._cache = cache
        self._seconds = seconds
        self._cleanup = ExitStack()
        self._outcome: TypecheckResult | Callable[[], TypecheckResult] | None = None

    def __enter__(self) -> Self:
        try:
            self._outcome = self._begin()
        except NifraError as error:
            self._outcome = TypecheckResult([], error.cause, error.remedy)
        except OSError as error:
            self._outcome = TypecheckResult(
                failure=f"pyright could not be started: {error}",
                remedy="Check that `node --version` works and that TMPDIR is writable.",
            )
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def result(self) -> TypecheckResult:
        assert self._outcome is not None, "use Typecheck in a with statement"
        if not isinstance(self._outcome, TypecheckResult):
            self._outcome = self._outcome()
        return self._outcome

    def _begin(self) -> TypecheckResult | Callable[[], TypecheckResult]:
        files = self._snapshot.ending_in(".py")
        sources = [file.path for file in files if not file.problem]
        if not files:
            return TypecheckResult()
        if not sources:
            raise NifraError(
                f"pyright has no file that it can check: {files[0].path}: {files[0].problem}.",
                "Make the project's Python files readable.",
            )
        plan = self._plan(sources)
        key = plan.key(self._snapshot)
        stored = self._cache.read(_CACHE_NAME, key, tuple[TypecheckResult, Inputs])
        if stored and stored[1].unchanged():
            return stored[0]
        return self._start(plan, sources, key)

    def _plan(self, sources: list[str]) -> _Plan:
        root = self._workspace.root
        settings = own_settings(root, sources)
        interpreter = find_interpreter(self._workspace)
        if settings and settings.venv:
            interpreter = interpreter_in(settings.venv, "pyright's `venv` setting") or interpreter
        node, pyright = find_node(), find_pyright()
        python = search_path_of(interpreter, root, self._cache)
        return _Plan(root, node, pyright, settings, interpreter, python)

    def _start(self, plan: _Plan, sources: list[str], key: object) -> Callable[[], TypecheckResult]:
        # Imported here, so that a cached answer does not pay for them.
        import shutil
        import tempfile

        from ...core.processes import Child

        scratch = Path(tempfile.mkdtemp(prefix="nifra-pyright-")).resolve()
        self._cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
        command = [
            plan.node,
            _LAUNCHER,
            scratch,
            plan.pyright,
            *self._prepare(plan, sources, scratch),
        ]
        env = {**os.environ, "TMPDIR": str(scratch), "PYRIGHT_TMPDIR": str(scratch)}
        started = time.time_ns()
        child = Child(command, seconds=self._seconds, cwd=plan.root, env=env)
        self._cleanup.enter_context(child)

        def finish() -> TypecheckResult:
            result, trace = self._judge(plan, sources, child.wait(), scratch)
            if trace and not result.failure:
                ignored = (str(scratch), f"{plan.pyright.parent}/")  # the key covers both
                if inputs := traced(trace, started, plan.root, self._snapshot, ignored):
                    self._cache.write(_CACHE_NAME, key, (result, inputs))
            return result

        return finish

    def _prepare(self, plan: _Plan, sources: list[str], scratch: Path) -> list[str | Path]:
        """Writes the files that pyright starts from, and returns its arguments."""
        arguments: list[str | Path] = ["--outputjson", "--level", "error"]
        arguments += ["--pythonpath", plan.interpreter.path, "--project"]
        python, files = plan.python, self._snapshot.files
        if plan.settings is None:
            config = scratch / "pyrightconfig.json"
            config.write_bytes(default_settings(plan.root, files, sources, scratch))
            path = [*python.path, *fallback_roots(plan.root, files)]
            python = msgspec.structs.replace(python, path=path)
            arguments.append(config)
        else:
            arguments.append(plan.settings.file)
            if not plan.settings.include and not plan.settings.file.is_relative_to(plan.root):
                arguments.append(".")  # not the whole repository
        (scratch / "python.json").write_bytes(msgspec.json.encode(python))
        return arguments

    def _judge(
        self, plan: _Plan, sources: list[str], finished: "Finished", scratch: Path
    ) -> tuple[TypecheckResult, Trace | None]:
        settings_file = os.path.relpath(plan.settings.file, plan.root) if plan.settings else None
        trace = output = None
        with suppress(OSError, ValueError, msgspec.DecodeError):
            trace = msgspec.json.decode((scratch / "trace.json").read_bytes(), type=Trace)
            output = parse_output(finished.stdout)
        error = failures.complained(trace.complaints, settings_file) if trace else None
        if trace is None or output is None or finished.status not in (0, 1):
            stderr = finished.stderr.decode(errors="replace")
            error = error or failures.stopped(finished.status, stderr, self._seconds)
            return TypecheckResult([], error.cause, error.remedy), None
        unread = [path for path in sources if not trace.read.get(os.path.join(plan.root, path))]
        if not output.summary.files_analyzed or len(unread) == len(sources):
            error = error or failures.checked_nothing(settings_file)
        elif unread and plan.settings is None:
            error = error or failures.skipped(unread)
        problems = problems_in(output, plan.root, self._snapshot)
        name_the_interpreter(problems, plan.interpreter, plan.python.path, self._snapshot)
        if error:
            return TypecheckResult(problems, error.cause, error.remedy), None
        return TypecheckResult(problems), trace
