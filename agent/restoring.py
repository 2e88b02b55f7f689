"""Going back to a checkpoint. Only the files that the session changed since are touched."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from ..core.atomic import write_atomically
from ..core.errors import NifraError
from ..core.suggest import first_few
from .checkpoints import Change, Checkpoints, Tree, differing, file_name, is_behind_link


class Restore(NamedTuple):
    wanted: Tree
    skipped: list[str]
    empty_folders: set[str]


def plan_restore(
    checkpoints: Checkpoints, changes: Sequence[Change], checkpoint: str, *, force: bool
) -> Restore:
    """Each file goes back to what it was before the session next changed it."""
    starts: list[str] = [change.before for change in changes]
    if checkpoint not in starts:
        raise NifraError(
            f"The session has no checkpoint `{checkpoint[:100]}`.",
            "`nifra agent checkpoints` lists them.",
        )
    earlier: Tree = {}
    left: Tree = {}
    edited: set[str] = set()
    for change in changes[starts.index(checkpoint) :]:
        before = _on_disk(checkpoints.tree(change.before))
        after = _on_disk(checkpoints.tree(change.after or change.before))
        ignored, doubtful = checkpoints.rest(change.before).ignored, {*change.doubtful}
        for name in differing(before, after):
            if name not in before and not ignored.isdisjoint([name, *_folders_of(name)]):
                continue  # it only came into view
            if name in doubtful or (name in left and left[name] != before.get(name)):
                edited.add(name)
            earlier.setdefault(name, before.get(name))
            left[name] = after.get(name)
    now = _on_disk(checkpoints.scan(earlier))
    names = [name for name in earlier if earlier[name] != now.get(name)]
    skipped = {n for n in names if any(e and not e.is_kept for e in (earlier[n], now.get(n)))}
    wanted = {name: earlier[name] for name in names if name not in skipped}
    lost = sorted(name for name in wanted if name in edited or left[name] != now.get(name))
    if lost and not force:
        raise NifraError(
            f"Edited since the agent's turn: {first_few([*map(file_name, lost)])}.",
            "Nothing was restored. With --force they are replaced, and the restore can be undone.",
        )
    return Restore(wanted, sorted(skipped), checkpoints.rest(checkpoint).empty_folders)


def carry_out(checkpoints: Checkpoints, plan: Restore) -> None:
    """Removals come first, since a folder may stand where a file was."""
    root = checkpoints.root
    for name, entry in sorted(plan.wanted.items(), key=lambda item: item[1] is not None):
        path = root / file_name(name)
        if is_behind_link(path):
            raise NifraError(f"{path.parent} is now behind a link.", "Remove that link.")
        data = checkpoints.content(entry)
        if entry is None or data is None:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # at the first that is not empty
                for folder in _folders_of(name):
                    if folder in plan.empty_folders:
                        break
                    (root / file_name(folder)).rmdir()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
        if path.is_symlink() or stat.S_ISLNK(entry.mode):
            path.unlink(missing_ok=True)
        if stat.S_ISLNK(entry.mode):
            path.symlink_to(os.fsdecode(data))
        else:
            write_atomically(path, data)
            path.chmod(stat.S_IMODE(entry.mode))


def changed_after(checkpoints: Checkpoints, change: Change, moment: float) -> list[str]:
    def is_later(name: str) -> bool:
        with suppress(OSError):
            return (checkpoints.root / file_name(name)).lstat().st_ctime > moment
        return False  # to bring back a file costs nobody anything

    trees = map(checkpoints.tree, (change.before, change.after or change.before))
    return [*filter(is_later, differing(*trees))]


def _on_disk(tree: Tree) -> Tree:
    """A file is no different for being ignored."""
    return {n: replace(e, is_ignored=False) if e and e.is_ignored else e for n, e in tree.items()}


def _folders_of(name: str) -> list[str]:
    return [*map(str, PurePosixPath(name).parents)][:-1]
