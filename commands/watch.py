"""Running a command again whenever the project changes."""

import gc
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import click
import watchfiles

from ..core.errors import NifraError
from ..core.files import read_source, take_snapshot
from ..core.workspace import find_root, open_workspace
from ..rules.baseline import BASELINE_FILE
from .terminal import styled

T = TypeVar("T")

_IGNORED = (*watchfiles.DefaultFilter.ignore_dirs, ".nifra", "site-packages")
_OF_PYRIGHT = re.compile(r"(\.pyi|pyright[^/]*\.(json|toml))$")  # the snapshot lacks these


def watch(folder: Path | None, answer: Callable[[], object]) -> None:
    """Until Ctrl-C."""
    root = find_root(folder)
    noise = watchfiles.DefaultFilter(ignore_dirs=_IGNORED)
    batches = watchfiles.watch(  # pyright: ignore[reportUnknownMemberType]
        root,
        watch_filter=lambda change, path: noise(change, path.removeprefix(str(root))),
        rust_timeout=500,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    with suppress(KeyboardInterrupt):
        seen = _state(root)
        _show(answer)
        # The watcher starts only now, so the first batch counts even when it is empty.
        for number, changes in enumerate(_explained(batches)):
            if changes or not number:
                state = _state(root)
                if state != seen or any(_OF_PYRIGHT.search(path) for _, path in changes):
                    seen = state
                    _show(answer)


def _explained(batches: Iterable[T]) -> Iterator[T]:
    try:
        yield from batches
    except OSError as error:
        raise NifraError(
            f"The project cannot be watched: {error}",
            "Raise the system's limit on watched folders, or set WATCHFILES_FORCE_POLLING=1.",
        ) from None


def _state(root: Path) -> object:
    """All that a run reads, so that a log file or an ignored folder starts none."""
    try:
        workspace = open_workspace(root)
        files = take_snapshot(workspace).digest
    except NifraError as error:
        return error.cause
    others = [read_source(str(root / n), n).digest for n in (BASELINE_FILE, "pyrightconfig.json")]
    return workspace.config, files, others


def _show(answer: Callable[[], object]) -> None:
    if sys.stdout.isatty():
        click.clear()
    answer()
    gc.collect()  # the command line switches the collector off, and the model is full of cycles
    waiting = f"{time.strftime('%H:%M:%S')} Watching for changes. Ctrl-C stops."
    click.echo(styled(waiting, "quiet"), err=True)
