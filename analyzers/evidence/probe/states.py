"""What a path holds at some point, and what is left of that where two paths meet."""

from __future__ import annotations

import operator
from typing import NamedTuple

from ...evaluation.values import Value
from .values import UNKNOWN, Absent, joined

Heap = dict[Value, Value]  # by name, what is stored on the request; by (id, name), on objects


class State(NamedTuple):
    vars: dict[str, Value]
    heap: Heap
    result: Value = None


def are_identical(left: Heap, right: Heap) -> bool:
    return [*left] == [*right] and all(map(operator.is_, left.values(), right.values()))


def merged(left: State, right: State) -> State:
    names = left.vars | right.vars
    for name, value in left.vars.items():
        if names[name] is not value:
            names[name] = joined(value, names[name])
    return State(names, merged_heap(left.heap, right.heap), joined(left.result, right.result))


def merged_heap(left: Heap, right: Heap) -> Heap:
    if are_identical(left, right):
        return left
    heap: Heap = {}
    for key in left | right:
        unset = Absent() if type(key) is str else UNKNOWN
        heap[key] = joined(left.get(key, unset), right.get(key, unset))
    return heap
