"""Auth gates whose `except` swallows a failed credential check."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...core.diagnostics import Place
from ..auth import refuses, refuses_in
from ..evaluation.machine import Machine
from ..python import nodes as n
from ..python.text import last_name
from ..python.walk import find_all, walk
from .entries import Entry
from .graph import CallGraph
from .summary import Summary

_VERIFIES = re.compile(
    r"(jwt|jose|authlib|joserfc|pyseto)\b.*\.(decode|verify)|itsdangerous\..*\.(loads|unsign)"
    r"|django\.core\.signing\..*(loads|unsign)|argon2\..*\.verify|cryptography\..*\.(verify|decrypt)"
    r"|.*\.(verify_\w*(token|jwt|signature|header)\w*|decode_token|construct_event)"
)
_VERIFIER_NAME = re.compile(
    r"(verify|validate|check|decode|authenticate|introspect)\w*(token|jwt|signature|credentials?|api_?key|session|auth\w*)\w*"
    r"|authenticate"
)
_UNRELATED_ERROR = re.compile(
    r"^(OS|IO|Import|Cancelled)Error|StopIteration|Redis|SQL|Database|Integrity|Operational|Cache"
)
_GATE_NAME = re.compile(r"requir|guard|protect|only|enforce|ensure|verify|check", re.I)
_NOBODY = re.compile(r"anon|guest|public|unauth|empty", re.I)
_PASSES_ON = ("call_next", "get_response", "app")
_GATE_ROLES = ("dependency", "decorator", "middleware", "hook", "guard")


class OpenGate(NamedTuple):
    handler: Place  # of the `except`
    check: Place
    entry: Entry


class _Swallow(NamedTuple):
    place: Place
    guarded: list[n.Stmt]
    handler: list[n.Stmt]
    following: list[n.Stmt]


def open_gates(graph: CallGraph) -> Iterator[OpenGate]:
    gates = {
        (e.summary, e.ignores_result): e for e in reversed(graph.entries) if e.role in _GATE_ROLES
    }
    for entry in reversed(gates.values()):
        for summary, ignores_result in _gate_code(entry):
            yield from _Gate(graph.m, entry, summary, ignores_result).openings()


def _gate_code(entry: Entry) -> Iterator[tuple[Summary, bool]]:
    """The gate and its helpers, each with whether only an exception from it can stop a request."""
    summary = entry.summary
    yield summary, entry.ignores_result
    helpers = [e for e in summary.edges if any(_swallows(e.callee.function.node.body, [], [], ""))]
    effects = find_all(n.Evaluate, summary.function.node.body if helpers else [])
    calls = (node.value.value if type(node.value) is n.Await else node.value for node in effects)
    alone = {(call.line, call.column) for call in calls if type(call) is n.Call}
    for edge in helpers:
        yield edge.callee, (edge.place.line, edge.place.column) in alone


class _Gate:
    def __init__(self, m: Machine, entry: Entry, summary: Summary, ignores_result: bool) -> None:
        self._entry = entry
        self._summary = summary
        self._function = summary.function
        self._m = m
        self._ignores_result = ignores_result
        self._passes_on = summary is entry.summary and entry.role in (
            "decorator",
            "middleware",
            "hook",
        )

    def openings(self) -> Iterator[OpenGate]:
        path = self._function.place.file
        for swallow in _swallows(self._function.node.body, [], [], path):
            check = self._credential_check(swallow.guarded)
            if check and self._lets_through(swallow) and self._must_refuse(swallow):
                yield OpenGate(swallow.place, Place(path, check), self._entry)

    def _credential_check(self, body: list[n.Stmt]) -> int | None:
        """The line on which the block checks a credential."""
        for call in find_all(n.Call, body):
            if _verifies(self._summary, call, depth=2):
                return call.line
        raised = (node.line for node in find_all(n.Raise, body) if refuses_in([node]))
        return next(raised, None)

    def _must_refuse(self, swallow: _Swallow) -> bool:
        """Code that only finds out who is calling, and never refuses anyone, is not a gate."""
        keeps_result = any(isinstance(node, n.Assign | n.Return) for node in walk(swallow.guarded))
        if not (self._passes_on or self._ignores_result) or not keeps_result:
            return True
        return refuses(self._m, self._function, depth=0) or bool(
            _GATE_NAME.search(f"{self._function.node.name} {self._entry.link_name}")
        )

    def _lets_through(self, swallow: _Swallow) -> bool:
        unset = {
            name.id
            for node in find_all(n.Assign, swallow.guarded + swallow.handler)
            for name in find_all(n.Name, node.targets)
        }
        fallback: dict[str, n.Expr] = {}
        for node in (*swallow.handler, *swallow.following):
            if isinstance(node, n.Jump):
                continue
            if isinstance(node, n.Raise) or self._never_returns(node):
                return False
            if isinstance(node, n.Return):
                value = fallback.get(node.value.id) if type(node.value) is n.Name else node.value
                return self._admits(value or n.Const(None))
            if isinstance(node, n.Assign) and node.value and node in swallow.handler:
                fallback.update((t.id, node.value) for t in node.targets if type(t) is n.Name)
            elif isinstance(node, n.Assign) and node.value and unset & _names([node.value]):
                unset |= _names(node.targets)
            elif isinstance(node, n.If | n.Try | n.With | n.Evaluate) and self._stops([node]):
                depends = not isinstance(node, n.If) or unset & _names([node.test])
                if depends or node in swallow.handler:
                    return False
        return (
            self._admits(n.Const(None))
            if self._entry.role != "decorator" or not self._passes_on
            else self._calls_on(swallow)
        )

    def _calls_on(self, swallow: _Swallow) -> bool:
        return any(
            self._is_passing_on(call)
            for call in find_all(n.Call, swallow.handler + swallow.following)
        )

    def _stops(self, body: list[n.Stmt]) -> bool:
        """Whether the statements can refuse the request."""
        for node in walk(body):
            if isinstance(node, n.Raise) or self._never_returns(node):
                return True
            if isinstance(node, n.Return) and not self._admits(node.value):
                return True
        return refuses_in(body)

    def _never_returns(self, node: object) -> bool:
        value = node.value if isinstance(node, n.Evaluate | n.Return) else None
        call = value.value if type(value) is n.Await else value
        if type(call) is not n.Call:
            return False
        place = (call.line, call.column)
        callees = [e.callee for e in self._summary.edges if (e.place.line, e.place.column) == place]
        return last_name(call) == "abort" or any(not callee.returns for callee in callees)

    def _admits(self, value: n.Expr) -> bool:
        """Whether returning this lets the request go on."""
        is_none = type(value) is n.Const and value.value is None
        if self._passes_on:
            if any(self._is_passing_on(call) for call in find_all(n.Call, [value])):
                return True
            if type(value) is n.Name:  # the response of the next layer
                return value.id == "response"
            by_silence = self._entry.role == "hook" or self._function.node.name.startswith(
                "process_"
            )
            is_asgi = any(p.name == "send" for p in self._function.node.parameters)
            return is_none and (by_silence or (is_asgi and self._ends_by_passing_on()))
        if self._ignores_result:
            return True
        if type(value) is n.Const:
            return bool(value.value) and not _NOBODY.search(str(value.value))
        is_literal = isinstance(value, n.Mapping | n.Call) or (
            type(value) is n.Name and value.id.isupper()
        )
        names = " ".join(
            str(
                getattr(part, "id", None)
                or getattr(part, "name", None)
                or getattr(part, "value", "")
            )
            for part in walk([value])
            if isinstance(part, n.Name | n.Const | n.Attr)
        )
        is_empty = type(value) is n.Mapping and not value.pairs
        is_helper = self._summary is not self._entry.summary
        return is_literal and not (
            is_empty
            or is_helper
            or _NOBODY.search(names)
            or refuses_in([value])
            or "None" in names
            or _has_own_check(self._summary, value)
        )

    def _is_passing_on(self, call: n.Call) -> bool:
        forwards = any(type(argument) is n.Star for argument in call.args) or any(
            name is None for name, _ in call.keywords
        )
        return last_name(call) in _PASSES_ON or (
            self._entry.role == "decorator"
            and (forwards or last_name(call) in ("f", "fn", "func", "view", "view_func"))
        )

    def _ends_by_passing_on(self) -> bool:
        last = self._function.node.body[-1:]
        return any(self._is_passing_on(call) for call in find_all(n.Call, last))


def _has_own_check(summary: Summary, value: n.Expr) -> bool:
    """A fallback that is the project's own function may be another way to sign in."""
    places = {(call.line, call.column) for call in find_all(n.Call, [value])}
    return any(
        (e.place.line, e.place.column) in places and e.callee.function.node.name != "__init__"
        for e in summary.edges
    )


def _names(nodes: list[n.Expr]) -> set[str]:
    return {node.id for node in find_all(n.Name, nodes)}


def _verifies(summary: Summary, call: n.Call, depth: int) -> bool:
    if any(node is call and _VERIFIES.fullmatch(name) for node, name in summary.library_calls):
        return True
    callees = [
        e.callee
        for e in summary.edges
        if (e.place.line, e.place.column) == (call.line, call.column)
    ]
    if _VERIFIER_NAME.fullmatch(last_name(call)):
        return True
    return depth > 0 and any(
        any(refuses_in([node]) for node in find_all(n.Raise, callee.function.node.body))
        or any(
            _verifies(callee, inner, depth - 1)
            for inner in find_all(n.Call, callee.function.node.body)
        )
        for callee in callees
    )


def _swallows(
    body: list[n.Stmt], after: list[n.Stmt], after_loop: list[n.Stmt], path: str
) -> Iterator[_Swallow]:
    """Each handler, with the statements that run once it ends."""
    for at, node in enumerate(body):
        if not isinstance(node, n.Try | n.With | n.If | n.For | n.While):
            continue
        following = body[at + 1 :] + after
        if isinstance(node, n.Try):
            for handler in node.handlers:
                if not all(_UNRELATED_ERROR.search(last_name(kind)) for kind in handler.types):
                    jumps = any(isinstance(statement, n.Jump) for statement in handler.body)
                    rest = node.final + (after_loop if jumps else following)
                    yield _Swallow(
                        Place(path, handler.line, handler.column), node.body, handler.body, rest
                    )
        elif isinstance(node, n.With) and any(last_name(x) == "suppress" for x, _ in node.items):
            yield _Swallow(Place(path, node.line, node.column), node.body, [], following)
        if isinstance(node, n.For | n.While):
            yield from _swallows(node.body, node.orelse + following, node.orelse + following, path)
        else:
            for inner in (node.body, getattr(node, "orelse", [])):
                yield from _swallows(inner, following, after_loop, path)
