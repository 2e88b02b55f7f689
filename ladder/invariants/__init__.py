"""L4: requests from the contract and the code, sent to the isolated executor and judged."""

from collections.abc import Collection, Sequence
from pathlib import Path

from ...core.errors import NifraError
from ...core.lifetime import Cancellation
from ...core.progress import Progress, silent
from ...core.workspace import Workspace
from .records import Call, Failure, Gap, Report

__all__ = ["Call", "Failure", "Gap", "Report", "run_invariants"]


def run_invariants(
    workspace: Workspace,
    *,
    seed: int = 0,
    only: Collection[str] | None = None,
    env_files: Sequence[Path] = (),
    cancellation: Cancellation | None = None,
    progress: Progress = silent,
    replay: Sequence[Call] = (),
) -> Report:
    """`only` holds labels such as `GET /items/{id}`; other routes may be called to obtain ids.

    With `replay`, just those calls are made. It opens an analysis, so call it outside of one.
    """
    if not workspace.config.invariants.executor:
        raise NifraError(
            "No executor is configured, and L4 never guesses one: it sends hostile input.",
            "Write an app or factory that starts on throwaway data, and name it under"
            ' [invariants] in the config: executor = "tests.isolated:app".',
        )
    from .run import Options, run

    return run(workspace, Options(seed, only, env_files, replay), cancellation, progress)
