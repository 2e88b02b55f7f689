"""How a child of a project starts: its Python, its folder and its environment."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.dotenv_files import app_environment
from ..core.environment import Interpreter, find_interpreter, folders_above
from ..core.redaction import Redactor
from ..core.workspace import Workspace
from .records import Problem
from .target import Target


class Launch(NamedTuple):
    interpreter: Interpreter
    root: Path
    target: Target
    environment: dict[str, str]
    redactor: Redactor
    env_files: tuple[Path, ...]  # those beside the app's own that the redactor read

    def explained(self, failure: Problem) -> Problem:
        """Of a start. A missing module is most often the wrong Python."""
        if failure.name == "ModuleNotFoundError":
            python = self.interpreter
            failure.message += f". The Python is {python.path}, from {python.found_by}."
        return failure


def plan_launch(
    workspace: Workspace, target: Target | None = None, env_files: Sequence[Path] = ()
) -> Launch:
    """Without a target, for a child that loads no app."""
    root = workspace.root
    target = target or Target("", root, (root,))
    home = target.folder if any(map(Path.is_file, target.folder.glob(".env*"))) else root
    # The app is not given those of the folders above, but it may well read them by itself.
    above = (folder / ".env" for folder in folders_above(home))
    masked = (*(path for path in above if path.is_file() and os.access(path, os.R_OK)), *env_files)
    return Launch(
        find_interpreter(workspace),
        root,
        target,
        app_environment(home, env_files),
        Redactor.for_project(home, masked),
        masked,
    )
