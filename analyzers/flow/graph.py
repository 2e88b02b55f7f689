"""The call graph from every route, and what is found along it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...core.diagnostics import Evidence, Place
from ...core.files import is_test_file
from ..analysis import Analysis
from ..routes.registry import Link
from .entries import Entries, Entry
from .focus import Focus
from .set_up import SetUp
from .summaries import Summaries
from .summary import Edge, Event, Summary
from .tables import EventKind

if TYPE_CHECKING:
    import networkx


class Reached(NamedTuple):
    event: Event
    chain: list[Evidence]  # from the handler to the event


class Blocked(NamedTuple):
    place: Place  # the call in the async function
    waiter: Summary
    entry: Entry
    event: Event
    chain: list[Evidence]
    may_drop_async: bool  # it awaits nothing, and only the framework calls it

    @property
    def blocker(self) -> str:
        """The library call, by its package and its last name."""
        package, *_, last = self.event.subject.split(".")
        return f"{package}.{last}"


def short_name(summary: Summary) -> str:
    function = summary.function
    owner = f"{function.owner.node.name}." if function.owner else ""
    return owner + function.node.name


class CallGraph:
    def __init__(self, analysis: Analysis, focus: Focus | None = None) -> None:
        """With a focus, it leaves out routes of which the built-in rules would say nothing."""
        analysis.part(SetUp)
        routes, m = analysis.table.routes, analysis.machine
        self.m, self._focus = m, focus
        analysis.progress("Following requests through the code", 0, 0)
        self.summaries = Summaries(m, follows_calls=True)
        entries = self.doors = Entries(self.summaries, routes)
        self.entries: list[Entry] = []
        self.routes = len(routes)
        self.roots: list[tuple[int, Summary]] = []  # what each route, by its position, asked for
        self.knots: dict[int, list[Summary] | None] = {}
        """By the route that tied them. None for the interpreter's, whose users are not known."""
        self.reported: set[Summary] = set()  # those that a rule was told of
        for at, route in enumerate(routes):
            if focus and not focus.follows(at):
                entries.pass_over(route)
            else:
                self._follow(at, entries.of_route(route))
        declared = _declared_middleware(analysis)
        self._follow(len(routes), (e for link in declared for e in entries.of_link(None, link)))
        if focus:
            summaries = self.summaries
            for at, tied in self.knots.items():
                focus.require_harmless_knots(at, [knot.named for knot in tied] if tied else None)
            has_room = focus.last.summaries + len(summaries.made) < summaries.room
            focus.require(has_room and not summaries.is_strained)

    def _follow(self, at: int, entries: Iterator[Entry]) -> None:
        summaries, knots = self.summaries, self.m.knots
        self.entries += entries
        self.roots += ((at, summary) for summary in summaries.asked)
        if summaries.knots or self.m.knots > knots:
            self.knots[at] = summaries.knots if self.m.knots == knots else None
        summaries.asked, summaries.knots = [], []

    @cached_property
    def _ways(self) -> dict[Summary, Entry | tuple[Summary, Edge]]:
        return _shortest_ways(self.entries, into_threads=True)

    def reaching(self, kind: EventKind) -> Iterator[Reached]:
        for summary in self._ways:
            for event in summary.events:
                if event.kind == kind:
                    self.reported.add(summary)
                    yield Reached(event, _chain(self._ways, summary)[1])

    def redirects(self) -> Iterator[Reached]:
        """Those that the project makes, and those that a framework makes of what it returns."""
        yield from self.reaching("redirect")
        for entry in self.entries:
            for event in entry.summary.events:
                if event.kind == "returned_url" and entry.redirects_to_result:
                    self.reported.add(entry.summary)
                    yield Reached(event, _chain(self._ways, entry.summary)[1])

    def blocking_calls(self) -> Iterator[Blocked]:
        """Each call, in async code that serves a request, that ends in a blocking one."""
        waiting = [
            entry
            for entry in self.entries
            if entry.role in ("handler", "dependency")
            and entry.summary.function.node.is_async
            and entry.shares_a_loop
        ]
        ways = _shortest_ways(waiting, into_threads=False, only_async=True)
        blocks = _Blocks()
        called = {id(edge.callee.function.node) for caller in self._ways for edge in caller.edges}
        for summary in ways:
            direct = (
                (e.place, (e, list[Evidence]())) for e in summary.events if e.kind == "blocking"
            )
            through = ((edge.place, blocks.through(edge)) for edge in summary.edges)
            for place, found in (*direct, *through):
                if found:
                    entry, chain = _chain(ways, summary)
                    node = summary.function.node
                    is_plain = id(node) not in called and "await" not in node.words
                    self.reported.update(self.summaries.contexts_of(summary.function))
                    if is_plain and self._focus:  # a route that is left out may call it
                        self._focus.require_every_reader([summary.named])
                    yield Blocked(
                        place,
                        summary,
                        entry,
                        found[0],
                        chain + found[1],
                        is_plain and entry.runs_sync_in_thread,
                    )

    def as_networkx(self) -> networkx.DiGraph[str]:
        """Routes, functions and library calls by name; each edge has the `place` of a call."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for entry in self.entries:
            if entry.route:
                graph.add_edge(
                    entry.route.label, entry.summary.function.name, place=entry.route.registration
                )
        for summary in self._ways:
            caller = summary.function
            for edge in summary.edges:
                graph.add_edge(caller.name, edge.callee.function.name, place=edge.place)
            for node, name in summary.library_calls:
                graph.add_edge(
                    caller.name, name, place=Place(caller.place.file, node.line, node.column)
                )
        return graph


def focused_graph(analysis: Analysis) -> CallGraph:
    analysis.part(SetUp)  # it may find the focus to be void
    return CallGraph(analysis, analysis.focus) if analysis.focus else analysis.part(CallGraph)


def _declared_middleware(analysis: Analysis) -> Iterator[Link]:
    """Django's, where its settings name no URL configuration that could be followed."""
    m = analysis.machine
    if any(app.framework == "django" for app in analysis.table.apps):
        return
    assigning = m.codebase.mentioning(b"\nMIDDLEWARE")
    for path in m.codebase.mentioning(b"MIDDLEWARE"):
        if not is_test_file(path) and (path in assigning or path.endswith("settings.py")):
            module = m.load(m.codebase.index.key_of(path))
            for item in m.items(module.scope.vars.get("MIDDLEWARE")):
                if isinstance(name := m.read(item.value), str):
                    yield Link("middleware", m.resolve(name, module.key), Place(path))


def _shortest_ways(
    entries: list[Entry], *, into_threads: bool, only_async: bool = False
) -> dict[Summary, Entry | tuple[Summary, Edge]]:
    """How each summary is first reached. Importing networkx would cost more than this does."""
    ways: dict[Summary, Entry | tuple[Summary, Edge]] = {}
    for entry in sorted(entries, key=lambda entry: entry.role == "method"):
        ways.setdefault(entry.summary, entry)
    queue = deque(ways)
    while queue:
        summary = queue.popleft()
        for edge in summary.edges:
            is_wanted = (into_threads or not edge.in_thread) and (
                not only_async or edge.callee.function.node.is_async
            )
            if is_wanted and edge.callee not in ways:
                ways[edge.callee] = (summary, edge)
                queue.append(edge.callee)
    return ways


def _step(edge: Edge) -> Evidence:
    return Evidence.at(edge.place, f"calls {short_name(edge.callee)}")


def _chain(
    ways: dict[Summary, Entry | tuple[Summary, Edge]], summary: Summary
) -> tuple[Entry, list[Evidence]]:
    steps: list[Evidence] = []
    way = ways[summary]
    while not isinstance(way, Entry):
        summary, edge = way
        steps.append(_step(edge))
        way = ways[summary]
    request = way.route.label if way.route else "every request"
    start = Evidence.at(summary.function.place, f"{request} reaches {short_name(summary)}")
    return way, [start, *reversed(steps)]


class _Blocks:
    """Whether a call of a plain function ends in a blocking one."""

    def __init__(self) -> None:
        self._known: dict[Summary, tuple[Event, list[Evidence]] | None] = {}

    def through(self, edge: Edge) -> tuple[Event, list[Evidence]] | None:
        callee = edge.callee
        node = callee.function.node
        if edge.in_thread or node.is_async or (node.is_generator and not edge.is_drained):
            return None
        if callee not in self._known:
            self._known[callee] = None
            direct = (
                (e, [Evidence.at(e.place, "blocks here")])
                for e in callee.events
                if e.kind == "blocking"
            )
            self._known[callee] = next(direct, None) or next(
                filter(None, map(self.through, callee.edges)), None
            )
        found = self._known[callee]
        return found and (found[0], [_step(edge), *found[1]])
