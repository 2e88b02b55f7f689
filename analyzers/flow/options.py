"""Calls that are given a security option, and what their arguments are known to be."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...core.diagnostics import Place
from ...core.files import is_test_file
from ..analysis import Analysis
from ..evaluation.classes import find_in_class
from ..evaluation.machine import Machine
from ..evaluation.values import External, Function, Scope, Value
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all
from .summaries import Summaries
from .summary import CallSite, Summary
from .sweep import Sweep, top_level
from .typing_flows import lift
from .values import Fixed, Flow, Shape

# Each passes its other arguments on to its first.
_FORWARDERS = ("partial", "add_middleware", "Middleware")


class Site(NamedTuple):
    m: Machine
    place: Place
    name: str  # of what receives the arguments in the end
    call: CallSite
    summary: Summary
    tests: tuple[n.Expr, ...]  # of the `if`s around it

    def written(self, position: int | None, keyword: str) -> n.Expr | None:
        node = self.call.node
        if position is not None and position < len(node.args):
            return node.args[position]
        return dict(node.keywords).get(keyword)

    def option(self, position: int | None, keyword: str) -> Flow | None:
        """The argument. A class constant counts, though an instance could override it."""
        owner = self.summary.function.owner
        match self.written(position, keyword):
            case n.Attr(n.Name("self" | "cls"), name) if owner and name.isupper():
                return lift(self.m, find_in_class(self.m, owner, name))
            case _:
                return self.call.get(position, keyword)

    def passed_in(self, node: n.Expr | None) -> list[Flow]:
        """Where the expression is a parameter, what each caller gives for it."""
        function = self.summary.function
        if type(node) is not n.Name:
            return []
        given = ((caller, given_for(function, node.id, c)) for caller, c in self.callers(node.id))
        return [lift(self.m, value_of(self.m, arg, caller.scope)) for caller, arg in given if arg]

    def callers(self, parameter: str) -> Iterator[tuple[Function, n.Call]]:
        """Those of the function around the call, if it takes this parameter and never sets it."""
        node = self.summary.function.node
        if all(p.name != parameter for p in node.parameters) or any(
            parameter in map(last_name, assign.targets) for assign in find_all(n.Assign, node.body)
        ):
            return
        for path, facts in self.m.codebase.facts.items():
            for caller in functions_in(self.m, path) if node.name in facts.words else ():
                if node.name in caller.node.words:
                    calls = find_all(n.Call, caller.node.body)
                    yield from ((caller, call) for call in calls if last_name(call) == node.name)


def sites(analysis: Analysis) -> Iterator[Site]:
    for summary in dict.fromkeys(s for _, s in analysis.part(Sweep).events("watched")):
        yield from sites_in(analysis.machine, summary)


def sites_in(m: Machine, summary: Summary) -> Iterator[Site]:
    for event in summary.events:
        if event.kind == "watched" and event.call:
            name, first = event.call.name, event.call.get(0)
            if first and type(first.ref) is External and name.rpartition(".")[2] in _FORWARDERS:
                name = first.ref.name
            yield Site(m, event.place, name, event.call, summary, event.tests)


def sites_like(m: Machine, text: str, is_wanted: Callable[[n.Call], bool]) -> Iterator[Site]:
    """Calls that no word gives away, in the files that hold the text."""
    for path in m.codebase.mentioning(text.encode()):
        for function in functions_in(m, path):
            if calls := [*filter(is_wanted, find_all(n.Call, function.node.body))]:
                summary = Summaries(m, follows_calls=False).alone(function)
                watched = [site for site in sites_in(m, summary) if site.call.node in calls]
                yield from watched
                for node, name in summary.library_calls:
                    if node in calls and all(site.call.node is not node for site in watched):
                        yield _site_of(m, summary, node, name)


def _site_of(m: Machine, summary: Summary, node: n.Call, name: str) -> Site:
    function = summary.function

    def flow_of(argument: n.Expr) -> Flow:
        return lift(m, value_of(m, argument, function.scope))

    named = {keyword: flow_of(value) for keyword, value in node.keywords if keyword}
    branches = find_all(n.If, function.node.body)
    tests = [b.test for b in branches if node in find_all(n.Call, b.body + b.orelse)]
    call = CallSite(node, name, [*map(flow_of, node.args)], named)
    return Site(
        m, Place(function.place.file, node.line, node.column), name, call, summary, (*tests,)
    )


def functions_in(m: Machine, path: str) -> Iterator[Function]:
    """The file's own code as a function, then every function in it. None for test code."""
    if is_test_file(path):
        return
    facts, scope = m.codebase.facts[path], m.load(m.codebase.index.key_of(path)).scope
    yield top_level(scope, facts)
    for node in find_all(n.FunctionDef, facts.body, nested=True):
        yield Function(node, scope)


def given_for(function: Function, parameter: str, call: n.Call) -> n.Expr | None:
    names = [p.name for p in function.node.parameters if p.name not in ("self", "cls")]
    return dict([*zip(names, call.args, strict=False), *call.keywords]).get(parameter)


def value_of(m: Machine, node: n.Expr, scope: Scope) -> Value:
    return m.force(m.later(partial(m.evaluate, node, scope)))


def is_fixed(flow: Flow | None, value: object) -> bool:
    return flow is not None and type(flow.ref) is Fixed and flow.ref.value is value


def field(flow: Flow | None, key: str) -> Flow | None:
    return flow.ref.get(key) if flow and type(flow.ref) is Shape else None
