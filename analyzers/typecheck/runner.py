"""One type check: answered from the cache, or by pyright in the background."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from ...core.cache import Cache
from ...core.errors import NifraError
from ...core.files import Snapshot
from ...core.lifetime import Cancellation, Session
from ...core.workspace import Workspace
from .inputs import Inputs, Trace, traced
from .plan import ONCE, Plan, plan_for, scratch_folder, sources_in
from .report import TypecheckResult

if TYPE_CHECKING:
    from .resume import Resumption
    from .warm import WarmPyright

DEADLINE_SECONDS = 900
FILES_WORTH_SKIPPING = 100

_CACHE_NAME = "typecheck"
_CHECKPOINT = "typecheck-checkpoint"
_Outcome = TypecheckResult | Callable[[], "_Outcome"]


class Typecheck:
    """Entering starts pyright and returns at once, `result` waits for it, and leaving kills it.

    With a session, pyright stays alive for the next check instead.
    """

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        cache: Cache,
        *,
        seconds: float = DEADLINE_SECONDS,
        session: Session | None = None,
        cancellation: Cancellation | None = None,
    ) -> None:
        self._workspace = workspace
        self._snapshot = snapshot
        self._cache = cache
        self._seconds = seconds
        self._session = session
        self._cancellation = cancellation or Cancellation()
        self._cleanup = ExitStack()
        self._outcome: _Outcome | None = None

    def __enter__(self) -> Self:
        with self._cleanup:
            self._outcome = _attempt(self._begin)
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *raised: Any) -> None:
        self._cleanup.__exit__(*raised)

    def result(self) -> TypecheckResult:
        assert self._outcome is not None, "use Typecheck in a with statement"
        while not isinstance(self._outcome, TypecheckResult):
            self._cancellation.check()
            self._outcome = _attempt(self._outcome)
        self._cancellation.check()
        return self._outcome

    def _begin(self) -> _Outcome:
        files = self._snapshot.ending_in(".py")
        if not files:
            return TypecheckResult()
        if not sources_in(self._snapshot):
            raise NifraError(
                f"pyright has no file that it can check: {files[0].path}: {files[0].problem}.",
                "Make the project's Python files readable.",
            )
        plan = plan_for(self._workspace, self._snapshot, self._cache)
        self._key = plan.key(), self._snapshot.digest
        stored = self._cache.read(_CACHE_NAME, self._key, tuple[TypecheckResult, Inputs])
        cached = stored[0] if stored and stored[1].unchanged() else None
        if self._session is None:
            return cached or self._run_cold(plan)
        from .warm import Pool

        pool = self._session.keep(Pool, Pool)
        warm = self._cleanup.enter_context(pool.borrow(plan.root, self._cancellation))
        shortcut = None if cached or warm.is_ready else self._shortcut(plan)
        if (cached or shortcut) and not warm.is_alive:  # to be ready for a later edit
            warm.begin(plan, self._snapshot, self._seconds, self._cancellation)
        if shortcut:
            return self._run_cold(plan, shortcut)
        return cached or self._run_warm(plan, warm)

    def _shortcut(self, plan: Plan) -> "Resumption | None":
        """Where resuming is much quicker than the whole check that a new warm process makes."""
        with scratch_folder(plan.root) as scratch:
            run = self._resumption(plan, plan.identity(self._snapshot, scratch))
        return run if len(run.skipped) >= max(FILES_WORTH_SKIPPING, len(run.stale)) else None

    def _resumption(self, plan: Plan, identity: object) -> "Resumption":
        from .resume import Checkpoint, resume

        earlier = self._cache.read(_CHECKPOINT, identity, Checkpoint)
        return resume(plan.root, self._snapshot, earlier)

    def _run_cold(self, plan: Plan, run: "Resumption | None" = None) -> _Outcome:
        """A new process, which leaves out what an earlier one has settled."""
        from .resume import Observed

        scratch = self._cleanup.enter_context(scratch_folder(plan.root))
        identity = plan.identity(self._snapshot, scratch)
        started = time.time_ns()
        this = run or self._resumption(plan, identity)
        if this.is_needless:
            result = TypecheckResult(this.earlier.problems)
            self._cache.write(_CACHE_NAME, self._key, (result, this.earlier.inputs))
            return result
        (scratch / "skipped.json").write_bytes(msgspec.json.encode(this.skipped))
        child = plan.launch(ONCE, self._snapshot, scratch, seconds=self._seconds)
        self._cleanup.enter_context(child)
        self._cleanup.enter_context(self._cancellation.stopping(child.kill))

        def finish() -> _Outcome:
            finished, trace = child.wait(), plan.trace_in(scratch)
            whole = trace and this.whole_trace(trace)
            result = plan.judge(self._snapshot, finished, whole, self._seconds)
            observed = Observed.left_in(scratch)
            if not result.failure and (wider := this.widened(observed)):
                return self._run_cold(plan, wider)
            result.problems = this.all_problems(result.problems)
            inputs = self._store(plan, result, trace, started, scratch, this.earlier.inputs)
            if trace and inputs and observed and self._cache.is_enabled:
                checkpoint = this.checkpoint(result.problems, trace, inputs, observed)
                self._cache.write(_CHECKPOINT, identity, checkpoint)
            return result

        return finish

    def _run_warm(self, plan: Plan, warm: "WarmPyright") -> _Outcome:
        warm.begin(plan, self._snapshot, self._seconds, self._cancellation)
        is_new = not warm.rounds

        def finish() -> _Outcome:
            finished, trace = warm.finish()
            result = plan.judge(self._snapshot, finished, trace, self._seconds)
            if not result.failure:
                if is_new:
                    self._store(plan, result, trace, warm.started, warm.scratch)
                return result
            warm.close()
            self._cancellation.check()
            if not is_new:
                return self._run_warm(plan, warm)
            # One that ended without an answer may be a version that cannot be kept alive.
            return result if trace or finished.status is None else self._run_cold(plan)

        return finish

    def _store(
        self,
        plan: Plan,
        result: TypecheckResult,
        trace: Trace | None,
        started: int,
        scratch: Path,
        earlier: Inputs | None = None,
    ) -> Inputs | None:
        """Returns what the result depends on, if it can be trusted later."""
        if not (trace and trace.listed) or result.failure:
            return None
        inputs = traced(trace, started, plan.root, self._snapshot, plan.untraced(scratch))
        if inputs:
            inputs = earlier.joined(inputs) if earlier else inputs
            self._cache.write(_CACHE_NAME, self._key, (result, inputs))
        return inputs


def _attempt(step: Callable[[], _Outcome]) -> _Outcome:
    try:
        return step()
    except NifraError as error:
        return TypecheckResult([], error.cause, error.remedy)
    except OSError as error:
        return TypecheckResult(
            failure=f"pyright could not be started: {error}",
            remedy="Check that `node --version` works and that TMPDIR is writable.",
        )
