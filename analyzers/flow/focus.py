"""After an edit to some functions, which routes and files need to be followed again.

A route can be left out if it reaches none of them, and reached nothing that a rule was told of:
summaries, and the interpreter's values after set-up, are the same whoever asks for them. The
exception is a knot, code that depends on itself, and so on where it is entered. The route that
tied it is followed whenever one that uses it is; if the edit touches that route, so are all that
reach the knot's functions.
"""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

Named = tuple[str, str]  # a function's file and name
Routes = int  # one bit for each route, in the table's order

_EVERY_ROUTE: Routes = -1
_FEW_ROUTES = 4
_MOST_AFFECTED = 0.3  # of the routes: beyond that, a full run costs little more, and is recorded


class StartOver(BaseException):
    """The edit reaches further than it seemed to. No `Exception`, so that no rule is blamed."""


class Knots(msgspec.Struct):
    users: str
    functions: frozenset[Named]


class Coverage(msgspec.Struct):
    """Of a run that followed everything. Sets of routes are written in hexadecimal."""

    set_up: bytes
    routes: int
    summaries: int
    readers: dict[Named, str]
    reported: str
    knots: dict[int, Knots | None]  # by the route that tied them; None for the interpreter's
    files_with_events: frozenset[str]
    knotted_files: frozenset[str]
    constructors: frozenset[Named]  # all that the sweep of a file reads of other functions


class Focus:
    def __init__(self, last: Coverage, edited: dict[str, set[str]]) -> None:
        """`edited` has each changed file, with the functions that differ in it."""
        self.last = last
        functions = {(path, name) for path, names in edited.items() for name in names}
        self._edited_files = edited.keys()
        self._sweeps_all = not last.constructors.isdisjoint(functions)
        self._touched = affected = self._readers(functions)
        for route, knots in last.knots.items():
            if self._touched >> route & 1:
                affected |= _EVERY_ROUTE if knots is None else self._readers(knots.functions)
        self.is_of_use = (
            affected != _EVERY_ROUTE
            and affected.bit_count() <= max(_FEW_ROUTES, last.routes * _MOST_AFFECTED)
            and last.knotted_files.isdisjoint(edited)
        )
        no_route = 1 << last.routes  # stands for middleware that none is known to have
        self._followed = affected | int(last.reported, 16) | no_route
        for route, knots in sorted(last.knots.items(), reverse=True):  # each precedes its users
            if knots is None or int(knots.users, 16) & self._followed:
                self._followed |= 1 << route

    def follows(self, route: int) -> bool:
        return bool(self._followed >> route & 1)

    def sweeps(self, path: str) -> bool:
        last = self.last
        needed = self._edited_files, last.files_with_events, last.knotted_files
        return self._sweeps_all or any(path in paths for paths in needed)

    def require(self, holds: bool) -> None:
        if not holds:
            raise StartOver

    def require_harmless_knots(self, route: int, functions: Iterable[Named] | None) -> None:
        """The route tied these before, or no route that is left out can use them."""
        if self._touched >> route & 1 or route not in self.last.knots:
            self.require(functions is not None)
            self.require_every_reader(functions or ())

    def require_every_reader(self, functions: Iterable[Named]) -> None:
        self.require(not self._readers(functions) & ~self._followed)

    def _readers(self, functions: Iterable[Named]) -> Routes:
        routes = 0
        for function in functions:
            routes |= int(self.last.readers.get(function, "0"), 16)
        return routes
