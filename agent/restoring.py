"""Going back to a checkpoint. Only the files that the session changed since are touched."""

from collections.abc import Sequence
from typing import NamedTuple

from ..core.errors import NifraError
from ..core.suggest import first_few
from .checkpoints import Change, Checkpoints, Tree, differing, file_name


class Restore(NamedTuple):
    now: Tree
    wanted: Tree
    skipped: list[str]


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
        before = checkpoints.tree(change.before)
        after = checkpoints.tree(change.after or change.before)
        for name in differing(before, after):
            if name in left and left[name] != before.get(name):
                edited.add(name)
            earlier.setdefault(name, before.get(name))
            left[name] = after.get(name)
    now = checkpoints.scan(earlier)
    names = [name for name in earlier if earlier[name] != now.get(name)]
    skipped = {n for n in names if any(e and not e.is_kept for e in (earlier[n], now.get(n)))}
    wanted = {name: earlier[name] for name in names if name not in skipped}
    lost = sorted(name for name in wanted if name in edited or left[name] != now.get(name))
    if lost and not force:
        raise NifraError(
            f"Edited since the agent changed them: {first_few([*map(file_name, lost)])}.",
            "Nothing was restored. With --force they are replaced, and the restore can be undone.",
        )
    return Restore(now, wanted, sorted(skipped))


def carry_out(checkpoints: Checkpoints, wanted: Tree) -> list[str]:
    """The names that were written or removed."""
    rules = {name: wanted[name] for name in wanted if name.rpartition("/")[2] == ".gitignore"}
    checkpoints.write(rules)
    # A file that only came into view, when a turn took it out of .gitignore, is not the turn's.
    seen = checkpoints.scan() if rules else wanted
    rest = {n: entry for n, entry in wanted.items() if n not in rules and (entry or n in seen)}
    checkpoints.write(rest)
    return sorted({*rules, *rest})
