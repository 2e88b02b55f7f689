from collections import Counter
from collections.abc import Iterator

from ....core.diagnostics import Record
from ....ladder.capabilities import LOCKFILE, snapshot, violations
from ...command import Command, Context, Input
from ...terminal import counted, plain, styled


class Snapshot(Record):
    file: str
    routes: int
    effects: dict[str, int]  # how many routes have each
    unfollowed: int
    violations: int  # what a lockfile cannot accept


def run(wanted: Input, context: Context) -> Snapshot:
    """Write each route's effects to capabilities.lock.json, for review."""
    with context.analysis() as analysis:
        locked = snapshot(analysis)
        left = violations(analysis)
    effects = Counter(effect for entry in locked for effect in entry.effects)
    calls = {call for entry in locked for call in entry.unfollowed}
    return Snapshot(
        LOCKFILE.name, len(locked), dict(sorted(effects.items())), len(calls), len(left)
    )


def render(result: Snapshot, wanted: Input, context: Context) -> Iterator[str]:
    yield f"Wrote {result.file}: {counted(result.routes, 'route')}. Review it, and commit it."
    yield from (plain(f"  {name}: {counted(n, 'route')}") for name, n in result.effects.items())
    if result.unfollowed:
        yield f"It records {counted(result.unfollowed, 'call')} that could not be followed."
    if result.violations:
        yield styled("L2 does not hold yet: `nifra capabilities check` says why.", "warning")


COMMAND = Command(Input, run, render, read_only=False)
