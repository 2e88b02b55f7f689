"""What one function does, given what is known of its arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ...core.diagnostics import Place
from ...core.entity import Entity
from ..evaluation.values import Function
from ..python import nodes as n
from .tables import DATABASES, EventKind, PlaceholderStyle
from .values import NOTHING, SQL_CLAUSE, Flow

if TYPE_CHECKING:
    from .frame import Frame


class Closure(Entity):
    """A function defined inside the one being walked. It sees that one's variables."""

    function: Function
    frame: Frame


class CallSite(Entity):
    """A call with its evaluated arguments."""

    node: n.Call
    name: str  # a library's call by its whole name; else just the name that is written
    positional: list[Flow]
    named: dict[str, Flow]
    is_open: bool = False  # something unknown was unpacked into the arguments
    callee: Flow = NOTHING
    receiver: Flow | None = None

    def get(self, position: int | None, *keywords: str) -> Flow | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return next((self.named[keyword] for keyword in keywords if keyword in self.named), None)


class Event(NamedTuple):
    kind: EventKind
    place: Place
    subject: str  # the value or the call, as a message would name it
    call: CallSite | None = None
    carriers: tuple[str, ...] = ()  # the local names that hold request data here
    tests: tuple[n.Expr, ...] = ()  # of the `if`s around it

    @property
    def placeholder_style(self) -> PlaceholderStyle | None:
        """How the driver that executes this SQL marks a bound value."""
        name = self.call.name if self.call else ""
        if name.endswith(("exec_driver_sql", "executescript", "extra")):
            return None
        first = self.call.get(0) if self.call else None
        is_clause = first is not None and first.ref is SQL_CLAUSE
        return "named" if is_clause else DATABASES.get(name.partition(".")[0])


class Edge(NamedTuple):
    place: Place
    callee: Summary
    in_thread: bool
    is_drained: bool  # a loop or a `with` runs it, if it is a generator
    site: CallSite
    given: list[Flow]  # what is bound before the site's arguments


class Summary(Entity):
    function: Function
    arguments: tuple[Flow, ...] = ()
    result: Flow = NOTHING
    returns: bool = True  # false when it always raises
    raises: bool = False
    events: list[Event] = []
    edges: list[Edge] = []
    uses: list[Summary] = []
    """All that it was computed from: its callees, and the constructors of what it looks into."""
    height: int = 0  # of the longest chain of those
    library_calls: list[tuple[n.Call, str]] = []
    outside: list[CallSite] = []
    """Each call that did not lead to the project's code: a library's, or one that is not known."""
    unentered: list[tuple[Function, list[Flow], CallSite]] = []
    """Calls of the project's functions that no request data was followed into."""
    stores: list[tuple[n.Attr, Flow, int]] = []
    """Each attribute that is set, with its owner and the line."""
    managers: list[tuple[Flow, int]] = []
    """What each `with` enters, and its line."""
    is_outline: bool = False  # it also stands for calls whose arguments it was not told
    checked: dict[str, int] = {}
    """For each parameter, the dangers that the function tests it for."""
    own_fields: dict[str, Flow] = {}
    """What it stores on its first parameter."""
    filled: dict[str, Flow] = {}
    """For each parameter that it adds request data to, what that then holds."""

    @property
    def named(self) -> tuple[str, str]:
        return self.function.scope.module.path, self.function.node.name
