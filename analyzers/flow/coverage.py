"""Which routes and files a full run's results came from."""

from __future__ import annotations

from collections import defaultdict

from .focus import Coverage, Knots, Named, Routes
from .graph import CallGraph
from .set_up import SetUp
from .summary import Summary
from .sweep import Sweep


def coverage_of(set_up: SetUp, graph: CallGraph, sweep: Sweep) -> Coverage | None:
    """None if a limit was reached: what was cut short then depends on the order of the routes."""
    summaries = graph.summaries
    if summaries.is_strained or len(summaries.made) >= summaries.room:
        return None
    readers: defaultdict[Named, Routes] = defaultdict(int)
    reported = 0
    using = _routes_using(graph)
    for summary, routes in using.items():
        readers[summary.named] |= routes
        reported |= routes if summary in graph.reported else 0
    return Coverage(
        set_up.digest,
        graph.routes,
        len(summaries.made),
        {function: hex(routes) for function, routes in readers.items()},
        hex(reported),
        {at: _knots(tied, using) if tied else None for at, tied in graph.knots.items()},
        frozenset(sweep.files_with_events),
        frozenset(sweep.knotted_files),
        frozenset(sweep.constructors),
    )


def _knots(tied: list[Summary], using: dict[Summary, Routes]) -> Knots:
    users = 0
    for summary in tied:
        users |= using[summary]
    return Knots(hex(users), frozenset(summary.named for summary in tied))


def _routes_using(graph: CallGraph) -> dict[Summary, Routes]:
    using = dict.fromkeys(reversed(graph.summaries.made), 0)
    for at, summary in graph.roots:
        using[summary] |= 1 << at
    is_settled = False
    while not is_settled:  # users come first, so only recursion takes further rounds
        is_settled = True
        passed: set[Summary] = set()
        for summary, routes in using.items():
            passed.add(summary)
            for used in summary.uses:
                is_settled &= used not in passed or not routes & ~using[used]
                using[used] |= routes
    return using
