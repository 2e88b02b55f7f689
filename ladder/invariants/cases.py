"""The inputs that need no luck, in the order in which they are sent."""

from collections.abc import Iterator
from itertools import combinations, product
from random import Random
from typing import Any, NamedTuple

from .operations import Operation
from .quotes import Quote
from .records import Input
from .samples import Slot, listed_in
from .trees import Place, at, changed
from .trials import Recipe
from .values import constants_for, distinct, edges_of, misfits_of

_MOST_BORROWED = 120
_MOST_COMBINED = 150
_MOST_PAIRED_SLOTS = 12


class Case(NamedTuple):
    changes: tuple[tuple[Place, Any], ...]
    is_aimed: bool = False  # at a condition in the code

    def applied(self, recipe: Recipe) -> Input:
        given = recipe.usual
        for place, value in self.changes:
            given = changed(given, place, value, recipe.full)
        return given


def cases_of(operation: Operation, recipe: Recipe, random: Random) -> Iterator[Case]:
    slots = operation.slots
    yield Case((((), recipe.full),))
    for slot in slots:
        usual = at(recipe.full, slot.place)
        for value in (usual, *edges_of(operation, slot), *misfits_of(operation, slot)):
            # Such an id would change something that is there by chance, which no replay has.
            if not (operation.writes and Quote.parse(usual) and value in (1, 2, "1", "2")):
                yield Case(((slot.place, value),))
    for slot in slots:
        for value in constants_for(operation, slot, own=True):
            yield Case(((slot.place, value),), is_aimed=True)
    # The code may hold a value against a constant under another name.
    borrowed = [
        (rank, Case(((slot.place, value),), is_aimed=True))
        for slot in slots
        if not Quote.parse(at(recipe.full, slot.place))
        for rank, value in enumerate(constants_for(operation, slot, own=False))
    ]
    yield from (case for _, case in sorted(borrowed, key=lambda entry: entry[0])[:_MOST_BORROWED])
    yield from _combined(operation, recipe, random)


def _combined(operation: Operation, recipe: Recipe, random: Random) -> Iterator[Case]:
    """Conditions on several values: each pair while they are few, and then all at once."""
    switches = [
        [(slot.place, value) for value in values]
        for slot in operation.slots
        if (values := _switches(operation, recipe, slot))
    ][:_MOST_PAIRED_SLOTS]
    pairs = [pair for one, other in combinations(switches, 2) for pair in product(one, other)]
    wide = [
        tuple(map(random.choice, switches)) for _ in range(min(len(pairs), _MOST_COMBINED // 3))
    ]
    if len(pairs) > _MOST_COMBINED:
        pairs = random.sample(pairs, _MOST_COMBINED)
    return (Case(changes, is_aimed=True) for changes in (*pairs, *wide * (len(switches) > 2)))


def _switches(operation: Operation, recipe: Recipe, slot: Slot) -> list[Any]:
    """The values, beside the usual one, on which the code is likely to branch."""
    kind, schema = operation.samples.choices(slot.schema)[0]
    if Quote.parse(at(recipe.full, slot.place)):
        return []
    texts = {hint.value for hint in operation.hints}
    own = constants_for(operation, slot, own=True)
    values = [
        *(v for v in own if not isinstance(v, str) or v in texts or len({*v}) == 1),
        *listed_in(schema)[:8],
        *[True, False] * (kind == "boolean"),
        *[0] * (is_number := kind in ("integer", "number")),
        *["x"] * (is_number and not operation.promised),  # the code may convert it on one branch
    ]
    return [v for v in distinct(values) if repr(v) != repr(at(recipe.usual, slot.place))]
