import re
from collections.abc import Iterator
from typing import Annotated, TypeVar

import msgspec

from ...ladder.levels import LEVELS, NAMES
from ...ladder.manifest.changes import Change
from ...ladder.proof.records import Proof, Touched
from ..climbing import Seed, climb
from ..command import Command, Context, option
from ..paging import Omitted, PagedInput, page, size_of
from ..terminal import counted, describe_omitted, plain

T = TypeVar("T")

_MOST_NAMED = 10


class ProveInput(PagedInput, kw_only=True):
    since: Annotated[str, option("A git revision; by default HEAD.")] = "HEAD"
    min: Annotated[int, option("Require the gates up to this level.", ge=0, le=LEVELS[-1])] = 0
    seed: Seed = 0


class ProveResult(Proof, kw_only=True):
    touched: int
    omitted: Omitted | None = None
    more_ungated: int = 0
    more_unlinked: int = 0


def run(wanted: ProveInput, context: Context) -> ProveResult:
    """Find the routes that a change touches, and run the ladder's checks for them."""
    from ...ladder.proof.prove import prove

    proof = prove(climb(context, LEVELS, wanted.seed), wanted.since, wanted.min)
    result = ProveResult(**msgspec.structs.asdict(proof), touched=len(proof.routes))
    result.ungated, result.more_ungated = _first(proof.ungated)
    result.unlinked, result.more_unlinked = _first(proof.unlinked)
    result.routes = []
    room = context.budget and max(context.budget - size_of(result), 1)
    result.routes, result.omitted = page(proof.routes, wanted, room)
    return result


def _first(items: list[T]) -> tuple[list[T], int]:
    return items[:_MOST_NAMED], len(items[_MOST_NAMED:])


def render(result: ProveResult, wanted: ProveInput, context: Context) -> Iterator[str]:
    """Markdown, for a pull request."""
    yield f"## nifra: this change is {'proved' if result.ok else 'not proved'}\n"
    scope = "every route" if result.scope == "all" else "the touched routes"
    yield (
        f"{counted(result.changed_files, 'file')} changed since `{result.since[:10]}`,"
        f" touching {counted(result.touched, 'route')}. The gates ran for {scope}.\n"
    )
    gates = {gate.level: gate for gate in result.gates}
    for level in LEVELS:
        gate = gates.get(level)
        status = f"**{gate.status}**" if gate else "not set up"
        yield f"- [{'x' if gate and gate.ok else ' '}] L{level} {NAMES[level]}: {status}"
        notes = gate.reasons + gate.unchecked if gate else []
        yield from (f"  - {_prose(note)}" for note in notes)
    if result.ungated:
        yield "\n### Changes that no gate reviews\n"
        yield from (f"- {_code(change.route)}: {_change(change)}" for change in result.ungated)
        yield from [f"- and {result.more_ungated} more"] * bool(result.more_ungated)
        yield "\n`nifra levels` says how to set up each gate."
    if result.edited_gates:
        yield f"\nThe change edits its own gates. Review {_prose(', '.join(result.edited_gates))}."
    if result.routes:
        yield "\n### Routes\n"
        yield from (line for route in result.routes for line in _route(route))
        yield from describe_omitted(result.omitted)
    if result.unlinked:
        names = _some(result.unlinked, result.more_unlinked)
        yield f"\nAlso changed, and any route may depend on it: {names}."


def _route(route: Touched) -> Iterator[str]:
    through = f", through {_some(*_first(route.through))}" if route.through else ""
    yield f"- {_code(route.route)}{through}"
    yield from (f"  - {_change(change)}" for change in route.changes)


def _change(change: Change) -> str:
    return f"{'**breaking:** ' * change.breaking}{_prose(change.message)}"


def _some(names: list[str], more: int) -> str:
    return ", ".join(map(_code, names)) + f" and {more} more" * bool(more)


def _code(text: str) -> str:
    return f"`{' '.join(plain(text).replace('`', chr(39)).split())}`"


def _prose(text: str) -> str:
    """Code stays code, and nothing else of the project's text becomes markup or a mention."""
    pieces = re.split(r"`([^`]+)`", " ".join(plain(text).split()))
    return "".join(_code(piece) if at % 2 else _escaped(piece) for at, piece in enumerate(pieces))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_~\[\]<>&|#]", r"\\\g<0>", text).replace("@", "@&#8203;")


COMMAND = Command(ProveInput, run, render, lambda result: result.ok, runs_project=True)
