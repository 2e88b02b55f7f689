"""Routes of which a run has shown too little."""

from collections.abc import Collection, Iterable, Iterator

from .judge import Key
from .operations import Operation
from .records import Gap
from .trials import Tally

_AT_THE_DOOR = (401, 403, 404, 405, 406, 411, 413, 414, 415, 422, 429)
_EXAMPLES = "Give it values that work under [invariants.examples], or seed the executor."
_HEADERS = "Set `headers` under [invariants] to credentials that the executor accepts for it."
_OTHER_ROLE = f"{_HEADERS} For another role or scheme, put its header in [invariants.examples]."


def gaps_in(
    operations: Iterable[Operation], tallies: dict[str, Tally], faults: Collection[Key]
) -> Iterator[Gap]:
    by_route: dict[str, list[Operation]] = {}
    for operation in operations:
        by_route.setdefault(operation.listed_as, []).append(operation)
    for route, alike in by_route.items():
        broken = {invariant for label, invariant, _ in faults if label == route}
        # A view for any method is also tried with some that it may not take.
        for operation in [o for o in alike if {*tallies[o.label].statuses} != {405}] or alike[:1]:
            tally = tallies[operation.label]
            if not _is_exercised(operation, tally):
                yield _unreached(operation, tally)
            elif operation.validators.is_unreadable:
                reason = "Its schema is no valid JSON Schema, or refers to one that is missing."
                yield Gap(operation.label, reason, "Mend it; `nifra openapi` shows it.")
            elif tally.statuses[429] * 2 > tally.statuses.total():
                reason = "Most requests met a rate limit."
                yield Gap(operation.label, reason, "Lift the limit in the executor.")
            elif operation.is_authenticated and not (tally.refuses_strangers or broken):
                reason = "It was never seen to refuse a caller with no credentials."
                yield Gap(operation.label, reason, "Answer such a caller with 401.")


def _is_exercised(operation: Operation, tally: Tally) -> bool:
    """A crash or a conflict comes from the handler too. So does a 404 where no id is taken."""
    is_own_404 = {*tally.statuses} == {404} and not (operation.slots or operation.is_authenticated)
    from_handler = (s == 0 or (s > 400 and s not in _AT_THE_DOOR) for s in tally.statuses)
    return tally.is_reached or is_own_404 or any(from_handler)


def _unreached(operation: Operation, tally: Tally) -> Gap:
    answered = f"It answered only {', '.join(map(str, sorted(tally.statuses)))}."
    if not tally.statuses:
        return Gap(operation.label, "No request for it could be made.", _EXAMPLES)
    if tally.turns_away:
        is_login = operation.slots and not operation.is_authenticated
        fix = f"{_EXAMPLES} {_HEADERS}" if is_login else _HEADERS
        is_refused = operation.is_authenticated and {*tally.statuses} <= {401, 403}
        fix = _OTHER_ROLE if is_refused else fix
        return Gap(operation.label, f"No request got past its auth. {answered}", fix)
    what = "No id was found for it." if 404 in tally.statuses else "No request got past validation."
    return Gap(operation.label, f"{what} {answered}", _EXAMPLES)
